"""Words an exception for the user, with the file and line of her plug-in where it was raised."""

import traceback
from pathlib import Path

from regretlab.experiments.plugins.fingerprint import is_installed_or_ours
from regretlab.simulator.errors import RunError
from regretlab.simulator.jit.failures import in_one_line


def explain(error: BaseException) -> str:
    """What went wrong and, if it was in a plug-in, on which line."""
    message = str(error) if isinstance(error, RunError) else in_one_line(error)
    place = line_of(error)
    return f"{message} ({place[0]}, line {place[1]})" if place else message


def line_of(error: BaseException) -> tuple[str, int] | None:
    """The innermost file and line of a plug-in that the error has passed through."""
    place = None
    for frame, line in traceback.walk_tb((error.__cause__ or error).__traceback__):
        # Code that was sent to a worker has lost its file name, but its module has not.
        file = frame.f_globals.get("__file__") or frame.f_code.co_filename
        if not is_installed_or_ours(Path(file)):
            place = file, line
    return place
