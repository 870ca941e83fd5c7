"""Experiments from Python: run them, and read their results."""

from typing import TYPE_CHECKING

from experiments.namesakes import import_our_packages_first

import_our_packages_first()

from simulator.lazy import lazy_exports  # noqa: E402

if TYPE_CHECKING:
    from experiments.api import replay, run, simulate, tune
    from experiments.checking.verdicts import check
    from experiments.results import Results

__all__ = ["Results", "check", "replay", "run", "simulate", "tune"]

__getattr__ = lazy_exports(
    __name__,
    {
        "Results": "experiments.results",
        "check": "experiments.checking.verdicts",
        "replay": "experiments.api",
        "run": "experiments.api",
        "simulate": "experiments.api",
        "tune": "experiments.api",
    },
)
