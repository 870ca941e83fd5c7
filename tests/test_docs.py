"""Runs the manual's examples, page by page. A block that begins `# name.ext` is that file."""

import re
import shlex
from pathlib import Path

import pytest

from regretlab.experiments.reporting.figures import charts_of

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def text_of(page):
    return page.read_text("utf-8")


def has_examples(page):
    return any(language in ("sh", "python") for language, _ in BLOCK.findall(text_of(page)))


@pytest.mark.parametrize("page", [*filter(has_examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, regretlab, monkeypatch):
    # A report's other figures have their own tests, and would double the time.
    monkeypatch.setattr(
        "regretlab.experiments.reporting.report.charts_of", lambda study: charts_of(study)[:1]
    )
    namespace = {"__name__": "__main__"}
    for language, code in BLOCK.findall(text_of(page)):
        if file := re.match(r"# (\w+\.\w+)\n", code):
            Path(file[1]).write_text(code, "utf-8")
        elif language == "python":
            exec(code, namespace)
        elif language == "sh":
            for line in code.splitlines():
                program, *arguments = shlex.split(line, comments=True)
                finished = regretlab(*arguments)
                assert (program, finished.status) == ("regretlab", 0), finished.err
    for name in [name for name in namespace if name.startswith("test_")]:
        namespace[name]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", text_of(page)))
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (file or page.name)
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
