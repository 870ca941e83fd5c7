"""The curve and table of NDCG@10 on held-out queries, as tested at intervals during a run."""

from typing import Any

import numpy as np
import pandas as pd

from regretlab.experiments.statistics.columns import with_ends
from regretlab.experiments.statistics.curves import Band
from regretlab.experiments.statistics.study import Entry, Study
from regretlab.experiments.statistics.summaries import setting_columns, table_of


def held_out_curve(entry: Entry) -> Band:
    """The mean over the runs, interpolated to the steps at which the shortest run was tested."""
    tests = [np.array(run["test_curve"]).T for run in entry.runs]
    steps = min(tests, key=lambda test: test[0, -1])[0]
    return Band.over_runs(steps.astype(int), np.array([np.interp(steps, *one) for one in tests]))


def held_out_table(studies: list[Study]) -> pd.DataFrame:
    columns, rows = ["step", *with_ends("test_ndcg")], list[dict[str, Any]]()
    for entry in (one for study in studies for one in study.entries if one.runs[0]["test_curve"]):
        for step, mean, margin in zip(*held_out_curve(entry)):
            values = step, mean, mean - margin, mean + margin
            rows.append(entry.settings | dict(zip(columns, values)))
    return table_of(rows, [*setting_columns(studies), *columns])
