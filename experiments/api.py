"""The commands as Python functions. Settings are named as the flags are, with underscores."""

import functools
import shutil
import tempfile
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from regretlab.experiments import tuning
from regretlab.experiments.config.definition import Definition, read_definition
from regretlab.experiments.config.settings import RUN_OPTIONS
from regretlab.experiments.execution.sweep import RunOptions, run_experiment
from regretlab.experiments.messages import validated
from regretlab.experiments.results import Results
from regretlab.simulator.errors import RunError


def simulate(**settings: Any) -> Results:
    """Run learners against a simulated user. A list in any setting is swept.

    Besides the settings it takes `out` (a folder to keep and resume; by default a temporary one),
    `jobs`, `scheduler`, `report` and `progress`. Bad input raises `InputError` before anything
    runs. If runs fail, the others are finished and stored, and then `RunError` is raised.
    """
    return launch(lambda rest: Definition.of("simulate", rest | {"mode": "simulate"}), settings)


def replay(log: Any = None, **settings: Any) -> Results:
    """Replay a log, given as a path or a DataFrame, or else synthetic searchers. See `simulate`."""
    fixed = {"mode": "replay", "log": log}
    return launch(lambda rest: Definition.of("replay", rest | fixed), settings)


def run(experiment: str | Path, **settings: Any) -> Results:
    """Run a bundled experiment or a TOML file, with any settings replaced. See `simulate`."""
    return launch(read_definition(experiment).overridden, settings)


def tune(source: Any = None, **settings: Any) -> Results:
    """Pick parameters on separate seeds or on the first part of a log, and report on the rest.

    `source` is a log, a TOML file, or None for a simulation. `vary` holds the values to try, by
    parameter, and `by`, `share` and `tuning_seeds` are as the flags. The results are those of the
    chosen learners; all that were tried are in `Results(results.folder / "tuning")`.
    """
    own = {name: settings.pop(name) for name in tuning.Tuning.model_fields if name in settings}
    runner = functools.partial(tuning.tune_and_report, validated(tuning.Tuning, own))
    if isinstance(source, str | Path) and Path(source).suffix.lower() == ".toml":
        results = launch(read_definition(source).overridden, settings, runner)
    else:
        fixed = {} if source is None else {"log": source}
        results = launch(lambda rest: Definition.of("tune", rest | fixed), settings, runner)
    trials = Results(results.folder / tuning.FOLDER)
    _raise_if_any([f"in tuning, {failure}" for failure in trials.failures], results)
    return results


def launch(
    define: Callable[[dict[str, Any]], Definition],
    settings: dict[str, Any],
    runner: Callable[[Definition, RunOptions], Results] = run_experiment,
) -> Results:
    options = {name: settings.pop(name) for name in RUN_OPTIONS if name in settings}
    definition, out = define(settings), options.pop("out", None)
    folder = Path(out).expanduser() if out else Path(tempfile.mkdtemp(prefix="regretlab-"))
    options.setdefault("report", bool(out))
    try:
        results = runner(definition, RunOptions(folder, **options))
    except BaseException:
        if not out:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    if not out:
        weakref.finalize(results, shutil.rmtree, folder, ignore_errors=True)
    _raise_if_any(results.failures, results)
    return results


def _raise_if_any(failures: list[str], results: Results) -> None:
    if failures:
        error = RunError("\n".join(failures))
        error.results = results
        raise error
