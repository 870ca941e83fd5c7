"""Sets LaTeX in a plain article, as the reader of a report would."""

import shutil
import subprocess

import pytest

needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")


def assert_fits(body, folder, points=10):
    paper = rf"\documentclass[{points}pt]{{article}}\begin{{document}}{body}\end{{document}}"
    (folder / "paper.tex").write_text(paper, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper.tex"]
    status = subprocess.run(command, cwd=folder, capture_output=True, timeout=120).returncode
    log = (folder / "paper.log").read_text("latin-1")
    assert status == 0, log[-1500:]
    assert not [one for one in log.splitlines() if one.startswith(("Overfull", "Missing char"))]
