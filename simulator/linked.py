"""Compiles each method of a run's components on its own, and links them for the loop.

So a new combination of a world, a user and a learner needs no compiling if its parts have run.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regretlab.simulator import loop
from regretlab.simulator.buffer import Buffer
from regretlab.simulator.called_back import Callbacks
from regretlab.simulator.guarded import GuardedLearner, GuardedMeasure, GuardedUser
from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.compiling import is_compiled
from regretlab.simulator.jit.linking import Link, tuple_type
from regretlab.simulator.jit.pinning import pin
from regretlab.simulator.measures import Step
from regretlab.simulator.protocols import Arrival, Feedback
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.timeline import EventBatch

_INTS, _FLOATS = np.empty(0, np.int64), np.empty(0)
_ARRIVAL, _FEEDBACK = Arrival(0, 0.0, 0, 0), Feedback(_INTS, _INTS, _INTS, _FLOATS)


class _World(NamedTuple):
    request: Link
    truth: Link
    settle: Link
    logged: Link


class _User(NamedTuple):
    answer: Link


class _Learner(NamedTuple):
    score: Link
    present: Link
    learn: Link
    discard: Link


class _Measure(NamedTuple):
    measure: Link


class _Pending(NamedTuple):
    hold: Link
    find: Link
    read: Link


class LinkedLoop:
    """`blame` is told whose method is about to be compiled, as `LoopState.active` would tell it."""

    def __init__(
        self,
        components: loop.Components,
        state: loop.LoopState,
        is_ever_late: bool,
        blame: Callable[[int], None],
    ) -> None:
        self._world, self._size = pin(components.world), len(state.ranking.order)
        self._owners: list[Any] = []  # of what the links point to
        blame(loop.WORLD)
        request = Link(self._world, "request", _ARRIVAL)
        asked = request.result
        logged = Link(
            None if state.sample.ranks_others else self._world, "logged", asked, otherwise=0
        )
        world = _World(
            request, Link(self._world, "truth", asked), Link(self._world, "settle", asked), logged
        )

        blame(loop.LEARNER)
        learner = self._learner(components.learner, asked)
        scores, truth = learner.score.result, world.truth.result

        blame(loop.USER)
        ranking = tuple_type(Ranking, scores, *state.ranking[1:])
        lists = np.empty((3, self._size), np.int64)
        user = self._callable(components.user, lambda one: GuardedUser(one, state.k, lists))
        answer = Link(user, "answer", asked, ranking, truth)

        measures, step = [], tuple_type(Step, asked, scores, _INTS, answer.result, truth, None, 0)
        measure: Any
        for number, measure in enumerate(components.measures):
            blame(loop.MEASURE + number)
            if not (is_compiled(measure) and is_built_in(type(measure))):
                own = self._callable(measure, lambda one: GuardedMeasure(one, components.learner))
                measure = _Measure(Link(own, "measure", step))
            measures.append(measure)

        blame(-1)
        linked: Any = world, _User(answer), learner, tuple(measures)
        self._components = pin(loop.Components(*linked))
        self._state = pin(
            state._replace(pending=_pending(pin(state.pending) if is_ever_late else None))
        )

    def __call__(self, batch: EventBatch, rows: np.ndarray) -> None:
        loop.play_compiled(self._components, self._state, pin(batch), rows)

    def _learner(self, component: Any, request: Any) -> _Learner:
        self._owners.append(memo := Buffer())
        buffers = np.empty(self._size), np.empty(self._size, np.int64), memo.appender
        learner = self._callable(component, lambda one: GuardedLearner(one, *buffers))
        score = Link(learner, "score", request)
        return _Learner(
            score,
            Link(learner, "present", request, score.result, otherwise=(_INTS, _FLOATS)),
            Link(learner, "learn", request, _FEEDBACK),
            Link(learner, "discard", 0),
        )

    def _callable(self, component: Any, guarded: Callable[[Any], Any]) -> Any:
        if not is_compiled(component):
            self._owners.append(Callbacks(component, self._world, self._size))
            return pin(self._owners[-1].caller)
        return pin(component if is_built_in(type(component)) else guarded(component))


def _pending(pending: Any) -> Any:
    return _Pending(
        Link(pending, "hold", _ARRIVAL, _FEEDBACK),
        Link(pending, "find", 0, otherwise=0),
        Link(pending, "read", 0, 0, otherwise=(_ARRIVAL, _FEEDBACK)),
    )
