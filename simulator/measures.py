"""The measures that are recorded at every step. A plug-in measure also has `start` and `measure`.

U is a ranking's hidden utility, y the page shown, y* the best page, and ȳ the user's improved one.
"""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, EnvironmentSpec, Feedback, Floats, Ints, Request
from regretlab.simulator.truth import Truth


class Step(NamedTuple):
    """What a measure sees: a request that has been answered, and not yet learned from."""

    request: Request
    scores: Floats
    page: Ints  # the top k as shown
    feedback: Feedback
    truth: Truth
    learner: Any  # the loop leaves it to what wraps a plug-in measure
    rank: int  # of the item that the user wanted, from 1; 0 where the world offers no catalogue


@compiled
class _UtilityRegret(NamedTuple):
    def measure(self, step: Step) -> float:
        return step.truth.best_utility - step.truth.utility(step.page)


@compiled
class _DcgRegret(NamedTuple):
    def measure(self, step: Step) -> float:
        return step.truth.best_dcg - step.truth.dcg(step.page)


@compiled
class _FeedbackGain(NamedTuple):
    def measure(self, step: Step) -> float:
        return step.truth.utility(step.feedback.improved) - step.truth.utility(step.page)


@compiled
class _Clicks(NamedTuple):
    def measure(self, step: Step) -> float:
        return float(len(step.feedback.clicked))


class _Stateless(Config):
    better: ClassVar[str | None] = "lower"
    state: ClassVar[Any]

    def start(self, world: EnvironmentSpec, rng: np.random.Generator) -> Any:
        return self.state


class UtilityRegret(_Stateless):
    """U(y*) − U(y): how much utility the page lacks against the best one."""

    state = _UtilityRegret()


class DcgRegret(_Stateless):
    """The same with relevance labels in place of utilities."""

    state = _DcgRegret()


class FeedbackGain(_Stateless):
    """U(ȳ) − U(y): how much better the user's ranking is than the page."""

    better, state = None, _FeedbackGain()  # it judges the user, so learners are not compared by it


class ClicksPerRequest(_Stateless):
    """How many items the user clicked, searched or moved up."""

    better, state = "higher", _Clicks()


# By column. Every run records them.
MEASURES: dict[str, type[_Stateless]] = {
    "utility_regret": UtilityRegret,
    "dcg_regret": DcgRegret,
    "feedback_gain": FeedbackGain,
}
# These are recorded on request.
OPTIONAL_MEASURES: dict[str, type[_Stateless]] = {"clicks_per_request": ClicksPerRequest}
