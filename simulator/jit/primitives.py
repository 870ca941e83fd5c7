"""Functions written by hand in LLVM code for compiled callers. Python callers get equal results."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

Function = TypeVar("Function", bound=Callable[..., Any])

# The names whose products stay in registers together. Those of more would spill to the stack on
# AVX2, where they take up to three times as long, by how the stack happens to be aligned.
TILE = 32


def primitive(
    result_type: Callable[..., Any], emit: Callable[..., Any]
) -> Callable[[Function], Function]:
    """Compiled callers of the decorated function get the code that `emit` builds."""

    def register(function: Function) -> Function:
        class Call(AbstractTemplate):
            key = function

            def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
                result = result_type(*arguments)
                return None if result is None else result(*arguments)

        infer_global(function, types.Function(Call))
        lower_builtin(function, types.VarArg(types.Any))(emit)
        return function

    return register


def _emit_trailing_zeros(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.cttz(arguments[0], cgutils.false_bit)


@primitive(lambda bits: bits, _emit_trailing_zeros)
def trailing_zeros(bits: int) -> int:
    """The place of the lowest bit that is set."""
    return (int(bits) & -int(bits)).bit_length() - 1


def _emit_multiply_tile(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    word = ir.IntType(32)
    words, row = ir.VectorType(word, TILE), ir.VectorType(ir.IntType(16), 2 * TILE)
    wide = ir.VectorType(word, 2 * TILE)
    evens, odds = (words(list(range(first, 2 * TILE, 2))) for first in (0, 1))

    def entry(array: Any, kind: ir.Type, index: ir.Value) -> ir.Value:
        return builder.gep(builder.bitcast(array.data, kind.as_pointer()), [index])

    tile, parts, sums = (
        context.make_array(kind)(context, builder, array)
        for kind, array in zip(signature.args, arguments)
    )
    pairs = builder.extract_value(tile.shape, 0)
    totals = [cgutils.alloca_once_value(builder, words(None)) for _ in range(2)]
    with cgutils.for_range(builder, pairs) as loop:
        grains = builder.sext(builder.load(entry(tile, row, loop.index), align=2), wide)
        for total, index in zip(totals, (loop.index, builder.add(loop.index, pairs))):
            pair = builder.load(entry(parts, word, index), align=2)
            first = builder.insert_element(words(None), pair, word(0))
            repeated = builder.bitcast(builder.shuffle_vector(first, first, words(None)), row)
            terms = builder.mul(grains, builder.sext(repeated, wide))
            halves = (builder.shuffle_vector(terms, terms, half) for half in (evens, odds))
            builder.store(builder.add(builder.load(total), builder.add(*halves)), total)
    for part, total in enumerate(totals):
        builder.store(builder.load(total), entry(sums, words, word(part)), align=4)
    return context.get_dummy_value()


@primitive(lambda tile, parts, sums: types.void if sums.mutable else None, _emit_multiply_tile)
def multiply_tile(tile: np.ndarray, parts: np.ndarray, sums: np.ndarray) -> None:
    """sums[p, n] = Σ parts[p, f] · tile[f // 2, n, f % 2], from int16 to int32, for p < 2."""
    sums[:] = np.einsum("pfh,fnh->pn", parts.reshape(2, -1, 2), tile, dtype=np.int32)
