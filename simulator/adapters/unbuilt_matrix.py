"""`features @ w` and `features[i]` for plain plug-ins, in a world that has no matrix at hand.

A plug-in must get a real array wherever it could tell the difference, as when it hands the features
to another library. So the stand-in goes only to code whose very next use of it is one of these two.
"""

import dis
import operator
from types import CodeType, FrameType
from typing import Any

import numpy as np

from regretlab.simulator.features import rows_at
from regretlab.simulator.jit.compiling import Kernel
from regretlab.simulator.jit.pinning import kind_of
from regretlab.simulator.protocols import Floats

_LOADS: dict[int, tuple[CodeType, set[int]]] = {}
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
    """Stands in for `request.features`. Other operands fall back on building the real matrix."""

    def __init__(self, request: Any, features: Any) -> None:
        self._request, self._features = request, features
        self._kind = request._kind = request._kind or kind_of(features)

    def __matmul__(self, weights: Any) -> Any:
        out = np.empty(len(self._request.candidates))
        is_vector = type(weights) is np.ndarray and weights.ndim == 1 and weights.dtype == float
        if is_vector and _project.call_as(self._kind, self._features, weights.copy(), out):
            return out
        return operator.matmul(self._request.features, weights)

    def __getitem__(self, index: Any) -> Any:
        if type(index) in (int, np.int64):
            row = rows_at.call_as(self._kind, self._features, np.array([index]))[0]
            row.setflags(write=False)  # as a view of the matrix would be
            return row
        if type(index) is np.ndarray and index.ndim == 1 and index.dtype == np.int64:
            return rows_at.call_as(self._kind, self._features, index.copy())
        return operator.getitem(self._request.features, index)


@Kernel
def _project(features: Any, weights: Floats, out: Floats) -> bool:
    fits = len(weights) == features.shape()[1]
    if fits:
        features.project(weights, out)
    return fits


def takes_only_rows_or_product(frame: FrameType) -> bool:
    """Whether the attribute that a frame is loading goes straight into `… @ x` or `…[x]`."""
    code = frame.f_code
    if id(code) not in _LOADS:  # hashing code takes longer than a row does
        _LOADS[id(code)] = code, _such_loads(code)
    return frame.f_lasti in _LOADS[id(code)][1]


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
