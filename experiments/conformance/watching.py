"""Wraps a learner to validate each call: a breach of the protocol raises a named `Fault`."""

import contextlib
import copy
import sys
import time
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from regretlab.experiments.plugins.failures import explain
from regretlab.simulator.adapters.plain import PlainLearner
from regretlab.simulator.features import feature_matrix
from regretlab.simulator.jit.compiling import is_compiled
from regretlab.simulator.jit.linking import linked
from regretlab.simulator.protocols import Feedback, Floats, Ints, Request

RUNS, SHAPE, FINITE, PAGE, INPUTS = (
    "no exception",
    "shape",
    "finiteness",
    "valid page",
    "inputs left unchanged",
)
_REQUEST_ARRAYS = ("candidates", "history", "features")
_FEEDBACK_ARRAYS = ("shown", "improved", "clicked")


class Fault(Exception):
    def __init__(self, check: str, message: str) -> None:
        super().__init__(message)
        self.check = check


@contextlib.contextmanager
def _calling(method: str) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        check = INPUTS if "read-only" in explain(error) else RUNS
        raise Fault(check, f"`{method}` raised {explain(error)}") from error


@contextlib.contextmanager
def _time_limit(seconds: float | None, module: str) -> Iterator[None]:
    """Raise `TimeoutError` in the module's code after `seconds`, to end an endless loop."""
    if seconds is None:
        yield
        return
    end, earlier = time.process_time() + seconds, sys.gettrace()

    def trace(frame: types.FrameType, event: str, argument: Any) -> Any:
        if frame.f_globals.get("__name__") != module:
            return None
        if event == "line" and time.process_time() > end:
            raise TimeoutError(f"still running after {seconds:g} s")
        return trace

    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(earlier)


class _Guard:
    """A proxy for a learner that raises a `Fault` if a method fails or changes its arguments."""

    def __init__(self, learner: Any, seconds: float | None) -> None:
        self._learner, self._seconds = learner, seconds

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._learner, name)

        def guarded(*arguments: Any) -> Any:
            before = copy.deepcopy(_arrays_in(*arguments))
            with _calling(name), _time_limit(self._seconds, type(self._learner).__module__):
                answer = method(*arguments)
            for label, array in _arrays_in(*arguments).items():
                if not np.array_equal(array, before[label]):
                    raise Fault(INPUTS, f"`{name}` changed {label}")
            return answer

        return guarded


def _arrays_in(request: Any, second: Any = None) -> dict[str, Any]:
    arrays = {f"request.{name}": getattr(request, name) for name in _REQUEST_ARRAYS}
    if isinstance(request, Request):
        arrays["request.features"] = feature_matrix(request)
    if isinstance(second, Feedback):
        arrays |= {f"feedback.{name}": getattr(second, name) for name in _FEEDBACK_ARRAYS}
    elif second is not None:
        arrays["the scores"] = second
    return arrays


class Watched:
    """Calls a started learner, plain or compiled, as the loop would, and validates its output."""

    def __init__(self, learner: Any, names: tuple[str, ...], seconds: float | None) -> None:
        """`seconds` limits each call of a plain learner."""
        for method in ("score", "learn"):
            if not callable(getattr(learner, method, None)):
                raise Fault(RUNS, f"{type(learner).__name__} has no `{method}` method")
        self._explores = hasattr(learner, "present")
        self._learner: Any = (
            _Guard(linked(learner), None)
            if is_compiled(learner)
            else PlainLearner(_Guard(learner, seconds), names)
        )

    def score(self, request: Request) -> Floats:
        try:
            scores = self._learner.score(request)
        except (TypeError, ValueError) as error:
            raise Fault(SHAPE, str(error)) from error
        if not _is_vector(scores, np.floating) or len(scores) != len(request.candidates):
            raise Fault(SHAPE, "`score` must return an array of one float per candidate")
        if not np.isfinite(scores).all():
            raise Fault(FINITE, f"`score` returned {scores[~np.isfinite(scores)][0]}")
        return scores

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        if not self._explores:
            return np.empty(0, np.int64), np.empty(0)
        try:
            page, memo = self._learner.present(request, scores)
        except (TypeError, ValueError) as error:
            raise Fault(PAGE, f"`present` must return a page and a memo: {error}") from error
        if not (_is_vector(page, np.integer) and _is_vector(memo, np.float64)):
            raise Fault(PAGE, "when compiled, a page is an integer array and a memo a float64 one")
        if len(set(page.tolist()) & set(range(len(scores)))) != len(page):
            raise Fault(PAGE, f"the page must hold distinct positions below {len(scores)}")
        return page.astype(np.int64), memo.copy()

    def learn(self, request: Request, feedback: Feedback) -> None:
        self._learner.learn(request, feedback)


def _is_vector(array: Any, kind: type) -> bool:
    return isinstance(array, np.ndarray) and array.ndim == 1 and np.issubdtype(array.dtype, kind)
