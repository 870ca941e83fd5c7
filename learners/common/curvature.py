"""Keeps the inverse of A = λI + Σ vvᵀ by rank-one updates, for second-order learners and bandits.

It is held as a square root, A⁻¹ = S·Sᵀ (Potter's update), which rounding cannot make indefinite as
it does the Sherman–Morrison formula on unscaled features.
"""

import math

import numpy as np

from regretlab.simulator.errors import InputError
from regretlab.simulator.features import dot
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats
from regretlab.simulator.rng import normal

MAX_FEATURES = 2000


def inverse_root(size: int, ridge: float) -> Floats:
    return np.eye(size) / math.sqrt(ridge)


def check_width(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise InputError(
            f"it keeps a matrix of features × features, so it takes at most {MAX_FEATURES:,} "
            f"features, not {n_features:,}; perceptron and pdgd have no such limit"
        )


@kernel
def rank_one_update(root: Floats, vector: Floats, solved: Floats, buffer: Floats) -> None:
    """Add vvᵀ to A by updating `root` (S) in place, and write the new A⁻¹v to `solved`.

    v is `vector`. `solved` and `buffer` have its length.
    """
    whiten(root, vector, buffer)
    add_whitened(root, buffer, 1.0, solved)


@kernel
def whiten(root: Floats, vector: Floats, whitened: Floats) -> None:
    """Write Sᵀv, whose squared length is vᵀA⁻¹v, to `whitened`."""
    size = len(vector)
    for column in range(size):
        whitened[column] = 0.0
    for row in range(size):
        entry = vector[row]
        if entry != 0:
            for column in range(size):
                whitened[column] += entry * root[row, column]


@kernel
def add_whitened(root: Floats, whitened: Floats, weight: float, solved: Floats) -> None:
    """`rank_one_update` for weight·vvᵀ, given Sᵀv. A negative weight must leave A definite."""
    size, growth = len(whitened), 1 + weight * dot(whitened, whitened)
    shrinking, damping = weight / (growth + math.sqrt(growth)), 1 / growth
    for row in range(size):
        total = dot(whitened, root[row])
        solved[row] = total * damping
        total *= shrinking
        for column in range(size):
            root[row, column] -= total * whitened[column]


@kernel
def draw_around(
    mean: Floats, root: Floats, spread: float, key: int, drawn: Floats, buffer: Floats
) -> None:
    """Fill `drawn` with the first entries of a draw from N(mean, spread²·A⁻¹)."""
    for entry in range(len(buffer)):
        buffer[entry] = spread * normal(key, entry)
    for entry in range(len(drawn)):
        drawn[entry] = mean[entry] + dot(root[entry], buffer)
