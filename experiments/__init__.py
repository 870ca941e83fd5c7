"""Experiments from Python: run them, and read their results."""

from typing import TYPE_CHECKING

from regretlab.simulator.lazy import lazy_exports

if TYPE_CHECKING:
    from regretlab.experiments.api import replay, run, simulate, start, tune
    from regretlab.experiments.challenge2013.api import challenge, train
    from regretlab.experiments.challenge2013.results import ChallengeResults
    from regretlab.experiments.conformance.checks import check
    from regretlab.experiments.models.model import Model
    from regretlab.experiments.offpolicy.api import estimate, fit, generate_impressions, plan
    from regretlab.experiments.offpolicy.results import EstimateResults, FitResults, PlanResults
    from regretlab.experiments.parts import start_learner, start_user
    from regretlab.experiments.results import Results
    from regretlab.experiments.training import load_learner

__all__ = [
    "ChallengeResults",
    "EstimateResults",
    "FitResults",
    "Model",
    "PlanResults",
    "Results",
    "challenge",
    "check",
    "estimate",
    "fit",
    "generate_impressions",
    "load_learner",
    "plan",
    "replay",
    "run",
    "simulate",
    "start",
    "start_learner",
    "start_user",
    "train",
    "tune",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "ChallengeResults": "regretlab.experiments.challenge2013.results",
        "Model": "regretlab.experiments.models.model",
        "Results": "regretlab.experiments.results",
        "EstimateResults": "regretlab.experiments.offpolicy.results",
        "FitResults": "regretlab.experiments.offpolicy.results",
        "PlanResults": "regretlab.experiments.offpolicy.results",
        "estimate": "regretlab.experiments.offpolicy.api",
        "fit": "regretlab.experiments.offpolicy.api",
        "generate_impressions": "regretlab.experiments.offpolicy.api",
        "plan": "regretlab.experiments.offpolicy.api",
        "challenge": "regretlab.experiments.challenge2013.api",
        "check": "regretlab.experiments.conformance.checks",
        "load_learner": "regretlab.experiments.training",
        "replay": "regretlab.experiments.api",
        "run": "regretlab.experiments.api",
        "simulate": "regretlab.experiments.api",
        "start": "regretlab.experiments.api",
        "start_learner": "regretlab.experiments.parts",
        "start_user": "regretlab.experiments.parts",
        "train": "regretlab.experiments.challenge2013.api",
        "tune": "regretlab.experiments.api",
    },
)
