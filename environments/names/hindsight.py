"""Fits a utility to a log after the fact: a softmax choice model with ridge penalty 1."""

import functools

import numpy as np
from threadpoolctl import threadpool_limits

from environments.names.tastes import no_tastes
from environments.names.world import Replay, Utility
from simulator.name_features import NAME_FEATURES
from simulator.protocols import Floats

SAMPLE = 5000


def no_utility() -> Utility:
    return Utility(np.empty(0), no_tastes())


def fit_utility(replay: Replay) -> Utility:
    weights = np.zeros(len(NAME_FEATURES))
    with threadpool_limits(1):  # more threads would round differently
        # A small sample gets close cheaply, and leaves few Newton steps for the full one.
        for size in (SAMPLE // 10, SAMPLE):
            weights = _minimise(replay, size, weights)
    return Utility(weights, no_tastes())


def _minimise(replay: Replay, size: int, weights: Floats) -> Floats:
    """Newton's method, with steps halved until they help."""
    objective = functools.partial(_objective, replay, size)
    loss, gradient, hessian = objective(weights)
    while True:
        step = np.linalg.solve(hessian, gradient)
        if gradient @ step < 1e-2:  # within a tenth of a standard error, before this last step
            return weights - step
        while (trial := objective(weights - step))[0] > loss:
            step /= 2
        weights = weights - step
        loss, gradient, hessian = trial


def _objective(replay: Replay, size: int, weights: Floats) -> tuple[float, Floats, Floats]:
    """−log likelihood + ½‖w‖², with its gradient and Hessian."""
    loss, gradient, hessian = weights @ weights / 2, weights.copy(), np.eye(len(weights))
    for world, request in replay.sample(no_utility(), size):
        columns, logged = request.features.matrix().T, world.logged(request)
        utilities = weights @ columns
        utilities -= utilities.max()
        roots = np.exp(utilities / 2)
        odds = roots @ roots
        loss += np.log(odds) - utilities[logged]
        gradient -= columns[:, logged]
        columns *= roots
        mean = columns @ roots / odds
        gradient += mean
        hessian += columns @ columns.T / odds - np.outer(mean, mean)
    return float(loss), gradient, hessian
