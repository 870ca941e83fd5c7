"""Lets `--compile` code use `request.features` as a matrix where the world stores no matrix.

Rows, `shape` and products with a vector are computed directly. Any other use builds the matrix.
"""

import operator
from typing import Any

import numpy as np
from numba.core import ir, ir_utils, types
from numba.core.imputils import impl_ret_borrowed

from regretlab.simulator.features import rows_at
from regretlab.simulator.jit.objects.arrays import MISMATCH, is_floats, is_positions
from regretlab.simulator.jit.objects.kinds import is_features, is_int
from regretlab.simulator.jit.objects.native import unchecked
from regretlab.simulator.jit.objects.operations import Operation, supplies

_CONTIGUOUS = unchecked(np.ascontiguousarray)


def build_matrix_where_needed(function: Any) -> None:
    """Rewrite `x.features` to `as_matrix(x.features)`, unless only indexed or multiplied."""
    body = [statement for block in function.blocks.values() for statement in block.body]
    for block in function.blocks.values():
        for statement in list(block.find_insts(ir.Assign)):
            if _operation(statement.value)[0] == "features" and _needs_matrix(
                statement.target, body
            ):
                at, loc = block.body.index(statement), statement.loc
                call, read = (block.scope.redefine("$features", loc) for _ in range(2))
                block.body[at:at] = [
                    ir.Assign(ir.Global("as_matrix", as_matrix, loc), call, loc),
                    ir.Assign(statement.value, read, loc),
                ]
                statement.value = ir.Expr.call(call, [read], (), loc)
    function._definitions = ir_utils.build_definitions(function.blocks)


def _needs_matrix(variable: Any, body: list[Any]) -> bool:
    for statement in (one for one in body if variable in one.list_vars()):
        use = statement.value if isinstance(statement, ir.Assign) else statement
        if isinstance(use, ir.Var):
            if use == variable and _needs_matrix(statement.target, body):
                return True
        elif getattr(statement, "target", None) != variable or use is statement:
            how, first = _operation(use)
            if how not in ("dot", "shape", "getitem", operator.matmul) or first != variable:
                return True
    return False


def _operation(node: Any) -> tuple[Any, Any]:
    """The attribute name or operator of a node of numba's IR, and its first operand."""
    match node:
        case ir.Expr(op="getattr"):
            return node.attr, node.value
        case ir.Expr(op="getitem" | "static_getitem"):
            return "getitem", node.value
        case ir.Expr(op="binop"):
            return node.fn, node.lhs
    return None, None


@supplies()
def read_only(array: Any) -> Any:
    """Mark an array as read-only, as a view of a request's matrix would be."""
    kind = array.copy(readonly=True)
    return Operation(kind, [kind], lambda *given: impl_ret_borrowed(*given[:2], kind, given[2][0]))


@supplies()
def as_matrix(features: Any) -> Any:
    if is_features(features):
        return lambda features: read_only(_CONTIGUOUS(features.matrix()))
    return lambda features: features


def shape_of(features: Any) -> Any:
    return features.shape()


@supplies(operator.matmul, "dot")
def _product(left: Any, right: Any) -> Any:
    if not is_features(left):
        return None
    return _project if is_floats(right, 1) else lambda left, right: as_matrix(left) @ right


def _project(features: Any, weights: Any) -> Any:
    rows, columns = features.shape()
    if len(weights) != columns:
        raise ValueError(MISMATCH)
    scores = np.empty(rows)
    features.project(_CONTIGUOUS(weights), scores)
    return scores


@supplies(operator.getitem)
def _of_features(features: Any, index: Any) -> Any:
    if not is_features(features):
        return None
    if isinstance(index, types.BaseTuple) and len(index) == 2 and is_int(index[0]):
        return lambda features, index: _row(features, index[0])[index[1]]
    if is_positions(index):
        return lambda features, index: rows_at(features, index)
    return _row if is_int(index) else lambda features, index: as_matrix(features)[index]


def _row(features: Any, position: Any) -> Any:
    return read_only(rows_at(features, (position,))[0])
