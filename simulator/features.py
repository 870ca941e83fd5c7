"""The two operations that a linear learner needs from a request's features: `X·w`, and one row.

Features are a matrix, or a compiled tuple that answers both without building one, through its
methods `project(weights, scores)` and `add_row(position, scale, total)`.
"""

from typing import Any

import numpy as np
from numba.core import types

from regretlab.simulator.jit.compiling import choosing, kernel, summing_kernel
from regretlab.simulator.protocols import Floats, Request


@summing_kernel
def dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@kernel
def add_scaled(source: np.ndarray, scale: float, total: Floats) -> None:
    for i in range(len(total)):
        total[i] += scale * source[i]


@kernel
def linear_scores(request: Request, weights: Floats, out: np.ndarray) -> Floats:
    """`X·w`, written to the start of `out`, which needs room for `world.max_candidates`."""
    scores = out[: len(request.candidates)]
    _project(request.features, weights, scores)
    return scores


@kernel
def add_row(request: Request, position: int, scale: float, total: Floats) -> None:
    """Add `scale` times the features of one candidate to `total`."""
    _add_row(request.features, position, scale, total)


def feature_matrix(request: Request) -> Floats:
    features = request.features
    return features if isinstance(features, np.ndarray) else features.matrix()


def _project(features: Any, weights: Floats, scores: Floats) -> None:
    features.project(weights, scores)


def _add_row(features: Any, position: int, scale: float, total: Floats) -> None:
    features.add_row(position, scale, total)


def _project_matrix(features: Floats, weights: Floats, scores: Floats) -> None:
    _multiply(features, weights, scores)


@summing_kernel
def _multiply(features: Floats, weights: Floats, scores: Floats) -> None:
    for row in range(len(scores)):
        total = 0.0
        for column in range(len(weights)):
            total += features[row, column] * weights[column]
        scores[row] = total


def _add_matrix_row(features: Floats, position: int, scale: float, total: Floats) -> None:
    for column in range(len(total)):
        total[column] += scale * features[position, column]


@choosing(_project)
def _choose_project(features: Any, *arguments: Any) -> Any:
    return _project_matrix if isinstance(features, types.Array) else _project


@choosing(_add_row)
def _choose_add_row(features: Any, *arguments: Any) -> Any:
    return _add_matrix_row if isinstance(features, types.Array) else _add_row
