"""Fits a linear utility to a log in hindsight: a softmax choice model with ridge penalty 1.

Each choice is among the items ("names") that could be shown; choices of other items are left out.
Newton's method, with the exact loss and gradient. The Hessian only steers, so it is taken from a
few names drawn for each request, not from the whole catalogue.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from regretlab.environments.names.features import mean_row
from regretlab.environments.names.replay import Replay
from regretlab.environments.names.tastes import no_tastes
from regretlab.environments.names.world import NameWorld, Utility, skip_to
from regretlab.simulator.arithmetic import gram, solve
from regretlab.simulator.features import dot
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.jit.pinning import pin
from regretlab.simulator.jit.sums import summed
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import uniform
from regretlab.simulator.timeline import Arrivals

SAMPLE = 5000  # the most steps that are fitted to
_DRAWS = 32  # names drawn per request for the Hessian
_BLOCK = 64  # names that a draw can skip at once
_SERIES = tuple(1 / math.factorial(power) for power in range(9, -1, -1))  # Taylor terms of exp


class Terms(NamedTuple):
    """What each sampled request adds to the objective."""

    losses: Floats
    gradients: Floats  # the expected features under the model, less the logged name's
    deviations: Floats  # the drawn names' features, less the expected ones


def no_utility() -> Utility:
    return Utility(np.empty(0), no_tastes())


def fit_utility(replay: Replay) -> Utility:
    weights, sample = np.zeros(len(replay.feature_names)), replay.evenly_spaced(SAMPLE)
    # The first tenth gets close cheaply, and leaves few Newton steps for the whole.
    weights = _minimise(replay, sample[: SAMPLE // 10], weights, tolerance=3.0)
    return Utility(_minimise(replay, sample, weights, tolerance=0.01), no_tastes())


def _minimise(replay: Replay, sample: Ints, weights: Floats, tolerance: float) -> Floats:
    """Newton's method with step halving, until a step is under √`tolerance` standard errors."""
    loss, gradient, hessian = _objective(replay, sample, weights)
    while True:
        step = solve(hessian, gradient)
        if dot(gradient, step) < tolerance:
            return weights - step
        while (trial := _objective(replay, sample, weights - step))[0] > loss:
            step /= 2
        weights = weights - step
        loss, gradient, hessian = trial


def _objective(replay: Replay, sample: Ints, weights: Floats) -> tuple[float, Floats, Floats]:
    """−log likelihood + ½‖w‖², with its gradient and Hessian."""
    size, width = len(sample), len(weights)
    terms = Terms(np.zeros(size), np.zeros((size, width)), np.zeros((size, _DRAWS, width)))
    _fill(terms, pin(replay.open(Utility(weights, no_tastes()), 1)), replay.steps, sample)
    deviations = terms.deviations.reshape(-1, width)
    return (
        float(terms.losses.sum() + dot(weights, weights) / 2),
        terms.gradients.sum(axis=0) + weights,
        gram(deviations) / _DRAWS + np.eye(width),
    )


@kernel
def _fill(terms: Terms, world: NameWorld, steps: Arrivals, sample: Ints) -> None:
    """Replay the sampled steps, and write each one's loss, gradient and deviations to `terms`."""
    odds = world.utilities
    for i in range(len(sample)):
        request = skip_to(world, steps, sample[i])
        features, logged, gradient = request.features, world.logged(request), terms.gradients[i]
        world.project_utility(features)
        features.rule_out(odds)
        chosen = odds[logged]
        if chosen == -np.inf:
            continue
        log_total = _softmax(odds)
        terms.losses[i] = log_total - chosen
        mean_row(features, odds, gradient)
        name, passed, offset = 0, 0.0, uniform(i, 0)
        for draw in range(_DRAWS):
            name, passed = _advance(odds, name, passed, (draw + offset) / _DRAWS)
            for feature in range(len(gradient)):
                terms.deviations[i, draw, feature] = -gradient[feature]
            features.add_row(name, 1.0, terms.deviations[i, draw])
        features.add_row(logged, -1.0, gradient)


@summed
def _sum(values: Any) -> Any:
    return values


@kernel
def _softmax(values: Floats) -> float:
    """Turn utilities into probabilities, and return ln Σ exp(utility)."""
    highest = values[0]
    for value in values:
        highest = max(highest, value)
    for i in range(len(values)):
        # exp(x) as exp(x / 256)^256 with a short series, since calls to exp are not vectorised.
        x, odds = max(values[i] - highest, -64.0) / 256, _SERIES[0]
        for power in range(1, len(_SERIES)):
            odds = odds * x + _SERIES[power]
        for _ in range(8):
            odds *= odds
        values[i] = odds
    total = _sum(values)
    for i in range(len(values)):
        values[i] *= 1 / total
    return highest + math.log(total)


@kernel
def _advance(probabilities: Floats, name: int, passed: float, point: float) -> tuple[int, float]:
    """Scan on from `name` to where the cumulative probability passes `point`. Returns that name
    and, like `passed`, the sum before it."""
    while name + _BLOCK < len(probabilities):
        within = _sum(probabilities[name : name + _BLOCK])
        if passed + within > point:
            break
        name, passed = name + _BLOCK, passed + within
    while name + 1 < len(probabilities) and passed + probabilities[name] <= point:
        name, passed = name + 1, passed + probabilities[name]
    return name, passed
