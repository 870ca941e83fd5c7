"""Counters, such as how often each item was chosen, that can be read as of any earlier moment.

Late feedback must be learned from with the features of its request. Remembering when each count
went up makes every row recoverable, so a pending request need keep none.
"""

import math
from typing import NamedTuple

import numpy as np

from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Floats, Ints

LATELY = 1000  # the window of the recent counts, in deliveries of feedback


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
    """Counters ("slots") that record the moment of each increment. A moment is the number of
    feedback deliveries so far."""

    starts: Ints  # slot s records its increments in moments[starts[s]:starts[s + 1]]
    moments: Ints
    earlier: Ints  # the counts before the first moment
    counts: Ints
    log_counts: Floats

    def add(self, slot: int, moment: int) -> None:
        self.moments[self.end(slot)] = moment
        self.counts[slot] += 1
        self.log_counts[slot] = math.log1p(self.counts[slot])

    def count_at(self, slot: int, moment: int) -> int:
        since = count_below(self.moments, self.starts[slot], self.end(slot), moment)
        return self.earlier[slot] + since

    def log_count_at(self, slot: int, moment: int) -> float:
        end = self.end(slot)
        if end == self.starts[slot] or self.moments[end - 1] < moment:
            return self.log_counts[slot]
        return math.log1p(self.count_at(slot, moment))

    def end(self, slot: int) -> int:
        return self.starts[slot] + self.counts[slot] - self.earlier[slot]


def tally_of(capacities: Ints, earlier: Ints) -> Tally:
    starts = np.concatenate([[0], np.cumsum(capacities)])
    return Tally(starts, np.zeros(starts[-1], np.int64), earlier, earlier.copy(), _logs(earlier))


def _logs(counts: Ints) -> Floats:
    """ln(1 + count), rounded as in compiled code. NumPy's log1p differs by processor."""
    logs = np.zeros(counts.max(initial=0) + 1)
    occurring = np.flatnonzero(np.bincount(counts))
    logs[occurring] = list(map(math.log1p, occurring.tolist()))
    return logs[counts]


@compiled
class Popularity(NamedTuple):
    """How often each name was searched, overall and lately."""

    overall: Tally
    recent_counts: Ints
    log_recent: Floats
    latest: Ints  # the name of each delivery so far
    clock: Ints  # its one entry is the present moment

    def add(self, name: int) -> int:
        """Count one search. Returns the name that left the recent window, or `name` if none did."""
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


def popularity_of(capacities: Ints, counts: Ints, latest: Ints) -> Popularity:
    """Restore a `Popularity` from total `counts`. These include `latest`, the names of at most
    `LATELY` last deliveries, which become moments 0, 1, …"""
    recent = np.bincount(latest, minlength=len(counts))
    overall, by_name = tally_of(capacities + recent, counts), np.argsort(latest, kind="stable")
    places = np.arange(len(latest)) - latest[by_name].searchsorted(latest[by_name])
    overall.moments[overall.starts[latest[by_name]] + places] = by_name
    overall = overall._replace(earlier=counts - recent)
    room = np.pad(latest, (0, capacities.sum()))
    return Popularity(overall, recent, _logs(recent), room, np.array([len(latest)]))
