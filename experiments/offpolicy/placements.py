"""Where a ranker puts each candidate, and how its pages overlap with those of a log.

A slot is one item d logged at a position k, and a pair is a query and an item. A situation is a
query in one context, with a row for each candidate. λ and ρ are the attention (chance of being
examined) that the ranker and the logger give an item. â is its chance of a click if examined.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from regretlab.environments.impressions.situations import Situations
from regretlab.environments.readers.impressions.dataset import Flags, Impressions
from regretlab.experiments.offpolicy.logging_policy import LoggingPolicy
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.protocols import Floats, Ints


def tied_places(groups: Ints, scores: Floats) -> tuple[Ints, Ints]:
    """Rank by falling score in each group. Returns the positions [first, end) of each row's tie."""
    order = np.lexsort((-scores, groups))
    in_order, falling = groups[order], scores[order]
    is_new = np.append(True, (in_order[1:] != in_order[:-1]) | (falling[1:] != falling[:-1]))
    bounds, tie = np.append(np.flatnonzero(is_new), len(order)), np.empty_like(order)
    tie[order] = np.cumsum(is_new) - 1
    sizes = np.bincount(groups)
    tops = (sizes.cumsum() - sizes)[groups]
    return bounds[tie] - tops, bounds[tie + 1] - tops


class Period(NamedTuple):
    """Consecutive requests throughout which a ranker stays the same, and how it ranks in them."""

    asked: Ints  # the situation of each request
    situations: Situations
    # By row of the situations, and then for any others that the ranker lists:
    owners: Ints  # the situation that the row belongs to
    first: Ints  # ties put the row at each position from `first` to `end` − 1 equally often
    end: Ints

    @classmethod
    def of(
        cls, asked: Ints, situations: Situations, scores: Floats, owners: Ints | None = None
    ) -> "Period":
        owners = situations.of_row if owners is None else owners
        return cls(asked, situations, owners, *tied_places(owners, scores))


def periods_within(periods: list[Period], is_kept: Flags) -> list[Period]:
    """The periods cut down to the requests marked in `is_kept`."""
    parts = np.split(is_kept, np.cumsum([len(one.asked) for one in periods])[:-1])
    return [one._replace(asked=one.asked[own]) for one, own in zip(periods, parts) if own.any()]


class Overlap(NamedTuple):
    """How a ranker's pages overlap with the logged ones. Sums are over all requests."""

    # By slot:
    chances: Floats  # P(ranker puts d at k)
    exposure_ratios: Floats  # λ(d)/ρ(d)
    # By request:
    modelled: Floats  # Σ λ·â: the clicks that the model predicts for the ranker's page
    # Sums:
    attention: Floats  # λ by pair; the last entry is for all items that the log does not have
    in_unseen_cells: Floats  # the part of it at positions where the log never had that pair
    credit: Floats  # by position of the ranker's pages, the clicks that policy-aware gives it

    def unseen(self, logger: LoggingPolicy) -> Floats:
        """The part of the attention that goes to what the log never showed."""
        return self.attention * (np.append(logger.exposure, 0) == 0)


def overlap_of(periods: Iterable[Period], logger: LoggingPolicy) -> Overlap:
    sums: list[Any] = [0.0] * 3
    parts, start = [], 0
    for period in periods:
        own = _overlap_in(period, start, logger)
        parts.append(own[:3])
        sums, start = [one + other for one, other in zip(sums, own[3:])], start + len(period.asked)
    return Overlap(*map(np.concatenate, zip(*parts)), *sums)


def _overlap_in(period: Period, start: int, logger: LoggingPolicy) -> Overlap:
    (asked, situations, owners, first, end), log = period, logger.log
    slots = slice(log.starts[start], log.starts[start + len(asked)])
    rows = log.pairs[slots] + situations.shifts[asked][log.requests[slots] - start]
    pairs = np.pad(
        situations.pairs, (0, len(owners) - len(situations.pairs)), constant_values=log.n_pairs
    )
    queries, ties = situations.queries[owners], end - first
    top, bottom = np.minimum(first, log.page_length), np.minimum(end, log.page_length)

    positions = log.positions[slots]
    chances = ((first[rows] <= positions) & (positions < end[rows])) / ties[rows]
    above = np.pad(logger.attention.cumsum(axis=1), ((0, 0), (1, 0)))
    exposure = (above[queries, bottom] - above[queries, top]) / ties
    ratios = exposure[rows] / logger.exposure[log.pairs[slots]]
    modelled = np.array([sums_by(owners, exposure * half[pairs]) for half in logger.attraction])

    counts = np.bincount(asked, minlength=len(situations.queries))[owners]
    seen = _attention_in_cells(log, logger.attention, pairs, top, bottom) / ties
    attention, unseen = (
        sums_by(pairs, counts * one, log.n_pairs + 1) for one in (exposure, exposure - seen)
    )
    is_click = log.clicks[slots]
    clicked = rows[is_click]
    worth = (
        log.cell_counts.weights[slots][is_click] / logger.exposure[pairs[clicked]] / ties[clicked]
    )
    steps = np.zeros_like(above)
    np.add.at(steps, (queries[clicked], top[clicked]), worth)
    np.add.at(steps, (queries[clicked], bottom[clicked]), -worth)
    credit = (steps.cumsum(axis=1)[:, :-1] * logger.attention).sum(axis=0)
    own = modelled[logger.halves[start : start + len(asked)], asked]
    return Overlap(chances, ratios, own, attention, unseen, credit)


def _attention_in_cells(
    log: Impressions, attention: Floats, pairs: Ints, top: Ints, bottom: Ints
) -> Floats:
    """For each pair, the attention summed over the positions in [top, bottom) that logged it."""
    cells = log.cell_counts
    sums = np.append(0, attention[cells.queries, cells.positions].cumsum())
    low, high = (
        np.searchsorted(cells.codes, pairs * log.page_length + one) for one in (top, bottom)
    )
    return sums[high] - sums[low]
