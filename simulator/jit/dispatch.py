"""Calls optional methods, and each of a tuple of measures, from compiled code.

The choice is made from the types when compiling, and so costs nothing in the step loop.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, cast

from numba.core.registry import cpu_target
from numba.extending import is_jitted
from numba.np.numpy_support import as_dtype

from regretlab.simulator.jit.compiling import Function, Kernel, choosing
from regretlab.simulator.protocols import Floats, Ints


def optional_method(name: str, otherwise: Callable[..., Any]) -> Callable[[Function], Function]:
    """Decorator: run `otherwise` instead if the first argument has no method called `name`."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def either(owner: Any, *arguments: Any) -> Any:
            return (function if hasattr(owner, name) else otherwise)(owner, *arguments)

        @choosing(either)
        def choose(owner: Any, *arguments: Any) -> Any:
            cls = getattr(owner, "instance_class", None)  # an array has none
            return function if hasattr(cls, name) else otherwise

        return cast(Function, either)

    return decorate


def measure_each(measures: Sequence[Any], step: Any, out: Floats, active: Ints) -> None:
    """Write each measure's value to `out`, counting `active[0]` up from one to the next."""
    for index, measure in enumerate(measures):
        out[index] = measure.measure(step)
        active[0] += 1


@choosing(measure_each)
def _unrolled(measures: Any, *arguments: Any) -> Any:
    """Generate one line per measure, since numba cannot loop over values of different types.

    The last may be a group of measures, which has `measure_each` itself.
    """
    lines = ["def unrolled(measures, step, out, active):", "pass"]
    lines += [
        f"measures[{i}].measure_each(step, out[{i}:], active)"
        if hasattr(one.instance_class, "measure_each")
        else f"out[{i}] = measures[{i}].measure(step); active[0] += 1"
        for i, one in enumerate(measures)
    ]
    namespace = {"__name__": __name__}
    exec("\n    ".join(lines), namespace)
    return namespace["unrolled"]


def result_dtype(owner: Any, method: str, *arguments: Any) -> type:
    """For a chooser, which is given types: the NumPy type in the array that a method returns."""
    context = cpu_target.typing_context
    call = context.resolve_function_type(context.resolve_getattr(owner, method), arguments, {})
    return as_dtype(call.return_type.dtype).type


def python_function(function: Any) -> Any:
    """The function as it was written, if it has been marked for compiling."""
    if isinstance(function, Kernel):
        return function.function
    return function.py_func if is_jitted(function) else function
