"""Where a ranker puts each candidate, and how much attention the candidate gets there."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from regretlab.experiments.offpolicy.logging_policy import LoggingPolicy
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.protocols import Floats, Ints


class Placement(NamedTuple):
    """By candidate: the log's pairs, and then any others that the ranker lists.

    Ties fall at random, so a candidate is at each position from `first` to `end` − 1 equally often.
    """

    queries: Ints
    first: Ints
    end: Ints

    @classmethod
    def by_score(cls, queries: Ints, scores: Floats) -> "Placement":
        order = np.lexsort((-scores, queries))
        in_order, falling = queries[order], scores[order]
        is_new = np.append(True, (in_order[1:] != in_order[:-1]) | (falling[1:] != falling[:-1]))
        bounds, tie = np.append(np.flatnonzero(is_new), len(order)), np.empty_like(order)
        tie[order] = np.cumsum(is_new) - 1
        sizes = np.bincount(queries)
        tops = (sizes.cumsum() - sizes)[queries]
        return cls(queries, bounds[tie] - tops, bounds[tie + 1] - tops)

    def chance(self, candidates: Ints, positions: Ints) -> Floats:
        first, end = self.first[candidates], self.end[candidates]
        return ((first <= positions) & (positions < end)) / (end - first)

    def mean_of(self, values: Floats) -> Floats:
        """For each candidate. `values` are by query and position, and are 0 below the page."""
        sums, length = np.pad(values.cumsum(axis=1), ((0, 0), (1, 0))), values.shape[1]
        first, end = (sums[self.queries, np.minimum(one, length)] for one in (self.first, self.end))
        return (end - first) / (self.end - self.first)


class Period(NamedTuple):
    """The requests from `start` to `end` − 1, throughout which a ranker stays the same."""

    start: int
    end: int
    placement: Placement


class Overlap(NamedTuple):
    """How a ranker's pages overlap with the logged ones."""

    # By slot:
    chances: Floats  # P(ranker puts d at k)
    exposure_ratios: Floats  # λ(d)/ρ(d)
    # By request:
    modelled: Floats  # Σ λ·â
    # The shares of the attention on its pages that go to what the log never showed:
    unseen_items: float
    unseen_cells: float


def overlap_of(periods: Iterable[Period], logger: LoggingPolicy) -> Overlap:
    *arrays, attention = zip(*(_overlap_in(period, logger) for period in periods))
    total, on_items, on_cells = np.sum(attention, axis=0)
    chances, ratios, modelled = map(np.concatenate, arrays)
    return Overlap(chances, ratios, modelled, 1 - on_items / total, 1 - on_cells / total)


def _overlap_in(period: Period, logger: LoggingPolicy) -> tuple[Floats, Floats, Floats, Floats]:
    (start, end, placement), log, cells = period, logger.log, logger.cells
    queries, of_slot = log.queries[start:end], cells.of_slot[log.starts[start] : log.starts[end]]
    attention = logger.filled * logger.examination
    chances, exposure = placement.chance(cells.pairs, cells.positions), placement.mean_of(attention)
    ratios = exposure[cells.pairs] / logger.exposure[cells.pairs]

    unlogged = ((0, 0), (0, len(exposure) - log.n_pairs))
    attraction = np.pad(logger.attraction, unlogged, "mean")
    modelled = np.array([sums_by(placement.queries, exposure * half) for half in attraction])

    asked = np.bincount(queries, minlength=len(attention))
    given = exposure * asked[placement.queries]
    on_cells = chances * attention[cells.queries, cells.positions] * asked[cells.queries]
    totals = [given.sum(), given[: log.n_pairs][logger.exposure > 0].sum(), on_cells.sum()]
    own = modelled[logger.units[start:end] % 2, queries]
    return chances[of_slot], ratios[of_slot], own, np.array(totals)
