"""Warnings that an off-policy estimate cannot be trusted, and the checks that raise them."""

import math
from typing import NamedTuple

import numpy as np

from regretlab.environments.readers.impressions.cell_counts import CLEAR
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.experiments.offpolicy.intervals import Value
from regretlab.experiments.offpolicy.logging_policy import LoggingPolicy
from regretlab.experiments.offpolicy.placements import Overlap
from regretlab.simulator.arithmetic import sums_by

_LEAST_ESS, _LEAST_CLICKS = 1000, 30
_MOST_UNSEEN, _NOTABLE, _NOTABLE_FALL = 0.05, 0.1, 0.03  # as shares


class Doubt(NamedTuple):
    reason: str
    remedy: str  # what kind of log or test would settle the question


DETERMINISTIC, CONTRADICTION = "deterministic logger", "estimators contradict each other"
UNSEEN, HIDDEN = "items never shown", "items hidden from some people"
NO_CLICKS, FEW_CLICKS = "no matched clicks", "few matched clicks"
CASCADE = "user not position-based"
_LONGER = "A longer log would tell, or one whose pages are more like the ranker's."
# The most basic first, since a decision gives only one as its reason.
WARNINGS = {
    DETERMINISTIC: Doubt(
        "the log nearly always shows a query's items in the same order, so it cannot tell an"
        " item's appeal from that of its place",
        "A log in which some pages are shuffled would tell.",
    ),
    UNSEEN: Doubt(
        "the ranker gives attention to items that the log never showed for their query",
        "A log in which those items are sometimes shown would tell.",
    ),
    HIDDEN: Doubt(
        "by the propensities, some people had no chance to see what the ranker favours",
        "A log in which everybody is sometimes shown each item would tell.",
    ),
    CASCADE: Doubt(
        "a click changes what people click further down, which all four estimators rule out",
        "A log in which the ranker serves some pages would tell. `plan` can judge from this one.",
    ),
    NO_CLICKS: Doubt("no logged click counts for the ranker", _LONGER),
    FEW_CLICKS: Doubt(
        f"the weighted clicks are worth fewer than {_LEAST_CLICKS} plain ones", _LONGER
    ),
    "small effective sample": Doubt(
        f"the weighted log is worth fewer than {_LEAST_ESS:,} slots", _LONGER
    ),
    "items never shown at that position": Doubt(
        "the ranker puts items where the log never had them", _LONGER
    ),
    CONTRADICTION: Doubt(
        "the estimators clearly contradict each other, so an assumption of one of them fails",
        "A log with true propensities, or one in which the ranker serves some pages, would tell.",
    ),
}


def of_log(log: Impressions) -> list[str]:
    """The warnings about the log itself, which hold for every ranker."""
    found = {
        DETERMINISTIC: log.is_deterministic,
        CASCADE: _clicks_depend_on_those_above(log),
    }
    return [warning for warning, holds in found.items() if holds]


def of_values(
    values: dict[str, Value], overlap: Overlap, logger: LoggingPolicy
) -> dict[str, list[str]]:
    """The warnings about one ranker's estimates, by estimator."""
    most = _MOST_UNSEEN * overlap.attention.sum()
    has_unseen_items, is_hidden = overlap.unseen(logger).sum() > most, _is_hidden(overlap, logger)
    has_unseen_cells = not has_unseen_items and overlap.in_unseen_cells.sum() > most
    warnings = {}
    for estimator, value in values.items():
        needs_cells = estimator in ("item-position", "self-normalised")
        found = {
            "small effective sample": value.weights.ess < _LEAST_ESS,
            NO_CLICKS: not value.weights.effective_clicks,
            FEW_CLICKS: 0 < value.weights.effective_clicks < _LEAST_CLICKS,
            UNSEEN: has_unseen_items,
            "items never shown at that position": needs_cells and has_unseen_cells,
            HIDDEN: is_hidden,
        }
        warnings[estimator] = [warning for warning, holds in found.items() if holds]
    return warnings


def _is_hidden(overlap: Overlap, logger: LoggingPolicy) -> bool:
    """Whether some people had no chance to see the items that the ranker favours.

    If all could see an item at a position, its slots' 1/propensity would add up to about the
    number of the query's slots at that position. This tests for a clear shortfall.
    """
    log, cells = logger.log, logger.log.cell_counts
    if log.propensities is None:
        return False
    parts = cells.shown * logger.examination[cells.positions]
    parts *= overlap.attention[cells.pairs] / sums_by(cells.pairs, parts)[cells.pairs]
    reached = (parts / cells.at_place)[cells.of_slot] / log.propensities
    error = math.sqrt(np.einsum("i,i", reached, reached * (1 - log.propensities).clip(min=0)))
    return bool(parts.sum() - reached.sum() > max(_NOTABLE * parts.sum(), CLEAR * error))


def _clicks_depend_on_those_above(log: Impressions) -> bool:
    """Whether a click higher on the page changes the click rate, by the Mantel–Haenszel test.

    A stratum is a query's item at one position, for people of similar propensity weight.
    """
    if len(log.pairs) == log.n_requests:
        return False
    strata, is_below = (
        2 * log.cell_counts.of_slot + (log.cell_counts.weights > 1.001),
        log.click_above > 0,
    )
    shown = np.bincount(strata).clip(min=1)
    below, rates = sums_by(strata, is_below), sums_by(strata, log.clicks) / shown
    balance = below * (shown - below) / shown
    error = math.sqrt((balance * rates * (1 - rates) * shown / (shown - 1).clip(min=1)).sum())
    surplus = np.count_nonzero(is_below & log.clicks) - (below * rates).sum()
    # surplus / Σ balance·rates is the relative change in click rate after a click above. A small
    # rise is harmless, since it also comes from people who differ in how much they click.
    notable = (balance * rates).sum() * (_NOTABLE if surplus > 0 else _NOTABLE_FALL)
    return abs(surplus) > max(CLEAR * error, notable, 1e-6)
