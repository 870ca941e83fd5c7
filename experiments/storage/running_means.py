"""Keeps each measure's mean so far in a small JSON file while a run is under way.

The run's Parquet file cannot be read until it is finished.
"""

import contextlib
import json
import math
import time
from typing import Any

import numpy as np

from regretlab.experiments.plugins.opened_files import unwatched
from regretlab.experiments.storage.store import Store
from regretlab.simulator.atomic import writing

_SECONDS_BETWEEN_WRITES = 1.0
_GROWTH = 50  # the curve has a point whenever the count of steps has grown by 1 in so many


class RunningMeans:
    """Keeps each measure's mean so far, and writes its curve to the store every second."""

    def __init__(self, measures: list[str], store: Store | None, run_id: str) -> None:
        self._measures, self._store, self._run_id = measures, store, run_id
        self._due: float | None = None
        # Each holds a count of recorded steps, the number of the last, and each measure's sum.
        self.points: list[list[float]] = [[0] * (2 + len(measures))]

    def mean(self, measure: str) -> float:
        count, _, *sums = self.points[-1]
        return sums[self._measures.index(measure)] / count if count else math.nan

    def add(self, steps: np.ndarray) -> None:
        if len(steps):
            self._extend(steps)
        now = time.monotonic()
        if self._due is None or now >= self._due:
            if self._due is not None:  # so a short run writes nothing
                self.write()
            self._due = now + _SECONDS_BETWEEN_WRITES

    def _extend(self, steps: np.ndarray) -> None:
        count, _, *sums = self.points[-1]
        starts = [0]
        while (start := starts[-1] + 1 + int(count + starts[-1]) // _GROWTH) < len(steps):
            starts.append(start)
        ends = np.array([*starts[1:], len(steps)])
        added = [np.add.reduceat(steps[name], starts).cumsum() for name in self._measures]
        points = np.column_stack(
            [count + ends, steps["step"][ends - 1], np.transpose(added) + sums]
        )
        is_close = len(self.points) > 1 and count < self.points[-2][0] * (1 + 1 / _GROWTH)
        self.points[len(self.points) - is_close :] = points.tolist()

    def write(self) -> None:
        """A failure is ignored, since the run itself may still succeed."""
        if not self._store or len(self.points) == 1:
            return
        counts, steps, *sums = np.transpose(self.points[1:])
        curve = {"step": steps.astype(np.int64).tolist()}
        curve |= {name: (one / counts).tolist() for name, one in zip(self._measures, sums)}
        file = self._store.curve_file(self._run_id)
        with unwatched(), contextlib.suppress(OSError):
            file.parent.mkdir(exist_ok=True)
            with writing(file, self._store.scratch) as draft:
                draft.write(json.dumps(curve).encode())


def read_running_means(store: Store, run_id: str, measures: list[str]) -> dict[str, Any] | None:
    """An unfinished run's columns `step` and `measures`; None if it has none that can be read."""
    try:
        curve = json.loads(store.curve_file(run_id).read_bytes())
        steps, *means = np.array([curve[name] for name in ("step", *measures)], np.float64)
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return {"step": steps.astype(np.int64)} | dict(zip(measures, means))
