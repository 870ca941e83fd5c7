"""A request's features in a world that has no matrix at hand. One is built only if need be."""

import operator
from typing import Any

import numpy as np
from numba.core import types

from regretlab.simulator.features import rule_out
from regretlab.simulator.jit.objects.arrays import MISMATCH, checked, is_floats, is_positions
from regretlab.simulator.jit.objects.kinds import is_features
from regretlab.simulator.jit.objects.operations import supplies


def needs_no_matrix(how: Any, place: int) -> bool:
    """Whether features can do without a matrix as the operand at this place."""
    return place == 0 and how in (operator.matmul, "dot", "getitem", "shape", len)


@supplies()
def as_matrix(features: Any) -> Any:
    if is_features(features):
        return lambda features: np.ascontiguousarray(features.matrix())
    return lambda features: features


def shape_of(features: Any) -> Any:
    return features.shape()


def allowed(request: Any) -> Any:
    scores = np.zeros(len(request.candidates))
    rule_out(request, scores)
    return scores == 0


@supplies(len)
def _count_candidates(features: Any) -> Any:
    return (lambda features: features.shape()[0]) if is_features(features) else None


@supplies(operator.matmul, np.dot, "dot")
def _product(left: Any, right: Any) -> Any:
    if not is_features(left):
        return None
    return _project if is_floats(right, 1) else lambda left, right: as_matrix(left) @ right


def _project(features: Any, weights: Any) -> Any:
    rows, columns = features.shape()
    if len(weights) != columns:
        raise ValueError(MISMATCH)
    scores = np.empty(rows)
    features.project(np.ascontiguousarray(weights), scores)
    return scores


@supplies(operator.getitem)
def _of_features(features: Any, index: Any) -> Any:
    if not is_features(features):
        return None
    if isinstance(index, types.BaseTuple) and len(index) == 2:
        if isinstance(index[0], types.Integer):
            return lambda features, index: _row(features, index[0])[index[1]]
        if isinstance(index[0], types.SliceType) and isinstance(index[1], types.Integer):
            return _column
    if isinstance(index, types.Integer):
        return _row
    return _rows if is_positions(index) else lambda features, index: as_matrix(features)[index]


def _row(features: Any, position: Any) -> Any:
    rows, columns = features.shape()
    row = np.zeros(columns)
    features.add_row(checked(position, rows), 1.0, row)
    return row


def _rows(features: Any, positions: Any) -> Any:
    size, columns = features.shape()
    rows = np.zeros((len(positions), columns))
    for at in range(len(positions)):
        features.add_row(checked(positions[at], size), 1.0, rows[at])
    return rows


def _column(features: Any, index: Any) -> Any:
    unit = np.zeros(features.shape()[1])
    unit[checked(index[1], len(unit))] = 1.0
    return _project(features, unit)[index[0]]
