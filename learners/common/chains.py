"""Linked lists that index a ring buffer by key, such as all searches for one item, latest first.

Entries are numbered as they arrive. A list can be read as of a `moment`: before that entry came.
"""

from typing import NamedTuple

import numpy as np

from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Ints

NONE = -1


@compiled
class Chains(NamedTuple):
    """A list per key. Entry n lives in slot n % capacity, until a later one takes the slot."""

    heads: Ints  # by key
    # By slot:
    older: Ints  # the previous entry of the same list
    leaps: Ints  # skip pointer to an older entry, to find a moment in log time (Myers 1983)
    spans: Ints  # how many entries the leap goes back

    def add(self, key: int, entry: int) -> None:
        capacity, previous = len(self.older), self.heads[key]
        leap, span, forgotten = previous, 1, max(NONE, entry - capacity)
        if previous > forgotten and self.leaps[previous % capacity] > forgotten:
            near = previous % capacity
            far = self.leaps[near] % capacity
            if self.spans[near] == self.spans[far]:
                leap, span = self.leaps[far], 2 * self.spans[far] + 1
        slot, self.heads[key] = entry % capacity, entry
        self.older[slot], self.leaps[slot], self.spans[slot] = previous, leap, span

    def add_without_leap(self, key: int, entry: int, slot: int) -> None:
        """`add` without a skip pointer: several times as fast, for entries rarely skipped over."""
        self.older[slot] = self.leaps[slot] = self.heads[key]
        self.spans[slot], self.heads[key] = 1, entry

    def recall(self, key: int, oldest: int, moment: int, buffer: Ints) -> Ints:
        """The slots of the key's latest entries in [oldest, moment), as many as fit `buffer`."""
        capacity, entry, size = len(self.older), self.heads[key], 0
        while entry >= max(moment, oldest):
            leap = self.leaps[entry % capacity]
            entry = leap if leap >= moment else self.older[entry % capacity]
        while entry >= oldest and size < len(buffer):
            buffer[size] = entry if entry < capacity else entry % capacity
            entry = self.older[buffer[size]]
            size += 1
        return buffer[:size]


def empty_chains(keys: int, capacity: int) -> Chains:
    return Chains(np.full(keys, NONE), *np.zeros((3, capacity), np.int64))
