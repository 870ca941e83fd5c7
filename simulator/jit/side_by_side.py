"""Compiles the functions of one run in several processes, which share the cache on disk.

A process locks an entry before compiling it, so no two compile the same one. The step loop depends
on the types that its components return, and so is planned with their usual types. A wrong guess
wastes only time, since entries are kept by their types.
"""

import contextlib
import contextvars
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numba

from regretlab.simulator.jit.compiling import Kernel
from regretlab.simulator.jit.modes import is_safe, safe_mode

Built = TypeVar("Built")


class Part(NamedTuple):
    """One compile job: a function and the types of its arguments."""

    kernel: Kernel
    arguments: tuple[Any, ...]
    for_python: bool
    is_safe: bool

    def compile(self) -> bool:
        """Compile it. Returns False if another process is doing so, or if compiling fails."""
        with safe_mode(self.is_safe), contextlib.suppress(Exception):  # the run reports it later
            self.kernel.compiled(self.arguments, self.for_python, waits=False)
            return True
        return False


# A callback that hands parts to other processes to compile, or None if there are none.
ask_for_help = contextvars.ContextVar[Callable[[list[Part]], None] | None]("help", default=None)
_postponed = contextvars.ContextVar[list[Part] | None]("postponed", default=None)


def start_compiler() -> None:
    """Compile a trivial function, since a process's first takes most of a second longer."""
    numba.njit(lambda: 0)()


def postpone(kernel: Any, arguments: tuple[Any, ...], for_python: bool = False) -> bool:
    """Inside `side_by_side`, queue a kernel that is not cached yet. True if it was queued."""
    parts = _postponed.get()
    if parts is None or not kernel.is_missing(arguments, for_python):
        return False
    parts.append(Part(kernel, arguments, for_python, is_safe()))
    return True


def side_by_side(build: Callable[[], Built]) -> Built:
    """Call `build` until it postpones nothing, compiling one postponed part after each call."""
    ask = ask_for_help.get()
    while True:
        token = _postponed.set(parts := list[Part]())
        try:
            built = build()
        finally:
            _postponed.reset(token)
        if not parts:
            return built
        if ask and len(parts) > 1:
            ask(parts[:0:-1])
        ask = None
        if not any(part.compile() for part in parts):
            return build()  # which waits for the other processes
