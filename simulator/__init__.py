"""The protocols, the clock and the step loop. What it exports is for writing plug-ins."""

from typing import TYPE_CHECKING

from simulator.errors import InputError, RunError
from simulator.lazy import lazy_exports

if TYPE_CHECKING:
    from simulator.features import add_row, linear_scores
    from simulator.jit.compiling import compiled, kernel
    from simulator.protocols import Feedback

__all__ = ["Feedback", "InputError", "RunError", "add_row", "compiled", "kernel", "linear_scores"]

__getattr__ = lazy_exports(
    __name__,
    {
        "Feedback": "simulator.protocols",
        "add_row": "simulator.features",
        "compiled": "simulator.jit.compiling",
        "kernel": "simulator.jit.compiling",
        "linear_scores": "simulator.features",
    },
)
