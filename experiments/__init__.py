"""Experiments from Python: run them, and read their results."""

from typing import TYPE_CHECKING

from simulator.lazy import lazy_exports

if TYPE_CHECKING:
    from experiments.api import replay, run, simulate
    from experiments.results import Results

__all__ = ["Results", "replay", "run", "simulate"]

__getattr__ = lazy_exports(
    __name__,
    {
        "Results": "experiments.results",
        "replay": "experiments.api",
        "run": "experiments.api",
        "simulate": "experiments.api",
    },
)
