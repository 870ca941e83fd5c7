"""Times the runs in this process, to decide whether worker processes would finish sooner."""

import contextlib
import math
import time
from pathlib import Path

import psutil

from regretlab.experiments.plugins.opened_files import unwatched

_STARTING = 3.0  # seconds that workers take to start
_WINDOW = 1.0  # seconds over which the pace is taken
_SHARE_OF_TIME = 0.8  # switch only if workers need less than this share of the remaining time
_SHARE_OF_MEMORY = 0.8  # the share of free memory that workers may take


class WorkersWouldPay(BaseException):
    """Aborts the current run, for workers to take over. `except Exception` does not catch it."""

    def __init__(self, jobs: int) -> None:
        self.jobs = jobs


class Pace:
    """Measures the processor time per unit of work of tasks that run one after another."""

    def __init__(self, sizes: list[float]) -> None:
        self._left, self._count, self._present = sum(sizes), len(sizes), 0.0
        self._since: float | None = None
        self._work = 0.0

    def finish(self, size: float) -> None:
        self._left, self._count, self._present = self._left - size, self._count - 1, 0.0

    def forget(self, is_compiling: bool) -> None:
        """Discard the current timing, since time spent compiling says nothing of the pace."""
        self._since = None

    def advance(self, work: float) -> None:
        """Count work done. Raises `WorkersWouldPay` if workers would finish clearly sooner."""
        now, self._present, self._work = (
            time.process_time(),
            self._present + work,
            self._work + work,
        )
        if self._since is not None and now - self._since < _WINDOW:
            return
        if self._since is not None and self._work > 0 and self._count > 1:
            self._weigh((now - self._since) / self._work)
        self._since, self._work = now, 0.0

    def _weigh(self, seconds_per_unit: float) -> None:
        from joblib import cpu_count

        with unwatched():
            jobs = min(self._count, cpu_count(), workers_that_fit())
        if jobs > 1:
            per_task = seconds_per_unit * self._left / self._count
            with_workers = _STARTING + per_task * math.ceil(self._count / jobs)
            if with_workers < _SHARE_OF_TIME * seconds_per_unit * (self._left - self._present):
                raise WorkersWouldPay(jobs)


def workers_that_fit() -> int:
    """How many workers fit into free memory, if each needs as much as this process."""
    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):  # a container may have a limit of its own
        limit, used = (Path(f"/sys/fs/cgroup/memory.{name}") for name in ("max", "current"))
        free = min(free, int(limit.read_text()) - int(used.read_text()))
    return int(_SHARE_OF_MEMORY * free / psutil.Process().memory_info().rss)
