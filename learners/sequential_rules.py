"""Sequential rules: a Markov chain that also counts what came a few steps later."""

from typing import Annotated, Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from regretlab.learners.common.adagrad import clear
from regretlab.learners.common.points import ByPoints, rank_by_points
from regretlab.learners.common.sessions import no_latest_sessions, note_step
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Config, Description, Floats, Ints, Request
from regretlab.simulator.rng import fold_in
from regretlab.simulator.search_space import LogRange
from regretlab.simulator.state import ABSENT, State, by_history, item_ids

RULE = np.dtype([("before", np.int32), ("after", np.int32), ("weight", np.float64)])


class SequentialRules(Config):
    """Ranks items by how often and how soon they followed the user's last item, ties by popularity.

    Each search adds 1/d to the rule from the d-th latest item of the history to the searched one,
    for d up to `history`. With a `pause`, only the items of the same session get a rule, as in the
    paper. When there is no room for a new rule, those of at most the mean weight are dropped.
    Ludewig and Jannach, Evaluation of Session-based Recommendation Algorithms, 2018.
    """

    needs_ranking: ClassVar = False

    history: Annotated[int, LogRange(1, 100)] = Field(
        10, ge=1, le=1000, description="The latest items that get a rule."
    )
    rules: int = Field(4_000_000, ge=1, le=500_000_000, description="The most rules that it keeps.")
    pause: Annotated[float | None, LogRange(2, 3e8)] = Field(
        None, gt=0, description="The seconds that end a session, if any."
    )

    def start(self, world: Description, rng: np.random.Generator) -> ByPoints:
        world.require("items", "histories")
        room = min(self.rules, world.n_items**2) + 1
        rules = Rules(
            span=self.history,
            table=np.zeros(room, (np.record, RULE)),
            size=np.zeros(1, np.int64),
            firsts=np.zeros(world.n_items, np.int32),
            siblings=np.zeros(room, np.int32),
            hashed=np.zeros(2 * room, np.int32),
            pause=self.pause or 0.0,
            latest=no_latest_sessions(world.n_users if self.pause else 0),
        )
        return rank_by_points(world, rules)


@compiled
class Rules(NamedTuple):
    """Weighted item → item rules. They count from 1, so 0 means none and unused memory is free."""

    span: int
    table: Any  # of `RULE`
    size: Ints  # one entry: the number of rules
    firsts: np.ndarray  # by item: the head of the linked list of rules from that item
    siblings: np.ndarray  # by rule: the next rule in that list
    hashed: np.ndarray  # a hash table of the rules
    pause: float  # 0 for no sessions
    latest: Any  # each user's latest session

    def add_points(self, request: Request, points: Floats) -> None:
        number = self.firsts[request.history[-1]] if len(request.history) else 0
        while number:
            points[self.table[number].after] += self.table[number].weight
            number = self.siblings[number]

    def add(self, request: Request, item: int) -> None:
        reach = len(request.history)
        if self.pause:
            note_step(self.latest, request, self.pause)
            reach -= self.latest[request.user].start
        for place in range(1, min(self.span, reach) + 1):
            before = request.history[-place]
            if self.size[0] + 1 == len(self.table) and not self.hashed[_slot(self, before, item)]:
                self.keep(self.size[0], _mean_weight(self))
            _strengthen(self, before, item, 1 / place)

    def keep(self, count: int, threshold: float) -> None:
        """Rebuild the table from those of its first `count` rules that outweigh `threshold`."""
        clear(self.firsts)
        clear(self.hashed)
        self.size[0] = 0
        for rule in self.table[1 : count + 1]:
            if rule.weight > threshold:
                _strengthen(self, np.int64(rule.before), np.int64(rule.after), rule.weight)

    def get_state(self) -> State:
        rules = self.table[1 : self.size[0] + 1]
        before, after = item_ids(rules["before"]), item_ids(rules["after"])
        sessions = {"latest": by_history(self.latest)} if self.pause else {}
        return {"before": before, "after": after, "weights": rules["weight"], **sessions}

    def set_state(self, state: State) -> None:
        is_kept = (state["before"] != ABSENT) & (state["after"] != ABSENT)
        rules = self.table[1 : is_kept.sum() + 1]
        rules["before"], rules["after"] = state["before"][is_kept], state["after"][is_kept]
        rules["weight"] = state["weights"][is_kept]
        self.keep(len(rules), 0.0)
        if self.pause:
            self.latest[:] = state["latest"]


@kernel
def _slot(rules: Rules, before: Any, after: Any) -> int:
    """The hash slot of the rule before → after, or the empty slot where it would go."""
    slot = fold_in(before << 32, after) % len(rules.hashed)
    while rules.hashed[slot]:
        rule = rules.table[rules.hashed[slot]]
        if rule.before == before and rule.after == after:
            break
        slot = (slot + 1) % len(rules.hashed)
    return slot


@kernel
def _strengthen(rules: Rules, before: Any, after: Any, weight: float) -> None:
    slot = _slot(rules, before, after)
    if not rules.hashed[slot]:
        rules.size[0] = rules.hashed[slot] = number = rules.size[0] + 1
        rules.siblings[number], rules.firsts[before] = rules.firsts[before], number
        rule = rules.table[number]
        rule.before, rule.after, rule.weight = before, after, 0.0
    rules.table[rules.hashed[slot]].weight += weight


@kernel
def _mean_weight(rules: Rules) -> float:
    """The rules' mean weight, never rounded below the lightest, so pruning always drops a rule."""
    total, lightest = 0.0, np.inf
    for rule in rules.table[1:]:
        total, lightest = total + rule.weight, min(lightest, rule.weight)
    return max(lightest, total / rules.size[0])
