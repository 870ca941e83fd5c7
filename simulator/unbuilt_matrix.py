"""`features @ w` and `features[i]` for plain plug-ins, in a world that has no matrix at hand.

A plug-in must get a real array wherever it could tell the difference, as when it hands the features
to another library. So the stand-in goes only to code whose very next use of it is one of these two.
"""

import dis
import functools
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

import numpy as np

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints, Request

_USES = {("BINARY_OP", "@"), ("BINARY_OP", "[]"), ("BINARY_SUBSCR", "")}
_OPERAND_STEPS = (
    "LOAD_",
    "BINARY_",
    "UNARY_",
    "BUILD_",
    "CALL",
    "PRECALL",
    "PUSH_NULL",
    "KW_NAMES",
)


class UnbuiltMatrix:
    def __init__(self, request: Request, built: Callable[[], Floats]) -> None:
        self._request, self._built = request, built

    def __matmul__(self, weights: Any) -> Any:
        out = np.empty(len(self._request.candidates))
        is_vector = type(weights) is np.ndarray and weights.ndim == 1 and weights.dtype == float
        if is_vector and _project(self._request.features, np.ascontiguousarray(weights), out):
            return out
        return self._built() @ weights

    def __getitem__(self, index: Any) -> Any:
        positions = np.asarray(index) if isinstance(index, int | np.integer | np.ndarray) else None
        if positions is None or positions.dtype != np.int64 or positions.ndim > 1:
            return self._built()[index]
        rows = _rows(self._request.features, positions.flatten())
        if positions.ndim:
            return rows
        rows.setflags(write=False)  # as a view of the matrix would be
        return rows[0]


@kernel
def _project(features: Any, weights: Floats, out: Floats) -> bool:
    fits = len(weights) == features.shape()[1]
    if fits:
        features.project(weights, out)
    return fits


@kernel
def _rows(features: Any, positions: Ints) -> Floats:
    size, width = features.shape()
    rows = np.zeros((len(positions), width))
    for i in range(len(positions)):
        if not -size <= positions[i] < size:
            raise IndexError("the index is out of bounds for the rows of `request.features`")
        features.add_row(positions[i] % size, 1.0, rows[i])
    return rows


def takes_only_rows_or_product(frame: FrameType) -> bool:
    """Whether the attribute that a frame is loading goes straight into `… @ x` or `…[x]`."""
    return frame.f_lasti in _such_loads(frame.f_code)


@functools.lru_cache(maxsize=256)
def _such_loads(code: CodeType) -> set[int]:
    steps, offsets = list(dis.get_instructions(code)), set()
    for number, load in enumerate(steps):
        above = 0  # values on the stack, on top of the attribute
        for step in steps[number + 1 :] if load.opname == "LOAD_ATTR" else ():
            if above == 1 and ((step.opname, step.argrepr) in _USES):
                offsets.add(load.offset)
            above += dis.stack_effect(step.opcode, step.arg)
            if above < 1 or not step.opname.startswith(_OPERAND_STEPS):
                break
    return offsets
