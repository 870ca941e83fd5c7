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

    def chunks(self) -> Iterator["Arrivals"]:
        for start in range(0, len(self.time), CHUNK):
            yield Arrivals(self.time[start : start + CHUNK], self.user[start : start + CHUNK])


class EventBatch(NamedTuple):
    """Consecutive requests, and the late feedback that falls due among them."""

    first: int  # the id of the first request
    time: Floats
    user: Ints
    due: Floats  # when each request's feedback is delivered; infinite if it is lost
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
    shape: DelayShape = "exponential"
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
        match self.shape:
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
        self.waiting, self._waiting_due = np.empty(0, np.int64), np.empty(0)

    def batch(self, arrivals: Arrivals, limit: int = CHUNK) -> EventBatch:
        """The next requests, with the feedback that is due by the last of them.

        It takes as many as make up `limit` events with the earlier requests' feedback: maybe none.
        """
        times = arrivals.time[:limit]
        if len(self.waiting):
            events = np.arange(len(times)) + self._due_by(times)
            times = times[: np.searchsorted(events, limit)]
        if len(times) == 0:
            return self.deliveries(limit)
        first, users = self.issued, arrivals.user[: len(times)]
        self.issued += len(times)
        ids = np.arange(first, self.issued)
        due = self._delivery.due(self._seed, ids, times)
        self._wait(ids, due, (due > times) & (due < np.inf))
        before = self._due_by(times)
        released = self._release(before[-1])
        return EventBatch(first, times, users, due, *released, np.append(before, before[-1]))

    def deliveries(self, limit: int) -> EventBatch:
        """No request, and the next feedback that is on its way."""
        ids, times = self._release(limit)
        return EventBatch(
            self.issued, times[:0], ids[:0], times[:0], ids, times, np.array([len(ids)])
        )

    def _due_by(self, times: Floats) -> Ints:
        """Feedback that is due precedes a request at the same instant."""
        return np.searchsorted(self._waiting_due, times, side="right")

    def _wait(self, ids: Ints, due: Floats, is_late: np.ndarray) -> None:
        if is_late.any():
            order = np.flatnonzero(is_late)[np.argsort(due[is_late], kind="stable")]
            places = self._due_by(due[order])
            self.waiting = np.insert(self.waiting, places, ids[order])
            self._waiting_due = np.insert(self._waiting_due, places, due[order])

    def _release(self, count: int) -> tuple[Ints, Floats]:
        released = self.waiting[:count], self._waiting_due[:count]
        self.waiting, self._waiting_due = self.waiting[count:], self._waiting_due[count:]
        return released
