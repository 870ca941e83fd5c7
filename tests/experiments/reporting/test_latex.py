import re

import numpy as np
import pandas as pd

from regretlab.experiments.reporting.latex import latex_table
from regretlab.experiments.reporting.latex_layout import text_of
from regretlab.experiments.reporting.table_formats import laid_out
from tests.experiments.reporting.article import assert_fits, needs_latex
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


@needs_latex
def test_awkward_labels_fit_the_page_without_a_package(tmp_path):
    def steps(run):
        return {"dcg_regret": [len(run["learner"]) + run["seed"]] * 2, "a_b": -1.5, "query": "uv"}

    parts = [
        {"name": "50% \n\\stop", "alpha": [0.1, 0.5, 1], "noise": [0, 1]},
        {"name": "a log", "log": A_LOG},
    ]
    settings = {"learner": labelled(*AWKWARD), "parts": parts, "seeds": 2}
    made_up(tmp_path, steps, better={"a_b": "higher"}, **settings).write(report=False)
    plain = latex_of(pd.DataFrame({"learner": AWKWARD, "gap": -0.5}))
    assert_fits(rf"Text. \input{{summary}} {plain}", tmp_path)


def latex_of(frame):
    return text_of(latex_table(laid_out(frame)))


@needs_latex
def test_any_table_fits_the_page_and_keeps_every_number_beside_its_name(tmp_path):
    rng, letters = np.random.default_rng(0), [*map(chr, range(32, 127)), *"αΩÆ—…学"]
    tables = []
    for rows, names, numbers, length in [
        (90, 1, 2, 9),
        (4, 1, 25, 70),
        (6, 7, 4, 40),
        (2, 2, 1, 900),
    ]:
        texts = {
            f"name {at}": ["".join(rng.choice(letters, length)) for _ in range(rows)]
            for at in range(names)
        }
        values = 100_000 + np.arange(rows * numbers).reshape(rows, numbers)
        frame = pd.DataFrame(values, columns=[f"the WWW measure {at}" for at in range(numbers)])
        frame = pd.DataFrame(texts).assign(learner=[f"no{at}x" for at in range(rows)]).join(frame)
        tables.append(latex_of(frame.assign(warning="W" * 200)))
        for (row, _), value in np.ndenumerate(values):
            [before, _] = tables[-1].split(str(value))
            assert re.findall(r"no(\d+)x", before)[-1] == str(row)
    tables += [latex_of(pd.DataFrame({"learner": [one * 150], "x": 1})) for one in letters[1:]]
    assert_fits("".join(tables), tmp_path, points=12)  # which leaves the least room
