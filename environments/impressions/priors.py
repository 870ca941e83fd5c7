"""Turns counts into probabilities, shrunk towards ½ or towards a regression on item features."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretlab.simulator.arithmetic import gram, solve
from regretlab.simulator.protocols import Floats

PRIOR_TRIALS = 2
_FULL_WEIGHT = 20  # trials at which a pair has half the weight of one that is known exactly
_PENALTY = 1.0
_LEAST_PRIOR = 1e-3

Rate = Callable[[Floats], Floats]  # from each parameter's successes to its estimate


def rate(successes: Any, trials: Any, prior: Floats | float = 0.5) -> Floats:
    return (PRIOR_TRIALS * prior + successes) / (PRIOR_TRIALS + trials)


def rate_of_pairs(trials: Floats, features: Floats | None) -> Rate:
    """The regression is a ridge fit of the pairs' shares of successes, weighted by their trials."""
    if features is None or not trials.any():
        return lambda successes: rate(successes, trials)
    weights = trials / (trials + _FULL_WEIGHT)
    centred = features - np.einsum("i,ij->j", weights, features) / weights.sum()
    spreads = centred.std(axis=0)
    centred /= np.where(spreads > 1e-12, spreads, np.inf)
    products = gram(centred * np.sqrt(weights)[:, None]) + _PENALTY * np.eye(len(spreads))

    def shrunk(successes: Floats) -> Floats:
        weighted = successes / (trials + _FULL_WEIGHT)
        coefficients = solve(products, np.einsum("i,ij->j", weighted, centred))
        prior = weighted.sum() / weights.sum() + np.einsum("ij,j->i", centred, coefficients)
        return rate(successes, trials, np.clip(prior, _LEAST_PRIOR, 1 - _LEAST_PRIOR))

    return shrunk
