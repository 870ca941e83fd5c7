"""Features ("votes") from a user's own searches: for the items ("names") that she chose, with their
rhythm, and for those that were expected of her in vain.

They go by visits, which are her searches up to a long pause, so a basket is a set.
"""

from typing import Any, NamedTuple

import numpy as np

from regretlab.learners.common.chains import NONE
from regretlab.learners.hybrid import votes as column
from regretlab.learners.hybrid.memory import EXPECTED, PAUSE, Memory, Situation
from regretlab.learners.hybrid.trends import N_TRENDS, REPEATED, SLOW, count_of
from regretlab.learners.hybrid.votes import Votes
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Floats, Ints

# Her searches are read until either bound. A basket needs its votes once, and so can afford more.
_MOST_TIMES, _MOST_SEARCHES = 100, 1000
_BY_VISIT, _BY_TIME = 0.7, 0.8  # a vote's decay per older visit, and per older time
_DAY = 86_400.0

# Of one name: her searches and visits with it, the seconds since the latest and the earliest of
# those visits, and how many of her visits came after the earliest.
_TALLY = np.dtype([(name, float) for name in ("searches", "visits", "latest", "earliest", "after")])


@compiled
class Repeats(NamedTuple):
    tallies: Any  # by name; `searches` is zero between calls
    names: Ints  # a buffer for those that have a tally
    levels: Floats  # and one for a name's trends

    def vote(self, memory: Memory, situation: Situation, time: float, votes: Votes) -> None:
        size = searches = times = visit = 0
        number, later, weight, fresh = situation.own, time, 3.0, 4.0
        while number >= memory.oldest() and times < _MOST_TIMES and searches < _MOST_SEARCHES:
            name, detail = memory.search(number).name, memory.details[memory.slot_of(number)]
            if detail.time == -np.inf:  # from a file that holds no times
                break
            if later - detail.time >= PAUSE:
                visit, weight = visit + 1, weight * _BY_VISIT
            tally, age = self.tallies[name], max(0.0, time - detail.time)
            if tally.searches == 0:
                self.names[size], size = name, size + 1
                tally.visits, tally.latest, tally.after = 0, age, -1
            if tally.after != visit:
                tally.visits, tally.earliest, tally.after = tally.visits + 1, age, visit
            tally.searches += 1
            votes.cast(name, column.OWN_LATELY, weight)
            if detail.time != later or searches == 0:
                _vote_for_passed(
                    votes, detail, name, fresh
                )  # once for a basket, which has one page
                times, fresh = times + 1, fresh * _BY_TIME
            searches += 1
            number, later = memory.before(number), detail.time

        for name in self.names[:size]:
            tally = self.tallies[name]
            memory.trends_of(name, situation.moment, self.levels)
            interval = (tally.earliest - tally.latest) / max(1.0, tally.visits - 1)
            on_time = min(interval, tally.latest) / max(interval, tally.latest, 1.0)
            everybody, again = count_of(self.levels[SLOW]), count_of(self.levels[REPEATED])
            votes.cast(name, column.OWN_SHARE, tally.searches)
            votes.cast(name, column.OWN_MORE_THAN_OTHERS, 20 * tally.searches / (everybody + 2))
            votes.cast(name, column.OWN_REGULAR, 6 * tally.visits / (tally.after + 2))
            votes.cast(name, column.OWN_SINCE, tally.latest / _DAY)
            votes.cast(name, column.OWN_DUE, 4 * max(0.0, on_time))
            votes.cast(name, column.OWN_AGAIN, 10 * (again + 0.5) / (everybody + 5))
            tally.searches = 0
        share_of_repeats = (searches - size + 1) / (searches + 5)
        votes.scales[column.OWN_SHARE] = 500 * share_of_repeats / max(1, searches)


@kernel
def _vote_for_passed(votes: Votes, detail: Any, chosen: int, fresh: float) -> None:
    for place in range(EXPECTED):
        name = detail.expected[place]
        if name != NONE and name != chosen:
            votes.cast(name, column.PASSED, 1 / (2 + place))
            votes.cast(name, column.JUST_PASSED, fresh / (2 + place))


def repeats_for(n_items: int) -> Repeats:
    tallies = np.zeros(n_items, (np.record, _TALLY))
    return Repeats(tallies, np.empty(_MOST_SEARCHES, np.int64), np.empty(N_TRENDS))
