"""Finds the user ids and the span of time that occur in a run's stored steps."""

import math
from typing import NamedTuple

from regretlab.experiments.statistics.row_groups import IdNumbering, read_steps
from regretlab.experiments.statistics.study import Entry, cached


class Extent(NamedTuple):
    users: frozenset[str]  # their ids
    first: float  # seconds
    last: float


@cached
def extent_of(entry: Entry) -> Extent:
    """The user ids and the time span of the entry's first run."""
    users, first, last = IdNumbering(), math.inf, -math.inf
    for steps in read_steps(entry.runs[0]["file"], ["time"], users):
        first, last = min(first, steps["time"][0]), max(last, steps["time"][-1])
    return Extent(frozenset(users), first, last)
