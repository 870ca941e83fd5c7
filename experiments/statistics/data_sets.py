"""Sums up several data sets: each learner's mean rank, and its ratio to the best rival.

The data sets may be parts of an experiment, or values of a swept setting. Only those are pooled
that have the same user and agree in all settings that do not describe the data.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from regretlab.experiments.config.data_settings import Data
from regretlab.experiments.config.settings import FILES, Settings
from regretlab.experiments.statistics.samples import samples_of
from regretlab.experiments.statistics.study import Entry, Study, grouped

_SOURCES = ("world", *FILES)
# These follow from a data set's size or labels, and so may differ unless they are swept.
_OF_THE_DATA = (*Data.model_fields, "steps", "warm_up", "sample", "test_at", "test_every", "grades")
_COLUMNS = ("measure", "learner", "data_sets", "mean_rank", "ratio_to_best_rival")

_Contest = tuple[Study, list[Entry]]  # the learners under one condition


def rank_table(studies: list[Study]) -> pd.DataFrame:
    """A row for each learner in each measure that names a winner. Empty with only one data set."""
    contests = [(study, one) for study in studies for one in study.conditions if len(one) > 1]
    groups = [
        group
        for group in grouped(contests, lambda contest: repr(_conditions(*contest)))
        if len({repr([one[0].settings[name] for name in _SOURCES]) for _, one in group}) > 1
    ]
    conditions = [_conditions(*group[0]) for group in groups]
    names = dict.fromkeys(name for one in conditions for name in one)
    differing = [name for name in names if len({repr(one.get(name)) for one in conditions}) > 1]
    rows = [
        condition | row
        for condition, group in zip(conditions, groups)
        for measure in group[0][0].verdict_measures
        if all(measure in study.compared_measures and one[0].has(measure) for study, one in group)
        for row in _rows(group, measure)
    ]
    return pd.DataFrame(rows, columns=[*differing, *_COLUMNS])


def _conditions(study: Study, rivals: list[Entry]) -> dict[str, Any]:
    names = ["user", *(name for name in Settings.model_fields if name not in _OF_THE_DATA)]
    names += [name for name in study.swept if name not in _SOURCES]
    return {name: rivals[0].settings[name] for name in names}


def _rows(group: list[_Contest], measure: str) -> Iterator[dict[str, Any]]:
    each = pd.concat([_on_one(study, rivals, measure) for study, rivals in group])
    rows = []
    for learner, own in each.groupby(level=0, sort=False):
        # A mean over other data sets than the rivals' could not be compared with theirs.
        rank = own["rank"].mean() if len(own) == len(group) else math.nan
        ratio = np.prod(own["ratio"].to_numpy() ** (1 / len(own)))
        rows.append(dict(zip(_COLUMNS, (measure, learner, len(own), rank, ratio))))
    yield from sorted(rows, key=lambda row: np.nan_to_num(row["mean_rank"], nan=math.inf))


def _on_one(study: Study, rivals: list[Entry], measure: str) -> pd.DataFrame:
    """Each learner's rank and ratio on one data set. Those that tie share their ranks' mean."""
    samples, sign = samples_of(study), study.sign(measure)
    means = pd.Series({one.learner: samples[one][measure].over_seeds().mean for one in rivals})
    if measure == "dcg_regret" and rivals[0].offers("logged_choices"):
        means, sign = 1 - means, -1  # the DCG itself
    means = means.dropna().map(lambda mean: float(f"{mean:.11g}"))  # rounding must not break a tie
    losses = sign * means
    ratios = [_ratio(own, sign * losses.drop(name).min(), sign) for name, own in means.items()]
    return pd.DataFrame({"rank": losses.rank(), "ratio": ratios})


def _ratio(own: float, rival: float, sign: int) -> float:
    """How many times better `own` is. NaN where a value is negative, or would be divided by 0."""
    above, below = (rival, own) if sign > 0 else (own, rival)
    return 1.0 if own == rival else above / below if above >= 0 and below > 0 else math.nan
