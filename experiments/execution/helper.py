"""What runs in a process that compiles for another. It imports little, to be ready soon."""

import contextlib
import pickle
from typing import Any

from regretlab.experiments.execution.parent_watch import exit_with_parent


def serve(calls: Any, line_to_parent: Any) -> None:
    """Make the pickled calls of a queue, until it is killed."""
    exit_with_parent(line_to_parent)
    while True:
        call = calls.get()
        with contextlib.suppress(Exception):  # the parent meets any real fault, and reports it
            pickle.loads(call)()
