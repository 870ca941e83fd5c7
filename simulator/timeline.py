"""Lays out when requests arrive and when their feedback falls due. Rankings play no part in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from regretlab.simulator.arithmetic import exp, log
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import key_for, uniforms

CHUNK = 2**17  # requests laid out at a time, which bounds the memory of a long run

DelayShape = Literal["exponential", "fixed", "uniform", "lognormal"]


class Arrivals(NamedTuple):
    """Consecutive requests: when each is made, and by whom."""

    time: Floats
    user: Ints


class EventBatch(NamedTuple):
    """Consecutive requests, and the late feedback that falls due among them."""

    first: int  # the id of the first request
    time: Floats
    user: Ints
    basket: Ints  # for each request, the id of the first that shares its ranking
    due: Floats  # feedback precedes the requests from this time on; infinite if it is lost
    deliveries: Ints  # request ids, in the order of delivery
    delivery_times: Floats
    delivered_before: Ints  # how many deliveries precede each request, and then how many in all


def poisson_arrivals(seed: int, steps: int) -> Iterator[Arrivals]:
    """One request a second on average, all from user 0."""
    key, now = key_for(seed, "arrivals"), 0.0
    for first in range(0, steps, CHUNK):
        gaps = -log(uniforms(key, np.arange(first, min(first + CHUNK, steps))))
        gaps[0] += now
        times = np.cumsum(gaps)
        now = times[-1]
        yield Arrivals(times, np.zeros(len(times), np.int64))


@dataclass(frozen=True)
class Delivery:
    """How feedback travels from the user to the learner."""

    delay: float = 0.0  # mean seconds
    delay_shape: DelayShape = "exponential"
    loss: float = 0.0  # the share that never arrives
    refresh: float = 0.0  # the model takes feedback in only at multiples of this many seconds

    def due(self, seed: int, ids: Ints, times: Floats) -> Floats:
        due = times
        if self.delay:
            due = times + self.delay * self._unit_delays(uniforms(key_for(seed, "delay"), ids))
        if self.refresh:
            due = np.maximum(due, np.ceil(due / self.refresh) * self.refresh)
        if self.loss:
            due = np.where(uniforms(key_for(seed, "loss"), ids) < self.loss, np.inf, due)
        return due

    def _unit_delays(self, draws: Floats) -> Floats:
        """Delays of mean 1."""
        match self.delay_shape:
            case "exponential":
                return -log(draws)
            case "fixed":
                return np.ones_like(draws)
            case "uniform":
                return 2 * draws
            case "lognormal":
                from scipy.special import ndtri

                return exp(ndtri(draws) - 0.5)


class Timeline:
    """Cuts arrivals into batches, and files late feedback into the batch where it is due."""

    def __init__(self, delivery: Delivery, seed: int) -> None:
        self._delivery, self._seed = delivery, seed
        self.issued = 0
        # The requests whose feedback is on its way, in the order in which it falls due.
        self.waiting = np.empty(0, np.int64)
        self._waiting_due, self._waiting_times = np.empty(0), np.empty(0)

    def batch(
        self, arrivals: Arrivals, limit: int = CHUNK, baskets: Ints | None = None
    ) -> EventBatch:
        """The next requests, with the feedback that is due by the last of them.

        It takes as many as make up `limit` events with the earlier requests' feedback: maybe none.
        `baskets` are the episode's. No batch ends inside one.
        """
        first, size = self.issued, min(limit, len(arrivals.time))
        if len(self.waiting):
            events = np.arange(size) + self._due_by(arrivals.time[:size])
            size = int(np.searchsorted(events, limit))
        if size == 0:
            return self.deliveries(limit)
        if baskets is not None:
            size = int(np.searchsorted(baskets, baskets[first + size - 1], "right")) - first
        times, users = arrivals.time[:size], arrivals.user[:size]
        self.issued += len(times)
        ids = basket = np.arange(first, self.issued)
        due = delivery_times = self._delivery.due(self._seed, ids, times)
        if baskets is not None:  # no request may know the feedback of another of the same time
            due, basket = np.maximum(due, np.nextafter(times, np.inf)), baskets[ids]
        is_late = (due > times) & (due < np.inf)
        if is_late.any():
            self._wait(ids[is_late], due[is_late], delivery_times[is_late])
        before = self._due_by(times)
        released = self._release(before[-1])
        before = np.append(before, before[-1])
        return EventBatch(first, times, users, basket, due, *released, before)

    def deliveries(self, limit: int) -> EventBatch:
        """No request, and the next feedback that is on its way."""
        ids, times = self._release(limit)
        return EventBatch(
            self.issued, times[:0], ids[:0], ids[:0], times[:0], ids, times, np.array([len(ids)])
        )

    def _due_by(self, times: Floats) -> Ints:
        """Feedback that is due precedes a request at the same instant."""
        return np.searchsorted(self._waiting_due, times, side="right")

    def _wait(self, ids: Ints, due: Floats, times: Floats) -> None:
        order = np.argsort(due, kind="stable")
        places = self._due_by(due[order])
        self.waiting = np.insert(self.waiting, places, ids[order])
        self._waiting_due = np.insert(self._waiting_due, places, due[order])
        self._waiting_times = np.insert(self._waiting_times, places, times[order])

    def _release(self, count: int) -> tuple[Ints, Floats]:
        # Copies, since a view would keep the whole array alive after `_wait` has replaced it.
        released = self.waiting[:count].copy(), self._waiting_times[:count].copy()
        self.waiting, self._waiting_due = self.waiting[count:], self._waiting_due[count:]
        self._waiting_times = self._waiting_times[count:]
        return released
