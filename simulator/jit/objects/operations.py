"""What an operation in a method comes to, and the requests for wider types that it makes."""

import collections
from collections.abc import Callable, Sequence
from typing import Any

from numba.core import errors
from numba.core.typing.templates import Signature

from regretlab.simulator.jit.compiling import Function
from regretlab.simulator.jit.objects.kinds import Container, Path, widest

# The stores that have not fitted so far. The methods are typed again with room for them.
MISFITS: list[tuple[Path, Any]] = []
# By function, or by the name of a method: what `supplies` has registered.
CHOOSERS = collections.defaultdict[Any, list[Callable[..., Any]]](list)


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


def make_room(container: Container, filled: Container) -> None:
    """Ask for the container to be widened, unless it can hold all that `filled` does."""
    if widest(container, filled) == container:
        return
    if container.place is None:
        raise errors.TypingError("this changes the kind of a container's items")
    path, *names = container.place
    for name in reversed(names):
        filled = Container(object, None, {name: filled})
    MISFITS.append((path, filled))
