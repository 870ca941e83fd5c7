"""Lets the compiled loop call a plain Python learner, user or measure.

The loop is given a compiled stand-in, whose methods call into Python. Python writes each result to
arrays that both sides share, and the stand-in returns views of them.
"""

from typing import Any, NamedTuple

import numpy as np

from regretlab.simulator.adapters.plain import PlainLearner, PlainRequest, PlainUser
from regretlab.simulator.jit.callbacks import Keeper, call_python
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.measures import Step
from regretlab.simulator.protocols import Feedback, Floats, Ints, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.truth import Truth

_NO_PRESENT = -1
_SCORED = 1  # a learner's slot of `sizes` with the id of the request that it scored last


class Callbacks:
    """The Python side of the calls to one component. `caller` is its compiled stand-in.

    The stand-in holds only addresses, so this object must be kept for as long as the loop runs.
    """

    def __init__(self, component: Any, world: Any, max_candidates: int) -> None:
        self._component, self._keeper = component, Keeper(world)
        self._numbers, self._sizes = np.empty(max_candidates), np.full(3, -1, np.int64)
        self._positions = np.empty((3, max_candidates), np.int64)
        kind: Any = _Measure
        self._methods: tuple[Any, ...] = (self._measure,)
        if isinstance(component, PlainLearner):
            kind, self._methods = (
                _Learner,
                (self._score, self._present, self._learn, component.discard),
            )
        elif isinstance(component, PlainUser):
            kind, self._methods = _User, (self._answer,)
        arrays = self._numbers, self._positions, self._sizes
        self.caller = kind(_Results(*arrays), id(self._keeper), *map(id, self._methods))

    def _score(self, request: Request) -> None:
        self._scored = PlainRequest(request)
        scores = self._component.score_plain(self._scored)
        self._numbers[: len(scores)] = scores
        if self._component.needs_present:
            self._sizes[0] = 0

    def _learn(self, feedback: Feedback, request: Request | None = None) -> None:
        plain = self._scored if request is None else PlainRequest(request)
        self._component.learn_plain(plain, feedback)

    def _present(self, request: Request, scores: Floats) -> None:
        self._leave(self._component.present(request, scores)[0])

    def _answer(self, request: Request, order: Ints, truth: Truth) -> None:
        self._leave(*self._component.answer_to(request, order, truth)[:3])

    def _measure(self, step: Step) -> None:
        self._numbers[0] = self._component.measure(step)

    def _leave(self, *lists: Ints) -> None:
        for row, positions in enumerate(lists):
            self._positions[row, : len(positions)], self._sizes[row] = positions, len(positions)


@compiled
class _Results(NamedTuple):
    numbers: Floats
    positions: Ints  # up to three lists, whose lengths are in `sizes`
    sizes: Ints

    def list(self, row: int) -> Ints:
        return self.positions[row][: max(0, self.sizes[row])]


@compiled
class _Learner(NamedTuple):
    results: _Results
    keeper: int
    on_score: int
    on_present: int
    on_learn: int
    on_discard: int

    def score(self, request: Request) -> Floats:
        self.results.sizes[0], self.results.sizes[_SCORED] = _NO_PRESENT, request.id
        call_python(self.on_score, self.keeper, request)
        return self.results.numbers[: len(request.candidates)]

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        if self.results.sizes[0] != _NO_PRESENT:
            call_python(self.on_present, self.keeper, request, scores)
        return self.results.list(0), scores[:0]

    def learn(self, request: Request, feedback: Feedback) -> None:
        shown, improved, clicked = feedback.shown, feedback.improved, feedback.clicked
        answer = Feedback(shown.copy(), improved.copy(), clicked.copy(), None)
        if request.id == self.results.sizes[_SCORED]:
            call_python(self.on_learn, self.keeper, answer)
        else:
            call_python(self.on_learn, self.keeper, answer, request)

    def discard(self, request_id: int) -> None:
        call_python(self.on_discard, self.keeper, request_id)


@compiled
class _User(NamedTuple):
    results: _Results
    keeper: int
    on_answer: int

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        call_python(self.on_answer, self.keeper, request, ranking.top(len(ranking.scores)), truth)
        return Feedback(self.results.list(0), self.results.list(1), self.results.list(2), None)


@compiled
class _Measure(NamedTuple):
    results: _Results
    keeper: int
    on_measure: int

    def measure(self, step: Step) -> float:
        call_python(self.on_measure, self.keeper, step)
        return self.results.numbers[0]
