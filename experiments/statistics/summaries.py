"""The tables with a row for each run or configuration."""

from typing import Any

import numpy as np
import pandas as pd

from regretlab.experiments.statistics.columns import DERIVED_MEASURES, with_ends
from regretlab.experiments.statistics.curves import curves_of
from regretlab.experiments.statistics.estimates import Estimate
from regretlab.experiments.statistics.layout import Entry, Facts, Study
from regretlab.experiments.statistics.samples import samples_of


def with_interval(name: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip(with_ends(name), estimate.interval()))


def setting_columns(studies: list[Study]) -> list[str]:
    """The columns that tell configurations apart."""
    part = ["part"] if any(study.name for study in studies) else []
    swept = [name for study in studies for name in study.swept]
    return list(dict.fromkeys([*part, "learner", "alpha", "noise", *swept]))


def table_of(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(dict.fromkeys(columns)))
    return table.astype({"alpha": float, "noise": float})


def run_table(studies: list[Study]) -> pd.DataFrame:
    return pd.DataFrame([_run_row(run) for study in studies for run in study.runs])


def _run_row(run: Facts) -> dict[str, Any]:
    """A measure has its own name in every table, also if it is that of a setting, like `clicks`."""
    means = run["means"]
    tested = {"test_ndcg": run["test_curve"][-1][1]} if run["test_curve"] else {}
    unlisted = ("means", "file", "fit_errors")
    others = tested | {name: value for name, value in run.items() if name not in unlisted}
    return {name + "_setting" * (name in means): value for name, value in others.items()} | means


def summary_table(studies: list[Study]) -> pd.DataFrame:
    rows = [_summary_row(study, entry) for study in studies for entry in study.entries]
    settings = [name for name in setting_columns(studies) if name != "steps"]
    derived = with_ends(*(name for name in DERIVED_MEASURES if any(name in row for row in rows)))
    measures = with_ends(*studies[0].better)
    counts = ["seeds", *["runs"] * any(one.folds for study in studies for one in study.entries)]
    return table_of(rows, [*settings, *counts, "steps", *measures, "seconds", *derived])


def _summary_row(study: Study, entry: Entry) -> dict[str, Any]:
    steps = float(np.mean(entry.each("steps")))
    row = entry.settings | {
        "seeds": len(set(entry.each("seed"))),
        "runs": len(entry.runs),
        "steps": int(steps) if steps.is_integer() else steps,
        "seconds": np.mean(entry.each("seconds")),
    }
    for name, sample in samples_of(study)[entry].items():
        row |= with_interval(name, sample.estimate())
    return row


def decay_table(studies: list[Study]) -> pd.DataFrame:
    rows, rates = [], {name: f"{name}_rate" for name in studies[0].better}
    for study in studies:
        for entry in study.entries:
            row = dict(entry.settings)
            for measure, rate in rates.items():
                row |= with_interval(rate, curves_of(entry).decay(measure))
            rows.append(row)
    return table_of(rows, [*setting_columns(studies), *with_ends(*rates.values())])
