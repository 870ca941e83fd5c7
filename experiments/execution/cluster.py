"""Runs what is missing of a sweep on a Dask cluster. Data go out and results come back as bytes."""

import contextlib
import io
import time
import warnings
from collections.abc import Iterator
from typing import Any

import cloudpickle

from regretlab.environments.protocols import Environment
from regretlab.experiments.config import grid
from regretlab.experiments.execution.running import execute
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.execution.workers import Outcome, Task, plug_ins_by_value
from regretlab.experiments.plugins.failures import explain
from regretlab.experiments.storage.store import Store
from regretlab.simulator.errors import InputError

_CONNECTING = 10.0  # seconds for the scheduler to answer
_PATIENCE = 60  # seconds without any worker, after which the runs that are left fail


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
    with client:
        yield client


def on_cluster(tasks: list[Task], store: Store, client: Any) -> Iterator[Outcome]:
    from distributed import wait

    run_ids = _submit(tasks, client)
    staffed_at = time.monotonic()
    while run_ids:
        done = []
        with contextlib.suppress(TimeoutError), client.as_current():
            done = wait(list(run_ids), timeout=1, return_when="FIRST_COMPLETED").done
        for future in done:
            yield _collect(future, run_ids.pop(future), store)
        if client.status == "running" and client.nthreads():
            staffed_at = time.monotonic()
        elif time.monotonic() - staffed_at > _PATIENCE:
            failure = f"the cluster has had no worker for {_PATIENCE} s"
            yield from (Outcome(run_id, failure) for run_id in run_ids.values())
            return


def _submit(tasks: list[Task], client: Any) -> dict[Any, str]:
    with plug_ins_by_value(tasks), warnings.catch_warnings():
        # Scattered data would die with its worker; data in a task can be unpacked again.
        warnings.filterwarnings("ignore", "Sending large graph")
        environments = {id(task.environment): task.environment for task in tasks}
        shipped = {
            key: client.submit(cloudpickle.loads, cloudpickle.dumps(environment), pure=False)
            for key, environment in environments.items()
        }
        versions = grid.CODE_DIGEST, grid.library_versions()
        return {
            client.submit(
                _play, cloudpickle.dumps(run), shipped[id(environment)], versions, pure=False
            ): run.id
            for run, environment in tasks
        }


def _collect(future: Any, run_id: str, store: Store) -> Outcome:
    try:
        result = future.result()
        if isinstance(result, str):
            return Outcome(run_id, result)
        with store.writing(store.run_file(run_id)) as sink:
            sink.write(result)
    except Exception as error:
        return Outcome(run_id, f"{type(error).__name__}: {error}")
    return Outcome(run_id)


def _play(
    packed_run: bytes, environment: Environment, versions: tuple[str, dict[str, str]]
) -> bytes | str:
    """The run's file, or why it failed."""
    own = grid.CODE_DIGEST, grid.library_versions()
    if own != versions:
        return f"the worker has other code or libraries, {own}, than this machine, {versions}"
    sink = io.BytesIO()
    one_thread()  # for good, or a run that ends would lift the limit of one in another thread
    try:
        execute(cloudpickle.loads(packed_run), environment, sink)
    except (Exception, SystemExit) as error:
        return explain(error)
    return sink.getvalue()
