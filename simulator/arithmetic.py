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


_ROOT_OF_HALF, _MANTISSA = 0x3F3504F3, 23  # a float32's bits, and how many are its mantissa
_LN_2, _ONE = np.float32(math.log(2)), np.float32(1)
_SERIES = tuple(np.float32(2 / power) for power in (1, 3, 5, 7))  # of 2·artanh


@kernel
def log32(value: np.float32) -> np.float32:
    """ln of a positive float32, in steps that a loop can take for many values at once."""
    bits = np.float32(value).view(np.int32)
    exponent = np.int32((bits - _ROOT_OF_HALF) >> _MANTISSA)
    near_one = np.int32(bits - (exponent << _MANTISSA)).view(np.float32)
    s = (near_one - _ONE) / (near_one + _ONE)
    a, b, c, d = _SERIES
    return np.float32(exponent) * _LN_2 + s * (a + s * s * (b + s * s * (c + s * s * d)))
