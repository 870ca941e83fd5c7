"""The registry of replacements: code that `--compile` uses instead of numba's for an operation."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

from numba.core import utils
from numba.core.typing.templates import Signature

from regretlab.simulator.jit.compiling import Function

# The choosers that `supplies` has registered for each function or method name.
CHOOSERS = collections.defaultdict[Any, list[Callable[..., Any]]](list)
# Maps each in-place operator to its plain one, such as `+=` to `+`.
IN_PLACE = {
    function: utils.BINOPS_TO_OPERATORS[sign.removesuffix("=")]
    for sign, function in utils.INPLACE_BINOPS_TO_OPERATORS.items()
    if sign != "@="
}


class Operation(Signature):
    """A call's signature, with our own code generator for it.

    `emit(context, builder, values)` writes the LLVM code, and returns a new reference.
    """

    def __init__(self, result: Any, operands: Sequence[Any], emit: Callable[..., Any]) -> None:
        super().__init__(result, tuple(operands), None)
        self.emit = emit


def supplies(*keys: Any) -> Callable[[Function], Function]:
    """Register a chooser for `keys`: functions or method names, by default the chooser itself.

    A chooser has the parameters of the function that it replaces, and is called with the arguments'
    types. It returns a function to compile, an `Operation`, or None to decline.
    """

    def register(choose: Function) -> Function:
        for key in keys or (choose,):
            CHOOSERS[key].append(choose)
        return choose

    return register
