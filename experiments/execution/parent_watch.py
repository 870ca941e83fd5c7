"""Makes worker processes exit when their parent does. It imports little, to act at once."""

import contextlib
import functools
import multiprocessing
import os
import signal
import threading
from typing import Any


@functools.cache
def parent_pipe() -> tuple[Any, Any]:
    """A pipe whose read end goes to workers. The write end closes when this process ends."""
    return multiprocessing.Pipe(duplex=False)


def exit_with_parent(line: Any) -> None:
    """In a worker: leave Ctrl-C to the parent, and end when the parent does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def wait() -> None:
        with contextlib.suppress(EOFError, OSError):
            line.recv_bytes()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
