"""The protocols, the clock and the step loop. What it exports is for writing plug-ins."""

from typing import TYPE_CHECKING

from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.lazy import lazy_exports

if TYPE_CHECKING:
    from regretlab.simulator.bound import Bound
    from regretlab.simulator.features import add_row, linear_scores
    from regretlab.simulator.jit.compiling import compiled, kernel
    from regretlab.simulator.protocols import Feedback
    from regretlab.simulator.search_space import Choice, LogRange, Range
    from regretlab.simulator.state import by_item, by_user

__all__ = [
    "Bound",
    "Choice",
    "Feedback",
    "InputError",
    "LogRange",
    "Range",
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
        "Bound": "regretlab.simulator.bound",
        "Choice": "regretlab.simulator.search_space",
        "Feedback": "regretlab.simulator.protocols",
        "LogRange": "regretlab.simulator.search_space",
        "Range": "regretlab.simulator.search_space",
        "add_row": "regretlab.simulator.features",
        "by_item": "regretlab.simulator.state",
        "by_user": "regretlab.simulator.state",
        "compiled": "regretlab.simulator.jit.compiling",
        "kernel": "regretlab.simulator.jit.compiling",
        "linear_scores": "regretlab.simulator.features",
    },
)
