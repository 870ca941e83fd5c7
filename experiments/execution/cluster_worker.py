"""What runs on a Dask worker. A run's files stay on its disk until the client has fetched them."""

import shutil
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from regretlab.experiments.config import grid
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.execution.tracebacks import Failure
from regretlab.simulator.errors import RunError

PROGRESS = "regretlab-progress"  # the topic of the events (submission, task number, work done)
_BETWEEN_EVENTS = 0.2  # seconds


class Files(NamedTuple):
    worker: str  # its address
    folder: str
    sizes: dict[str, int]  # by name


def versions() -> tuple[str, dict[str, str]]:
    return grid.CODE_DIGEST, grid.library_versions()


def play(
    submission: str, number: int, packed_task: bytes, environment: Any, expected: Any
) -> Files | Failure:
    """Execute one task, unless this worker's code or libraries differ from the client's."""
    from distributed import get_worker

    if versions() != expected:
        return Failure(
            f"the worker has other code or libraries, {versions()}, than this machine, {expected}"
        )
    worker = get_worker()
    key, done, told_at = worker.get_current_task(), 0.0, 0.0

    def advance(amount: float, *regrets: float) -> None:
        nonlocal done, told_at
        # Dask cannot stop a thread, so a task has to notice that its client has gone.
        if worker.state.tasks[key].state == "cancelled" or worker.status.name.startswith("clos"):
            raise RunError("it was cancelled")
        done += amount
        if time.monotonic() - told_at > _BETWEEN_EVENTS:
            worker.log_event(PROGRESS, (submission, number, float(done)))
            told_at = time.monotonic()

    draft = Path(tempfile.mkdtemp(prefix=submission, dir=worker.local_directory))
    # The thread limit is never restored, because other runs in this process still need it.
    one_thread()
    try:
        task = cloudpickle.loads(packed_task)
        task.play(task.run, environment, draft, advance)
        sizes = {file.name: file.stat().st_size for file in draft.iterdir()}
    except (Exception, SystemExit) as error:
        shutil.rmtree(draft, ignore_errors=True)
        return Failure.of(error)
    return Files(worker.address, str(draft), sizes)


def read(folder: str, name: str, start: int, size: int) -> bytes:
    with Path(folder, name).open("rb") as file:
        file.seek(start)
        return file.read(size)


def remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def remove_all(submission: str, dask_worker: Any) -> None:
    for folder in Path(dask_worker.local_directory).glob(f"{submission}*"):
        remove(str(folder))
