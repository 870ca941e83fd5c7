import re
import shutil
import subprocess

import pandas as pd
import pytest

from regretlab.experiments.reporting.latex import latex_table
from tests.folders import A_LOG, labelled, made_up

AWKWARD = [
    r"[a]_b&5%\x{#$^~",
    '*<i>|"q"|--`!`^^M',
    "αβΩ η=½ ± Müller Łódź ęþ«»",
    "学习 Привет 🙂 \x07",
    r"\end{tabular} \\ \input{x}",
]


def cells(table, row):
    line = next(line for line in table.splitlines() if line.startswith(f"{row} &"))
    return [re.sub(r"\\phantom.*|\{\\scriptsize.*", "", cell) for cell in line.split(" & ")[1:]]


def test_conditions_are_columns_with_the_best_in_bold_and_marks_for_clear_differences(tmp_path):
    means = {"a": [1, 4, 2], "b": [2, 3, 2.1], "c": [9, 9, 9]}
    spreads = {"a": [0.01, 0.01, 0.1], "b": [0.02, 0.02, 0.02], "c": [0.03, 0.03, 0.03]}

    def steps(run):
        mean, spread = (one[run["learner"]][int(run["noise"])] for one in (means, spreads))
        return {"utility_regret": [mean + (run["seed"] - 1) * spread]}

    made_up(tmp_path, steps, learner=labelled(*"abc"), noise=[0, 1, 2], seeds=3).write(False)
    table = (tmp_path / "summary.tex").read_text()
    best, worse = r"\textbf{%s}$^{*}$", r"%s$^{\downarrow}$"
    assert r"noise & 0 & 1 & 2 \\" in table
    assert cells(table, "a") == [best % "1.00", worse % "4.00", r"\textbf{2.00}"]
    assert cells(table, "b") == [worse % "2.00", best % "3.00", "2.10"]
    assert cells(table, "c") == [worse % "9.00"] * 3


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_awkward_labels_compile_without_a_package(tmp_path):
    def steps(run):
        return {"dcg_regret": [len(run["learner"]) + run["seed"]] * 2, "a_b": -1.5, "query": "uv"}

    parts = [
        {"name": "50% \n\\stop", "alpha": [0.1, 0.5, 1], "noise": [0, 1]},
        {"name": "a log", "log": A_LOG},
    ]
    settings = {"learner": labelled(*AWKWARD), "parts": parts, "seeds": 2}
    made_up(tmp_path, steps, better={"a_b": "higher"}, **settings).write(report=False)
    plain = latex_table(pd.DataFrame({"learner": AWKWARD, "gap": -0.5}))
    body = rf"\input{{summary}}\par {plain}"
    paper = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "paper.tex").write_text(paper, "utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    log = (tmp_path / "paper.log").read_text("latin-1")
    assert "Output written" in log and "Missing character" not in log, log[-1500:]
