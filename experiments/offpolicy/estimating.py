"""Estimates what some rankers would have earned on a log, and says what that shows."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regretlab.environments.impressions.world import Candidates
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.experiments.config.specs import split_list
from regretlab.experiments.offpolicy import doubts
from regretlab.experiments.offpolicy.estimators import (
    ESTIMATORS,
    Value,
    difference,
    estimates,
    observed,
)
from regretlab.experiments.offpolicy.logging_policy import LoggingPolicy
from regretlab.experiments.offpolicy.placements import Period, Placement, overlap_of
from regretlab.experiments.offpolicy.rankers import Ranker, learning_periods, pairs_of
from regretlab.experiments.offpolicy.tables import Outcome
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats

LOGGER = "logging policy"
LEADING = "doubly-robust"
_ESTIMATES = ["ranker", "estimator", "value", "value_low", "value_high", "ess", "warning"]
_DIFFERENCES = ["ranker", "versus", "estimator", "difference", "difference_low", "difference_high"]


def estimate_rankers(
    candidates: Candidates,
    rankers: Sequence[Ranker],
    examination: Any = None,
    encoding: str = "utf-8",
) -> Outcome:
    log, notes = candidates.log, list(candidates.log.notes)
    if not rankers:
        raise InputError("name a ranker with --ranker: uniform, a table of scores, or a learner")
    logger = LoggingPolicy(log, _examination(examination, log), candidates.matrix)
    periods: dict[str, Iterable[Period]] = {}
    for one in rankers:
        if one.learner:
            periods[one.label] = learning_periods(one.learner, candidates, notes)
        else:
            queries, values, own = one.fixed_scores(pairs_of(log), encoding)
            periods[one.label] = [Period(0, log.n_requests, Placement.by_score(queries, values))]
            notes += own
    own_value = observed(logger)
    table, comparisons = _tables(logger, own_value, periods)
    return Outcome(
        {"estimates": table, "comparisons": comparisons},
        f"{log.source}: {log.size}. Values are clicks per request, with 95% intervals.",
        list(_findings(table, comparisons, own_value)),
        [*explained(table), *notes, *_assumptions(logger)],
        {"log": [log.digest]},
        [one.learner for one in rankers if one.learner],
    )


def _tables(
    logger: LoggingPolicy, own_value: Value, periods: Mapping[str, Iterable[Period]]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    values, warnings, of_log = {}, {}, doubts.of_log(logger)
    for label, own in periods.items():
        overlap = overlap_of(own, logger)
        for estimator, value in estimates(logger, overlap).items():
            values[label, estimator] = value
            warnings[label, estimator] = [*doubts.of_value(estimator, value, overlap), *of_log]
    rows = [
        (*key, value.mean, *value.interval(), value.weights.ess, "; ".join(warnings[key]))
        for key, value in values.items()
    ]
    pairs = [*((label, None) for label in periods), *itertools.combinations(periods, 2)]
    differences = []
    for (first, second), estimator in itertools.product(pairs, ESTIMATORS):
        rival = own_value if second is None else values[second, estimator]
        mean, low, high = difference(values[first, estimator], rival, len(pairs))
        of_both = dict.fromkeys(
            [*warnings[first, estimator], *warnings.get((second or "", estimator), ())]
        )
        differences.append(
            (
                first,
                second or LOGGER,
                estimator,
                mean,
                low,
                high,
                not low <= 0 <= high,
                "; ".join(of_both),
            )
        )
    return (
        pd.DataFrame(rows, columns=_ESTIMATES),
        pd.DataFrame(differences, columns=[*_DIFFERENCES, "different", "warning"]),
    )


def _examination(given: Any, log: Impressions) -> Floats | None:
    if given is None:
        return None
    try:
        chances = np.array(split_list(given) if isinstance(given, str) else given, np.float64)
    except (TypeError, ValueError):
        chances = np.zeros(1)
    if (
        chances.ndim != 1
        or len(chances) < log.page_length
        or not ((chances > 0) & (chances <= 1)).all()
    ):
        raise InputError(
            f"examination = {given}: needs a chance in (0, 1] for each of the log's "
            f"{log.page_length} positions"
        )
    return chances[: log.page_length]


def _findings(table: pd.DataFrame, comparisons: pd.DataFrame, own_value: Value) -> Iterator[str]:
    leading = table[table["estimator"] == LEADING].sort_values("value", ascending=False)
    gains = comparisons[(comparisons["estimator"] == LEADING) & (comparisons["versus"] == LOGGER)]
    for row in leading.merge(gains, on="ranker", suffixes=("", "_of_both")).itertuples():
        way = "more than" if row.difference > 0 else "less than"
        verdict = f"clearly {way}" if row.different else "not clearly different from"
        yield (
            f"{row.ranker} would get {row.value:.4g} clicks per request by the {LEADING} estimate "
            f"({row.value_low:.4g} to {row.value_high:.4g}), which is {verdict} the logging "
            f"policy's {own_value.mean:.4g}."
            + f" Do not rely on it: {row.warning}."
            * bool(row.warning)
        )


def explained(table: pd.DataFrame) -> list[str]:
    """What the table's warnings mean."""
    given = {one for cell in table["warning"] for one in cell.split("; ")}
    return [f"{one.capitalize()}: {text}" for one, text in doubts.WARNINGS.items() if one in given]


def _assumptions(logger: LoggingPolicy) -> Iterator[str]:
    log = logger.log
    if log.propensities is None:
        yield "The log has no propensities, so each is the item's share of that position."
    if logger.given_examination is None and log.page_length > 1:
        chances = ", ".join(f"{one:.2g}" for one in logger.examination[:10])
        yield (
            f"The chance that each position is examined was fitted as {chances}"
            f"{', …' * (log.page_length > 10)}. The intervals leave out the error of that fit."
        )
    unit = "user" if logger.units is log.users else "request"
    yield f"Intervals go by {unit}. Those of the differences hold for all pairs at once."
