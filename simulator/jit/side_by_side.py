"""Shares the compiling of one run among processes, which meet in the cache on disk.

A process claims an entry before compiling it, so no two compile the same one. The loop depends on
the types that its parts return, and so is planned with their usual types. A wrong guess wastes only
time, since entries are kept by their types.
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
    """A kernel for some types of arguments."""

    kernel: Kernel
    arguments: tuple[Any, ...]
    for_python: bool
    is_safe: bool

    def compile(self) -> bool:
        """False if another process is compiling it, or if it fails."""
        with safe_mode(self.is_safe), contextlib.suppress(Exception):  # its user will report that
            self.kernel.compiled(self.arguments, self.for_python, waits=False)
            return True
        return False


# What gets other processes to compile parts, if there are any to help.
ask_for_help = contextvars.ContextVar[Callable[[list[Part]], None] | None]("help", default=None)
_postponed = contextvars.ContextVar[list[Part] | None]("postponed", default=None)


def warm_up() -> None:
    """The first function that a process compiles takes most of a second longer than others."""
    numba.njit(lambda: 0)()


def postpone(kernel: Any, arguments: tuple[Any, ...], for_python: bool = False) -> bool:
    """Whether `side_by_side` will see to this, which another process could then compile."""
    parts = _postponed.get()
    if parts is None or not kernel.is_missing(arguments, for_python):
        return False
    parts.append(Part(kernel, arguments, for_python, is_safe()))
    return True


def side_by_side(build: Callable[[], Built]) -> Built:
    """Calls `build` again and again, compiling one part between, until it postpones nothing."""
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
