"""An array that compiled code can append to."""

from typing import NamedTuple

import numpy as np

from regretlab.simulator.jit.callbacks import call_python, floats_at
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Floats, Ints

_ADDRESS, _LENGTH, _CAPACITY = range(3)
GROWTH = 9 / 8  # little, so that a large buffer never needs much more memory than it uses


@compiled
class Appender(NamedTuple):
    """Compiled code's hold on a `Buffer`. The arrays that it gives last until the next `extend`."""

    slots: Ints
    grow: int

    def values(self) -> Floats:
        return floats_at(self.slots[_ADDRESS], self.slots[_LENGTH])

    def length(self) -> int:
        return self.slots[_LENGTH]

    def resized(self, length: int) -> Floats:
        """Set the length, and return all entries. The caller fills any that are new."""
        self.slots[_LENGTH] = 0
        return self.extend(length)

    def extend(self, count: int) -> Floats:
        """Add `count` entries at the end, and return them for the caller to fill."""
        self.slots[_LENGTH] += count
        if self.slots[_LENGTH] > self.slots[_CAPACITY]:
            call_python(self.grow)
        return floats_at(self.slots[_ADDRESS] + 8 * (self.slots[_LENGTH] - count), count)


class Buffer:
    def __init__(self) -> None:
        self._array, self._slots, self._callback = np.empty(0), np.zeros(3, np.int64), self._grow
        self.appender = Appender(self._slots, id(self._callback))
        self._grow()

    @property
    def values(self) -> Floats:
        return self._array[: self._slots[_LENGTH]]

    @values.setter
    def values(self, values: Floats) -> None:
        self._array, self._slots[_LENGTH] = np.array(values, np.float64), len(values)
        self._grow()

    def shorten(self, length: int) -> None:
        self._slots[_LENGTH] = length

    def _grow(self) -> None:
        self._array.resize(int(self._slots[_LENGTH] * GROWTH) + 1024, refcheck=False)
        self._slots[_ADDRESS], self._slots[_CAPACITY] = self._array.ctypes.data, len(self._array)
