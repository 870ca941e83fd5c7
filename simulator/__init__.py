"""The protocols, the clock and the step loop. What it exports is for writing plug-ins."""

from typing import TYPE_CHECKING

from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.lazy import lazy_exports

if TYPE_CHECKING:
    from regretlab.simulator.features import add_row, linear_scores
    from regretlab.simulator.jit.compiling import compiled, kernel
    from regretlab.simulator.protocols import Feedback
    from regretlab.simulator.state import by_item, by_user

__all__ = [
    "Feedback",
    "InputError",
    "RunError",
    "add_row",
    "by_item",
    "by_user",
    "compiled",
    "kernel",
    "linear_scores",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Feedback": "regretlab.simulator.protocols",
        "add_row": "regretlab.simulator.features",
        "by_item": "regretlab.simulator.state",
        "by_user": "regretlab.simulator.state",
        "compiled": "regretlab.simulator.jit.compiling",
        "kernel": "regretlab.simulator.jit.compiling",
        "linear_scores": "regretlab.simulator.features",
    },
)
