"""The simpy clock. Its traffic process hands the loop whole batches of requests, each of which
ends where another process, such as drift, is next due."""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

import numpy as np
import simpy

from regretlab.simulator.timeline import Arrivals, EventBatch, Timeline

Events = Generator[simpy.Event, Any, None]
Process = Callable[[simpy.Environment], Events]


def run_clock(
    arrivals: Iterable[Arrivals],
    timeline: Timeline,
    play: Callable[[EventBatch], None],
    batch_limit: Callable[[int], int],
    processes: Sequence[Process] = (),
) -> None:
    """Play all arrivals, and then the feedback that is still pending.

    `batch_limit(issued)` says how many requests the next batch may hold at most.
    """
    environment = simpy.Environment()
    for process in processes:
        environment.process(process(environment))

    def traffic() -> Events:
        for time, user in arrivals:
            while len(time):
                yield environment.timeout(max(0.0, time[0] - environment.now))
                undisturbed = int(np.searchsorted(time, environment.peek()))
                count = max(1, min(undisturbed, batch_limit(timeline.issued)))
                play(timeline.batch(Arrivals(time[:count], user[:count])))
                time, user = time[count:], user[count:]
        play(timeline.rest())

    environment.run(until=environment.process(traffic()))
