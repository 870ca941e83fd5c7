"""Wrappers around plain Python learners, users and measures.

They hand a plug-in ordinary read-only arrays, check what it returns, and convert that to the types
that the loop expects.
"""

import numbers
import reprlib
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regretlab.simulator.adapters.alignment import has_index, in_candidate_order
from regretlab.simulator.adapters.unbuilt_matrix import UnbuiltMatrix, takes_only_rows_or_product
from regretlab.simulator.features import allowed, feature_matrix
from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.dispatch import python_function
from regretlab.simulator.measures import Step
from regretlab.simulator.protocols import Feedback, Floats, Ints, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.truth import Truth

_FLOAT = np.dtype(np.float64)


def read_only(thing: Any) -> Any:
    """An array, or a named tuple with all its arrays, as a view that cannot be written to."""
    if isinstance(thing, np.ndarray):
        if not thing.flags.writeable:
            return thing
        view = thing.view()
        view.flags.writeable = False
        return view
    if not hasattr(thing, "_fields"):
        return thing
    frozen = thing._make(map(read_only, thing))
    if hasattr(frozen, "__dict__"):
        vars(frozen).update(vars(thing))
    return frozen


class _BuiltOnDemand:
    """A request's feature matrix, which is not built for a caller who only takes rows or `@ w`."""

    def __get__(self, request: "PlainRequest", cls: type) -> Any:
        if takes_only_rows_or_product(sys._getframe(1)):
            return UnbuiltMatrix(request, request._request.features)
        matrix = request.features = read_only(feature_matrix(request._request))
        return matrix


class PlainRequest:
    """A request as a plain plug-in sees it, with `features` as a matrix in every world."""

    features: Any = _BuiltOnDemand()
    _kind: Any = None  # the type of features that are no matrix, which is slow to find
    _allowed: np.ndarray | None = None  # where its features are a matrix, which knows no rules

    def __init__(self, request: Request) -> None:
        self.id, self.time, self.user, candidates, history, features = self._request = request
        # Compiled code hands over read-only arrays, and a call would take longer than the test.
        self.candidates = read_only(candidates) if candidates.flags.writeable else candidates
        self.history = read_only(history) if history.flags.writeable else history
        if isinstance(features, np.ndarray):
            self.features = read_only(features) if features.flags.writeable else features
        # For the learners that a plug-in holds as parts: their memos, which so last as long as the
        # request, and their calls of `present` that the plug-in has not made itself.
        self._memos: dict[Any, Any] = {}
        self._deferred: dict[Any, Callable[[], Any]] = {}

    def __repr__(self) -> str:
        size = len(self.candidates)
        return f"<request {self.id} of user {self.user} at {self.time:.12g} s, {size} candidates>"

    @property
    def allowed(self) -> np.ndarray:
        """For each candidate, whether it may be shown."""
        return allowed(self._request) if self._allowed is None else self._allowed.copy()

    def _replace(self, *, features: ArrayLike) -> "PlainRequest":
        """The same request with other features, for a learner that is a part of another."""
        matrix = np.array(features, np.float64, order="C")
        if matrix.ndim != 2 or len(matrix) != len(self.candidates):
            raise ValueError(f"features need a row per candidate, not the shape {matrix.shape}")
        changed = PlainRequest(self._request._replace(features=matrix))
        changed._memos, changed._deferred = self._memos, self._deferred
        changed._allowed = self.allowed
        return changed


class PlainLearner:
    """Keeps the memo of each request until its feedback comes, since a memo may be any object."""

    def __init__(self, learner: Any, names: Sequence[str] = ()) -> None:
        self._learner, self._names, self._explores = learner, names, hasattr(learner, "present")
        self._memos: dict[int, tuple[Any, dict[Any, Any]]] = {}  # its own, and its parts'
        self._latest: PlainRequest | None = None

    def score(self, request: Request) -> Floats:
        return np.array(self.score_plain(PlainRequest(request)))

    def score_plain(self, request: PlainRequest) -> Floats:
        """`score` without the copy: the result may be an array that the learner reuses."""
        self._latest = request
        scores = self._learner.score(request)
        is_ready = (
            type(scores) is np.ndarray
            and scores.dtype is _FLOAT
            and scores.shape == request.candidates.shape
        )
        return scores if is_ready else checked_scores(scores, request, self._names)

    @property
    def needs_present(self) -> bool:
        """Whether `present` would do anything for the latest request."""
        latest = self._latest
        return self._explores or bool(latest and (latest._deferred or latest._memos))

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        if self._latest and self._latest._memos and self._latest.id != request.id:
            self.score(request)  # a basket is scored once, but parts need a memo for each row
        plain, page, memo = self._plain(request), (), None
        if self._explores:
            answer = self._learner.present(plain, read_only(scores.copy()))
            if not (isinstance(answer, tuple | list) and len(answer) == 2):
                raise ValueError("`present` must return a page and a memo")
            page, memo = answer
        while plain._deferred:
            plain._deferred.popitem()[1]()
        if memo is not None or plain._memos:
            self._memos[request.id] = memo, plain._memos
        return positions(page, "the page", len(scores)), scores[:0]

    def learn(self, request: Request, feedback: Feedback) -> None:
        self.learn_plain(self._plain(request), plain_feedback(feedback))

    def learn_plain(self, request: PlainRequest, feedback: Feedback) -> None:
        """`learn` without the copies: the feedback's arrays must not be reused afterwards."""
        if request.id in self._memos:
            memo, request._memos = self._memos.pop(request.id)
            feedback = Feedback(*feedback[:3], memo)
        self._learner.learn(request, feedback)

    def discard(self, request_id: int) -> None:
        self._memos.pop(request_id, None)

    def _plain(self, request: Request) -> PlainRequest:
        latest = self._latest  # a held-out request may have the same id, but not the same time
        is_latest = latest and latest.id == request.id and latest.time == request.time
        return latest if latest and is_latest else PlainRequest(request)


class PlainUser:
    def __init__(self, user: Any, k: int) -> None:
        self._user, self._k = user, k

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        return self.answer_to(request, ranking.top(len(request.candidates)), truth)

    def answer_to(self, request: Request, order: Ints, truth: Truth) -> Feedback:
        size, order = len(order), read_only(order.copy())
        answer = self._user.answer(PlainRequest(request), order, read_only(truth))
        shown, improved, clicked, _ = checked_feedback(answer, len(request.candidates))
        k = min(self._k, size)
        if len(shown) < k or not np.array_equal(shown, order[: len(shown)]):
            raise ValueError(f"`shown` must be the top of the ranking, at least {k} long")
        if len(improved) != k:
            raise ValueError(f"`improved` must hold {k} positions, not {len(improved)}")
        return Feedback(shown, improved, clicked)


class PlainMeasure:
    def __init__(self, measure: Any, learner: Any) -> None:
        self._measure, self._learner = measure, read_only(learner)

    def measure(self, step: Step) -> float:
        # The arrays are copied, since the loop reuses them and a measure may keep them.
        scores, page = read_only(step.scores.astype(np.float64)), read_only(step.page.copy())
        request: Any = PlainRequest(step.request)
        feedback = plain_feedback(step.feedback)
        seen = Step(
            request, scores, page, feedback, read_only(step.truth), self._learner, step.rank
        )
        return _number(self._measure.measure(seen))


class InterpretedMeasure:
    """Runs a compiled measure as Python, where the loop or the learner is not compiled."""

    def __init__(self, measure: Any, learner: Any) -> None:
        self._measure = python_function(type(measure).measure).__get__(measure)
        self._is_built_in, self._learner = is_built_in(type(measure)), read_only(learner)

    def __getstate__(self) -> dict[str, Any]:
        return {"_learner": self._learner}  # all else that changes is in the measure's arrays

    def measure(self, step: Step) -> float:
        if self._is_built_in:
            return self._measure(step)
        return _number(self._measure(read_only(step)._replace(learner=self._learner)))


def checked_scores(returned: Any, request: Any, names: Sequence[str]) -> Floats:
    if returned is None:
        raise ValueError("`score` returned nothing")
    scores, expected = np.array(returned, dtype=np.float64), request.candidates.shape
    if scores.shape != expected:
        raise ValueError(
            f"`score` must return one score per candidate: {expected}, not {scores.shape}"
        )
    if has_index(returned):
        return np.array(in_candidate_order(returned, request.candidates, names))
    return scores


def _number(value: Any) -> float:
    if not (isinstance(value, numbers.Real | np.bool_) or getattr(value, "shape", None) == ()):
        raise ValueError(f"`measure` must return one number, not {reprlib.repr(value)}")
    return float(value)


def plain_feedback(feedback: Feedback, memo: Any = None) -> Feedback:
    """A read-only copy that a plug-in may keep, whereas the loop reuses its own arrays."""
    shown, improved, clicked = feedback[0].copy(), feedback[1].copy(), feedback[2].copy()
    for array in (shown, improved, clicked):
        array.setflags(write=False)
    return Feedback(shown, improved, clicked, memo)


def checked_feedback(feedback: Any, n_candidates: int) -> Feedback:
    """A plug-in's feedback with arrays that compiled code can trust."""
    names = Feedback._fields[:3]
    if not all(hasattr(feedback, name) for name in names):
        raise ValueError(f"an answer must be a `Feedback`, not {reprlib.repr(feedback)}")
    return Feedback(*(positions(getattr(feedback, n), f"`{n}`", n_candidates) for n in names))


def positions(given: Any, what: str, n_candidates: int) -> Ints:
    array = np.asarray(given)
    if array.size and not (
        array.ndim == 1
        and array.dtype.kind in "iu"
        and 0 <= array.min() <= array.max() < n_candidates
        and len(set(array.tolist())) == len(array)
    ):
        raise ValueError(f"{what} must hold distinct integer positions below {n_candidates}")
    return array.astype(np.int64)
