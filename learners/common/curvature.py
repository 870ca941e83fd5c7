"""The inverse of A = λI + Σ vvᵀ, kept up by rank-one updates.

It is held as a square root, A⁻¹ = S·Sᵀ (Potter's update), which rounding cannot make indefinite
as it does the Sherman–Morrison formula on unscaled features.
"""

import math

import numpy as np

from regretlab.simulator.errors import InputError
from regretlab.simulator.features import dot
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats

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
    size = len(vector)
    for column in range(size):
        buffer[column] = 0.0
    for row in range(size):
        entry = vector[row]
        if entry != 0:
            for column in range(size):
                buffer[column] += entry * root[row, column]
    growth = 1 + dot(buffer, buffer)
    shrinking, damping = 1 / (growth + math.sqrt(growth)), 1 / growth
    for row in range(size):
        total = dot(buffer, root[row])
        solved[row] = total * damping
        total *= shrinking
        for column in range(size):
            root[row, column] -= total * buffer[column]
