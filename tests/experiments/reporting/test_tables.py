import csv

import pandas as pd
import pytest

from regretlab.experiments.reporting.latex import latex_table
from regretlab.experiments.reporting.table_formats import (
    as_csv,
    laid_out,
    markdown_table,
    print_table,
)


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@a", "\t=1", " =1"])
@pytest.mark.parametrize("kind", [object, "string", "category"])
def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path, text, kind):
    frame = pd.DataFrame({"name": pd.Series([text, 'a,"b"=c'], dtype=kind), "gap": [-0.5, 1 / 3]})
    (tmp_path / "table.csv").write_text(as_csv(frame), "utf-8")
    with (tmp_path / "table.csv").open(newline="") as file:
        rows = list(csv.reader(file))
    assert rows == [["name", "gap"], [f"'{text}", "-0.5"], ['a,"b"=c', repr(1 / 3)]]
    assert frame["name"][0] == text


def table_of(label):
    frame = pd.DataFrame({"learner": [label], "mrr": 0.25, "mrr_low": 0.2, "mrr_high": 0.3})
    frame.attrs["titles"] = {"mrr": "MRR"}
    return frame


def test_markdown_is_escaped():
    assert markdown_table(table_of("<b>x|*y*")).splitlines() == [
        "| learner | MRR |",
        "| --- | ---: |",
        r"| &lt;b&gt;x\|\*y\* | 0.250 ± 0.050 |",
    ]


def test_latex_is_escaped():
    row = latex_table(laid_out(table_of(r"a_b&5%\x{")))[4].text
    assert row == r"a\_b\&5\%\textbackslash{}x\{ & 0.250 $\pm$ 0.050 \\"


def test_a_wide_table_keeps_every_digit_within_80_columns(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    frame = pd.DataFrame({"learner": ["[bold]x" + "y" * 50], "alpha": 0.5})
    for place, name in enumerate("abcdefg"):
        frame[[name, f"{name}_low", f"{name}_high"]] = [place + 1, place + 0.5, place + 1.5]
    print_table(frame.astype(dict.fromkeys("abcdefg", float)))
    out = capsys.readouterr().out
    assert max(map(len, out.splitlines())) <= 80
    assert "[bold]x" in out and "…" not in out
    assert all(f"{value}.00 ± 0.50" in out for value in range(1, 8))
