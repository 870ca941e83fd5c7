"""Compiles each method of the world, user, learner and measures apart, for the loop to call.

So a new combination of a world, a user and a learner needs no compiling if its parts have run. A
call through a link costs some 50 ns, so a long run of short steps is compiled as a whole instead.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regretlab.simulator import loop
from regretlab.simulator.adapters.called_back import Callbacks
from regretlab.simulator.adapters.examples import (
    ANSWER,
    ARRIVAL,
    FEEDBACK,
    FLOATS,
    INTS,
    REQUEST,
    TRUTH,
)
from regretlab.simulator.adapters.guarded import GuardedLearner, GuardedMeasure, GuardedUser
from regretlab.simulator.buffer import Buffer
from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.compiling import compiled, is_compiled
from regretlab.simulator.jit.dispatch import measure_each
from regretlab.simulator.jit.linking import Link, tuple_type, type_of
from regretlab.simulator.jit.pinning import pin
from regretlab.simulator.jit.side_by_side import postpone
from regretlab.simulator.measures import MEASURES, Step
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.timeline import EventBatch


class _World(NamedTuple):
    request: Link
    truth: Link
    on_delivery: Link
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


@compiled
class _Measures(NamedTuple):
    """A run's further measures. They lie behind one link, so that one loop serves any number."""

    members: tuple[_Measure, ...]

    def measure_each(self, step: Step, out: Floats, active: Ints) -> None:
        measure_each(self.members, step, out, active)


class _Group(NamedTuple):
    measure_each: Link


class _Pending(NamedTuple):
    hold: Link
    find: Link
    read: Link


class LinkedLoop:
    """The compiled loop with one run's components."""

    def __init__(
        self,
        components: loop.Components,
        state: loop.LoopState,
        is_ever_late: bool,
        is_long: bool,
        blame: Callable[[int], None],
        example: EventBatch,
    ) -> None:
        """`blame` is called with the role whose method is being compiled, for error messages."""
        self._world, size = pin(components.world), len(state.ranking.order)
        memo, lists = Buffer(), np.empty((3, size), np.int64)
        self._owners: list[Any] = [memo]  # kept alive, since compiled code has only their addresses
        self._entries: dict[Any, Any] = {}  # the machine code, by the type of the batch
        buffers = np.empty(size), np.empty(size, np.int64), memo.appender

        def callable_form(component: Any, guard: Any, *arguments: Any) -> Any:
            if not is_compiled(component):
                self._owners.append(Callbacks(component, self._world, size))
                return pin(self._owners[-1].caller)
            return pin(component if is_built_in(type(component)) else guard(component, *arguments))

        forms = loop.Components(
            self._world,
            callable_form(components.user, GuardedUser, state.k, lists),
            callable_form(components.learner, GuardedLearner, *buffers),
            tuple(
                callable_form(one, GuardedMeasure, components.learner)
                for one in components.measures
            ),
        )
        calls_back = len(self._owners) > 1
        is_whole = is_long and not (calls_back or state.records_rank)
        self._components = pin(forms if is_whole else _linked(forms, state, blame))
        blame(-1)
        pending = pin(state.pending) if is_ever_late else None
        self._state = pin(state._replace(pending=_linked_pending(pending)))
        arguments = self._components, self._state, pin(example), np.empty((0, 0))
        postpone(loop.play_compiled, tuple(map(type_of, arguments)), for_python=True)

    def __call__(self, batch: EventBatch) -> Callable[[np.ndarray], None]:
        """A function that plays the batch into the given rows. It spares numba's type lookup."""
        arguments = self._components, self._state, (pinned := pin(batch))
        if (kind := type_of(pinned)) not in self._entries:
            kinds = tuple(map(type_of, (*arguments, np.empty((0, 0)))))
            self._entries[kind] = loop.play_compiled.dispatcher.compile(kinds)  # type: ignore[attr-defined]
        return functools.partial(self._entries[kind], *arguments)


def _linked(forms: loop.Components, state: loop.LoopState, blame: Callable[[int], None]) -> Any:
    """Each link's result gives the types of the later links' arguments."""
    blame(loop.WORLD)
    asking = Link(forms.world, "request", ARRIVAL, otherwise=REQUEST, at_once=True)
    request, unranked = asking.result, None if state.sample.ranks_others else forms.world
    world = _World(
        asking,
        Link(forms.world, "truth", request, otherwise=TRUTH, at_once=True),
        Link(forms.world, "on_delivery", request),
        Link(unranked, "logged", request, otherwise=0),
    )

    blame(loop.LEARNER)
    scoring = Link(forms.learner, "score", request, otherwise=FLOATS)
    scores, truth = scoring.result, world.truth.result
    learner = _Learner(
        scoring,
        Link(forms.learner, "present", request, scores, otherwise=(INTS, FLOATS)),
        Link(forms.learner, "learn", request, FEEDBACK),
        Link(forms.learner, "discard", 0),
    )

    blame(loop.USER)
    ranking = tuple_type(Ranking, scores, *state.ranking[1:])
    user = _User(Link(forms.user, "answer", request, ranking, truth, otherwise=ANSWER))

    # The built-in measures are the same in every run, and so are compiled with the loop.
    usual, further = forms.measures[: len(MEASURES)], list[_Measure]()
    step = tuple_type(Step, request, scores, INTS, user.answer.result, truth, None, 0)
    for measure in forms.measures[len(MEASURES) :]:
        blame(loop.MEASURE + len(usual) + len(further))
        further.append(_Measure(Link(measure, "measure", step, otherwise=0.0)))
    members = pin(_Measures(tuple(further))) if further else None
    group = _Group(Link(members, "measure_each", step, FLOATS, INTS))
    return loop.Components._make((world, user, learner, (*usual, group)))


def _linked_pending(pending: Any) -> Any:
    return _Pending(
        Link(pending, "hold", ARRIVAL, FEEDBACK),
        Link(pending, "find", 0, otherwise=0),
        Link(pending, "read", 0, 0, otherwise=(ARRIVAL, FEEDBACK)),
    )
