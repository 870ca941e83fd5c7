"""The commonest operations on arrays, as checked loops."""

import operator
from typing import Any

import numpy as np
from numba.core import errors, types

from regretlab.simulator.features import dot
from regretlab.simulator.jit.compiling import shared
from regretlab.simulator.jit.failures import WRITES
from regretlab.simulator.jit.objects.kinds import is_array, is_number
from regretlab.simulator.jit.objects.operations import supplies

MISMATCH = "the shapes of these arrays do not match"
_SORTED_HERE = 48  # entries, beyond which NumPy is faster


def is_floats(kind: Any, ndim: int) -> bool:
    return is_array(kind, ndim) and kind.dtype == types.float64


def is_positions(kind: Any) -> bool:
    is_list = isinstance(kind, types.List) and isinstance(kind.dtype, types.Integer)
    return is_list or is_array(kind, 1, types.Integer)


def checked(index: Any, size: Any) -> Any:
    if not -size <= index < size:
        raise IndexError("index is out of bounds")
    return np.int64(index + size if index < 0 else index)


@supplies(operator.matmul, np.matmul, np.dot, "dot")
def _product(left: Any, right: Any) -> Any:
    if not all(is_floats(one, 1) or is_floats(one, 2) for one in (left, right)):
        return None
    by_vector = _vector_vector if left.ndim == 1 else _matrix_vector
    by_matrix = _vector_matrix if left.ndim == 1 else _matrix_matrix
    return by_vector if right.ndim == 1 else by_matrix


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


def _matrix_matrix(left: Any, right: Any) -> Any:
    if left.shape[1] != len(right):
        raise ValueError(MISMATCH)
    return _by_blas(np.ascontiguousarray(left), np.ascontiguousarray(right))


@shared
def _by_blas(left: Any, right: Any) -> Any:
    return left @ right


@supplies(operator.getitem)
def _take(array: Any, index: Any) -> Any:
    """numba's own checks no index that comes in an array."""
    if is_array(array) and is_array(index, 1, types.Boolean):
        return _take_marked
    if is_array(array) and is_positions(index):
        return {1: _take_entries, 2: _take_rows}.get(array.ndim)
    return None


def _take_marked(array: Any, mask: Any) -> Any:
    if len(mask) != len(array):
        raise IndexError("the mask and the array differ in length")
    return array[np.nonzero(mask)[0]]


def _take_entries(array: Any, positions: Any) -> Any:
    taken = np.empty(len(positions), array.dtype)
    for at in range(len(positions)):
        taken[at] = array[checked(positions[at], len(array))]
    return taken


def _take_rows(array: Any, positions: Any) -> Any:
    taken = np.empty((len(positions), array.shape[1]), array.dtype)
    for at in range(len(positions)):
        row = checked(positions[at], len(array))
        for column in range(array.shape[1]):
            taken[at, column] = array[row, column]
    return taken


@supplies(operator.setitem)
def _put(array: Any, positions: Any, values: Any) -> Any:
    if is_array(array) and not array.mutable:
        raise errors.TypingError(WRITES)
    if not (is_array(array, 1) and is_positions(positions)):
        return None
    return _put_one if is_number(values) else _put_each if is_array(values, 1) else None


def _put_one(array: Any, positions: Any, value: Any) -> None:
    for position in positions:
        array[checked(position, len(array))] = value


def _put_each(array: Any, positions: Any, values: Any) -> None:
    if len(values) not in (1, len(positions)):
        raise ValueError(MISMATCH)
    copied = values.copy()  # they may be a part of the array
    for at in range(len(positions)):
        array[checked(positions[at], len(array))] = copied[min(at, len(values) - 1)]


def _supply_in_place(in_place: Any, operation: Any) -> None:
    """numba's own checks no shapes, and lets the operands overlap."""

    def update(left: Any, right: Any) -> Any:
        result = operation(left, right)
        if result.shape != left.shape:
            raise ValueError(MISMATCH)
        for at, value in np.ndenumerate(result):
            left[at] = value
        return left

    @supplies(in_place)
    def choose(left: Any, right: Any) -> Any:
        if is_array(left) and not left.mutable:
            raise errors.TypingError(WRITES)
        gives_floats = in_place is operator.itruediv or isinstance(
            getattr(right, "dtype", right), types.Float
        )
        if is_array(left, of=types.Integer | types.Boolean) and gives_floats:
            raise errors.TypingError("an array of integers cannot take floats; create it as floats")
        return update if is_array(left) and is_array(right) else None


for _name in ("add", "sub", "mul", "truediv"):
    _supply_in_place(getattr(operator, f"i{_name}"), getattr(operator, _name))


@supplies(np.linalg.norm)
def _norm(x: Any) -> Any:
    return (lambda x: np.sqrt(dot(x, x))) if is_floats(x, 1) else None


@supplies(np.clip, "clip")
def _clip(a: Any, a_min: Any, a_max: Any) -> Any:
    if (is_array(a) or is_number(a)) and is_number(a_min) and is_number(a_max):
        return lambda a, a_min, a_max: np.minimum(np.maximum(a, a_min), a_max)
    return None


def _supply_along_axis(function: Any, is_mean: bool) -> None:
    def reduce(a: Any, axis: Any) -> Any:
        if not -2 <= axis < 2:
            raise ValueError("a matrix has the axes 0 and 1")
        ones = np.ones(a.shape[axis])
        total = _matrix_vector(a, ones) if axis % 2 else _vector_matrix(ones, a)
        return total / (len(ones) if is_mean else 1)

    @supplies(function, function.__name__)
    def choose(a: Any, axis: Any) -> Any:
        return reduce if is_floats(a, 2) and isinstance(axis, types.Integer) else None


_supply_along_axis(np.sum, is_mean=False)
_supply_along_axis(np.mean, is_mean=True)


@supplies(np.argsort, "argsort")
def _argsort(a: Any, kind: Any = None) -> Any:
    """Only NumPy knows how its default sort orders ties."""
    is_stable = getattr(kind, "literal_value", None) in ("stable", "mergesort")

    def argsort(a: Any, kind: Any) -> Any:
        order, is_clear = np.empty(len(a), np.int64), len(a) <= _SORTED_HERE
        for new in range(len(a) if is_clear else 0):
            place = new
            while place > 0 and a[order[place - 1]] > a[new]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = new
            is_tied = place > 0 and a[order[place - 1]] == a[new]
            is_clear = is_clear and not np.isnan(a[new]) and (is_stable or not is_tied)
        return order if is_clear else a.argsort(-1, kind)

    return argsort if is_array(a, 1) else None
