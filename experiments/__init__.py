"""Experiments from Python: run them, and read their results."""

from typing import TYPE_CHECKING

from experiments.namesakes import import_our_packages_first

import_our_packages_first()

from simulator.lazy import lazy_exports  # noqa: E402

if TYPE_CHECKING:
    from experiments.api import replay, run, simulate, tune
    from experiments.checking.verdicts import check
    from experiments.offline.api import challenge, train
    from experiments.offline.model import Model
    from experiments.offline.results import ChallengeResults
    from experiments.results import Results

__all__ = [
    "ChallengeResults",
    "Model",
    "Results",
    "challenge",
    "check",
    "replay",
    "run",
    "simulate",
    "train",
    "tune",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "ChallengeResults": "experiments.offline.results",
        "Model": "experiments.offline.model",
        "Results": "experiments.results",
        "challenge": "experiments.offline.api",
        "check": "experiments.checking.verdicts",
        "replay": "experiments.api",
        "run": "experiments.api",
        "simulate": "experiments.api",
        "train": "experiments.offline.api",
        "tune": "experiments.api",
    },
)
