"""When an estimate cannot be trusted."""

import math

import numpy as np

from regretlab.experiments.offpolicy.estimators import Value
from regretlab.experiments.offpolicy.logging_policy import LoggingPolicy
from regretlab.experiments.offpolicy.placements import Overlap

_LEAST_ESS, _LEAST_CLICKS = 1000, 30
_MOST_UNSEEN_ITEMS, _MOST_UNSEEN_CELLS = 0.01, 0.05
_CERTAIN, _MOST_CERTAIN = 0.99, 0.8
_CLEAR, _NOTABLE = 3.3, 0.1  # in standard errors, and as a share

# Each warning, and what it means.
WARNINGS = {
    "small effective sample": f"the weighted log is worth fewer than {_LEAST_ESS:,} slots, so"
    " even the interval is unsure.",
    "no matched clicks": "no logged click counts for this ranker, so the log cannot judge it.",
    "few matched clicks": f"the weighted clicks are worth fewer than {_LEAST_CLICKS} plain ones.",
    "items never shown": "the ranker gives attention to items that the log never showed for their"
    " query. They count as never clicked, or in doubly-robust as a model guesses.",
    "items never shown at that position": "the ranker puts items where the log never had them."
    " They count as never clicked there.",
    "deterministic logger": "the log nearly always shows a query's items in the same order, so it"
    " cannot tell an item's appeal from that of its place.",
    "user not position-based": "a click changes what people click further down, which all four"
    " estimators rule out. Try `simulate --user fitted`.",
}


def of_log(logger: LoggingPolicy) -> list[str]:
    is_fixed = logger.log.page_length > 1 or logger.log.propensities is not None
    found = {
        "deterministic logger": is_fixed
        and np.mean(logger.propensities > _CERTAIN) > _MOST_CERTAIN,
        "user not position-based": _clicks_depend_on_those_above(logger),
    }
    return [warning for warning, holds in found.items() if holds]


def of_value(estimator: str, value: Value, overlap: Overlap) -> list[str]:
    needs_cells = estimator in ("item-position", "self-normalised")
    has_unseen_items = overlap.unseen_items > _MOST_UNSEEN_ITEMS
    found = {
        "small effective sample": value.weights.ess < _LEAST_ESS,
        "no matched clicks": not value.weights.effective_clicks,
        "few matched clicks": 0 < value.weights.effective_clicks < _LEAST_CLICKS,
        "items never shown": has_unseen_items,
        "items never shown at that position": needs_cells
        and not has_unseen_items
        and overlap.unseen_cells > _MOST_UNSEEN_CELLS,
    }
    return [warning for warning, holds in found.items() if holds]


def _clicks_depend_on_those_above(logger: LoggingPolicy) -> bool:
    """The Mantel–Haenszel test, with each item at each position as a stratum."""
    log, cells = logger.log, logger.cells
    if len(log.pairs) == log.n_requests:
        return False
    is_below = log.click_above > 0
    below = np.bincount(cells.of_slot[is_below], minlength=len(cells.shown))
    rates = cells.clicked / cells.shown
    expected = (below * rates).sum()
    spreads = below * rates * (1 - rates) * (cells.shown - below) / (cells.shown - 1).clip(min=1)
    surplus = np.count_nonzero(is_below & log.clicks) - expected
    # Strata in which nothing could have been otherwise would only dilute the share.
    telling = (below * rates)[spreads > 0].sum()
    return abs(surplus) > max(_CLEAR * math.sqrt(spreads.sum()), _NOTABLE * telling, 1e-6)
