"""Runs an experiment in its result folder, and turns its failed runs into one error."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import Run, expand
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.execution.compiling_ahead import rehearse
from regretlab.experiments.execution.missing_runs import first_error, play_missing_runs
from regretlab.experiments.execution.tasks import Task, online_tasks
from regretlab.experiments.messages import validated
from regretlab.experiments.plugins.opened_files import unwatched
from regretlab.experiments.result_folder import ResultFolder
from regretlab.experiments.results import Results
from regretlab.experiments.statistics.columns import is_reserved
from regretlab.experiments.storage.manifest import manifest_of
from regretlab.experiments.storage.store import Store
from regretlab.simulator.errors import InputError, RunError

AnyResults = TypeVar("AnyResults", bound=ResultFolder)

_ADVICE = "Your plug-in runs in Python. With --compile (compile=True) it may be many times faster."


def run_experiment(definition: Definition, options: RunOptions) -> Results:
    """Play the runs that are not stored yet. A failed run does not stop the others."""
    parts, store = expand(definition), Store(options.out)
    for name in filter(is_reserved, (one.label for one in parts[0].configurations[0].measures)):
        raise InputError(f"the summary needs the name {name}; give the measure another `label`")

    def prepare(missing: list[Run]) -> tuple[list[Task], dict[str, Any]]:
        rehearse(missing)
        tasks = online_tasks(missing, None if options.scheduler else store)
        return tasks, manifest_of(definition, parts)

    return play_missing_runs(
        parts,
        store,
        options,
        prepare,
        read=lambda: Results(options.out, parts),
        advice=_ADVICE * any(one.could_compile for part in parts for one in part.configurations),
    )


def launch(
    define: Callable[[dict[str, Any]], Definition],
    settings: dict[str, Any],
    runner: Callable[[Definition, RunOptions], AnyResults] = run_experiment,  # type: ignore[assignment]
) -> AnyResults:
    """Define an experiment from `settings`, run it with `runner`, and raise if any run failed.

    Without `out`, the folder is temporary and lasts as long as the returned results.
    """
    options = {name: settings.pop(name) for name in RunOptions.model_fields if name in settings}
    options = {name: value for name, value in options.items() if value is not None}
    definition, out = define(settings), options.pop("out", None)
    definition.check_complete()
    folder = Path(out).expanduser() if out else Path(tempfile.mkdtemp(prefix="regretlab-"))
    options.setdefault("report", bool(out))
    first_error.set(None)
    try:
        results = runner(definition, validated(RunOptions, options | {"out": folder}))
    except BaseException as error:
        if not out:
            shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, RunError) and not error.__cause__:
            raise error from _taken_error()
        raise
    if not out:
        weakref.finalize(results, _remove, folder)
    raise_if_any(results.failures, results)
    return results


def _remove(folder: Path) -> None:
    """The collector may call this in the middle of another run, which must not see it as input."""
    with unwatched():
        shutil.rmtree(folder, ignore_errors=True)


def raise_if_any(failures: list[str], results: ResultFolder) -> None:
    if failures:
        error = RunError("\n".join(failures))
        error.results = results
        raise error from _taken_error()


def _taken_error() -> BaseException | None:
    """Return and clear the first run error, whose traceback would keep a whole run in memory."""
    error = first_error.get()
    first_error.set(None)
    return error
