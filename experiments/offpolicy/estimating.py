"""The `estimate` command: tables of the clicks that other rankers would have got on a log."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from regretlab.environments.impressions.candidates import Candidates
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.experiments.config.specs import split_list
from regretlab.experiments.offpolicy import doubts
from regretlab.experiments.offpolicy.deciding import LOGGER, Estimates
from regretlab.experiments.offpolicy.estimators import LEADING
from regretlab.experiments.offpolicy.logging_policy import LoggingPolicy
from regretlab.experiments.offpolicy.placements import Period, periods_within
from regretlab.experiments.offpolicy.rankers import Ranker, periods_of
from regretlab.experiments.offpolicy.tables import Outcome
from regretlab.experiments.statistics.columns import with_ends
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats

_ESTIMATES = ["ranker", "estimator", *with_ends("value"), "ess", "warning"]
_DIFFERENCE = [*with_ends("difference")]


def estimate_rankers(
    candidates: Candidates,
    rankers: Sequence[Ranker],
    examination: Any = None,
    encoding: str = "utf-8",
) -> Outcome:
    log, notes = candidates.log, list(candidates.log.notes)
    if not rankers:
        raise InputError("name a ranker with --ranker: uniform, a table of scores, or a learner")
    logger = LoggingPolicy(log, candidates.prior, _examination(examination, log))
    periods: dict[str, Any] = {
        one.label: periods_of(one, candidates, encoding, notes) for one in rankers
    }
    if log.segments:  # each segment iterates over the periods again
        periods = {label: list(own) for label, own in periods.items()}
    found = Estimates(logger, periods)
    tables = tables_of(found) | ({"segments": _segments(logger, periods)} if log.segments else {})
    return Outcome(
        tables,
        f"{log.source}: {log.size}. Values are clicks per request, with 95% intervals.",
        found.sentences(),
        [*explained(tables["estimates"]), *notes, *_assumptions(logger)],
        {"log": [log.digest]},
        [one.learner for one in rankers if one.learner],
    )


def tables_of(found: Estimates) -> dict[str, pd.DataFrame]:
    estimates = [
        (label, name, *value.interval(), value.weights.ess, "; ".join(found.warnings[label][name]))
        for label, values in found.values.items()
        for name, value in values.items()
    ]
    comparisons = [
        (*pair, name, *interval, one.is_clear(name), "; ".join(one.warnings[name]))
        for pair, one in found.comparisons.items()
        for name, interval in one.differences.items()
    ]
    decisions = [
        (*pair, one.decision, *one.differences[LEADING], "; ".join(one.obstacles))
        for pair, one in found.comparisons.items()
    ]
    logged = (LOGGER, "observed", *found.logged.interval(), found.logged.weights.ess, "")
    pair = ["ranker", "versus"]
    return {
        "estimates": pd.DataFrame(estimates, columns=_ESTIMATES),
        "comparisons": pd.DataFrame(
            comparisons, columns=[*pair, "estimator", *_DIFFERENCE, "different", "warning"]
        ),
        "decisions": pd.DataFrame(decisions, columns=[*pair, "decision", *_DIFFERENCE, "warning"]),
        "logged": pd.DataFrame([logged], columns=_ESTIMATES),
    }


def _segments(whole: LoggingPolicy, periods: dict[str, list[Period]]) -> pd.DataFrame:
    """Results by segment. Each is a log of its own, with its own position bias and item shares."""
    log, rows = whole.log, []
    family = sum(len(one.values) for one in log.segments.values())
    for name, label, is_kept in log.each_segment():
        logger = LoggingPolicy(log.take(is_kept), whole.prior, whole.given_examination)
        own = {ranker: periods_within(one, is_kept) for ranker, one in periods.items()}
        found, segment = Estimates(logger, own, family), (name, label, int(is_kept.sum()))
        rows.append((*segment, LOGGER, *found.logged.interval(), *[np.nan] * 3, "", ""))
        for ranker, values in found.values.items():
            gain = found.comparisons[ranker, LOGGER]
            verdict = (*gain.differences[LEADING], gain.decision, "; ".join(gain.obstacles))
            rows.append((*segment, ranker, *values[LEADING].interval(), *verdict))
    results = [*with_ends("clicks_per_request"), *_DIFFERENCE, "decision", "warning"]
    return pd.DataFrame(rows, columns=["segment", "value", "requests", "ranker", *results])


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


def explained(table: pd.DataFrame) -> list[str]:
    """A sentence that explains each warning in the table."""
    given = {one for cell in table["warning"] for one in cell.split("; ")}
    return [
        f"{name.capitalize()}: {one.reason}."
        for name, one in doubts.WARNINGS.items()
        if name in given
    ]


def _assumptions(logger: LoggingPolicy) -> Iterator[str]:
    log = logger.log
    if log.propensities is None:
        yield "The log has no propensities, so each is the item's share of that position."
    if logger.fitted_examination and log.page_length > 1:
        chances = ", ".join(
            f"{one:.2g}" for one in (logger.examination / logger.examination.max())[:10]
        )
        yield (
            f"The chance that each position is examined was fitted as {chances}"
            f"{', …' * (log.page_length > 10)}. The intervals include the error of that fit."
        )
    unit = "user" if log.units is log.users else "request"
    yield f"Intervals go by {unit}. Those of the differences hold for all pairs at once."
