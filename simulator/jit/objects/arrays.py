"""Replacements for common NumPy operations under `--compile`, which check shapes and indices.

A `@supplies` function gets the operands' numba types, and returns the code to compile or None.
"""

import operator
from typing import Any

import numpy as np
from numba.core import types

from regretlab.simulator.features import dot
from regretlab.simulator.jit.objects.kinds import is_array, is_int, is_list, is_number
from regretlab.simulator.jit.objects.native import ARITHMETIC, unchecked
from regretlab.simulator.jit.objects.operations import IN_PLACE, supplies

MISMATCH = "the shapes of these arrays do not match"
_ENTRIES = unchecked(np.ndenumerate)


def is_floats(kind: Any, ndim: int | None = None) -> bool:
    return is_array(kind, ndim, types.float64)


def is_positions(kind: Any) -> bool:
    return (is_list(kind) or is_array(kind, 1)) and is_int(kind.dtype)


@supplies(operator.matmul, np.matmul, np.dot, "dot")
def _product(left: Any, right: Any) -> Any:
    """Dot products with a vector. A product of two matrices is left to NumPy, which is faster."""
    if not (is_floats(left) and is_floats(right)):
        return None
    by_axes = {(1, 1): _vector_vector, (2, 1): _matrix_vector, (1, 2): _vector_matrix}
    return by_axes.get((left.ndim, right.ndim))


def _vector_vector(left: Any, right: Any) -> Any:
    if len(left) != len(right):
        raise ValueError(MISMATCH)
    return dot(left, right)


def _matrix_vector(left: Any, right: Any) -> Any:
    if left.shape[1] != len(right):
        raise ValueError(MISMATCH)
    product = np.empty(len(left))
    for row in range(len(left)):
        product[row] = dot(left[row], right)
    return product


def _vector_matrix(left: Any, right: Any) -> Any:
    if len(left) != len(right):
        raise ValueError(MISMATCH)
    product = np.zeros(right.shape[1])
    for row in range(len(left)):
        for column in range(len(product)):
            product[column] += left[row] * right[row, column]
    return product


@supplies(operator.getitem)
def _take(array: Any, index: Any) -> Any:
    """`array[positions]`. numba's version does not check indices that come in an array."""
    if is_array(array) and is_positions(index):
        return {1: _take_entries, 2: _take_rows}.get(array.ndim)
    return None


def _take_entries(array: Any, positions: Any) -> Any:
    taken = np.empty(len(positions), array.dtype)
    for at in range(len(positions)):
        taken[at] = array[positions[at]]
    return taken


def _take_rows(array: Any, positions: Any) -> Any:
    taken = np.empty((len(positions), array.shape[1]), array.dtype)
    for at in range(len(positions)):
        row = array[positions[at]]
        for column in range(array.shape[1]):
            taken[at, column] = row[column]
    return taken


def _supply_in_place(in_place: Any, operation: Any) -> None:
    """Register an operator such as `+=`. numba's checks no shapes, and lets operands overlap."""

    def update(left: Any, right: Any) -> Any:
        result = operation(left, right)
        if result.ndim != left.ndim or result.size != left.size:
            raise ValueError(MISMATCH)
        for at, value in _ENTRIES(result):
            left[at] = value
        return left

    @supplies(in_place)
    def choose(left: Any, right: Any) -> Any:
        return update if is_floats(left) and left.mutable and is_array(right) else None


for _pair in (pair for pair in IN_PLACE.items() if pair[1] in ARITHMETIC):
    _supply_in_place(*_pair)


@supplies(np.linalg.norm)
def _norm(x: Any) -> Any:
    return (lambda x: np.sqrt(dot(x, x))) if is_floats(x, 1) else None


@supplies(np.clip, "clip")
def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    if (is_floats(a) or a == types.float64) and is_number(a_min) and is_number(a_max):
        return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)
    return None
