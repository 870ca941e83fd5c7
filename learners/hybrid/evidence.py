"""Computes the hybrid's neighbourhood features: past searches "vote" for the user's next item.

Items are called names, and a run is a user's session. Each kind of vote reads a bounded number of
searches, whatever the size of the log. A sum of votes v becomes the feature ln(1 + v), whose worth
is learned, so the constant weights here only set where that curve bends.
"""

from typing import Any, NamedTuple

import numpy as np

from regretlab.learners.common.chains import NONE
from regretlab.learners.hybrid import votes as column
from regretlab.learners.hybrid.closeness import Closeness, closeness_for
from regretlab.learners.hybrid.memory import WINDOW, Memory, Situation
from regretlab.learners.hybrid.peers import Peers, peers_for
from regretlab.learners.hybrid.repeats import Repeats, repeats_for
from regretlab.learners.hybrid.votes import Votes, empty_votes
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Description, Floats, Ints, Request
from regretlab.simulator.state import State

# Cues are the user's latest names: one more than the present run has, within two bounds.
# The names before and after a cue in remembered histories get votes.
_FEWEST_CUES, _MOST_CUES, _PER_HOP = range(3)
_LIMITS = 1, 8, 4  # those bounds, and how many searches are read at each of two hops
_MANY, _SOME = 100, 20  # how many are read next to the last name, and around each cue
_RECENT = 20  # how many of the user's latest names are compared with other histories
# A vote's decay per older search, per older cue, and per name of distance from a cue.
_BY_AGE, _BY_CUE, _BY_DISTANCE = 0.98, 0.7, 0.85
_OTHER_RUN = 0.1  # a vote's decay across a run boundary


@compiled
class Evidence(NamedTuple):
    memory: Memory
    votes: Votes
    closeness: Closeness
    peers: Peers
    repeats: Repeats
    limits: Ints  # as `_LIMITS`; part of the state, since older files have others
    support: Floats  # its one entry is the weight of the searches that followed the last name
    in_history: Floats  # by name; all zero between calls
    buffer: Ints
    hop_buffer: Ints

    def gather(self, request: Request, situation: Situation) -> None:
        """Compute `votes` and `support` for this request."""
        history = request.history
        self.votes.clear()
        self.support[0] = 0.0
        if len(history):
            for lag in range(min(_RECENT, len(history)) - 1, -1, -1):
                self.in_history[history[-1 - lag]] = _nearness(lag, situation.depth)
            # Votes for few names come first, which keeps their columns short.
            _after_last(self, request, situation)
            _from_history(self.votes, history)
            _around_cues(self, history, situation)
            _around_last(self, history, situation.moment)
            for lag in range(min(_RECENT, len(history))):
                self.in_history[history[-1 - lag]] = 0.0
        _trending(self.votes, self.memory, situation.moment)
        if len(history):
            self.closeness.vote(request, self.memory, situation.moment, self.votes)
            # These come after closeness, which saved learners expect on the names above only.
            self.peers.vote(request, self.memory, situation, self.votes)
            self.repeats.vote(self.memory, situation, request.time, self.votes)
        self.votes.take_logs()

    def get_state(self) -> State:
        return {"limits": self.limits, **self.memory.get_state()}

    def set_state(self, state: State) -> None:
        self.limits[:] = state["limits"]
        self.memory.set_state(state)


def untrained_evidence(world: Description, memory: Memory) -> Evidence:
    return Evidence(
        memory=memory,
        votes=empty_votes(world.n_items),
        closeness=closeness_for(world),
        peers=peers_for(world.n_users),
        repeats=repeats_for(world.n_items),
        limits=np.array(_LIMITS),
        support=np.zeros(1),
        in_history=np.zeros(world.n_items),
        buffer=np.empty(_MANY, np.int64),
        hop_buffer=np.empty(_SOME, np.int64),
    )


@kernel
def _after_last(evidence: Evidence, request: Request, situation: Situation) -> None:
    """Vote for the names that were searched right after the user's last name."""
    memory, votes, history, depth = (
        evidence.memory,
        evidence.votes,
        request.history,
        situation.depth,
    )
    weight, all_likeness = 1.0, 0.0
    for slot in memory.searches_after(history[-1], situation.moment, evidence.buffer):
        search = memory.searches[slot]
        likeness = _likeness(search, evidence.in_history)
        same_two = len(history) > 1 and search.earlier[1] == history[-2]
        same_opener = 0 < depth < len(history) and search.opener == history[-1 - depth]
        row = votes.row_of(search.name)
        votes.add(row, column.AFTER_LAST, weight)
        votes.add(row, column.AFTER_LAST_TWO, 3 * weight * same_two)
        votes.add(row, column.AFTER_ALIKE, likeness - 1)
        votes.add(row, column.AFTER_OWN, 3.0 * (search.user == request.user))
        votes.add(row, column.AFTER_AS_DEEP, 1.0 * (min(search.depth, 2) == min(depth, 2)))
        votes.add(row, column.AFTER_SAME_OPENER, 3.0 * same_opener)
        evidence.support[0] += weight
        weight, all_likeness = weight * _BY_AGE, all_likeness + likeness
    votes.scales[column.AFTER_LAST] = 30 / (1 + evidence.support[0])
    votes.scales[column.AFTER_ALIKE] = 30 / (1 + all_likeness)


@kernel
def _around_last(evidence: Evidence, history: Ints, moment: int) -> None:
    """Vote for the names that preceded the user's last name, or lie two hops from it."""
    memory, buffer = evidence.memory, evidence.buffer
    hop = evidence.hop_buffer[: evidence.limits[_PER_HOP]]
    for age, slot in enumerate(memory.searches_for(history[-1], moment, buffer)):
        before = memory.searches[slot].earlier[0]
        if before != NONE:
            evidence.votes.cast(before, column.BEFORE_LAST, 1.0)
            if age < len(hop):
                _followers(evidence, before, moment, column.BESIDE, hop)
    for slot in memory.searches_after(history[-1], moment, buffer[: len(hop)]):
        _followers(evidence, memory.searches[slot].name, moment, column.TWO_ON, hop)
    if len(history) > 1:
        _followers(evidence, history[-2], moment, column.INSTEAD, buffer[:_SOME])


@kernel
def _followers(evidence: Evidence, name: int, moment: int, into: int, buffer: Ints) -> None:
    for slot in evidence.memory.searches_after(name, moment, buffer):
        evidence.votes.cast(evidence.memory.searches[slot].name, into, 1.0)


@kernel
def _around_cues(evidence: Evidence, history: Ints, situation: Situation) -> None:
    """Vote for the names that came shortly after or before each cue in remembered histories."""
    memory, all_alike, cue = evidence.memory, 0.0, 1.0
    cues = min(max(situation.depth + 1, evidence.limits[_FEWEST_CUES]), evidence.limits[_MOST_CUES])
    for lag in range(min(cues, len(history))):
        weight, cue = cue * _nearness(lag, situation.depth), cue * _BY_CUE
        for slot in memory.searches_after(
            history[-1 - lag], situation.moment, evidence.buffer[:_SOME]
        ):
            all_alike += _ahead(evidence, memory.searches[slot], situation.moment, weight)
            _behind(evidence.votes, memory.searches[slot], weight)
    evidence.votes.scales[column.AHEAD_ALIKE] = 500 / (1 + all_alike)


@kernel
def _ahead(evidence: Evidence, search: Any, moment: int, weight: float) -> float:
    """Vote for this search's name and its user's next ones. Return the `AHEAD_ALIKE` total."""
    likeness, nearness, total = _likeness(search, evidence.in_history), 1.0, 0.0
    for _ in range(WINDOW):
        row = evidence.votes.row_of(search.name)
        evidence.votes.add(row, column.AHEAD, 2 * weight * nearness)
        evidence.votes.add(row, column.AHEAD_ALIKE, likeness * weight * nearness)
        total += likeness * weight * nearness
        if not NONE < search.next < moment:
            break
        search, weight = evidence.memory.search(search.next), weight * _BY_DISTANCE
        nearness = nearness if search.depth else _OTHER_RUN
    return total


@kernel
def _behind(votes: Votes, search: Any, weight: float) -> None:
    for lag in range(1, WINDOW):
        if search.earlier[lag] != NONE:
            votes.cast(
                search.earlier[lag], column.BEHIND, 2 * weight * _nearness(lag, search.depth)
            )
        weight *= _BY_DISTANCE


@kernel
def _from_history(votes: Votes, history: Ints) -> None:
    votes.cast(history[-1], column.IS_LAST, 2.0)
    if len(history) > 1:
        votes.cast(history[-2], column.IS_NEXT_TO_LAST, 2.0)
    for lag in range(min(_MANY, len(history))):
        votes.cast(history[-1 - lag], column.RECENCY, 10 / (1 + lag))
        votes.cast(history[-1 - lag], column.HABIT, 1.0)


@kernel
def _trending(votes: Votes, memory: Memory, moment: int) -> None:
    weight = 5.0
    for number in range(moment - 1, max(memory.oldest(), moment - _MANY) - 1, -1):
        votes.cast(memory.search(number).name, column.TRENDING, weight)
        weight *= _BY_AGE


@kernel
def _likeness(search: Any, in_history: Floats) -> float:
    """(1 + weighted overlap)² of the user's history and the search's, less its last name."""
    overlap = 0.0
    for lag in range(1, WINDOW):
        if search.earlier[lag] != NONE:
            overlap += in_history[search.earlier[lag]] * _nearness(lag, search.depth)
    return (1 + overlap) * (1 + overlap)


@kernel
def _nearness(lag: int, depth: int) -> float:
    return 1.0 if lag <= depth else _OTHER_RUN
