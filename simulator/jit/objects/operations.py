"""What an operation in a method comes to."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

from numba.core import utils
from numba.core.typing.templates import Signature

from regretlab.simulator.jit.compiling import Function

# By function, or by the name of a method: what `supplies` has registered.
CHOOSERS = collections.defaultdict[Any, list[Callable[..., Any]]](list)
# For each operator such as `+=`, the one such as `+`.
IN_PLACE = {
    function: utils.BINOPS_TO_OPERATORS[sign.removesuffix("=")]
    for sign, function in utils.INPLACE_BINOPS_TO_OPERATORS.items()
    if sign != "@="
}


class Operation(Signature):
    """One that numba does not do itself. `emit(context, builder, values)` gives a new reference."""

    def __init__(self, result: Any, operands: Sequence[Any], emit: Callable[..., Any]) -> None:
        super().__init__(result, tuple(operands), None)
        self.emit = emit


def supplies(*keys: Any) -> Callable[[Function], Function]:
    """Decorates what picks, from the types of a call's arguments, a function to run in its place.

    It has the parameters of what it stands for, and returns None if the call is not for it.
    """

    def register(choose: Function) -> Function:
        for key in keys or (choose,):
            CHOOSERS[key].append(choose)
        return choose

    return register
