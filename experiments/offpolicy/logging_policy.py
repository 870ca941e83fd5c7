"""Statistics of the logging policy, the ranker that made a log, which all estimators share.

A slot is one item d shown at a position k, with click c and propensity p: its chance to be there.
A pair is a query and an item, and a cell is a pair at one position. P(d, k) is the cell's
propensity, and v = P(d, k)/p. θ_k is the chance that position k is examined.
"""

import functools
from dataclasses import dataclass

import numpy as np

from regretlab.environments.impressions.examination import Examination
from regretlab.environments.impressions.fit_error import high_attraction
from regretlab.environments.impressions.priors import PairCounts, Prior
from regretlab.environments.readers.impressions.dataset import Flags, Impressions
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats, Ints

_MOST_PLACES = 200_000_000  # queries × positions
_ROUNDING = 1e-3
# An item that is not in the log gets the mean attraction of this least-shown share of the pairs.
_LEAST_SHOWN = 0.1


@dataclass(frozen=True)
class LoggingPolicy:
    log: Impressions
    prior: Prior
    given_examination: Floats | None = None

    @functools.cached_property
    def fitted_examination(self) -> Examination | None:
        return Examination.by_position(self.log) if self.given_examination is None else None

    @functools.cached_property
    def examination(self) -> Floats:
        """θ by position, as given or fitted. No estimator depends on its scale."""
        if self.fitted_examination:
            return self.fitted_examination.chances
        assert self.given_examination is not None
        return self.given_examination / self.given_examination.max()

    @functools.cached_property
    def attention(self) -> Floats:
        """By query and position: θ, times the share of the requests with a slot there.

        A ranker fills the same slots, so that it gains nothing from a log of short pages.
        """
        log, cells = self.log, self.log.cell_counts
        if len(log.request_counts) * log.page_length > _MOST_PLACES:
            raise InputError(
                f"{log.source}: queries × positions may be at most {_MOST_PLACES:,}. "
                "Keep the top of each page, as with --where 'position<=20'."
            )
        filled = np.zeros((len(log.request_counts), log.page_length))
        filled[cells.queries, cells.positions] = cells.at_place / log.request_counts[cells.queries]
        return filled * self.examination

    @functools.cached_property
    def propensities(self) -> Floats:
        """p by slot: as logged, or else the item's share of its query's slots at that position."""
        given, cells = self.log.propensities, self.log.cell_counts
        return cells.shares[cells.of_slot] if given is None else given

    @functools.cached_property
    def goes_by_shares(self) -> Flags:
        """By cell, whether P(d, k) is its observed share rather than from logged propensities.

        A log holds propensities only for the cells that occurred. `exposure` would come out too
        small without the others, so a query that may lack any uses shares.
        """
        cells = self.log.cell_counts
        if self.log.propensities is None:
            return np.ones(len(cells.shown), bool)
        is_short = np.abs(sums_by(cells.places, cells.propensities) - 1) > _ROUNDING
        positions = np.count_nonzero(self.attention, axis=1)[cells.queries]
        has_gap = np.bincount(cells.pairs)[cells.pairs] < positions
        short, gaps = (sums_by(cells.queries, one) for one in (is_short[cells.places], has_gap))
        return (short * gaps)[cells.queries] > 0

    @functools.cached_property
    def cell_exposure(self) -> Floats:
        """By cell, the chance that the item was shown there and examined: P(d, k)·θ_k."""
        cells = self.log.cell_counts
        chances = np.where(self.goes_by_shares, cells.shares, cells.propensities)
        return chances * self.attention[cells.queries, cells.positions]

    @functools.cached_property
    def exposure(self) -> Floats:
        """By pair, the attention that the logger gave it: ρ(d) = Σ_k P(d, k)·θ_k; 0 if unshown."""
        return sums_by(self.log.cell_counts.pairs, self.cell_exposure, self.log.n_pairs)

    @functools.cached_property
    def own_influence(self) -> Floats | float:
        """By slot, the relative change in its weight v/ρ if P(d, k) left that slot out.

        Where propensities differ by person, a slot with a small one lowers its own P, which biases
        an estimate as long as cells have few slots. Without the slot there is no such bias.
        """
        log, cells = self.log, self.log.cell_counts
        is_uneven = np.abs(cells.weights - 1) > _ROUNDING
        if not is_uneven.any():
            return 0.0
        attention = self.attention[cells.queries, cells.positions][cells.of_slot]
        shown, chances = cells.shown[cells.of_slot], cells.propensities[cells.of_slot]
        without = (shown - 1) / np.maximum(shown / chances - 1 / self.propensities, 1)
        exposure = sums_by(log.pairs, chances * attention / shown)[log.pairs]
        exposure += (without - chances) * attention
        applies = (sums_by(log.pairs, is_uneven) > 0)[log.pairs]
        ratios = without / chances * self.exposure[log.pairs]
        return np.divide(ratios, exposure, np.ones(len(shown)), where=applies) - 1

    @functools.cached_property
    def halves(self) -> Ints:
        """Each request's half for cross-fitting, 0 or 1. Users alternate, or else like requests."""
        log, firsts = self.log, self.log.starts[:-1]
        if log.units is log.users:
            return log.units % 2
        halves = np.empty(log.n_requests, np.int64)
        order = np.lexsort((self.propensities[firsts], log.cell_counts.of_slot[firsts]))
        halves[order] = np.arange(log.n_requests) % 2
        return halves

    @functools.cached_property
    def attraction(self) -> Floats:
        """Click chance if examined, â, by half (fitted on the other) and pair; last: a new item."""
        log, halves = self.log, self.halves[self.log.requests]
        chances, size = self.examination[log.positions], 2 * log.n_pairs
        both = PairCounts.of(
            2 * log.pairs + halves, size, log.clicks, chances, log.cell_counts.weights
        )
        pair_counts = (PairCounts(*(one[1 - half :: 2] for one in both)) for half in range(2))
        fitted = np.array([self.prior.estimate(pair_counts) for pair_counts in pair_counts])
        is_rare = self.exposure <= np.quantile(self.exposure, _LEAST_SHOWN)
        return np.column_stack([fitted, fitted[:, is_rare].mean(axis=1)])

    @functools.cached_property
    def high_attraction(self) -> float:
        trials = self.exposure * self.log.request_counts[self.log.pair_queries]
        return high_attraction(self.attraction[:, :-1].mean(axis=0), trials)

    @functools.cached_property
    def expected(self) -> Floats:
        """By slot, the predicted chance of a click: θ·â."""
        log = self.log
        attraction = self.attraction[self.halves[log.requests], log.pairs]
        return self.examination[log.positions] * attraction

    @functools.cached_property
    def residuals(self) -> Floats:
        """By slot, the weighted error of that prediction: v·(c − θ·â)."""
        return self.log.cell_counts.weights * (self.log.clicks - self.expected)
