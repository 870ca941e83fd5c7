"""The hybrid's memory as a list of searches, from which it is built again."""

import numpy as np

from regretlab.learners.hybrid.chains import NONE
from regretlab.learners.hybrid.memory import Memory
from regretlab.learners.saved.archive import Arrays
from regretlab.learners.saved.ids import ABSENT, Moves
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Ints


def remembered(memory: Memory) -> Arrays:
    """The searches, numbered from the oldest, and each user's latest."""
    told, capacity = int(memory.told[0]), len(memory.searches)
    oldest = max(0, told - capacity)
    searches = memory.searches[np.arange(oldest, told) % capacity]
    searches["next"] = np.maximum(searches["next"] - oldest, NONE)
    return {"searches": searches, "latest": np.maximum(memory.latest - oldest, NONE)}


def remember(memory: Memory, arrays: Arrays, moves: Moves) -> None:
    """Fill an empty memory. Searches for items that this world lacks are left out."""
    is_kept = moves.items[arrays["searches"]["name"]] != ABSENT
    searches, numbers = arrays["searches"][is_kept], np.where(is_kept, is_kept.cumsum() - 1, NONE)
    by_field = dict.fromkeys(("name", "opener", "earlier"), moves.items)
    for field, ids in (by_field | {"user": moves.users, "next": numbers}).items():
        memory.searches[field][: len(searches)] = _moved(searches[field], ids)
    memory.searches["depth"][: len(searches)] = searches["depth"]
    stays = moves.users != ABSENT
    memory.latest[moves.users[stays]] = _moved(arrays["latest"], numbers)[stays]
    memory.told[0] = len(searches)
    _link(memory)


def _moved(ids: Ints, moves: Ints) -> Ints:
    return np.append(np.where(moves == ABSENT, NONE, moves), NONE)[ids]


@kernel
def _link(memory: Memory) -> None:
    for number in range(memory.told[0]):
        search = memory.searches[number]
        memory.by_name.add(search.name, number)
        if search.earlier[0] != NONE:
            memory.by_last_name.add(search.earlier[0], number)
