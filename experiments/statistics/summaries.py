"""Builds the DataFrames of results: a row per run, a row per configuration with its means and
intervals, and a row per configuration with the rates at which its measures decay."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from regretlab.experiments.statistics.columns import with_ends
from regretlab.experiments.statistics.curves import curves_of
from regretlab.experiments.statistics.estimates import Estimate, estimate_mean
from regretlab.experiments.statistics.samples import alpha_exponent, realised_alpha, samples_of
from regretlab.experiments.statistics.study import Entry, Facts, Study


def with_interval(name: str, estimate: Estimate) -> dict[str, float]:
    return dict(zip(with_ends(name), estimate.interval()))


def setting_columns(studies: list[Study]) -> list[str]:
    """The columns that tell configurations apart."""
    part = ["part"] if any(study.name for study in studies) else []
    swept = [name for study in studies for name in study.swept]
    return list(dict.fromkeys([*part, "learner", "alpha", "noise", *swept]))


def table_of(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(dict.fromkeys(columns)))
    for name in ("alpha", "noise"):  # one `astype` for both would rebuild every column
        table[name] = table[name].astype(float)
    return table


def run_table(studies: list[Study]) -> pd.DataFrame:
    return pd.DataFrame([_run_row(run) for study in studies for run in study.runs])


def _run_row(run: Facts) -> dict[str, Any]:
    """Flatten a run's metadata. A setting named like a measure (`clicks`) gets `_setting` added."""
    means = run["means"] | run["of_run"]
    unlisted = ("means", "of_run", "file", "fit_errors")
    others = {name: value for name, value in run.items() if name not in unlisted}
    return {name + "_setting" * (name in means): value for name, value in others.items()} | means


def summary_table(studies: list[Study]) -> pd.DataFrame:
    rows = [_summary_row(study, entry) for study in studies for entry in study.entries]
    settings = [name for name in setting_columns(studies) if name != "steps"]
    of_runs = _among(rows, [*studies[0].run_measures, "realised_alpha", "bound"])
    measures = with_ends(*studies[0].step_measures)
    counts = ["seeds", *["runs"] * any(one.folds for study in studies for one in study.entries)]
    counts += ["trials"] * any(one.tuned for study in studies for one in study.entries)
    return table_of(rows, [*settings, *counts, "steps", *measures, "seconds", *with_ends(*of_runs)])


def _summary_row(study: Study, entry: Entry) -> dict[str, Any]:
    steps = float(np.mean(entry.each("steps")))
    # Drop settings named like a whole-run measure, or they would fill in where it is missing.
    row = {name: one for name, one in entry.settings.items() if name not in study.run_measures}
    row |= {
        "seeds": len(set(entry.each("seed"))),
        "runs": len(entry.runs),
        "steps": int(steps) if steps.is_integer() else steps,
        "seconds": np.mean(entry.each("seconds")),
    }
    if entry.has("utility_regret") and not entry.has_logged_user:
        row |= with_interval("realised_alpha", realised_alpha(entry))
    if None not in entry.each("bound"):
        row |= with_interval("bound", estimate_mean(entry.each("bound")))
    for name, sample in samples_of(study)[entry].items():
        row |= with_interval(name, sample.estimate())
    return row


def decay_table(studies: list[Study]) -> pd.DataFrame:
    rows, rates = [], {name: f"{name}_rate" for name in studies[0].step_measures}
    for study in studies:
        for entry in study.entries:
            row = dict(entry.settings)
            for measure, rate in rates.items():
                row |= with_interval(rate, curves_of(entry).decay(measure, study.fit_window))
            if study.is_numeric("alpha"):
                row |= with_interval("alpha_exponent", alpha_exponent(study, entry))
            rows.append(row)
    exponents = _among(rows, [*rates.values(), "alpha_exponent"]) or [*rates.values()]
    return table_of(rows, [*setting_columns(studies), *with_ends(*exponents)])


def _among(rows: list[dict[str, Any]], names: Iterable[str]) -> list[str]:
    return [name for name in names if any(name in row for row in rows)]
