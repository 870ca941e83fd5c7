"""The report as its reader meets it: alone in a folder, in a real browser, with no network."""

import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from regretlab.experiments.reporting.dot_charts import Dot, Row, dot_chart
from regretlab.experiments.reporting.figures import charts_of
from regretlab.experiments.reporting.lines import style_of
from regretlab.experiments.reporting.page import Section, write_page
from regretlab.experiments.reporting.redaction import Redaction
from regretlab.experiments.storage.kinds import PLAN
from regretlab.experiments.storage.manifest import provenance
from regretlab.experiments.storage.store import Store
from tests.folders import labelled, made_up

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

SCRIPT, FORMULA = "</script><img src=x onerror=alert(1)><!--", "=$$x^2$$"
REGRETS = {"plain": 10.0, SCRIPT: 2.0, FORMULA: 6.0}
FIGURES = ("mean-regret", "differences")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    def steps(run):
        return {"utility_regret": np.full(100, REGRETS[run["learner"]] + (run["seed"] - 1) / 10)}

    def charts(study):
        return [chart for chart in charts_of(study) if chart.name in FIGURES]

    results = made_up(tmp_path_factory.mktemp("out"), steps, learner=labelled(*REGRETS), seeds=3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("regretlab.experiments.reporting.report.charts_of", charts)
        results.write()
    mailed = tmp_path_factory.mktemp("mailed") / "report.html"
    shutil.copy(results.folder / "report.html", mailed)
    shutil.rmtree(results.folder)
    return mailed


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def opened(browser, report):
    """Opens the report, and fails the test on any error, dialogue or request."""
    faults = []

    def open_at(width, **options):
        size = {"width": width, "height": 800}
        page = browser.new_page(viewport=size, has_touch=width < 500, offline=True, **options)
        page.on("console", lambda one: one.type in ("error", "warning") and faults.append(one.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        local = (report.as_uri(), "data:", "blob:")
        page.on("request", lambda one: one.url.startswith(local) or faults.append(one.url))
        page.goto(report.as_uri())
        return page

    expect.set_options(timeout=30_000)
    yield open_at
    for context in browser.contexts:
        context.close()
    assert not faults


def read(page, plot, across, down):
    """What the page says at these shares of a panel's width and height."""
    plot.scroll_into_view_if_needed()
    plot.locator(".readout:not(.old)").wait_for(state="attached")
    box = plot.bounding_box()
    point = plot.tap if page.viewport_size["width"] < 500 else plot.hover
    point(position={"x": across * box["width"], "y": down * box["height"]})
    expect(plot.locator(".readout")).to_be_visible()
    return plot.locator(".readout").inner_text().splitlines()


def downloaded(page, within, kind):
    with page.expect_download() as waiting:
        within.get_by_role("link", name=kind).first.click()
    return waiting.value.path()


@pytest.mark.parametrize("width", [390, 1280])
def test_a_reader_hovers_hides_sorts_and_downloads(opened, width):
    page = opened(width)
    figure, names = (
        page.locator("#figure-mean-regret"),
        page.locator("table").first.locator("td.learner"),
    )
    page.locator("nav").get_by_role("link", name="Mean regret").click()
    expect(figure).to_be_in_viewport()

    plot = figure.locator(".plot").first
    # Three seeds, 0.1 apart: ± 4.303 × 0.1/√3.
    assert read(page, plot, 0.99, 0.85) == [
        SCRIPT,
        "step 100",
        "mean utility regret: 2",
        "95% interval: 1.752 to 2.248",
    ]
    assert plot.bounding_box()["width"] > 340
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    plot.locator(".readout").evaluate("(readout) => readout.classList.add('old')")
    figure.get_by_role("button", name=SCRIPT).click()
    assert read(page, plot, 0.99, 0.85)[0] == FORMULA
    expect(names.filter(visible=True)).to_have_text(["plain", FORMULA])
    figure.get_by_role("button", name=SCRIPT).click()
    dots = page.locator("#figure-differences .plot").first
    assert read(page, dots, 0.9, 0.55)[:2] == [f"plain − {SCRIPT}", "extra utility regret: 8"]

    for order in ([SCRIPT, FORMULA, "plain"], ["plain", FORMULA, SCRIPT]):
        page.get_by_role("button", name="utility regret").first.click()
        expect(names.filter(visible=True)).to_have_text(order)

    assert downloaded(page, figure, "PDF").read_bytes().startswith(b"%PDF")
    curves = pd.read_csv(downloaded(page, figure, "CSV"))
    last = curves[(curves["at"] == 100) & (curves["measure"] == "mean utility regret")]
    assert dict(zip(last["line"], last["value"])) == {"plain": 10, SCRIPT: 2, f"'{FORMULA}": 6}
    summary = pd.read_csv(downloaded(page, page, "CSV"))
    assert summary["utility_regret"].tolist() == pytest.approx([10, 2, 6])
    assert r"\textbf{2.00}" in downloaded(page, page, "LaTeX").read_text()


def test_pointing_at_a_bar_reads_that_bar_and_not_the_nearest_dot(browser, tmp_path):
    wide, near = Dot(0.0, 10.0), Dot(9.0, 0.1)
    rows = [Row(n, style_of(0, n), {"x": [dot]}) for n, dot in (("wide", wide), ("near", near))]
    chart = dot_chart(("bars", "Bars", ""), rows)
    section = Section(summary=pd.DataFrame({"x": [0, 9]}), charts=[chart])
    manifest = {"plan": {"name": "plan"}, "configurations": {}} | provenance([])
    write_page(Store(tmp_path, PLAN), manifest, [section], Redaction({}, set), ["plan"])
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "report.html").as_uri())
    assert read(page, page.locator(".plot"), 0.88, 0.25) == [
        "wide",
        "x: 0",
        "95% interval: -10 to 10",
    ]
    page.close()


def test_it_is_dark_on_a_dark_screen_and_has_pictures_on_paper(opened):
    page = opened(1280, color_scheme="dark")
    picture, plot = page.locator("figure img").first, page.locator(".plot").first
    expect(plot).to_be_visible()
    expect(picture).to_be_hidden()
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")
    page.emulate_media(media="print")
    expect(picture).to_be_visible()
    expect(plot).to_be_hidden()
    expect(page.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_it_can_be_read_without_scripts(opened):
    page = opened(390, java_script_enabled=False)
    expect(page.locator(".headline")).to_contain_text(f"{SCRIPT} has the least utility regret")
    assert [one.bounding_box()["width"] for one in page.locator("img").all()] == [640, 640]
    assert downloaded(page, page, "PDF").read_bytes().startswith(b"%PDF")
