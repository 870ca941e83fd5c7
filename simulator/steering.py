"""The simulation behind `regretlab.start`: it plays a few steps at a time, and then waits.

The caller may choose the page (the ranked items that are shown) in the place of the learner.
Between calls the loop is halted just before a request, with all feedback that was due delivered.
"""

import functools
import reprlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from regretlab.simulator import loop
from regretlab.simulator.adapters.plain import PlainRequest, read_only
from regretlab.simulator.controls import ANSWER_END, HALT_AT, N_CANDIDATES, PAGE_LENGTH, PLACE
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.callbacks import Keeper, call_python
from regretlab.simulator.jit.compiling import Kernel, is_compiled
from regretlab.simulator.jit.pinning import pin
from regretlab.simulator.protocols import Arrival, Feedback, Ints, Request, World
from regretlab.simulator.simulation import Simulation


class SteeredSimulation(Simulation):
    _is_steered = True

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._controls = self._state.controls
        # A memoryview gives Python's own integers, and is much quicker than an array.
        self._slots, self._count = self._controls.slots.data, self._counts.data
        self._one_row = np.empty((1, self._row.itemsize // 8))
        self._remaining: Iterator[np.ndarray] = self._pieces()
        self._request: PlainRequest | None = None
        self._receiver = (received := list[Request]()).append
        self._received, self._keeper = received, Keeper(self._episode.world)
        self.is_all_compiled = self._can_compile and not self._plain

    @property
    def is_over(self) -> bool:
        return self._slots[PLACE] < 0

    @property
    def request(self) -> PlainRequest | None:
        """The request before which the loop is halted, as a plain learner would see it."""
        if self._request is None and (place := self._slots[PLACE]) >= 0:
            batch, delivered = self._batch, self._count[loop.DELIVERED]
            arrival = batch.first + place, batch.time.item(place), batch.user.item(place), delivered
            self._ask(id(self._receiver), id(self._keeper), *arrival)
            self._request = PlainRequest(self._received.pop())
        return self._request

    def set_page(self, page: Any) -> None:
        """Choose the page of the next step. A bad one is refused, and changes nothing."""
        size = self._slots[N_CANDIDATES]
        array: Any
        try:
            array = np.asarray(page)
            listed = array.tolist() if array.ndim == 1 and array.dtype.kind in "iu" else None
        except ValueError:
            array = listed = None
        if not (listed and 0 <= min(listed) <= max(listed) < size) or len({*listed}) < len(listed):
            is_empty = array is not None and array.shape == (0,)
            if not (is_empty and self.request and not self.request.allowed.any()):
                raise InputError(
                    f"a page holds distinct positions in `request.candidates`, here one or more "
                    f"whole numbers from 0 to {size - 1}, and not {reprlib.repr(listed or page)}"
                )
            listed = []
        self._controls.page[: len(listed)], self._slots[PAGE_LENGTH] = array, len(listed)

    @property
    def answer(self) -> Ints:
        """A copy of the answer to the caller's latest page, for `feedback_in`."""
        return self._controls.answer[: self._slots[ANSWER_END]].copy()

    def advance(self, count: int) -> Iterator[np.ndarray]:
        """Play so many steps, or all that are left. Yields those that are recorded, in pieces."""
        self._slots[HALT_AT], self._request = self.served + count, None
        yield np.empty(0, self._row)
        for steps in self._remaining:
            yield steps
            if self._is_halted:
                break
        self._slots[PAGE_LENGTH] = -1

    def advance_one(self) -> list[float] | None:
        """A quick `advance(1)`, which returns the loop's row if it records one."""
        slots, count, self._request = self._slots, self._count, None
        slots[HALT_AT], before = count[loop.SERVED] + 1, count[loop.RECORDED]
        try:
            self._play_into(self._one_row)
        except Exception:
            with self._failing():
                raise
        slots[PAGE_LENGTH] = -1
        row = self._one_row.tolist()[0] if count[loop.RECORDED] > before else None
        if row and self._added:
            self._check_finite(self.as_steps(row))
        if slots[PLACE] < 0:  # the batch has ended
            list(self.advance(0))
        return row

    def as_steps(self, row: list[float]) -> np.ndarray:
        """What `advance_one` returned, in the form of a piece."""
        step, request, *others = row
        return np.array([(step, request - self._episode.spec.first_request, *others)], self._row)

    @functools.cached_property
    def _ask(self) -> Any:
        world = self._episode.world
        if not is_compiled(world):
            return functools.partial(_pass_request.function, world)
        world = pin(world)
        return functools.partial(_pass_request.call_as, getattr(world, "_type_name", ""), world)


def feedback_in(answer: Ints) -> Feedback:
    lists, rest = [], read_only(answer)
    for _ in range(3):
        lists.append(rest[1 : 1 + rest[0]])
        rest = rest[1 + rest[0] :]
    return Feedback(*lists)


@Kernel
def _pass_request(
    world: World, receiver: int, keeper: int, id_: int, time: float, user: int, delivered: int
) -> None:
    """Unlike a returned request, this one has read-only arrays that keep the world alive."""
    call_python(receiver, keeper, world.request(Arrival(id_, time, user, delivered)))
