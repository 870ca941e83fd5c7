"""The summary, and the paired differences between learners."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretlab.experiments.statistics.curves import curves_of
from regretlab.experiments.statistics.estimates import LEVEL, Estimate
from regretlab.experiments.statistics.layout import REGRETS, Entry, Study, remembered
from regretlab.experiments.statistics.samples import RANK_MEASURES, samples_of

MEASURES = (*REGRETS, "test_ndcg", *RANK_MEASURES, "served")
_ENDS = ("", "_low", "_high")
_COMPARISON = ("measure", "seeds", "difference", "difference_low", "difference_high")


class Difference(NamedTuple):
    """The first learner's mean minus the second's, under one condition."""

    first: Entry
    second: Entry
    measure: str
    estimate: Estimate
    seeds: int
    family: int  # how many comparisons it is corrected for

    @property
    def is_clear(self) -> bool:
        return self.estimate.p_value(self.family) < 1 - LEVEL

    def turned(self) -> "Difference":
        estimate = self.estimate._replace(mean=-self.estimate.mean)
        return self._replace(first=self.second, second=self.first, estimate=estimate)


@remembered
def differences(study: Study) -> list[Difference]:
    """Every pair of learners under each condition. All of a part's are corrected together."""
    samples, measures = samples_of(study), study.compared
    paired = [
        (first, second, measure, samples[first][measure] - samples[second][measure])
        for rivals in study.conditions
        for first, second in itertools.combinations(rivals, 2)
        for measure in measures
        if first.has(measure)
    ]
    return [
        Difference(first, second, measure, sample.estimate(), len(sample.means), len(paired))
        for first, second, measure, sample in paired
    ]


def with_interval(name: str, estimate: Estimate, comparisons: int = 1) -> dict[str, float]:
    return dict(zip((name + end for end in _ENDS), estimate.interval(comparisons)))


def setting_columns(studies: list[Study]) -> list[str]:
    """The columns that tell configurations apart."""
    part = ["part"] if any(study.name for study in studies) else []
    swept = [name for study in studies for name in study.swept]
    return list(dict.fromkeys([*part, "learner", "alpha", "noise", *swept]))


def table_of(rows: list[dict[str, Any]], columns: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(dict.fromkeys(columns)))
    return table.astype({"alpha": float, "noise": float})


def summary_table(studies: list[Study]) -> pd.DataFrame:
    rows = [_summary_row(study, entry) for study in studies for entry in study.entries]
    extras = [name for name in MEASURES[len(REGRETS) :] if any(name in row for row in rows)]
    settings = [name for name in setting_columns(studies) if name != "steps"]
    regrets, others = ([name + end for name in some for end in _ENDS] for some in (REGRETS, extras))
    return table_of(rows, [*settings, "seeds", "steps", *regrets, "seconds", *others])


def _summary_row(study: Study, entry: Entry) -> dict[str, Any]:
    steps = float(np.mean(entry.each("steps")))
    row = entry.settings | {
        "seeds": len(entry.runs),
        "steps": int(steps) if steps.is_integer() else steps,
        "seconds": np.mean(entry.each("seconds")),
    }
    for name, sample in samples_of(study)[entry].items():
        row |= with_interval(name, sample.estimate())
    return row


def decay_table(studies: list[Study]) -> pd.DataFrame:
    rows = []
    for study in studies:
        for entry in study.entries:
            row = dict(entry.settings)
            for regret in REGRETS:
                row |= with_interval(f"{regret}_rate", curves_of(entry).decay(regret))
            rows.append(row)
    rates = [f"{regret}_rate{end}" for regret in REGRETS for end in _ENDS]
    return table_of(rows, [*setting_columns(studies), *rates])


def comparison_table(studies: list[Study]) -> pd.DataFrame:
    rows = [
        one.first.settings
        | {"versus": one.second.learner, "measure": one.measure, "seeds": one.seeds}
        | with_interval("difference", one.estimate, one.family)
        | {"p_value": one.estimate.p_value(one.family), "different": one.is_clear}
        for study in studies
        for one in differences(study)
        if not math.isnan(one.estimate.mean)
    ]
    columns = setting_columns(studies)
    columns.insert(columns.index("learner") + 1, "versus")
    return table_of(rows, [*columns, *_COMPARISON, "p_value", "different"])
