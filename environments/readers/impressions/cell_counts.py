"""Count how often an impression log shows each item at each position, for each query.

Such a triple is a *cell*. The estimators take their propensities and weights from these counts.
"""

import functools
import math
from typing import TYPE_CHECKING

import numpy as np

from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.protocols import Floats, Ints

if TYPE_CHECKING:
    from regretlab.environments.readers.impressions.dataset import Impressions

CLEAR = 3.3  # standard errors, which chance exceeds once in a thousand times


def numbered(codes: Ints) -> tuple[Ints, Ints]:
    """The different codes in rising order, and each code's position among them."""
    if not len(codes) or codes.max() > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    occurs = np.zeros(codes.max() + 1, bool)
    occurs[codes] = True
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[codes]


class Cells:
    """Its arrays go by cell, unless they say otherwise. A place is a query with a position."""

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
        """P(d, k): the harmonic mean of the logged propensities or, without any, the share."""
        if self._logged is None:
            return self.shares
        return self.shown / sums_by(self.of_slot, 1 / self._logged)

    @functools.cached_property
    def weights(self) -> Floats:
        """v = P(d, k)/p, by slot. It makes those who saw a cell stand for all who asked."""
        if self._logged is None:
            return np.ones(len(self.of_slot))
        return self.propensities[self.of_slot] / self._logged

    def excess_weight(self) -> float:
        """How many times as often as their propensities allow the cells recur; 1 unless clear.

        Given one slot of a cell, each other slot of its place adds at most 1 to the cell's sum of
        1/p, on average. That holds however few of the candidates the log shows.
        """
        assert self._logged is not None
        weights = (self.shown - 1)[self.of_slot] / self._logged
        expected = max(1.0, (self.shown * (self.at_place - 1)).sum())
        least = weights.sum() - CLEAR * math.sqrt(np.einsum("i,i", weights, weights))
        return float(weights.sum() / expected) if least > 1.25 * expected else 1.0
