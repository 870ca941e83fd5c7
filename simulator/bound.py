"""The regret bounds of preference learners, for a utility u = w*·x with fixed weights w*.

For any α and any user, α·regret ≤ gain + ξ at each step, where the slack ξ is what the gain of her
answer falls short by. So a learner whose gains add up to at most 2·scale·√T + offset after T steps
has a mean regret of at most Σξ/(αT) + 2·scale/(α√T) + offset/(αT).

A learner states its bound by a method `regret_bound(run)`, which is called after the run with a
`LinearRun`, and returns a `Bound` or None.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from regretlab.simulator.features import dot, linear_scores
from regretlab.simulator.jit.compiling import array_or_tuple, compiled, kernel
from regretlab.simulator.measures import Step
from regretlab.simulator.protocols import EnvironmentSpec, Floats, Ints, Request
from regretlab.simulator.regret import best_sum

_ROUNDING = 1e-6  # float32 arithmetic in a plug-in's world is linear too


class LinearRun(NamedTuple):
    """What a learner's bound may depend on."""

    learner: Any  # as the run left it
    steps: int
    true_weights: Floats
    radius: float  # R, the largest discounted sum of the norms of a request's features


class Bound(NamedTuple):
    """A learner's promise that its user's gains add up to at most 2·scale·√t + offset by step t.

    Examples
    --------
    >>> float(Bound(scale=3).on_mean_regret(slack=0, alpha=0.5, steps=100))
    1.2
    """

    scale: float
    offset: float = 0.0

    def on_mean_regret(self, slack: Any, alpha: float, steps: Any) -> Any:
        """The bound after so many steps, where `slack` is Σξ so far."""
        return (slack + 2 * self.scale * np.sqrt(steps) + self.offset) / (alpha * steps)


def alpha_of_bound(nominal: float | None) -> float:
    """The bound holds at any α. It is given at the user's own, or at 1 if she has none."""
    return nominal if nominal and 0 < nominal <= 1 else 1.0


def slack_of(steps: Any, alpha: float) -> Floats:
    return np.maximum(0, alpha * steps["utility_regret"] - steps["feedback_gain"])


class RadiusMeter:
    """Finds R during a run, in a world that cannot know it ahead. It acts as a measure."""

    def start(self, world: EnvironmentSpec, rng: np.random.Generator) -> "RadiusState":
        weights, (norms, scores) = world.true_weights.copy(), np.empty((2, world.max_candidates))
        best, unit = np.empty(world.k, np.int64), np.zeros(world.n_features)
        return RadiusState(np.zeros(1), weights, unit, norms, scores, best)


@compiled
class RadiusState(NamedTuple):
    radius: Floats  # one entry, which becomes infinite once a utility is not w*·x
    true_weights: Floats
    unit: Floats
    norms: Floats
    scores: Floats
    best: Ints

    def measure(self, step: Step) -> float:
        _widen(self, step.request, step.truth.utilities)
        return 0.0


@kernel
def _widen(state: RadiusState, request: Request, utilities: Floats) -> None:
    if state.radius[0] == np.inf:
        return
    norms = state.norms[: len(utilities)]
    _square_rows(request.features, state, norms)
    linear, error, largest = linear_scores(request, state.true_weights, state.scores), 0.0, 0.0
    for row in range(len(norms)):
        norms[row] = math.sqrt(norms[row])
        error, largest = max(error, abs(linear[row] - utilities[row])), max(largest, norms[row])
    size = largest * math.sqrt(dot(state.true_weights, state.true_weights))
    radius = best_sum(norms, state.best) if error <= _ROUNDING * size else np.inf
    state.radius[0] = max(state.radius[0], radius)


def _square_matrix_rows(features: Floats, state: RadiusState, squares: Floats) -> None:
    for row in range(len(squares)):
        squares[row] = dot(features[row], features[row])


def _square_tuple_rows(features: Any, state: RadiusState, squares: Floats) -> None:
    column = state.scores[: len(squares)]
    for row in range(len(squares)):
        squares[row] = 0.0
    for feature in range(len(state.unit)):
        state.unit[feature] = 1.0
        features.project(state.unit, column)
        state.unit[feature] = 0.0
        for row in range(len(squares)):
            squares[row] += column[row] * column[row]


_square_rows = array_or_tuple(_square_matrix_rows, _square_tuple_rows)
