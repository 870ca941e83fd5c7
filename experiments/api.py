"""The commands that run experiments, as Python functions."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regretlab.experiments.config.definition import Definition, read_definition
from regretlab.experiments.config.keywords import with_keywords
from regretlab.experiments.config.settings import FOR_QUERIES, RunOptions
from regretlab.experiments.config.tuning import Tuning
from regretlab.experiments.execution.stepping import FOR_EXPERIMENTS, SteppedRun, single_run
from regretlab.experiments.launch import launch
from regretlab.experiments.offpolicy.runner_up import run_with_runner_up
from regretlab.experiments.results import Results
from regretlab.experiments.tuning.choosing import asks_for_tuning, tune_and_report

if TYPE_CHECKING:
    import pandas as pd


@with_keywords()
def simulate(**settings: Any) -> Results:
    """Run learners against a simulated user. A list in any setting is swept.

    Bad input raises `InputError` before anything runs. If runs fail, the others are finished and
    stored, and then `RunError` is raised. Without `out`, the results are in a temporary folder.

    Parameters
    ----------

    Examples
    --------
    >>> import regretlab
    >>> results = regretlab.simulate(learner="perceptron", alpha=[0.1, 1], steps=200, seeds=2)
    >>> results.summary["alpha"].tolist()
    [0.1, 1.0]
    """
    fixed = {"mode": "simulate"}
    return launch(
        lambda rest: Definition.of("simulate", rest | fixed), settings, run_with_runner_up
    )


@with_keywords(without=FOR_QUERIES)
def replay(log: "str | Path | pd.DataFrame | list[Any] | None" = None, **settings: Any) -> Results:
    """Replay a log: at each step rank the whole catalogue, record the regret, and then learn.

    Lists, errors and folders are as in `simulate`.

    Parameters
    ----------
    log
        A file, a folder or a DataFrame with a user, an item and a time. A list is swept, and a list
        in a list, `[["may.csv", "june.csv"]]`, is one log. Without any, synthetic searchers.

    Examples
    --------
    >>> import pandas as pd, regretlab
    >>> log = pd.DataFrame({"user": ["a", "b", "c"], "item": ["x", "x", "y"], "time": [1, 2, 3]})
    >>> regretlab.replay(log, learner="popularity").steps["dcg_regret"].tolist()  # new items miss
    [1.0, 0.0, 1.0]
    """
    fixed = {"mode": "replay", "log": log}
    return launch(lambda rest: Definition.of("replay", rest | fixed), settings)


@with_keywords(without=FOR_EXPERIMENTS)
def start(seed: int = 0, **settings: Any) -> SteppedRun:
    """Start one run, to play step by step. It gives the steps of `simulate`, or of `replay`.

    `run.play(n)` plays n steps, and `run.learner` is the learner as it stands. `run.request` is the
    next request, and `run.show(page)` plays it with your own page. Nothing is stored. Each setting
    takes one value, a `log` makes it a replay, and the learner is the perceptron by default.

    Parameters
    ----------
    seed
        The run's seed.

    Examples
    --------
    >>> import regretlab
    >>> run = regretlab.start(learner="perceptron", steps=100)
    >>> len(run.play(30)), run.learner.weights.shape
    (30, (30,))
    >>> run.show([4, 3, 2, 1, 0])["step"]
    31
    """
    return SteppedRun(single_run(seed, settings))


@with_keywords(own=Tuning)
def run(experiment: str | Path, **settings: Any) -> Results:
    """Run a bundled experiment or your own. The settings that you give replace its own.

    Lists, errors and folders are as in `simulate`. With `trials` or `vary`, it goes as in `tune`.

    Parameters
    ----------
    experiment
        The name of a bundled experiment, a TOML file, a result folder or a report.html.

    Examples
    --------
    >>> import regretlab
    >>> len(regretlab.run("alpha-sweep", user="alpha", alpha=[0.5, 1], steps=100, seeds=2).runs)
    4
    """
    return launch(read_definition(experiment).overridden, settings, _run_in_its_mode)


def _run_in_its_mode(definition: Definition, options: RunOptions) -> Any:
    if any(str(part.get("mode")).lower() == "estimate" for part in definition.parts.values()):
        from regretlab.experiments.offpolicy.validating import validate_estimators

        return validate_estimators(definition, options)
    runner = tune_and_report if asks_for_tuning(definition) else run_with_runner_up
    return runner(definition, options)


@with_keywords(own=Tuning)
def tune(source: "str | Path | pd.DataFrame | None" = None, **settings: Any) -> Results:
    """Pick parameters on validation queries, other seeds or a log's start, and report on the rest.

    The results are those of the chosen learners. All that were tried are in
    `Results(results.folder / "tuning")`.

    Parameters
    ----------
    source
        A log or a TOML file. Without it, a simulation.

    Examples
    --------
    >>> import regretlab
    >>> tuned = regretlab.tune(learner="perceptron", vary={"batch": [1, 500]}, steps=200, seeds=2)
    >>> tuned.summary["learner"].tolist()
    ['perceptron,batch=1']
    """
    runner = functools.partial(tune_and_report, must_choose=True)
    if isinstance(source, str | Path) and Path(source).suffix.lower() == ".toml":
        return launch(read_definition(source).overridden, settings, runner)
    fixed = {} if source is None else {"log": source}
    return launch(lambda rest: Definition.of("tune", rest | fixed), settings, runner)
