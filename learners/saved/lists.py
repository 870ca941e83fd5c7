"""Structures that hold ids. Each is saved as a plain list, from which an empty one is filled.

Entries about items that the new world lacks are left out.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from regretlab.learners.common.chains import NONE
from regretlab.learners.hybrid.memory import Memory
from regretlab.learners.saved.archive import Arrays
from regretlab.learners.saved.ids import ABSENT, Moves
from regretlab.learners.sequential_rules import Rules
from regretlab.learners.session_knn import Sessions
from regretlab.learners.trending import Window
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Ints


def _list_searches(memory: Memory) -> Arrays:
    """The searches, numbered from the oldest, each user's latest and each name's first."""
    told, capacity = int(memory.told[0]), len(memory.searches)
    oldest = max(0, told - capacity)
    searches = memory.searches[np.arange(oldest, told) % capacity]
    searches["next"] = np.maximum(searches["next"] - oldest, NONE)
    latest = np.maximum(memory.latest - oldest, NONE)
    return {"searches": searches, "latest": latest, "firsts": memory.firsts - oldest}


def _fill_searches(memory: Memory, arrays: Arrays, moves: Moves) -> None:
    is_kept = moves.items[arrays["searches"]["name"]] != ABSENT
    searches, numbers = arrays["searches"][is_kept], np.where(is_kept, is_kept.cumsum() - 1, NONE)
    by_field = dict.fromkeys(("name", "opener", "earlier"), moves.items)
    for field, ids in (by_field | {"user": moves.users, "next": numbers}).items():
        memory.searches[field][: len(searches)] = _moved(searches[field], ids)
    memory.searches["depth"][: len(searches)] = searches["depth"]
    stays = moves.users != ABSENT
    memory.latest[moves.users[stays]] = _moved(arrays["latest"], numbers)[stays]
    memory.firsts[moves.items[moves.items != ABSENT]] = arrays["firsts"][moves.items != ABSENT]
    memory.told[0] = len(searches)
    _link(memory)


@kernel
def _link(memory: Memory) -> None:
    for number in range(memory.told[0]):
        memory.link(number)


def _list_window(window: Window) -> Arrays:
    return {"window": np.roll(window.items, -window.oldest[0])}


def _fill_window(window: Window, arrays: Arrays, moves: Moves) -> None:
    window.items[:] = items = _moved(arrays["window"], moves.items)
    np.add.at(window.counts, items[items != NONE], 1)


def _list_rules(rules: Rules) -> Arrays:
    return {"rules": rules.table[1 : rules.size[0] + 1]}


def _fill_rules(rules: Rules, arrays: Arrays, moves: Moves) -> None:
    table = arrays["rules"].copy()
    for field in ("before", "after"):
        table[field] = _moved(table[field], moves.items)
    table = table[(table["before"] != NONE) & (table["after"] != NONE)]
    rules.table[1 : len(table) + 1] = table
    rules.keep(len(table), 0.0)


def _list_sessions(sessions: Sessions) -> Arrays:
    """Rows of a session and an item. Whose they were is not kept, so all of them have ended."""
    told, capacity = int(sessions.told[0]), len(sessions.entries)
    oldest = max(0, told - capacity)
    entries = sessions.entries[np.arange(oldest, told) % capacity]
    return {"sessions": entries[entries[:, 0] >= oldest]}


def _fill_sessions(sessions: Sessions, arrays: Arrays, moves: Moves) -> None:
    items = _moved(arrays["sessions"][:, 1], moves.items)
    old, codes = np.unique(arrays["sessions"][items != NONE, 0], return_inverse=True)
    _add_entries(sessions, codes, items[items != NONE], np.full(len(old), NONE))


@kernel
def _add_entries(sessions: Sessions, codes: Ints, items: Ints, numbers: Ints) -> None:
    for i in range(len(items)):
        numbers[codes[i]] = sessions.add(numbers[codes[i]], items[i])


def _moved(ids: Ints, moves: Ints) -> Ints:
    return np.append(np.where(moves == ABSENT, NONE, moves), NONE)[ids]


class Listing(NamedTuple):
    listed: Callable[[Any], Arrays]
    fill: Callable[[Any, Arrays, Moves], None]


LISTS: dict[type, Listing] = {
    Memory: Listing(_list_searches, _fill_searches),
    Rules: Listing(_list_rules, _fill_rules),
    Sessions: Listing(_list_sessions, _fill_sessions),
    Window: Listing(_list_window, _fill_window),
}
