"""The main loop of a process that compiles code for its parent. Few imports, to start fast."""

import contextlib
import pickle
from typing import Any

from regretlab.experiments.execution.parent_watch import exit_with_parent


def serve(calls: Any, line_to_parent: Any) -> None:
    """Take pickled functions from the queue and call them, until this process is killed."""
    exit_with_parent(line_to_parent)
    while True:
        call = calls.get()
        with contextlib.suppress(Exception):  # the parent meets any real fault, and reports it
            pickle.loads(call)()
