"""Count how often an impression log shows each item at each position, for each query.

Such a triple is a *cell*, and each showing of it is a *slot*. Off-policy estimators take their
propensities (the chance that an item is shown at a position) and weights from these counts.
"""

import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.protocols import Floats, Ints

if TYPE_CHECKING:
    from regretlab.environments.readers.impressions.dataset import Impressions

CLEAR = 3.3  # a significance threshold in standard errors: two-sided p = 0.001


def numbered(codes: Ints) -> tuple[Ints, Ints]:
    """The different codes in rising order, and each code's position among them."""
    if not len(codes) or codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    occurs = np.zeros(codes.max() + 1, bool)
    occurs[codes] = True
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]


class CellCounts:
    """The counts, in arrays by cell. A *place* is a (query, position), which items share.

    `shown` counts a cell's slots, `shares` is their fraction of all slots at its place, and
    `of_slot` gives each slot's cell.
    """

    def __init__(self, log: "Impressions") -> None:
        self.codes, self.of_slot = numbered(log.pairs * log.page_length + log.positions)
        self.pairs, self.positions = np.divmod(self.codes, log.page_length)
        self.queries = log.pair_queries[self.pairs]
        self.places = numbered(self.queries * log.page_length + self.positions)[1]
        self.shown = np.bincount(self.of_slot)
        self.at_place = sums_by(self.places, self.shown)[self.places]  # slots, of any item
        self.shares = self.shown / self.at_place
        self._logged = log.propensities

    @functools.cached_property
    def propensities(self) -> Floats:
        """By cell: the harmonic mean of its logged propensities or, without any, its share."""
        if self._logged is None:
            return self.shares
        return self.shown / sums_by(self.of_slot, 1 / self._logged)

    @functools.cached_property
    def weights(self) -> Floats:
        """By slot: its cell's propensity over its own logged one; `v` in docs/impressions.md.

        It reweights the requests that showed a cell to represent all requests of the query.
        """
        if self._logged is None:
            return np.ones(len(self.of_slot))
        return self.propensities[self.of_slot] / self._logged

    def excess_weight(self) -> float:
        """The factor by which cells recur more often than their logged propensities p allow.

        It is 1 unless it is significantly above 1.25. Given one slot of a cell, each other slot of
        its place adds at most 1 to the cell's sum of 1/p, on average. That holds however few of
        the candidates the log shows.
        """
        assert self._logged is not None
        weights = (self.shown - 1)[self.of_slot] / self._logged
        expected = max(1.0, (self.shown * (self.at_place - 1)).sum())
        least = weights.sum() - CLEAR * math.sqrt(np.einsum("i,i", weights, weights))
        return float(weights.sum() / expected) if least > 1.25 * expected else 1.0
