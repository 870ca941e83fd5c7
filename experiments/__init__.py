"""Experiments from Python: run them, and read their results."""

from typing import TYPE_CHECKING

from experiments.namesakes import import_our_packages_first

import_our_packages_first()

from simulator.lazy import lazy_exports  # noqa: E402

if TYPE_CHECKING:
    from experiments.api import replay, run, simulate, tune
    from experiments.challenge2013.api import challenge, train
    from experiments.challenge2013.results import ChallengeResults
    from experiments.conformance.checks import check
    from experiments.models.model import Model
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
        "ChallengeResults": "experiments.challenge2013.results",
        "Model": "experiments.models.model",
        "Results": "experiments.results",
        "challenge": "experiments.challenge2013.api",
        "check": "experiments.conformance.checks",
        "replay": "experiments.api",
        "run": "experiments.api",
        "simulate": "experiments.api",
        "train": "experiments.challenge2013.api",
        "tune": "experiments.api",
    },
)
