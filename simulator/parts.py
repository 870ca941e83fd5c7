"""Wrappers that let a plain Python plug-in use another learner or user as a part of itself.

A memo is what a learner's `present` returns beside its page, and gets back with the feedback.
"""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretlab.simulator.adapters.plain import (
    PlainRequest,
    checked_feedback,
    checked_scores,
    plain_feedback,
    positions,
)
from regretlab.simulator.features import rule_out
from regretlab.simulator.jit.compiling import is_compiled
from regretlab.simulator.jit.linking import linked
from regretlab.simulator.protocols import Description, Feedback, Floats, Ints
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.state import State
from regretlab.simulator.truth import Truth

_NO_PAGE = np.empty(0, np.int64)
# By part: its state, and that state as it is called. They are kept apart from what is pickled.
_LINKED = weakref.WeakKeyDictionary[Any, tuple[Any, Any]]()


def _callable(part: "LearnerPart | UserPart") -> Any:
    if not is_compiled(part.state):
        return part.state
    if part not in _LINKED or _LINKED[part][0] is not part.state:
        _LINKED[part] = part.state, linked(part.state)
    return _LINKED[part][1]


class LearnerPart:
    """A learner inside another one. It keeps its own memos, whatever the outer one returns."""

    # Of a built-in, so that it can be started again: its name and parameters, its generator, and
    # the state of that at its start.
    built_in: tuple[str, dict[str, Any], np.random.Generator, Any] | None = None

    def __init__(self, state: Any, label: str, world: Description) -> None:
        self.state, self._label, self._world = state, label, world
        self._score_type: Any = np.float64

    @property
    def world(self) -> Description:
        return self._world

    @property
    def get_state(self) -> Callable[[], State]:
        return self.state.get_state

    @property
    def set_state(self) -> Callable[[State], None]:
        return self.state.set_state

    def score(self, request: PlainRequest) -> Floats:
        scores = _callable(self).score(self._own(request))
        names = self._world.names
        scores = (
            scores.copy() if is_compiled(self.state) else checked_scores(scores, request, names)
        )
        self._score_type = scores.dtype.type
        if hasattr(self.state, "present") and self not in request._memos:
            # Some learners take notes as a request is served, even if they show no page.
            request._deferred[self] = lambda: self._present(request, scores, False)
        return scores.astype(np.float64)

    def present(self, request: PlainRequest, scores: ArrayLike) -> tuple[Ints, Any]:
        """The inner learner's page and memo. An empty page stands for the ranking by score."""
        if not hasattr(self.state, "present"):
            return _NO_PAGE, None
        own = np.array(scores, self._score_type)
        if own.shape != request.candidates.shape or not np.isfinite(own[request.allowed]).all():
            raise ValueError(f"{self._label} needs one finite score per candidate")
        return self._present(request, own, True)

    def learn(self, request: PlainRequest, feedback: Feedback) -> None:
        size = len(request.candidates)
        shown, improved, clicked, _ = checked_feedback(feedback, size)
        k = self._world.k
        least = k if len(shown) >= k else min(k, max(1, int(request.allowed.sum())))
        if not len(improved) == least <= len(shown):
            raise ValueError(f"{self._label} needs k positions in `improved`, and k or more shown")
        memo = np.empty(0) if is_compiled(self.state) else None
        if hasattr(self.state, "present"):
            if self not in request._memos:
                self._present(request, self.score(request).astype(self._score_type), False)
            page, memo = request._memos.pop(self)
            if np.any(page[: len(shown)] != shown[: len(page)]):
                raise ValueError(
                    f"{self._label} explores, and learns only from a page of its own: "
                    "call its `present` in yours, and return that page"
                )
        _callable(self).learn(self._own(request), Feedback(shown, improved, clicked, memo))

    def _present(self, request: PlainRequest, scores: Floats, is_asked: bool) -> tuple[Ints, Any]:
        request._deferred.pop(self, None)
        allowed = request.allowed
        scores[~allowed] = -np.inf
        page, memo = _callable(self).present(self._own(request), scores)
        page, memo = np.array(page, np.int64), memo.copy() if is_compiled(self.state) else memo
        page = page[allowed[page]]
        # A memo about a page that nobody asked for holds only if that page is shown by chance.
        is_about_page = not is_asked and memo is not None and np.shape(memo) != (0,)
        request._memos[self] = page if is_about_page else _NO_PAGE, memo
        return page, memo

    def _own(self, request: PlainRequest) -> Any:
        if not isinstance(request, PlainRequest):
            raise TypeError(f"{self._label} needs the request that your own method was given")
        features = request._request.features
        if isinstance(features, np.ndarray) and features.shape[1] != self._world.n_features:
            raise ValueError(f"{self._label} was started with {self._world.n_features} features")
        return request._request if is_compiled(self.state) else request


class UserPart:
    """A user inside another one."""

    def __init__(self, state: Any, feedback: str) -> None:
        self.state, self.feedback = state, feedback

    def answer(self, request: PlainRequest, ranking: ArrayLike, truth: Truth) -> Feedback:
        if not is_compiled(self.state):
            return self.state.answer(request, np.asarray(ranking), truth)
        size = len(request.candidates)
        order = positions(ranking, "the ranking", size)
        scores = np.zeros(size)
        lengths = {len(truth.labels), len(truth.gains), len(truth.utilities) or size}
        if len(order) != rule_out(request._request, scores) or lengths != {size}:
            raise ValueError("the ranking and the truth need an entry for each candidate")
        utilities, labels, gains = (np.array(array, np.float64) for array in truth[:3])
        [wanted] = positions([truth.wanted], "`wanted`", size) if truth.wanted != -1 else [-1]
        own = Truth(utilities, labels, gains, float(truth[3]), float(truth[4]), wanted)
        placed = Ranking(scores, 0, order, order[:0], np.array([len(order), 0]), size - len(order))
        return plain_feedback(_callable(self).answer(request._request, placed, own))
