"""A table of votes with a row for each of the few names that get any."""

import math
from typing import NamedTuple

import numpy as np

from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats, Ints

# The columns. Votes come from searches that followed the user's last name:
AFTER_LAST = 0  # all of them, the latest most
AFTER_LAST_TWO = 1  # those that followed her next-to-last name too
AFTER_ALIKE = 2  # by how much their histories overlap with hers
AFTER_OWN = 3  # her own
AFTER_AS_DEEP = 4  # those that were as far into their run
AFTER_SAME_OPENER = 5  # those whose run began as hers did
HAS_FOLLOWED = 6  # one vote, however many there are
# from the names around her last one:
BEFORE_LAST = 7  # what led to it
TWO_ON = 8  # what followed its followers
BESIDE = 9  # what else followed the names that led to it
INSTEAD = 10  # what followed her next-to-last name
# from the histories in which one of her latest names occurs:
AHEAD, AHEAD_ALIKE, BEHIND = 11, 12, 13
# from her own history:
IS_LAST, IS_NEXT_TO_LAST, RECENCY, HABIT = 14, 15, 16, 17
# and from everybody's latest searches:
TRENDING = 18
N_COLUMNS = 19


@compiled
class Votes(NamedTuple):
    table: Floats
    names: Ints  # by row
    rows: Ints  # by name; −1 for a name without votes
    size: Ints  # its one entry counts the rows in use

    def clear(self) -> None:
        for row in range(self.size[0]):
            self.rows[self.names[row]] = -1
            for column in range(N_COLUMNS):
                self.table[row, column] = 0.0
        self.size[0] = 0

    def cast(self, name: int, column: int, weight: float) -> None:
        if self.rows[name] < 0:
            self.rows[name], self.names[self.size[0]] = self.size[0], name
            self.size[0] += 1
        self.table[self.rows[name], column] += weight

    def scale(self, column: int, factor: float) -> None:
        for row in range(self.size[0]):
            self.table[row, column] *= factor

    def take_logs(self) -> None:
        """Turn each sum v into ln(1 + v)."""
        for row in range(self.size[0]):
            self.table[row, HAS_FOLLOWED] = 2.0 * (self.table[row, AFTER_LAST] > 0)
            for column in range(N_COLUMNS):
                if self.table[row, column] > 0:
                    self.table[row, column] = math.log(1 + self.table[row, column])


def no_votes(names: int) -> Votes:
    table, size = np.zeros((names, N_COLUMNS)), np.zeros(1, np.int64)
    return Votes(table, np.zeros(names, np.int64), np.full(names, -1), size)
