"""A learner's state: the named arrays that its `get_state` gives and its `set_state` takes.

A world is the environment that issues requests, such as a replayed log. Each numbers its own items
and users, so an item's id may differ between two worlds. `get_state` therefore marks the arrays
that are indexed by id or hold ids, and `resized` renumbers a saved state for another world.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regretlab.simulator.protocols import Ints

State = dict[str, Any]  # its values are arrays, numbers, or the states of parts
STATE_METHODS = ("get_state", "set_state")
ABSENT = -1  # in place of an id that the new world lacks
_SEPARATOR = "/"


class Moves(NamedTuple):
    """For each id of the old world, its id in the new one, or `ABSENT`."""

    items: Ints
    users: Ints
    histories: Ints  # as `users` if the new world goes on with their histories; else all absent


class _Marked(np.ndarray):
    """A view of an array that knows which fields of `Moves` apply to it."""

    by_axis: Mapping[int, str] = {}
    holds: Mapping[Any, str] = {}  # by the name of a field, or under `...` for the whole array


def by_item(array: ArrayLike, axis: int = 0) -> np.ndarray:
    """Say in `get_state` that an array has an entry for each item.

    Parameters
    ----------
    array
        In a world with further items, those keep the entries that `start` gave them.
    axis
        The axis that goes by item.

    Examples
    --------
    >>> import numpy as np, regretlab
    >>> state = {"counts": regretlab.by_item(np.zeros(3))}
    """
    return _by("items", array, axis)


def by_user(array: ArrayLike, axis: int = 0) -> np.ndarray:
    """Say in `get_state` that an array has an entry for each user.

    Parameters
    ----------
    array
        In a world with further users, those keep the entries that `start` gave them.
    axis
        The axis that goes by user.

    Examples
    --------
    >>> import numpy as np, regretlab
    >>> state = {"habits": regretlab.by_user(regretlab.by_item(np.zeros((2, 3)), axis=1))}
    """
    return _by("users", array, axis)


def by_history(array: ArrayLike) -> np.ndarray:
    """As `by_user`, for entries that are dropped unless the new world continues the histories."""
    return _by("histories", array, 0)


def _by(ids: str, array: ArrayLike, axis: int) -> np.ndarray:
    marked = np.asarray(array).view(_Marked)
    marked.by_axis = {**getattr(array, "by_axis", {}), axis % marked.ndim: ids}
    return marked


def item_ids(array: np.ndarray) -> np.ndarray:
    """Mark an array whose values are item ids. `set_state` must cope with `ABSENT` among them."""
    marked = array.view(_Marked)
    marked.holds = {...: "items"}
    return marked


def id_fields(table: np.ndarray, **ids: str) -> np.ndarray:
    """Likewise for an array of records. Each keyword names a field of "items" or of "users"."""
    marked = table.view(_Marked)
    marked.holds = ids
    return marked


def has_state(learner: Any) -> bool:
    """Whether the class itself has both state methods. Forwarded ones do not count.

    A wrapper that only forwards unknown attributes would save its inner learner alone.
    """
    return all(hasattr(one, name) for one in (learner, type(learner)) for name in STATE_METHODS)


def copy_state(state: State, into: State) -> None:
    """The usual `set_state`: write a state into the arrays that `get_state` gave."""
    for name, array in into.items():
        if isinstance(array, dict):
            copy_state(state[name], array)
        else:
            array[...] = np.reshape(state[name], array.shape)


def flattened(state: State, prefix: str = "") -> dict[str, np.ndarray]:
    """The state's arrays without their marks, under names such as `network/weights`."""
    arrays: dict[str, np.ndarray] = {}
    for name, value in state.items():
        if not isinstance(name, str) or _SEPARATOR in name:
            raise TypeError(f"the name {name!r} in `get_state` must be text without {_SEPARATOR}")
        if isinstance(value, Mapping):
            arrays |= flattened(dict(value), prefix + name + _SEPARATOR)
            continue
        arrays[prefix + name] = array = np.asarray(value)
        if array.dtype.hasobject:
            raise TypeError(f"`{name}` in `get_state` must be an array or a number")
    return arrays


def resized(arrays: Mapping[str, np.ndarray], untrained: State, moves: Moves | None) -> State:
    """Rebuild a nested state from the saved `arrays` of `flattened`, with a new world's ids.

    `untrained` is the state of a learner just started in the new world. Its marked arrays give the
    new shapes, and the entries of new items and users. Saved entries go to the ids in `moves`, or
    are dropped if `ABSENT`. Without `moves` the two worlds have the same ids.
    """
    state: State = {name: {} for name, one in untrained.items() if isinstance(one, Mapping)}
    for path, array in arrays.items():
        name, is_of_part, rest = path.partition(_SEPARATOR)
        if is_of_part:
            state.setdefault(name, {})[rest] = array
        else:
            state[name] = _moved(array, untrained.get(name), moves) if array.ndim else array.item()
    parts = {name: one for name, one in state.items() if isinstance(one, dict)}
    return state | {name: resized(parts[name], untrained.get(name, {}), moves) for name in parts}


def unmarked(state: State) -> dict[str, tuple[int, ...]]:
    """The shapes of the arrays that are neither indexed by id nor hold ids, by flattened name."""
    shapes: dict[str, tuple[int, ...]] = {}
    for name, value in state.items():
        if isinstance(value, Mapping):
            shapes |= {name + _SEPARATOR + key: one for key, one in unmarked(dict(value)).items()}
        elif not isinstance(value, _Marked):
            shapes[name] = np.shape(value)
    return shapes


def _moved(saved: np.ndarray, untrained: Any, moves: Moves | None) -> np.ndarray:
    if moves is None or not isinstance(untrained, _Marked):
        return saved
    if untrained.holds:
        maps = {field: getattr(moves, ids) for field, ids in untrained.holds.items()}
        if not all(map(_stay, maps.values())):
            saved = saved.copy()
            for field, ids in maps.items():
                saved[field] = np.append(ids, ABSENT)[saved[field]]
        return saved
    by_axis = [
        getattr(moves, untrained.by_axis[axis]) if axis in untrained.by_axis else np.arange(size)
        for axis, size in enumerate(untrained.shape)
    ]
    array = np.array(untrained, subok=False)
    if all(map(_stay, by_axis)):
        array[tuple(slice(len(ids)) for ids in by_axis)] = saved
    else:
        kept = saved[np.ix_(*(ids != ABSENT for ids in by_axis))]
        array[np.ix_(*(ids[ids != ABSENT] for ids in by_axis))] = kept
    return array


def _stay(ids: Ints) -> bool:
    return np.array_equal(ids, np.arange(len(ids)))
