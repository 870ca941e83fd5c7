"""The two exceptions: `InputError` for a bad file or setting, and `RunError` for a failed run."""

from typing import Any


class InputError(ValueError):
    """A file or a setting cannot be used. The message names the place and the cause."""


class RunError(RuntimeError):
    """A learner, user or world failed in the middle of a run. The message names the step."""

    results: Any = None  # raised by an experiment, it carries the runs that did finish
