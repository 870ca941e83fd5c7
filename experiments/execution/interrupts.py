"""Delays Ctrl-C while numba builds a compiled function's result, where it would crash."""

import _thread
import contextlib
import signal
import threading
import traceback
import types
from collections.abc import Iterator

# The Python code that compiled code calls to return a named tuple.
_FRAGILE = ("numba.core.serialize", "namedtuple_")


@contextlib.contextmanager
def safe_interrupts() -> Iterator[None]:
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, _interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _interrupt(number: int, frame: types.FrameType | None) -> None:
    modules = (one.f_globals.get("__name__", "") for one, _ in traceback.walk_stack(frame))
    if not any(module.startswith(_FRAGILE) for module in modules):
        raise KeyboardInterrupt
    threading.Timer(0.001, _thread.interrupt_main).start()
