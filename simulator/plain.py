"""Fits plain Python learners and users to the loop: simple arrays in, checked answers out."""

import functools
from typing import Any

import numpy as np

from regretlab.simulator.features import feature_matrix
from regretlab.simulator.protocols import Feedback, Floats, Ints, Request, Truth
from regretlab.simulator.ranking import Ranking


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


class PlainRequest:
    """A request whose feature matrix is built when it is first asked for."""

    def __init__(self, request: Request) -> None:
        self.id, self.time, self.user = request.id, request.time, request.user
        self.candidates, self.history = read_only(request.candidates), read_only(request.history)
        self._request = request

    @functools.cached_property
    def features(self) -> Floats:
        return read_only(feature_matrix(self._request))


class PlainLearner:
    def __init__(self, learner: Any) -> None:
        self._learner = learner
        self._memos: dict[int, Any] = {}
        self._latest: PlainRequest | None = None

    def score(self, request: Request) -> Floats:
        returned = self._learner.score(self._plain(request))
        if returned is None:
            raise ValueError("`score` returned nothing")
        scores = np.array(returned, dtype=np.float64)
        if scores.shape != request.candidates.shape:
            expected = request.candidates.shape
            raise ValueError(
                f"`score` must return one score per candidate: {expected}, not {scores.shape}"
            )
        return scores

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        page = ()
        if hasattr(self._learner, "present"):
            answer = self._learner.present(self._plain(request), read_only(scores))
            page, self._memos[request.id] = answer
        return _positions(page, "the page", len(scores)), scores[:0]

    def learn(self, request: Request, feedback: Feedback) -> None:
        shown, improved, clicked = (read_only(array.copy()) for array in feedback[:3])
        memo = self._memos.pop(request.id, None)
        self._learner.learn(self._plain(request), Feedback(shown, improved, clicked, memo))

    def _plain(self, request: Request) -> PlainRequest:
        if self._latest is None or self._latest._request is not request:
            self._latest = PlainRequest(request)
        return self._latest


class PlainUser:
    def __init__(self, user: Any, k: int) -> None:
        self._user, self._k = user, k

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        size = len(request.candidates)
        order = read_only(ranking.top(size).copy())
        utilities, labels, gains = (read_only(array) for array in truth[:3])
        truth = truth._replace(utilities=utilities, labels=labels, gains=gains)
        answer = self._user.answer(PlainRequest(request), order, truth)
        shown, improved, clicked = (
            _positions(getattr(answer, field), f"`{field}`", size) for field in Feedback._fields[:3]
        )
        k = min(self._k, size)
        if len(shown) < k or not np.array_equal(shown, order[: len(shown)]):
            raise ValueError(f"`shown` must be the top of the ranking, at least {k} long")
        if len(improved) != k:
            raise ValueError(f"`improved` must hold {k} positions, not {len(improved)}")
        return Feedback(shown, improved, clicked)


def _positions(given: Any, what: str, n_candidates: int) -> Ints:
    array = np.asarray(given)
    if array.size and not (
        array.ndim == 1
        and array.dtype.kind in "iu"
        and 0 <= array.min() <= array.max() < n_candidates
        and len(set(array.tolist())) == len(array)
    ):
        raise ValueError(f"{what} must hold distinct integer positions below {n_candidates}")
    return array.astype(np.int64)
