"""Estimates by how many clicks per request one ranker beats another, for the `plan` command.

The clicks are those expected from the *fitted user*: a click model fitted to an impression log. It
gives each query and item an *attraction*, the chance of a click if examined, which is shrunk
towards a prior where the log has little data. The 95% intervals cover the error of that fit: its
variance, from *refits* to random halves of the log, and its bias. An off-policy estimate from the
logged clicks alone serves as a second opinion.

A *situation* is a query in one context, and has a row of scores for each candidate item.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from regretlab.environments.impressions.fit_error import REFITS, FitError, PageValues
from regretlab.environments.impressions.ranked_pages import ranked_pages
from regretlab.environments.impressions.world import FittedQueries
from regretlab.experiments.offpolicy import doubts
from regretlab.experiments.offpolicy.deciding import Estimates
from regretlab.experiments.offpolicy.estimators import LEADING
from regretlab.experiments.offpolicy.intervals import Interval
from regretlab.experiments.offpolicy.logging_policy import LoggingPolicy
from regretlab.experiments.offpolicy.placements import Period
from regretlab.experiments.statistics.estimates import t_quantile
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.regret import MAX_K

_PAGES = 20_000  # the fewest pages to evaluate, so that random tie-breaking averages out
# The ranker that made the log counts as personalised if the weights that correct for its choice of
# items differ from 1 by more than this on average.
_UNEVEN = 0.1

_OTHER_WAY, _PERSONALISED = "the log's own estimate points the other way", "personalised cascade"
# The estimators' warnings that hold for any click model, and two that only `plan` gives.
_WARNINGS = {
    name: doubts.WARNINGS[name]
    for name in (
        doubts.DETERMINISTIC,
        doubts.UNSEEN,
        doubts.HIDDEN,
        doubts.NO_CLICKS,
        doubts.FEW_CLICKS,
    )
} | {
    _PERSONALISED: doubts.Doubt(
        "the logger went by who asked, and a click changes what people click further down, which "
        "the propensities of single slots cannot undo",
        "A log whose pages do not depend on who asks would tell.",
    ),
    _OTHER_WAY: doubts.Doubt(
        f"the fitted user favours one, but {_OTHER_WAY}", "A live test would tell."
    ),
}

Retrain = Callable[[int], Floats]  # a learner's scores after training on the half a refit omits


@dataclass(frozen=True)
class FittedGap:
    """Two rankers' clicks per request from the fitted user, and whether the gap is certain."""

    values: list[Interval]  # each ranker's clicks per request
    gain: Interval  # the second ranker's clicks minus the first's
    by_segment: dict[tuple[str, str, int], list[Interval]]  # (column, value, size): both and gain
    hinges_on_rare: bool  # the gain would be clear but for what the log hardly showed
    off_policy_gain: Interval  # the doubly robust estimate, without the fitted user
    warnings: list[str]

    @classmethod
    def of(
        cls,
        fitted: FittedQueries,
        scores: Sequence[Floats],
        retrain: Sequence[Retrain | None] = (None, None),
        page_size: int = MAX_K,
    ) -> Self:
        """Compare two rankers, given their scores for each candidate row.

        A learner is retrained for each refit, since it has learned the noise of the fit.
        """
        error, log, situations = fitted.error, fitted.candidates.log, fitted.candidates.situations
        repeats = np.ceil(situations.request_counts * _PAGES / log.n_requests).astype(np.int64)
        of_page = np.repeat(np.arange(len(repeats)), repeats)
        weights = (situations.request_counts / repeats)[of_page]

        def pages_of(by_row: Floats) -> Ints:
            return ranked_pages(situations.starts, by_row, of_page, min(log.page_length, page_size))

        rankers = []
        for by_row, train in zip(scores, retrain):
            others = [pages_of(train(number)) for number in range(REFITS)] if train else []
            valued = error.page_values(pages_of(by_row), others=others)
            # Shrinkage to the prior understates only a ranker that knows more than the fitted user.
            rankers.append(valued._replace(correction=valued.correction * (not train)))

        def intervals(shares: Floats) -> list[Interval]:
            return [_interval(error, rankers, one, shares)[0] for one in ([1, 0], [0, 1], [-1, 1])]

        by_segment = {
            (name, label, int(is_in.sum())): intervals(
                weights * is_in[situations.requests][of_page]
            )
            for name, label, is_in in log.each_segment()
        }
        *values, gain = intervals(weights)
        hinges_on_rare = not gain.sign and bool(_interval(error, rankers, [-1, 1], weights)[1].sign)
        return cls(values, gain, by_segment, hinges_on_rare, *_second_opinion(fitted, scores, gain))

    @property
    def sign(self) -> int:
        """1 if the second ranker is better, −1 if the first is, and 0 if the log cannot tell."""
        return 0 if self.warnings else self.gain.sign

    def why_not(self) -> doubts.Doubt:
        """Why the log cannot tell, and what would."""
        if self.warnings:
            return _WARNINGS[self.warnings[0]]
        if self.hinges_on_rare:
            reason = "the difference rests on items that the log hardly showed"
            return doubts.WARNINGS[doubts.UNSEEN]._replace(reason=reason)
        return doubts.Doubt(
            f"with the error of the fit, the difference lies between {self.gain.low:.2g} and "
            f"{self.gain.high:.2g} clicks per request",
            "A longer log would tell.",
        )


def _second_opinion(
    fitted: FittedQueries, scores: Sequence[Floats], gain: Interval
) -> tuple[Interval, list[str]]:
    """The doubly robust estimate of the gain, and the warnings from the off-policy estimators."""
    log, situations = fitted.candidates.log, fitted.candidates.situations
    second, first = ([Period.of(situations.of_request, situations, one)] for one in scores[::-1])
    logger = LoggingPolicy(log, fitted.candidates.prior)
    comparison = Estimates(logger, {"second": second, "first": first}).comparisons[
        "second", "first"
    ]
    estimate, found = comparison.differences[LEADING], set(comparison.obstacles)
    if doubts.CASCADE in found:  # the estimators do not hold, so they can overrule nothing
        found |= {_PERSONALISED} if np.abs(log.cell_counts.weights - 1).mean() > _UNEVEN else set()
    elif estimate.sign * gain.mean < 0:
        found.add(_OTHER_WAY)
    return estimate, [one for one in _WARNINGS if one in found]


def _interval(
    error: FitError, rankers: list[PageValues], signs: list[int], weights: Floats
) -> tuple[Interval, Interval]:
    """Two intervals for the rankers' clicks, summed with `signs` over pages with `weights`.

    The second covers random error only. The first also covers bias: from shrinking attractions to
    the prior, and from items that were never shown being as good or as bad as they may be.
    """
    shares, of_page = weights / weights.sum(), error.situations.of_row[rankers[0].pages[:, 0]]
    by_page: Any = [sum(sign * one[at] for sign, one in zip(signs, rankers)) for at in range(4)]
    value, refitted, shrinkage, correction = ((one * shares).sum(axis=-1) for one in by_page)
    situation_means = sums_by(of_page, by_page[0]) / np.bincount(of_page)
    of_ties = (by_page[0] - situation_means[of_page]) * shares
    margin = t_quantile(REFITS) * np.sqrt(np.mean(refitted**2) + np.sum(of_ties**2))

    attention: Floats = np.zeros(len(error.room_below))
    for sign, one in zip(signs, rankers):
        weighted = one.attention * shares[:, None]
        attention += sign * sums_by(one.pages.clip(min=0).ravel(), weighted.ravel(), len(attention))
    more, less = attention.clip(min=0), (-attention).clip(min=0)
    down = (more * error.room_below + less * error.room_above).sum()
    up = (more * error.room_above + less * error.room_below).sum()
    down, up = down + max(0, -shrinkage, -correction), up + max(0, shrinkage, correction)
    # Refits to half the log are more biased than the full fit, so widen away from their mean.
    down, up = down + max(0, refitted.mean()), up + max(0, -refitted.mean())
    low = max(value - margin - down, 0.0 if min(signs) >= 0 else -np.inf)
    by_chance = Interval(value, value - margin, value + margin)
    return Interval(value + correction, low, value + margin + up), by_chance
