"""Plays a run with its plug-ins compiled and, if that fails, plays it again in plain Python."""

import contextlib
import contextvars
import hashlib
import linecache
import sys
import types
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import cloudpickle

from regretlab.experiments.plugins.failures import line_of
from regretlab.experiments.plugins.fingerprint import fingerprint, nested_codes
from regretlab.experiments.plugins.isolation import SharedState
from regretlab.simulator.adapters.attempt import Attempt
from regretlab.simulator.errors import RunError
from regretlab.simulator.jit.failures import in_one_line
from regretlab.simulator.jit.objects.settling import Code

Result = TypeVar("Result")
_said = contextvars.ContextVar[set[str] | None]("said", default=None)


def with_python_fallback(play: Callable[[], Result], compiles: bool) -> Result:
    """Call `play`, with plug-ins compiled if `compiles`. If that fails, call it again in Python.

    `play` must start from scratch each time. `current_attempt().notes` says what was not compiled.
    Compiled code raises wherever Python could give another result, as on an overflow. Only Python
    can tell whether that is a fault of the plug-in, so any error leads to a second attempt.
    """
    with Attempt(code_of if compiles else None, say).active() as first:
        try:
            return play()
        except Exception as error:
            if not first.compiled:
                raise
            reason = _reason_for(error)
    with Attempt(None, say, first.notes).active() as second:
        for cls in first.compiled:
            second.leave_plain(cls, reason)
        return play()


@contextlib.contextmanager
def saying_what_runs_plain() -> Iterator[None]:
    """Print each note on an uncompiled plug-in once. Workers store theirs with their runs."""
    token = _said.set(set())
    try:
        yield
    finally:
        _said.reset(token)


def say(notes: Iterable[str]) -> None:
    for note in notes:
        if (said := _said.get()) is not None and note not in said:
            said.add(note)
            print(note, file=sys.stderr)


def _reason_for(error: Exception) -> str:
    """Say why the compiled run failed. No step is named, so all seeds give the same line."""
    cause = (error.__cause__ if isinstance(error, RunError) else None) or error
    reason = f"the compiled run stopped with {in_one_line(cause)}"
    if place := line_of(error):
        source = linecache.getline(*place).strip()
        reason += f" ({place[0]}, line {place[1]}{': ' * bool(source)}{source})"
    return reason


def code_of(cls: type) -> Code:
    """Hash a class to compile: without parameters, but with line numbers, which errors cite."""
    found = fingerprint(cls, {}, b"")
    lines = [
        (one.__globals__.get("__file__"), code.co_firstlineno, code.co_linetable)
        for one in found.definitions
        if isinstance(one, types.FunctionType)
        for code in nested_codes(one.__code__)
    ]
    digest = hashlib.sha256(repr((found.digest, lines)).encode()).hexdigest()
    shared = SharedState(found.definitions)
    return Code(digest, found.definitions, lambda: cloudpickle.dumps(shared.values))
