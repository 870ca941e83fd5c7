"""Records the items that were shown, clicked and improved at each step, by acting as a measure."""

from typing import NamedTuple

import numpy as np

from regretlab.simulator.buffer import Appender, Buffer
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.measures import Step
from regretlab.simulator.protocols import EnvironmentSpec, Floats, Ints

TRACED = ("shown", "clicked", "improved")


class Trace:
    """Its value at a step is where that step's lists start in its buffer."""

    def __init__(self) -> None:
        self.buffer = Buffer()

    def start(self, world: EnvironmentSpec, rng: np.random.Generator) -> "TraceState":
        return TraceState(self.buffer.appender)

    def take(self, starts: Floats, end: int) -> dict[str, tuple[Ints, Ints]]:
        """For these steps, each list's offsets and item ids. All before `end` is then dropped."""
        values, place, lists = (
            self.buffer.values[:end].astype(np.int64),
            starts.astype(np.int64),
            {},
        )
        for name in TRACED:
            lengths = values[place]
            offsets = np.append(0, np.cumsum(lengths))
            entries = np.repeat(place + 1 - offsets[:-1], lengths) + np.arange(offsets[-1])
            lists[name], place = (offsets, values[entries]), place + 1 + lengths
        self.buffer.values = self.buffer.values[end:]
        return lists


@compiled
class TraceState(NamedTuple):
    lists: Appender

    def measure(self, step: Step) -> float:
        start, candidates = self.lists.length(), step.request.candidates
        _append(self.lists, candidates, step.feedback.shown)
        _append(self.lists, candidates, step.feedback.clicked)
        _append(self.lists, candidates, step.feedback.improved)
        return start


@kernel
def _append(lists: Appender, candidates: Ints, positions: Ints) -> None:
    entries = lists.extend(1 + len(positions))
    entries[0] = len(positions)
    for i in range(len(positions)):
        entries[1 + i] = candidates[positions[i]]
