"""Lays out when requests arrive and when their feedback falls due. Rankings play no part in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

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
    delivered_before: Ints  # how many deliveries precede each request, and then how many in all


def poisson_arrivals(seed: int, steps: int) -> Iterator[Arrivals]:
    """One request a second on average, all from user 0."""
    key, now = key_for(seed, "arrivals"), 0.0
    for first in range(0, steps, CHUNK):
        gaps = -np.log(uniforms(key, np.arange(first, min(first + CHUNK, steps))))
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
                return -np.log(draws)
            case "fixed":
                return np.ones_like(draws)
            case "uniform":
                return 2 * draws
            case "lognormal":
                from scipy.special import ndtri

                return np.exp(ndtri(draws) - 0.5)


class Timeline:
    """Cuts arrivals into batches, and files late feedback into the batch where it is due."""

    def __init__(self, delivery: Delivery, seed: int) -> None:
        self._delivery, self._seed = delivery, seed
        self.issued = 0
        self._waiting_ids, self._waiting_due = np.empty(0, np.int64), np.empty(0)

    def batch(self, arrivals: Arrivals) -> EventBatch:
        """The next requests, with the feedback that is due by the last of them."""
        first, times = self.issued, arrivals.time
        self.issued += len(times)
        ids = np.arange(first, self.issued)
        due = self._delivery.due(self._seed, ids, times)
        self._wait(ids, due, (due > times) & (due < np.inf))
        # Feedback that is due precedes a request at the same instant.
        before = np.searchsorted(self._waiting_due, times, side="right")
        deliveries = self._release(before[-1])
        return EventBatch(
            first, times, arrivals.user, due, deliveries, np.append(before, before[-1])
        )

    def rest(self) -> EventBatch:
        """No more requests, and all the feedback that is still on its way."""
        deliveries = self._release(len(self._waiting_ids))
        no_times, total = np.empty(0), np.array([len(deliveries)])
        return EventBatch(self.issued, no_times, deliveries[:0], no_times, deliveries, total)

    def _wait(self, ids: Ints, due: Floats, is_late: np.ndarray) -> None:
        if is_late.any():
            all_due = np.concatenate([self._waiting_due, due[is_late]])
            order = np.argsort(all_due, kind="stable")
            self._waiting_ids = np.concatenate([self._waiting_ids, ids[is_late]])[order]
            self._waiting_due = all_due[order]

    def _release(self, count: int) -> Ints:
        released = self._waiting_ids[:count]
        self._waiting_ids, self._waiting_due = self._waiting_ids[count:], self._waiting_due[count:]
        return released
