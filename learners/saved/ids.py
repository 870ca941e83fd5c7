"""Maps item and user ids between two worlds (data sets), where an id is only a list position.

A `Moves` gives each source id's id in the target, or `ABSENT`.
"""

import collections
import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Description, Ints
from regretlab.simulator.state import ABSENT, Moves


def moves(source: Description, target: Description) -> Moves:
    items, users = map(_positions, _keys_of(source), _keys_of(target))
    return Moves(items, users, np.full_like(users, ABSENT))


def staying(world: Description, with_histories: bool) -> Moves:
    """The identity mapping, into a world whose ids begin with this world's."""
    users = np.arange(world.n_users)
    histories = users if with_histories else np.full_like(users, ABSENT)
    return Moves(np.arange(world.n_items), users, histories)


def joined(old: Description, new: Description) -> tuple[Description, Moves]:
    """Renumber `new` with `old`'s ids, appending unknown ones. Return it and the id mapping."""
    if bool(old.names) != bool(new.names):
        raise InputError("only one of the two worlds names its items, so they cannot be matched")
    items, users, _ = moved = moves(new, old)
    new_items, new_users = np.flatnonzero(items == ABSENT), np.flatnonzero(users == ABSENT)
    items[new_items] = old.n_items + np.arange(len(new_items))
    users[new_users] = old.n_users + np.arange(len(new_users))
    n_items = old.n_items + len(new_items)

    def by_item(first: Sequence[Any], then: Sequence[Any], blank: Any = "") -> tuple[Any, ...]:
        return _extended(first or [blank] * old.n_items, then, new_items) if then else ()

    blank = (None,) * new.n_items
    world = dataclasses.replace(
        new,
        n_items=n_items,
        n_users=old.n_users + len(new_users),
        max_candidates=n_items if "catalogue" in new.offers else new.max_candidates,
        names=by_item(old.names, new.names),
        item_ids=by_item(old.item_ids or old.names, new.item_ids),
        titles=by_item(old.titles, new.titles),
        user_ids=new.user_ids
        and _extended(old.user_ids or [""] * old.n_users, new.user_ids, new_users),
        attributes={
            column: by_item(old.attributes.get(column, ()), new.attributes.get(column, blank), None)
            for column in {**old.attributes, **new.attributes}
        },
    )
    return world, moved


def _extended(first: Sequence[Any], then: Sequence[Any], places: Ints) -> tuple[Any, ...]:
    return (*first, *(then[place] for place in places))


def _keys_of(world: Description) -> tuple[Sequence[Hashable], Sequence[Hashable]]:
    """The keys on which items and users are matched: their ids or names, or else positions."""
    pairs = zip(world.item_ids or world.names, world.names or world.item_ids)
    # Where case was folded, another log may spell an id otherwise.
    items = _distinct([name if id_.casefold() == name else id_ for id_, name in pairs])
    users = _distinct(world.user_ids)
    return items or range(world.n_items), users or range(world.n_users)


def _distinct(names: Sequence[str]) -> Sequence[Hashable]:
    """Make names unique. Duplicates match in order, and only if both worlds have as many."""
    if len(set(names)) == len(names):
        return names
    totals, met, keys = collections.Counter(names), collections.Counter[str](), []
    for name in names:
        keys.append((name, met[name], totals[name]) if totals[name] > 1 else name)
        met[name] += 1
    return keys


def _positions(source: Sequence[Hashable], target: Sequence[Hashable]) -> Ints:
    if isinstance(source, range) and isinstance(target, range):
        ids = np.arange(len(source))
        return np.where(ids < len(target), ids, ABSENT)
    places = {key: place for place, key in enumerate(target)}
    return np.array([places.get(key, ABSENT) for key in source], np.int64)
