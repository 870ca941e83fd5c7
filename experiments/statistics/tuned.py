"""Builds the table of what tuning chose, and of how many settings each learner tried."""

import pandas as pd

from regretlab.experiments.statistics.study import Study


def tuning_table(studies: list[Study]) -> pd.DataFrame:
    """A row for each tuned learner under each condition, and in each fold. Empty without any."""
    rows = [
        entry.settings | {"fold": fold} | record
        for study in studies
        for entry in study.entries
        for fold, record in entry.tuned.items()
    ]
    part = ["part"] * any(study.name for study in studies)
    swept = dict.fromkeys(name for study in studies for name in study.swept)
    fold = ["fold"] * any(row["fold"] for row in rows)
    columns = [*part, "learner", *swept, *fold, "chosen", "trials", "failed", "at_edge"]
    return pd.DataFrame(rows, columns=columns)
