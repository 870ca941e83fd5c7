"""The hybrid's sparse table of neighbourhood features for one request.

A vote is a weight that a past search adds to an item ("name"). Each kind of vote is a column, and
only the few names with votes have a row. A run is a user's session.
"""

from typing import NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import Float32s, clear
from regretlab.simulator.arithmetic import log32
from regretlab.simulator.features import add_scaled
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
# The names that have votes get more for being close to her last name, and in the next column to
# her latest five:
AS_POPULAR, AS_OLD = 19, 21
# Further names get votes from the users who are most like her:
PEERS = 23
# and from her own remembered searches:
OWN_LATELY = 24  # those of the latest visits most
OWN_SHARE = 25  # the name's share of them, times the share of them that are repeats
OWN_MORE_THAN_OTHERS = 26  # her count over everybody's
OWN_REGULAR = 27  # the share of her visits that had it, since the first that did
OWN_SINCE = 28  # the days since she last chose it
OWN_DUE = 29  # how near that time is to her usual interval for it
OWN_AGAIN = 30  # the share of everybody's searches for it that are repeats
# The names that were expected of her, and that she passed over: all, and the latest most.
PASSED, JUST_PASSED = 31, 32
N_COLUMNS = 33


@compiled
class Votes(NamedTuple):
    columns: Float32s  # the table, a column at a time
    scales: Float32s  # by column
    lengths: Ints  # by column: the rows from here on are zero
    names: Ints  # by row
    rows: Ints  # by name; −1 for a name without votes
    size: Ints  # one entry: the number of rows in use
    sums: Float32s  # a buffer, by row

    def clear(self) -> None:
        for name in self.names[: self.size[0]]:
            self.rows[name] = -1
        for column in range(len(self.columns)):
            clear(self.columns[column][: self.lengths[column]])
        clear(self.lengths)
        self.size[0] = 0

    def cast(self, name: int, column: int, weight: float) -> None:
        self.add(self.row_of(name), column, weight)

    def row_of(self, name: int) -> int:
        """Find or make the name's row. For speed there is no branch, and no test of a sign."""
        row, size = self.rows[np.uint64(name)], self.size[0]
        is_new = row < 0
        row, self.names[np.uint64(size)] = size if is_new else row, name
        self.rows[np.uint64(name)], self.size[0] = row, size + is_new
        return row

    def add(self, row: int, column: int, weight: float) -> None:
        self.lengths[column] = max(self.lengths[column], row + 1)
        self.columns[column, np.uint64(row)] += np.float32(weight)

    def whole(self, column: int) -> Float32s:
        """A column to fill, for all the names that have votes."""
        self.lengths[column] = self.size[0]
        return self.columns[column][: self.size[0]]

    def take_logs(self) -> None:
        """Turn each sum v into ln(1 + scale·v)."""
        self.lengths[HAS_FOLLOWED] = self.lengths[AFTER_LAST]
        for row in range(self.lengths[AFTER_LAST]):
            self.columns[HAS_FOLLOWED, row] = 2.0 * (self.columns[AFTER_LAST, row] > 0)
        for column in range(len(self.columns)):
            sums, scale = self.columns[column], self.scales[column]
            for row in range(self.lengths[column]):
                sums[row] = log32(np.float32(1) + scale * sums[row])

    def add_scores(self, weights: Floats, scores: Floats) -> None:
        sums = self.sums[: self.size[0]]
        clear(sums)
        for column in range(len(self.columns)):
            add_scaled(
                self.columns[column], np.float32(weights[column]), sums[: self.lengths[column]]
            )
        for row in range(len(sums)):
            scores[self.names[row]] += sums[row]

    def add_row(self, name: int, total: Floats) -> None:
        row = self.rows[name]
        for column in range(len(self.columns) if row >= 0 else 0):
            # Past its length a column is zero, and reading the first such row spares the cache.
            total[column] += self.columns[column, np.uint64(min(row, self.lengths[column]))]


def empty_votes(names: int) -> Votes:
    return Votes(
        columns=np.zeros((N_COLUMNS, names), np.float32),
        scales=np.ones(N_COLUMNS, np.float32),
        lengths=np.zeros(N_COLUMNS, np.int64),
        names=np.zeros(names + 1, np.int64),
        rows=np.full(names, -1),
        size=np.zeros(1, np.int64),
        sums=np.zeros(names, np.float32),
    )
