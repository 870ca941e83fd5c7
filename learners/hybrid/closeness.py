"""Features ("votes") for how close an item is to the user's latest ones in popularity and age.

An item's ("name's") age is the number of searches, by anyone, since it was first searched.
"""

from typing import NamedTuple

import numpy as np

from regretlab.learners.hybrid.memory import Memory
from regretlab.learners.hybrid.votes import AS_OLD, AS_POPULAR, Votes
from regretlab.simulator.arithmetic import log32
from regretlab.simulator.features import linear_scores
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.name_features import COUNT
from regretlab.simulator.protocols import Description, Floats, Ints, Request

_SPANS = 1, 5  # compare with the last name, and with the mean of the latest five
_NEW = 100  # added to every age, so that very new names hardly differ


@compiled
class Closeness(NamedTuple):
    count_alone: Floats  # weights that pick a name's log count
    values: Floats  # a buffer, by name

    def vote(self, request: Request, memory: Memory, moment: int, votes: Votes) -> None:
        """Fill the closeness columns of `votes`. The user's latest names must be in it already."""
        linear_scores(request, self.count_alone, self.values)
        names, by_row = votes.names[: votes.size[0]], votes.sums
        for row in range(len(names)):
            by_row[row] = self.values[names[row]]
        _vote_for_close(votes, request.history, AS_POPULAR, 0.1)
        for row in range(len(names)):
            by_row[row] = max(0, moment - memory.firsts[names[row]]) + _NEW
        for row in range(len(names)):
            by_row[row] = log32(by_row[row])
        _vote_for_close(votes, request.history, AS_OLD, 0.05)


def closeness_for(world: Description) -> Closeness:
    return Closeness(1.0 * (np.arange(world.n_features) == COUNT), np.empty(world.n_items))


@kernel
def _vote_for_close(votes: Votes, history: Ints, column: int, slack: float) -> None:
    """Vote 1/(slack + distance from the mean of the user's latest names), on `votes.sums`."""
    for place, span in enumerate(_SPANS):
        latest, mean = history[-span:], 0.0
        for name in latest:
            mean += votes.sums[votes.rows[name]] / len(latest)
        own, centre, least = votes.whole(column + place), np.float32(mean), np.float32(slack)
        for row in range(len(own)):
            own[row] = np.float32(1) / (least + abs(votes.sums[row] - centre))
