"""Makes all arrays in a value or a numba type read-only or writable, through nested tuples."""

from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.extending import lower_cast


def with_access(thing: Any, writable: bool) -> Any:
    if isinstance(thing, np.ndarray):
        view = thing.view()
        view.flags.writeable = writable
        return view
    if isinstance(thing, tuple):
        members = [with_access(member, writable) for member in thing]
        return getattr(thing, "_make", tuple)(members)
    if isinstance(thing, types.Array):
        return thing.copy(readonly=not writable)
    if hasattr(thing, "with_access"):  # the type of a pinned tuple
        return thing.with_access(writable)
    if isinstance(thing, types.BaseTuple):
        members = [with_access(member, writable) for member in thing]
        if members != list(thing):
            return types.BaseTuple.from_types(members, getattr(thing, "instance_class", None))
    return thing


@lower_cast(types.BaseNamedTuple, types.BaseNamedTuple)
def _cast_members(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    """numba's own typing never asks for this cast, so other people's code is not affected."""
    members = zip(cgutils.unpack_tuple(builder, value, len(source)), source, target)
    return context.make_tuple(builder, target, [context.cast(builder, *one) for one in members])
