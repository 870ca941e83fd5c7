"""Weights and embedding vectors trained by AdaGrad ascent (Duchi, Hazan and Singer 2011)."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretlab.simulator.features import dot
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.jit.sums import summed
from regretlab.simulator.protocols import Floats
from regretlab.simulator.state import State

Float32s = NDArray[np.float32]


@compiled
class Weights(NamedTuple):
    """Scalar weights with L2 regularisation, each with its own step size."""

    values: Floats
    squares: Floats  # summed squared gradients, from a positive start that damps the first steps
    rate: float
    regularisation: float

    def step(self, index: int, gradient: float) -> None:
        regularised = gradient - 2 * self.regularisation * self.values[index]
        self.squares[index] += regularised * regularised
        self.values[index] += self.rate * regularised / np.sqrt(self.squares[index])


class Vectors(NamedTuple):
    """An embedding table. Each row has one step size for all its entries."""

    values: Float32s
    squares: Floats  # per row: summed squared gradient norms, with a start as in `Weights`
    rate: float
    regularisation: float


def state_of(
    parameters: Weights | Vectors, mark: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> State:
    """The arrays to save. `mark` is `by_item` or `by_user` if the rows are indexed by those ids."""
    return {"values": mark(parameters.values), "squares": mark(parameters.squares)}


@summed
def _squared_gradient(direction: Any, along: Any, values: Any, back: Any) -> Any:
    regularised = along * direction - back * values
    return regularised * regularised


@kernel
def step_row(vectors: Vectors, row: int, scale: float, direction: Float32s) -> None:
    """Take an AdaGrad step on one row, whose likelihood gradient is `scale` × `direction`."""
    values, along, back = vectors.values, np.float32(scale), np.float32(2 * vectors.regularisation)
    vectors.squares[row] += _squared_gradient(direction, along, values[row], back)
    size = np.float32(vectors.rate / np.sqrt(vectors.squares[row]))
    for factor in range(len(direction)):
        values[row, factor] += size * (along * direction[factor] - back * values[row, factor])


@kernel
def row_product(table: Float32s, row: int, vector: Float32s) -> float:
    return dot(vector, table[row])


@kernel
def add_vector(table: Float32s, row: int, scale: float, total: Float32s) -> None:
    for factor in range(len(total)):
        total[factor] += np.float32(scale) * table[row, factor]


@kernel
def clear(array: np.ndarray) -> None:
    for i in range(len(array)):
        array[i] = 0
