"""Counts that can be read as they stood at any earlier moment.

Late feedback must be learned from with the features of its request. Remembering when each count
went up makes every row recoverable, so a pending request need keep none.
"""

import math
from typing import NamedTuple

import numpy as np

from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Floats, Ints

LATELY = 1000  # deliveries


@kernel
def count_below(rising: np.ndarray, start: int, end: int, value: float) -> int:
    """How many of rising[start:end] are below `value`."""
    low, size = start, end - start
    while size > 0:  # with no branch on the values, which a processor could not foresee
        half = size // 2
        low += (size - half) * (rising[low + half] < value)
        size = half
    return low - start


@compiled
class Tally(NamedTuple):
    """Counters, called slots. Time is the number of deliveries so far."""

    starts: Ints  # slot s has the room moments[starts[s]:starts[s + 1]]
    moments: Ints
    counts: Ints
    log_counts: Floats

    def add(self, slot: int, moment: int) -> None:
        self.moments[self.starts[slot] + self.counts[slot]] = moment
        self.counts[slot] += 1
        self.log_counts[slot] = math.log1p(self.counts[slot])

    def count_at(self, slot: int, moment: int) -> int:
        start = self.starts[slot]
        return count_below(self.moments, start, start + self.counts[slot], moment)

    def log_count_at(self, slot: int, moment: int) -> float:
        count = self.counts[slot]
        if count == 0 or self.moments[self.starts[slot] + count - 1] < moment:
            return self.log_counts[slot]
        return math.log1p(self.count_at(slot, moment))


def empty_tally(capacities: Ints) -> Tally:
    starts, slots = np.concatenate([[0], np.cumsum(capacities)]), len(capacities)
    return Tally(starts, np.empty(starts[-1], np.int64), np.zeros(slots, np.int64), np.zeros(slots))


@compiled
class Popularity(NamedTuple):
    """How often each name was searched, overall and lately."""

    overall: Tally
    recent_counts: Ints
    log_recent: Floats
    latest: Ints  # the name of each delivery so far
    clock: Ints  # its one entry is the present moment

    def add(self, name: int) -> int:
        """Returns the other name whose counts changed, or this one if there is none."""
        moment, faded = self.clock[0], name
        self.overall.add(name, moment)
        if moment >= LATELY:
            faded = self.latest[moment - LATELY]
            self.change_recent(faded, -1)
        self.change_recent(name, 1)
        self.latest[moment] = name
        self.clock[0] += 1
        return faded

    def change_recent(self, name: int, change: int) -> None:
        self.recent_counts[name] += change
        self.log_recent[name] = math.log1p(self.recent_counts[name])

    def logs_at(self, name: int, moment: int) -> tuple[float, float]:
        """The log counts overall and lately."""
        if moment == self.clock[0]:
            return self.overall.log_counts[name], self.log_recent[name]
        count = self.overall.count_at(name, moment)
        return math.log1p(count), math.log1p(count - self.overall.count_at(name, moment - LATELY))


def empty_popularity(capacities: Ints) -> Popularity:
    names, clock = len(capacities), np.zeros(1, np.int64)
    recent, latest = np.zeros(names, np.int64), np.zeros(capacities.sum(), np.int64)
    return Popularity(empty_tally(capacities), recent, np.zeros(names), latest, clock)
