"""Plays a finished run again, to hand back its trained learner."""

from pathlib import Path
from typing import Any

from regretlab.environments.names.search_log import SearchLog
from regretlab.environments.names.searchers import Searchers
from regretlab.environments.protocols import Environment
from regretlab.experiments.config.definition import read_definition
from regretlab.experiments.config.grid import Part, Run, expand
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.experiments.execution.running import env_config_of, start
from regretlab.experiments.execution.scope import scope_of
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.messages import unknown
from regretlab.experiments.models.model import Model
from regretlab.experiments.models.model_file import Contents
from regretlab.experiments.plugins.opened_files import have_changed
from regretlab.experiments.storage.store import Store
from regretlab.learners.bpr_fm.config import BprFm
from regretlab.learners.bpr_fm.offline_ensemble import Ensemble
from regretlab.simulator.errors import InputError


def find_run(
    folder: Path, manifest: dict[str, Any], parts: list[Part] | None, which: dict[str, Any]
) -> Run:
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


@safe_interrupts()
def train_again(run: Run, environment: Environment) -> Any:
    with scope_of(run.configuration) as scope:
        with one_thread():
            simulation = start(run, environment.new_episode(env_config_of(run)))
        with one_thread():
            simulation.run(lambda steps: None)
        scope.shared.hand_to(simulation.learner)
    return simulation.learner


def model_of(run: Run, environment: Environment) -> Model:
    is_bpr_fm = run.configuration.learner.maker is BprFm
    if not (is_bpr_fm and isinstance(environment, SearchLog | Searchers)):
        raise InputError("only a bpr-fm that was trained on names can become a model")
    log = (
        environment.replay.log
        if isinstance(environment, SearchLog)
        else environment.log(env_config_of(run))
    )
    if log.item_table or log.context:
        raise InputError(
            "a model holds neither `items`, `features` nor a growing catalogue; "
            "`trained` gives the learner with them"
        )
    learner = train_again(run, environment)
    return Model(Contents.of(Ensemble.of(learner.factors, learner.prefixes), log))
