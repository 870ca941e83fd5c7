"""Executes runs on a Dask cluster: sends out the data, and fetches result files in chunks."""

import contextlib
import logging
import time
import uuid
import warnings
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from regretlab.experiments.execution import cluster_worker
from regretlab.experiments.execution.cluster_worker import Files
from regretlab.experiments.execution.tasks import Outcome, Task, plug_ins_by_value
from regretlab.experiments.execution.tracebacks import Failure
from regretlab.experiments.storage.store import Store
from regretlab.simulator.errors import InputError

# In seconds:
_CONNECTING = 10.0  # for the scheduler to answer at first
_SILENCE = 30  # for it to answer later, when it may be busy
_PATIENCE = 60  # without any worker, after which the runs that are left fail
_BETWEEN_POLLS = 0.05
_TIDYING = 0.5  # for cleaning up and closing the connection

_PIECE = 2**22  # bytes


class _ClusterLostError(Exception):
    """No further run can finish."""


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "--scheduler needs Dask: install regretlab with its `dask` extra"
        ) from error
    try:
        client = Client(address, timeout=_CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error

    def is_connected(record: logging.LogRecord) -> bool:
        return client.status == "running"

    # A lost scheduler is named among the failures; Dask would add pages on trying to reconnect.
    logger = logging.getLogger("distributed.client")
    logger.addFilter(is_connected)
    try:
        yield client
    finally:
        with contextlib.suppress(OSError):  # closing times out if the scheduler hangs
            client.close(timeout=_TIDYING)
        logger.removeFilter(is_connected)


def on_cluster(
    tasks: list[Task], store: Store, done: np.ndarray, client: Any
) -> Generator[Outcome]:
    """Yield each task's outcome as it finishes, and keep its progress in `done`."""
    submission, left = _Submission(tasks, store, client), set(range(len(tasks)))

    def hear(event: Any) -> None:
        name, number, amount = event[1]
        if name == submission.name and number in left:
            done[number] = amount

    client.subscribe_topic(cluster_worker.PROGRESS, hear)
    try:
        for outcome in submission.outcomes():
            left.remove(outcome.number)
            yield outcome
    except _ClusterLostError as error:
        yield from (Outcome(number, Failure(str(error))) for number in sorted(left))
    finally:
        submission.tidy_up()


class _Submission:
    def __init__(self, tasks: list[Task], store: Store, client: Any) -> None:
        from distributed import as_completed

        self.name = f"regretlab-{uuid.uuid4().hex}"
        self._tasks, self._store, self._client = tasks, store, client
        self._address = client.scheduler.address
        self._finished = as_completed(loop=client.loop)
        self._numbers: dict[Any, int] = {}  # each pending future's task number
        self._repeated: set[int] = set()
        environments = {id(task.environment): task.environment for task in tasks}
        with plug_ins_by_value(tasks), warnings.catch_warnings():
            # Scattered data would die with its worker; data in a task can be unpacked again.
            warnings.filterwarnings("ignore", "Sending large graph")
            self._shipped = {
                key: client.submit(cloudpickle.loads, cloudpickle.dumps(environment), pure=False)
                for key, environment in environments.items()
            }
            self._submit(list(range(len(tasks))))

    def outcomes(self) -> Iterator[Outcome]:
        staffed_at = time.monotonic()
        while self._numbers:
            if self._has_workers():
                staffed_at = time.monotonic()
            elif time.monotonic() - staffed_at > _PATIENCE:
                raise _ClusterLostError(f"the cluster has had no worker for {_PATIENCE} s")
            futures = self._finished.next_batch(block=False)
            for future in futures:
                yield from self._collect(future, self._numbers.pop(future))
            time.sleep(0 if futures else _BETWEEN_POLLS)

    def tidy_up(self) -> None:
        """Remove from the workers the files that will not be fetched."""
        if self._client.status == "running":
            with contextlib.suppress(OSError):
                self._client.run(
                    cluster_worker.remove_all,
                    self.name,
                    on_error="ignore",
                    callback_timeout=_TIDYING,
                )

    def _submit(self, numbers: list[int]) -> None:
        for number in numbers:
            task = self._tasks[number]
            future = self._client.submit(
                cluster_worker.play,
                self.name,
                number,
                cloudpickle.dumps(task._replace(environment=None)),
                self._shipped[id(task.environment)],
                cluster_worker.versions(),
                pure=False,
            )
            self._numbers[future] = number
            self._finished.add(future)

    def _has_workers(self) -> bool:
        """Whether the cluster has a worker. Raises if the scheduler is gone."""
        if self._client.status == "running":
            with contextlib.suppress(OSError, CancelledError):
                return bool(self._client.nthreads(callback_timeout=_SILENCE))
        raise _ClusterLostError(
            f"the Dask scheduler at {self._address} has died or does not answer"
        )

    def _collect(self, future: Any, number: int) -> Iterator[Outcome]:
        """Fetch a task's files and yield its outcome. If fetching fails, resubmit it once."""
        files = None
        try:
            files = future.result(_PATIENCE)  # it waits only if the worker has since died
            if isinstance(files, Failure):
                yield Outcome(number, files)
                return
            with self._store.adding(self._tasks[number].run.id) as draft:
                self._fetch(files, draft)
        except (Exception, CancelledError) as error:
            self._has_workers()
            if files and number not in self._repeated:  # its worker may have died with the files
                self._repeated.add(number)
                with plug_ins_by_value([self._tasks[number]]):
                    self._submit([number])
            else:
                yield Outcome(number, Failure.of(error))
        else:
            yield Outcome(number)

    def _fetch(self, files: Files, draft: Path) -> None:
        def on_worker(*call: Any) -> Any:
            return self._client.run(*call, workers=[files.worker])[files.worker]

        for name, size in files.sizes.items():
            with (draft / Path(name).name).open("wb") as file:
                for start in range(0, size, _PIECE):
                    file.write(on_worker(cluster_worker.read, files.folder, name, start, _PIECE))
        on_worker(cluster_worker.remove, files.folder)
