"""Array arithmetic that rounds alike on every processor.

BLAS, LAPACK and NumPy's `exp` and `log` pick their code by processor, and the last digits with it.
NumPy's `einsum`, sums and elementwise +, −, × and ÷ do not.
"""

import math
from typing import Any

import numpy as np

from regretlab.simulator.features import dot
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints

_BLOCK = 256  # rows whose columns stay in the processor's cache


@kernel
def log(values: Floats) -> Floats:
    results = np.empty(len(values))
    for i in range(len(values)):
        results[i] = math.log(values[i])
    return results


@kernel
def exp(values: Floats) -> Floats:
    results = np.empty(len(values))
    for i in range(len(values)):
        results[i] = math.exp(values[i])
    return results


def gram(rows: Floats) -> Floats:
    """`rows.T @ rows`."""
    lower = np.zeros((rows.shape[1], rows.shape[1]))
    for start in range(0, len(rows), _BLOCK):
        _add_products(np.ascontiguousarray(rows[start : start + _BLOCK].T), lower)
    return lower + np.tril(lower, -1).T


@kernel
def _add_products(columns: Floats, lower: Floats) -> None:
    for first in range(len(columns)):
        for second in range(first + 1):
            lower[first, second] += dot(columns[first], columns[second])


def solve(matrix: Floats, target: Floats) -> Floats:
    """The x with `matrix @ x = target`, for a positive definite matrix, by Cholesky's method."""
    size = len(target)
    # The target rides along as a last row, which leaves the forward substitution there.
    factor = np.vstack([matrix, target])
    for j in range(size):
        column = factor[j:, j] - np.einsum("ik,k->i", factor[j:, :j], factor[j, :j])
        # Rounding can cancel a pivot, as with two copies of one huge feature.
        column[0] = max(column[0], np.finfo(float).eps * size * matrix[j, j])
        factor[j:, j] = column / math.sqrt(column[0])
    solution = factor[size].copy()
    for j in reversed(range(size)):
        solution[j] /= factor[j, j]
        solution[:j] -= solution[j] * factor[j, :j]
    return solution


def sums_by(groups: Ints, values: Any, size: int = 0) -> Floats:
    """The sum of the values in each group, for at least `size` groups."""
    return np.bincount(groups, values, size).astype(np.float64, copy=False)
