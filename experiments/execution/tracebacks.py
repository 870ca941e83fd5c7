"""`Failure`: a failed run's error and traceback, in a form that can go between processes."""

import contextlib
import traceback
from dataclasses import dataclass
from typing import Any

import cloudpickle

from regretlab.experiments.plugins.failures import explain
from regretlab.simulator.errors import RunError


class WorkerTracebackError(Exception):
    """Holds as text the frames of an error in another process."""


@dataclass(frozen=True)
class Failure:
    reason: str  # one sentence
    traceback: str = ""
    error: BaseException | None = None

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        reason, text = explain(error), _formatted(error)
        while isinstance(error, RunError) and error.__cause__:
            error = error.__cause__
        return cls(reason, text, error)

    def __reduce__(self) -> tuple[Any, ...]:
        packed = b""
        with contextlib.suppress(Exception):  # an error may hold anything
            packed = cloudpickle.dumps(self.error)
        return _unpacked, (self.reason, self.traceback, packed)


def _unpacked(reason: str, text: str, packed: bytes) -> Failure:
    """Rebuild a pickled failure. If its error cannot be unpickled, the traceback stands in."""
    if not text:
        return Failure(reason)
    frames = WorkerTracebackError(f"\n{text}")
    try:
        error = cloudpickle.loads(packed)
        error.__cause__ = frames
    except Exception:
        error = frames
    return Failure(reason, text, error)


def _formatted(error: BaseException) -> str:
    summary = traceback.TracebackException.from_exception(error, lookup_lines=False)
    _name_files(summary, error)
    return "".join(summary.format())


def _name_files(summary: traceback.TracebackException | None, error: BaseException | None) -> None:
    """Restore the file names that code lost on its way to a worker, from its `__file__`."""
    if summary is None or error is None:
        return
    for line, (frame, _) in zip(summary.stack, traceback.walk_tb(error.__traceback__)):
        if line.filename.startswith("<dynamic"):
            line.filename = frame.f_globals.get("__file__") or line.filename
    _name_files(summary.__cause__, error.__cause__)
    _name_files(summary.__context__, error.__context__)
