"""Hands back a trained learner: from its file, or by playing its run again."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from regretlab.environments.protocols import Environment
from regretlab.experiments.config.definition import read_definition
from regretlab.experiments.config.finding import open_saved
from regretlab.experiments.config.grid import Part, Run, expand
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.experiments.execution.run_context import RunContext, run_context
from regretlab.experiments.execution.running import env_config_of, start
from regretlab.experiments.execution.saving import saved_learner
from regretlab.experiments.execution.tasks import Advance
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.messages import unknown
from regretlab.experiments.models.model import Model
from regretlab.experiments.models.online import OnlineContents
from regretlab.experiments.plugins.compiling import with_python_fallback
from regretlab.experiments.plugins.opened_files import have_changed
from regretlab.experiments.plugins.trust import trusting
from regretlab.experiments.storage.store import Store
from regretlab.learners.saved.learner import SavedLearner
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.simulation import Simulation


def find_run(
    folder: Path, manifest: dict[str, Any], parts: list[Part] | None, which: dict[str, Any]
) -> Run:
    """The one run with the settings in `which`. Raises if its data or code have since changed."""
    matches = []
    for part in parts or expand(read_definition(folder)):
        selected = {"seed": part.seeds[0]} | which
        for run in part.runs:
            columns = run.configuration.columns | {"seed": run.seed}
            for name in selected.keys() - columns.keys():
                raise unknown("setting", name, columns)
            if all(columns[name] == value for name, value in selected.items()):
                matches.append(run)
    if len(matches) != 1:
        raise InputError(f"{len(matches)} runs match {which}; name the settings of exactly one")
    [run] = matches
    is_stale = have_changed(Store(folder).facts(run.id).get("inputs", {}))
    if run.configuration.id not in manifest["configurations"] or is_stale:
        raise InputError(f"the data or the code have changed since {folder} was written")
    return run


def train_again(run: Run, environment: Environment) -> Any:
    def train() -> Any:
        with _played(run, environment) as (_, simulation, context):
            context.shared.hand_to(simulation.learner)
        return simulation.learner

    return with_python_fallback(train, run.configuration.compiles)


def model_of(run: Run, environment: Environment, advance: Advance = lambda share: None) -> Model:
    def train() -> SavedLearner:
        with _played(run, environment, advance) as (episode, simulation, _):
            return saved_learner(run, episode, simulation)

    return Model(OnlineContents(with_python_fallback(train, run.configuration.compiles)))


@contextlib.contextmanager
def _played(
    run: Run, environment: Environment, advance: Advance = lambda share: None
) -> Iterator[tuple[Episode, Simulation, RunContext]]:
    """Play a run to its end, and yield it while its plug-ins are still isolated."""
    with safe_interrupts(), run_context(run.configuration) as context:
        with one_thread():
            episode = environment.new_episode(env_config_of(run))
            simulation = start(run, episode)
        with one_thread():  # once more, for the libraries that `start` has imported
            simulation.run(lambda steps: advance(len(steps) / episode.n_requests))
        yield episode, simulation, context


def load_learner(path: str | Path, *, trust: bool = False, code: Any = None) -> Any:
    """Read a saved learner, and give it as `Results.trained` does.

    Parameters
    ----------
    path
        A file from `save_learners`, or from `train` of a learner other than bpr-fm.
    trust, code
        As in `Model.load`.

    Examples
    --------
    >>> import regretlab
    >>> results = regretlab.simulate(learner="perceptron", steps=100, seeds=1, save_learners=True)
    >>> regretlab.load_learner(results.runs["learner_file"][0]).weights.shape
    (30,)
    """
    with trusting(trust):
        return open_saved(path, code).as_trained()
