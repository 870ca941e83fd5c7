"""Gives an experiment its folder, and turns its failed runs into one error."""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.execution.sweep import run_experiment
from regretlab.experiments.messages import validated
from regretlab.experiments.results import Results
from regretlab.simulator.errors import RunError


def launch(
    define: Callable[[dict[str, Any]], Definition],
    settings: dict[str, Any],
    runner: Callable[[Definition, RunOptions], Results] = run_experiment,
) -> Results:
    options = {name: settings.pop(name) for name in RunOptions.model_fields if name in settings}
    options = {name: value for name, value in options.items() if value is not None}
    definition, out = define(settings), options.pop("out", None)
    folder = Path(out).expanduser() if out else Path(tempfile.mkdtemp(prefix="regretlab-"))
    options.setdefault("report", bool(out))
    try:
        results = runner(definition, validated(RunOptions, options | {"out": folder}))
    except BaseException:
        if not out:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    if not out:
        weakref.finalize(results, shutil.rmtree, folder, ignore_errors=True)
    raise_if_any(results.failures, results)
    return results


def raise_if_any(failures: list[str], results: Results) -> None:
    if failures:
        error = RunError("\n".join(failures))
        error.results = results
        raise error
