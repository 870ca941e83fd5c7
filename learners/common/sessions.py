"""Cuts each user's history into sessions, which end at a pause between two of her steps."""

from typing import Any

import numpy as np

from regretlab.learners.common.chains import NONE
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Request

# A user's latest session: its id, and the rows [start, end) of her history that it covers.
# `known` and `time` are the history's length and the time at her latest step.
LATEST = np.dtype(
    [*((name, np.int64) for name in ("session", "start", "end", "known")), ("time", float)]
)


def no_latest_sessions(n_users: int) -> np.ndarray:
    latest = np.zeros(n_users, (np.record, LATEST))
    latest["session"], latest["time"] = NONE, -np.inf
    return latest


@kernel
def note_step(latest: Any, request: Request, pause: float) -> None:
    """Extend the user's session to this step, or begin a new one. A late step changes nothing."""
    own = latest[request.user]
    if request.time - own.time >= pause:
        own.session, own.start = NONE, own.end
    if request.time >= own.time:
        is_simultaneous = request.time == own.time and len(request.history) == own.known
        own.end = max(own.end + is_simultaneous, len(request.history) + 1)
        own.known, own.time = len(request.history), request.time
