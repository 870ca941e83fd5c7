"""Generates the times and users of requests for a population whose people come in sessions."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.rng import generator
from regretlab.simulator.timeline import CHUNK, Arrivals

# A person's next request. `turn` breaks ties in time; `left` counts her visit's remaining requests.
_PLANNED = np.dtype([("time", "f8"), ("turn", "i8"), ("user", "i4"), ("left", "i4")])


@dataclass(frozen=True)
class Population:
    """Each person is away for a while, visits, thinks between her requests, and is away again.

    All waits are exponential. An absence lasts `people × visit` seconds on average, so that a
    population of any size makes nearly one request a second.
    """

    people: int
    visit: float = 5.0  # mean requests in a visit (geometric)
    think: float = 10.0  # mean seconds between them

    def arrivals(self, seed: int, steps: int) -> Iterator[Arrivals]:
        rng, heap = generator(seed, "population"), np.zeros(self.people, _PLANNED)
        visit, think = float(self.visit), float(self.think)
        _plan_first_visits(heap, rng, visit)
        heap = heap[np.argsort(heap["time"], kind="stable")]
        for first in range(0, steps, CHUNK):
            size = min(CHUNK, steps - first)
            arrivals = Arrivals(np.empty(size), np.empty(size, np.int64))
            _make_requests(heap, rng, visit, think, self.people + first, arrivals)
            yield arrivals


@kernel
def _plan_first_visits(heap: np.ndarray, rng: np.random.Generator, visit: float) -> None:
    for user in range(len(heap)):
        person = heap[user]
        person["user"], person["turn"], person["left"] = user, user, rng.geometric(1 / visit)
        person["time"] = rng.exponential(len(heap) * visit)


@kernel
def _make_requests(
    heap: np.ndarray, rng: np.random.Generator, visit: float, think: float, turn: int, out: Arrivals
) -> None:
    """Fill `out` from the min-heap of planned requests, planning each person's next in turn."""
    for i in range(len(out.time)):
        time, user, left, wait = heap[0]["time"], heap[0]["user"], heap[0]["left"] - 1, think
        out.time[i], out.user[i] = time, user
        if left == 0:
            left, wait = rng.geometric(1 / visit), len(heap) * visit
        time, node = time + rng.exponential(wait), 0
        while 2 * node + 1 < len(heap):
            child = 2 * node + 1
            if child + 1 < len(heap):
                first, second = heap[child], heap[child + 1]
                child += (second["time"], second["turn"]) < (first["time"], first["turn"])
            if time < heap[child]["time"]:
                break
            heap[node], node = heap[child], child
        person = heap[node]
        person["time"], person["turn"], person["user"], person["left"] = time, turn + i, user, left
