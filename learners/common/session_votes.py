"""How `session-knn` weighs the items of a session, and the votes of its neighbours."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from regretlab.learners.common.pages import holds
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.state import State, by_item, copy_state

Decay = Literal["div", "same", "linear", "log", "quadratic"]
Reminders = Literal["keep", "drop", "push"]
_DIV, _SAME, _LINEAR, _LOG, _QUADRATIC = range(5)
_KEEP, _DROP, _PUSH = range(3)


@compiled
class Votes(NamedTuple):
    """A `distance` is an item's place in the present session, from 1 for the latest to `length`."""

    weighting: int
    score_weighting: int
    idf: float
    reminders: int
    holders: Floats  # by item: the sessions that held it
    n_sessions: Floats  # one entry

    def weight(self, distance: int, length: int) -> int:
        """An item's part in a similarity, scaled to a whole number so that ties are exact."""
        if self.weighting == _SAME:
            return 1
        if self.weighting == _LINEAR:
            return max(0, 11 - distance)
        if self.weighting == _LOG:
            return int(10_000 / math.log10(distance + 0.7) + 0.5)
        place = length + 1 - distance
        return place * place if self.weighting == _QUADRATIC else place

    def of(self, similarity: int, distance: float, length: int) -> float:
        """The vote of a session, in units of the latest item's weight."""
        vote = similarity / self.weight(1, length)
        if self.score_weighting == _SAME:
            return vote
        if self.score_weighting == _LINEAR:
            return vote * max(0.0, 1 - distance / 10)
        if self.score_weighting == _LOG:
            return vote / math.log10(distance + 1.7)
        return vote / (distance * distance if self.score_weighting == _QUADRATIC else distance)

    def adjust(self, present: Ints, points: Floats) -> None:
        """Apply `idf` and `reminders` to the summed votes."""
        for item in range(len(points) if self.idf else 0):
            if points[item]:
                points[item] *= 1 + self.idf * math.log(self.n_sessions[0] / self.holders[item])
        for place in range(0 if self.reminders == _KEEP else len(present)):
            item, times = present[place], 0
            if not holds(present[:place], item):
                for other in present:
                    times += other == item
                points[item] *= 0 if self.reminders == _DROP else 1 + times

    def note_item(self, item: int, is_new_session: bool) -> None:
        self.holders[item] += 1
        self.n_sessions[0] += is_new_session

    def get_state(self) -> State:
        return {"holders": by_item(self.holders), "n_sessions": self.n_sessions} if self.idf else {}

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())


def start_votes(
    n_items: int, weighting: Decay, score_weighting: Decay, idf: float, reminders: Reminders
) -> Votes:
    return Votes(
        weighting=get_args(Decay).index(weighting),
        score_weighting=get_args(Decay).index(score_weighting),
        idf=idf,
        reminders=get_args(Reminders).index(reminders),
        holders=np.zeros(n_items),
        n_sessions=np.zeros(1),
    )
