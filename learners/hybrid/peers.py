"""A feature ("vote") from the users who lately chose the most of a user's latest items ("names").

Each of them votes for what she chose around the latest name that the two share, in any order.
"""

from typing import NamedTuple

import numpy as np

from regretlab.learners.common.chains import NONE
from regretlab.learners.hybrid.memory import Memory, Situation
from regretlab.learners.hybrid.votes import PEERS, Votes
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats, Ints, Request
from regretlab.simulator.ranking import select_top
from regretlab.simulator.state import ABSENT

_CUES, _READ = 20, 20  # how many of her names are looked up, and how many searches for each
_NEAREST, _REACH = 12, 20  # how many users vote, and for how many names on either side
_BY_CUE, _BY_DISTANCE = 0.95, 0.93  # decays per older cue, and per name of distance


@compiled
class Peers(NamedTuple):
    """Buffers for the users who were found."""

    rows: Ints  # by user: her index in the next three, valid only if `anchors` agrees
    anchors: Ints  # the slot of her search for the latest shared name
    lags: Ints  # of the cue that last counted for her
    similarities: Floats
    slots: Ints

    def vote(self, request: Request, memory: Memory, situation: Situation, votes: Votes) -> None:
        size, weight, history, (moment, depth, _) = 0, 1.0, request.history, situation
        cues = min(_CUES, 2 * depth + 2) if depth else _CUES  # within a run, little from before it
        for lag in range(min(cues, len(history))):
            for slot in memory.searches_for(history[-1 - lag], moment, self.slots[:_READ]):
                user = memory.searches[slot].user
                if user == request.user or user == ABSENT:
                    continue
                row = self.rows[user]
                if row >= size or memory.searches[self.anchors[row]].user != user:
                    row, size = size, size + 1
                    self.rows[user], self.anchors[row] = row, slot
                    self.lags[row], self.similarities[row] = NONE, 0.0
                self.similarities[row] += weight * (self.lags[row] != lag)
                self.lags[row] = lag
            weight *= _BY_CUE

        nearest, total, oldest = self.slots[: min(size, _NEAREST)], 0.0, memory.oldest()
        select_top(self.similarities[:size], 0, nearest)
        for row in nearest:
            weight, slot = self.similarities[row] * self.similarities[row], self.anchors[row]
            after, before, total = memory.searches[slot].next, memory.previous[slot], total + weight
            for _ in range(_REACH):
                if NONE < after < moment:
                    votes.cast(memory.search(after).name, PEERS, weight)
                    after = memory.search(after).next
                if before >= oldest:
                    votes.cast(memory.search(before).name, PEERS, weight)
                    before = memory.before(before)
                weight *= _BY_DISTANCE
        votes.scales[PEERS] = 30 / (1 + total)


def peers_for(n_users: int) -> Peers:
    anchors, lags, slots = np.zeros((3, _CUES * _READ), np.int64)
    return Peers(np.zeros(n_users, np.int64), anchors, lags, np.zeros(_CUES * _READ), slots)
