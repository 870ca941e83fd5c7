"""Pickles tasks (runs with their data) for the other processes of this machine."""

import functools
import uuid
from pathlib import Path
from typing import Any

import cloudpickle

from regretlab.environments.plugin.environment import PlainEnvironment
from regretlab.experiments.execution.tasks import Task, plug_ins_by_value
from regretlab.experiments.storage.store import Store


def packed(tasks: list[Task], store: Store) -> list[bytes]:
    """Pickle the tasks. Each environment goes into one file, which all workers memory-map."""
    import joblib

    files = {}
    with plug_ins_by_value(tasks):
        for environment in {id(task.environment): task.environment for task in tasks}.values():
            files[id(environment)] = store.scratch / f"{uuid.uuid4().hex}.source"
            is_plug_in = isinstance(environment, PlainEnvironment)
            joblib.dump(
                cloudpickle.dumps(environment) if is_plug_in else environment,
                files[id(environment)],
            )
        return [
            cloudpickle.dumps(task._replace(environment=files[id(task.environment)]))
            for task in tasks
        ]


def unpacked(packed_task: bytes) -> Task:
    task = cloudpickle.loads(packed_task)
    return task._replace(environment=_mapped_environment(task.environment))


@functools.lru_cache(maxsize=4)
def _mapped_environment(file: Path) -> Any:
    import joblib

    environment = joblib.load(file, mmap_mode="c")  # writable, as the compiled code's types expect
    return cloudpickle.loads(environment) if isinstance(environment, bytes) else environment
