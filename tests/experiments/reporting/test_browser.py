"""The report as its reader meets it: alone in a folder, in a real browser, with no network."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor
from playwright.sync_api import expect, sync_playwright

from regretlab.experiments.reporting.figures import charts_of
from regretlab.experiments.reporting.report import sections_of
from tests.experiments.reporting.article import assert_fits, needs_latex
from tests.folders import labelled, made_up

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

SCRIPT, FORMULA = "</script><img src=x onerror=alert(1)><!--", "=$$x^2$$"
REGRETS = {"plain": 10.0, SCRIPT: 2.0, FORMULA: 6.0, "twin": 6.0}
COLOURS = dict(zip(REGRETS, ("#0072B2", "#D55E00", "#009E73", "#CC79A7")))
FIGURES = ("final-regret", "mean-regret", "recent-regret", "differences")
WARNING = "items never shown; " + "a warning that goes on and on " * 8 + "and ends"
WIDE = pd.DataFrame(
    {"learner": name, "estimator": f"estimator {at}", "warning": WARNING * (name == "plain")}
    | {f"measure {column}": 1000.5 + at for column in range(9)}
    for name in REGRETS
    for at in range(15)
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    def steps(run):
        return {"utility_regret": np.full(1234, REGRETS[run["learner"]] + (run["seed"] - 1) / 10)}

    def charts(study):
        return [
            one for one in charts_of(study.only_measures(["utility_regret"])) if one.name in FIGURES
        ]

    def sections(*arguments):
        return [replace(one, tables={"Wide": WIDE}) for one in sections_of(*arguments)]

    results = made_up(tmp_path_factory.mktemp("out"), steps, learner=labelled(*REGRETS), seeds=3)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("regretlab.experiments.reporting.report.charts_of", charts)
        patch.setattr("regretlab.experiments.reporting.report.sections_of", sections)
        results.write()
    mailed = tmp_path_factory.mktemp("mailed") / "report.html"
    shutil.copy(results.folder / "report.html", mailed)
    shutil.rmtree(results.folder)
    return mailed


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture(scope="module")
def opened(browser, report):
    """Opens the report, and fails on any error, dialogue or request."""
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


@pytest.fixture(scope="module")
def phone(opened):
    return opened(390)


@pytest.fixture(scope="module")
def desktop(opened):
    return opened(1280, color_scheme="dark")


@pytest.fixture(params=["phone", "desktop"])
def page(request):
    return request.getfixturevalue(request.param)


def plot_of(page, name):
    plot = page.locator(f"#figure-{name} .plot").first
    plot.scroll_into_view_if_needed()
    plot.locator(".readout").wait_for(state="attached")
    return plot


# The axes of the plot in a box, as Bokeh drew them.
AXES = """(box) => {
  const { frame, model } = Bokeh.index.roots.find((view) => box.contains(view.el));
  const { ticks = [] } = model.below[0].ticker;
  const ends = ({ start, end }) => [start, end];
  const pixels = ticks.map((tick) => frame.x_scale.compute(tick));
  return { x: ends(model.x_range), y: ends(model.y_range), ticks, pixels };
}"""


def read(page, plot, x, y=100):
    """The readout's title and rows, after a tap or with the mouse at these pixels of a plot."""
    point = plot.tap if page.viewport_size["width"] < 500 else plot.hover
    point(position={"x": x, "y": y})
    expect(plot.locator(".readout")).to_be_in_viewport(ratio=1)
    rows = "(rows) => rows.map((row) => [...row.children].slice(1).map((one) => one.textContent))"
    return plot.locator(".readout b").inner_text(), plot.locator(".reading").evaluate_all(rows)


def downloaded(page, within, kind):
    with page.expect_download() as waiting:
        within.get_by_role("link", name=kind).first.click()
    return waiting.value.path()


def test_one_readout_lists_every_line_and_each_tick_has_a_point(page):
    page.locator("nav").get_by_role("link", name="Mean regret").click()
    expect(page.locator("#figure-mean-regret")).to_be_in_viewport()
    plot = plot_of(page, "mean-regret")
    axes = plot.evaluate(AXES)
    assert axes["ticks"] == [1, 500, 1000]
    # Three seeds, 0.1 apart: ± 4.303 × 0.1/√3. Two of the lines coincide.
    rows = [[name, f"{REGRETS[name]:g}", "± 0.25"] for name in ("plain", FORMULA, "twin", SCRIPT)]
    for tick, pixel in zip(axes["ticks"], axes["pixels"]):
        assert read(page, plot, pixel + 3) == (f"step {tick:,}", rows)
    assert plot.bounding_box()["width"] > 340
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def test_a_mean_over_a_stretch_names_its_steps(phone):
    plot = plot_of(phone, "recent-regret")
    axes = plot.evaluate(AXES)
    # The 33rd of 40 stretches of 30.85 steps.
    assert read(phone, plot, axes["pixels"][axes["ticks"].index(1000)])[0] == "step 988 to 1,018"


def test_each_dot_is_level_with_its_label(phone):
    plot = plot_of(phone, "final-regret")
    box, labels = plot.bounding_box(), phone.locator("#figure-final-regret .row-label")
    expect(labels).to_have_text([SCRIPT, FORMULA, "twin", "plain"])
    pixels = np.array(Image.open(io.BytesIO(plot.screenshot())).convert("RGB"), int)
    for label in labels.all():
        name, own = label.inner_text(), label.bounding_box()
        middle = own["y"] + own["height"] / 2 - box["y"]
        rows, _ = np.nonzero(abs(pixels - ImageColor.getrgb(COLOURS[name])).sum(axis=2) < 20)
        assert rows.mean() == pytest.approx(middle, abs=2)
        assert own["x"] + own["width"] <= box["x"] + 1
        assert read(phone, plot, 20, middle) == (name, [["", f"{REGRETS[name]:g}", "± 0.25"]])


def test_on_a_phone_rows_keep_their_names_and_stay_low(phone):
    table = phone.locator(".scroll:has(table)").nth(1)
    assert table.evaluate("(one) => { one.scrollLeft = one.scrollWidth; return one.scrollLeft; }")
    row = table.locator("tbody tr").nth(7)
    row.scroll_into_view_if_needed()
    name, last = row.locator("td").first, row.locator("td").last
    assert name.inner_text() == "plain"
    others = name.locator("div").evaluate("(one) => getComputedStyle(one, '::after').content")
    assert json.loads(others) == "estimator 7"
    own = name.bounding_box()
    assert own["x"] >= 0 and own["x"] + own["width"] <= last.bounding_box()["x"] < 390
    assert own["height"] < 60
    assert row.locator("td").nth(2).inner_text() == "see 1, 2"
    expect(phone.get_by_text(WARNING.split("; ")[1])).to_be_visible()


def test_a_reader_sorts_and_downloads(phone):
    names, figure = (
        phone.locator("table").first.locator("td.learner"),
        phone.locator("#figure-mean-regret"),
    )
    for order in ([SCRIPT, FORMULA, "twin", "plain"], ["plain", FORMULA, "twin", SCRIPT]):
        phone.get_by_role("button", name="utility regret").first.click()
        expect(names).to_have_text(order)
    assert downloaded(phone, figure, "PDF").read_bytes().startswith(b"%PDF")
    last = pd.read_csv(downloaded(phone, figure, "CSV")).query("at == 1234")
    assert last["line"].tolist() == ["plain", SCRIPT, f"'{FORMULA}", "twin"]
    summary = pd.read_csv(downloaded(phone, phone, "CSV"))
    for values in (last["value"], summary["utility_regret"]):
        assert values.tolist() == pytest.approx(list(REGRETS.values()))
    assert r"\textbf{2.00}" in downloaded(phone, phone, "LaTeX").read_text()


@pytest.fixture
def hiding(desktop):
    """Hides a learner on the desktop's page, for one test."""
    yield lambda name: desktop.get_by_role("button", name=name).first.click()
    desktop.emulate_media(media="screen")
    desktop.get_by_role("button", name="Show all").click()


def test_a_hidden_learner_leaves_the_figures_tables_files_and_paper(desktop, hiding):
    page, figure = desktop, desktop.locator("#figure-mean-regret")
    page.get_by_role("button", name="utility regret").first.click()  # files keep their own order
    hiding("plain")
    expect(page.locator("#hiding")).to_contain_text("1 of 4 hidden. Sentences")
    expect(figure.get_by_role("link", name="PDF")).to_have_text("PDF (with nothing hidden)")
    assert plot_of(page, "final-regret").evaluate(AXES)["x"] == pytest.approx([1.3, 6.7], abs=0.05)
    plot = plot_of(page, "mean-regret")
    assert plot.evaluate(AXES)["y"] == pytest.approx([1.6, 6.4])
    assert [row[0] for row in read(page, plot, 200)[1]] == [FORMULA, "twin", SCRIPT]
    files = [
        (figure, "CSV"),
        (page, "CSV"),
        (page, "LaTeX"),
        (page.locator(".table").nth(1), "LaTeX"),
    ]
    for text in (downloaded(page, *one).read_text() for one in files):
        assert "twin" in text and "plain" not in text and "Warning" not in text

    expect(page.locator("figure.redrawn")).to_have_count(len(FIGURES))
    page.emulate_media(media="print")
    expect(page.locator("img:visible")).to_have_count(0)
    expect(figure.locator(".plot:visible svg path").first).to_be_attached()
    printed = page.locator("body").inner_text()
    assert "1 of 4 hidden" in printed and "twin" in printed
    assert "plain" not in printed.partition("The learners")[2] and "Warning" not in printed


def test_differences_from_a_hidden_learner_go_with_it(desktop, hiding):
    figure = desktop.locator("#figure-differences")
    expect(figure.locator(".row-label").last).to_have_text(f"plain − {SCRIPT}")
    hiding(SCRIPT)
    expect(figure.locator(".row-label")).to_have_count(0)
    expect(figure.get_by_text("involves what is hidden").first).to_be_visible()


@needs_latex
def test_downloaded_tables_fit_an_article_whatever_is_hidden(desktop, hiding, tmp_path):
    def tables():
        summary, wide = desktop.locator(".downloads:has-text('LaTeX'):visible").all()
        return [downloaded(desktop, one, "LaTeX").read_text() for one in (summary, wide)]

    whole = tables()
    hiding(FORMULA)
    assert_fits("".join([*whole, *tables()]), tmp_path)


def test_it_is_dark_on_a_dark_screen_and_has_pictures_on_paper(desktop):
    picture, plot = desktop.locator("figure img").first, desktop.locator(".plot").first
    expect(plot).to_be_visible()
    expect(picture).to_be_hidden()
    expect(desktop.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")
    desktop.emulate_media(media="print")
    expect(picture).to_be_visible()
    expect(plot).to_be_hidden()
    expect(desktop.locator("body")).to_have_css("background-color", "rgb(255, 255, 255)")
    desktop.emulate_media(media="screen")


def test_it_can_be_read_without_scripts(opened):
    page = opened(390, java_script_enabled=False)
    expect(page.locator(".headline")).to_contain_text(f"{SCRIPT} has the least utility regret")
    assert [one.bounding_box()["width"] for one in page.locator("img").all()] == [640] * 4
    assert downloaded(page, page, "PDF").read_bytes().startswith(b"%PDF")
