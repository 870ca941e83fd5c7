"""The two operations that a linear learner needs from a request's features: `X·w`, and one row.

X has a row per candidate, and w holds the weights. Features are that matrix, or a compiled tuple
that answers both without building it, through its methods `shape()`, `project(weights, scores)` and
`add_row(position, scale, total)`. The tuple may also know what may be shown, through `n_so_far()`,
`has_rules()` and `rule_out(scores)`.
"""

from typing import Any

import numpy as np

from regretlab.simulator.jit.compiling import Kernel, array_or_tuple, kernel, python_or_compiled
from regretlab.simulator.jit.dispatch import optional_method
from regretlab.simulator.jit.sums import summed
from regretlab.simulator.protocols import Floats, Ints, Request


@summed
def dot(left: Any, right: Any) -> Any:
    return left * right


@kernel
def add_scaled(source: np.ndarray, scale: float | np.float32, total: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += scale * source[i]


@kernel
def linear_scores(request: Request, weights: Floats, out: np.ndarray) -> Floats:
    """`X·w`, written to the start of `out`, which needs room for `world.max_candidates`."""
    rows, columns = _shape(request.features)
    if len(weights) != columns:
        raise ValueError("`linear_scores` needs one weight per feature: `world.n_features`")
    if len(out) < rows:
        raise ValueError("`linear_scores` needs room for all scores: `world.max_candidates`")
    scores = out[:rows]
    _project(request.features, weights, scores)
    return scores


@kernel
def add_row(request: Request, position: int, scale: float, total: Floats) -> None:
    """Add `scale` times the features of one candidate to `total`."""
    if len(total) != _shape(request.features)[1]:
        raise ValueError("`add_row` needs a total with one entry per feature: `world.n_features`")
    add_row_start(request, position, scale, total)


@kernel
def add_row_start(request: Request, position: int, scale: float, total: Floats) -> None:
    """`add_row` for the first features only: on names, either all or just the prefixes."""
    if not 0 <= position < _shape(request.features)[0]:
        raise IndexError("`add_row` was given a position that is no candidate's")
    _add_row(request.features, position, scale, total)


@python_or_compiled
def n_so_far(request: Request) -> int:
    """How many candidates have joined a growing catalogue so far. They come first."""
    return _n_so_far(request.features, len(request.candidates))


@python_or_compiled
def has_rules(request: Request) -> bool:
    """Whether some candidates might not be shown."""
    return _has_rules(request.features)


@python_or_compiled
def rule_out(request: Request, scores: Floats) -> int:
    """Give −∞ to the candidates that may not be shown, and return how many are left."""
    return _rule_out(request.features, scores)


@optional_method("prefetch", lambda features, position: None)
def prefetch_features(features: Any, position: int) -> None:
    """Start to load what `add_row_start` will read. No result depends on it."""
    features.prefetch(position)


@optional_method("starts_with_zeros", lambda features, position, width: False)
def starts_with_zeros(features: Any, position: int, width: int) -> bool:
    """True only if the first `width` features of a candidate are zero, and that is quick to see."""
    return features.starts_with_zeros(position, width)


@python_or_compiled
def allowed(request: Request) -> np.ndarray:
    """For each candidate, whether it may be shown."""
    scores = np.zeros(len(request.candidates))
    rule_out(request, scores)
    return scores == 0


@Kernel
def rows_at(features: Any, positions: Ints) -> Floats:
    """`X[positions]`, for features that are no matrix."""
    size, width = features.shape()
    rows = np.zeros((len(positions), width))
    for i in range(len(positions)):
        if not -size <= positions[i] < size:
            raise IndexError("the index is out of bounds for the rows of `request.features`")
        features.add_row(positions[i] % size, 1.0, rows[i])
    return rows


def feature_matrix(request: Request) -> Floats:
    features = request.features
    return features if isinstance(features, np.ndarray) else features.matrix()


def _project_matrix(features: Floats, weights: Floats, scores: Floats) -> None:
    for row in range(len(scores)):
        scores[row] = dot(features[row], weights)


def _add_matrix_row(features: Floats, position: int, scale: float, total: Floats) -> None:
    for column in range(len(total)):
        total[column] += scale * features[position, column]


def _project_tuple(features: Any, weights: Floats, scores: Floats) -> None:
    features.project(weights, scores)


def _add_tuple_row(features: Any, position: int, scale: float, total: Floats) -> None:
    features.add_row(position, scale, total)


@optional_method("n_so_far", lambda features, size: size)
def _n_so_far(features: Any, size: int) -> int:
    return features.n_so_far()


@optional_method("has_rules", lambda features: False)
def _has_rules(features: Any) -> bool:
    return features.has_rules()


@optional_method("rule_out", lambda features, scores: len(scores))
def _rule_out(features: Any, scores: Floats) -> int:
    return features.rule_out(scores)


_shape = array_or_tuple(lambda matrix: matrix.shape, lambda features: features.shape())
_project = array_or_tuple(_project_matrix, _project_tuple)
_add_row = array_or_tuple(_add_matrix_row, _add_tuple_row)
