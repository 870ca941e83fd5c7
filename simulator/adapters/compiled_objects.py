"""Compiles plain learners, users, measures and worlds for `--compile`.

Each plug-in is put into a small adapter object, which converts its arguments and results as `plain`
does in Python. The two are compiled together, and are then guarded like any compiled plug-in.
"""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from regretlab.simulator.adapters.attempt import current_attempt
from regretlab.simulator.adapters.examples import (
    ANSWER,
    ARRIVAL,
    FEEDBACK,
    FLOATS,
    INTS,
    RANKING,
    REQUEST,
    TRUTH,
)
from regretlab.simulator.adapters.guarded import GuardedLearner, GuardedMeasure, GuardedUser
from regretlab.simulator.adapters.plain import PlainRequest
from regretlab.simulator.buffer import Buffer
from regretlab.simulator.jit.compiling import Kernel, compiled, is_compiled
from regretlab.simulator.jit.linking import Link, tuple_type
from regretlab.simulator.jit.modes import is_compiling
from regretlab.simulator.jit.objects.language import as_positions, as_scores
from regretlab.simulator.jit.pinning import pin
from regretlab.simulator.loop import Components
from regretlab.simulator.measures import Step
from regretlab.simulator.protocols import Description, Feedback, Floats, Ints, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.truth import PageTruth, Truth


class _Adapter:
    def __init__(self, plug_in: Any) -> None:
        self.plug_in = plug_in


class _Learner(_Adapter):
    def score(self, request: Request) -> Floats:
        return as_scores(self.plug_in.score(request))

    def learn(self, request: Request, feedback: Feedback) -> None:
        self.plug_in.learn(request, Feedback(feedback.shown, feedback.improved, feedback.clicked))

    def discard(self, request_id: int) -> None:
        pass


class _Explorer(_Learner):
    """A learner with `present`, whose memos are kept until their feedback comes.

    The latest is in `memo`, since its feedback often comes next. Older ones are in `waiting`.
    """

    def __init__(self, plug_in: Any) -> None:
        self.plug_in, self.latest, self.waiting = plug_in, -1, dict[int, Any]()

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        page, memo = self.plug_in.present(request, scores)
        self._set_aside()
        self.latest, self.memo = request.id, memo
        return as_positions(page), scores[:0]

    def learn(self, request: Request, feedback: Feedback) -> None:
        self.discard(request.id)
        answer = Feedback(feedback.shown, feedback.improved, feedback.clicked, self.memo)
        self.plug_in.learn(request, answer)

    def discard(self, request_id: int) -> None:
        """Stop keeping the request's memo. `learn` can still read it from `memo`."""
        if request_id != self.latest:
            self._set_aside()
            self.memo = self.waiting.pop(request_id, self.memo)
        self.latest = -1

    def _set_aside(self) -> None:
        if self.latest >= 0:
            self.waiting[self.latest] = self.memo


class _User(_Adapter):
    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        return self.plug_in.answer(request, ranking.top(len(request.candidates)), truth)


class _Measure(_Adapter):
    def measure(self, step: Step) -> float:
        return float(self.plug_in.measure(step))


class _World(_Adapter):
    def query(self, time: float, user: int, rng: np.random.Generator) -> Any:
        return self.plug_in.query(time, user, rng)

    def answered(self, request: Request, feedback: Feedback) -> None:
        self.plug_in.answered(request, feedback)

    def delivered(self, request: Request, feedback: Feedback) -> None:
        self.plug_in.delivered(request, feedback)


@compiled
class _GuardedLearner(GuardedLearner):
    def discard(self, request_id: int) -> None:
        self.plug_in.discard(request_id)


class CompiledObjects:
    """The components of one run as the loop gets them, compiled if the current attempt asks so."""

    def __init__(self, given: Components, description: Description) -> None:
        self._attempt, self._description = current_attempt(), description
        self._handles: list[Any] = []
        self._memo, self._is_lent = Buffer(), False
        self._request: Any = REQUEST
        self._truth: Any = PageTruth(*TRUTH) if "page_utility" in description.offers else TRUTH
        if self._attempt.code_of and is_compiling() and is_compiled(world := given.world):
            self._request = Link(pin(world), "request", ARRIVAL).result
            self._truth = Link(pin(world), "truth", self._request).result
        learner = self._learner(given.learner, given.measures)
        measures = tuple(self._measure(one, learner) for one in given.measures)
        if learner is not given.learner and any(map(self._is_plain_plug_in, measures)):
            self._attempt.leave_plain(type(given.learner), "a measure that sees it does so")
            self._handles.clear()
            learner = given.learner
            measures = tuple(self._measure(one, learner) for one in given.measures)
        self.components = Components(given.world, self._user(given.user), learner, measures)

    @property
    def adapters(self) -> list[Any]:
        return [handle.owner for handle in self._handles]

    @contextlib.contextmanager
    def lent(self, is_lent: bool = True) -> Iterator[None]:
        """Inside this block the compiled copies own the attributes, which are written back on exit.

        With `is_lent` false it is the other way round, so that Python can use the objects.
        """
        was_lent = self._is_lent
        self._hand_over(is_lent)
        try:
            yield
        finally:
            self._hand_over(was_lent)

    def _hand_over(self, is_lent: bool) -> None:
        if is_lent != self._is_lent:
            for handle in self._handles:
                handle.lend() if is_lent else handle.take_back()
            self._is_lent = is_lent
            self._attempt.check_variables()

    def _learner(self, learner: Any, measures: Sequence[Any]) -> Any:
        if not self._is_plain_plug_in(learner):
            return learner
        request, size = self._request, self._description.max_candidates
        calls = {"score": (request,), "learn": (request, FEEDBACK), "discard": (0,)}
        adapter = _Learner(learner)
        if hasattr(learner, "present"):
            adapter, calls = _Explorer(learner), {"present": (request, FLOATS)} | calls
        readers = [one for measure in measures for one in self._attempt.code(measure).definitions]
        buffers = np.empty(size), np.empty(size, np.int64), self._memo.appender
        handle = self._compiled(adapter, calls, readers)
        return _GuardedLearner(handle, *buffers) if handle else learner

    def _user(self, user: Any) -> Any:
        if not self._is_plain_plug_in(user):
            return user
        handle = self._compiled(_User(user), {"answer": (self._request, RANKING, self._truth)})
        lists = np.empty((3, self._description.max_candidates), np.int64)
        return GuardedUser(handle, self._description.k, lists) if handle else user

    def _measure(self, measure: Any, learner: Any) -> Any:
        if not self._attempt.code(measure).definitions:
            return measure
        if not is_compiled(learner):
            if not is_compiled(measure):
                self._attempt.leave_plain(type(measure), "the learner that it sees does so")
            return measure
        is_object = isinstance(learner, _GuardedLearner)
        seen = learner.plug_in.inner("plug_in") if is_object else pin(learner)
        if is_compiled(measure):
            return GuardedMeasure(measure, seen)
        step = tuple_type(Step, self._request, FLOATS, INTS, ANSWER, self._truth, seen, 0)
        handle = self._compiled(_Measure(measure), {"measure": (step,)})
        return GuardedMeasure(handle, seen) if handle else measure

    def _is_plain_plug_in(self, component: Any) -> bool:
        return not is_compiled(component) and bool(self._attempt.code(component).definitions)

    def _compiled(self, adapter: _Adapter, calls: Any, readers: Sequence[Any] = ()) -> Any:
        handle = self._attempt.compile(adapter, calls, readers)
        self._handles += [handle] if handle else []
        return handle


def compiled_world(world: Any) -> Any:
    """An object with the world's methods compiled or, if they stay plain, the world itself."""
    calls: dict[str, tuple[Any, ...]] = {"query": (0.0, 0, np.random.default_rng(0))}
    for name in filter(functools.partial(hasattr, world), ("answered", "delivered")):
        calls[name] = REQUEST, ANSWER
    handle = current_attempt().compile(_World(world), calls)
    return _CompiledWorld(handle) if handle else world


class _CompiledWorld:
    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def query(self, time: float, user: int, rng: np.random.Generator) -> Any:
        return self._call(_query, float(time), int(user), rng)

    def answered(self, request: PlainRequest, feedback: Feedback) -> None:
        self._call(_answered, request._request, feedback)

    def delivered(self, request: PlainRequest, feedback: Feedback) -> None:
        self._call(_delivered, request._request, feedback)

    def _call(self, method: Kernel, *arguments: Any) -> Any:
        self._handle.lend()
        try:
            return method.call_as(self._handle.kind, self._handle, *arguments)
        finally:
            self._handle.take_back()


@Kernel
def _query(world: Any, time: float, user: int, rng: np.random.Generator) -> Any:
    return world.query(time, user, rng)


@Kernel
def _answered(world: Any, request: Request, feedback: Feedback) -> None:
    world.answered(request, feedback)


@Kernel
def _delivered(world: Any, request: Request, feedback: Feedback) -> None:
    world.delivered(request, feedback)
