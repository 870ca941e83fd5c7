"""Plays a finished run again, to hand back its trained learner."""

from pathlib import Path
from typing import Any

from experiments.definition import read_definition
from experiments.grid import Part, expand
from experiments.interrupts import safe_interrupts
from experiments.messages import unknown
from experiments.running import staging_of, start
from experiments.threads import one_thread
from simulator.errors import InputError


@safe_interrupts()
def train_again(
    folder: Path, manifest: dict[str, Any], parts: list[Part] | None, which: dict[str, Any]
) -> Any:
    matches = []
    for part in parts or expand(read_definition(folder)):
        wanted = {"seed": part.seeds[0]} | which
        for run in part.runs:
            columns = run.configuration.columns | {"seed": run.seed}
            for name in wanted.keys() - columns.keys():
                raise unknown("setting", name, columns)
            if all(columns[name] == value for name, value in wanted.items()):
                matches.append(run)
    if len(matches) != 1:
        raise InputError(f"{len(matches)} runs match {which}; name the settings of exactly one")
    [run] = matches
    if run.configuration.id not in manifest["configurations"]:
        raise InputError(f"the data or the code have changed since {folder} was written")
    source = run.configuration.origin.load()
    with one_thread():
        simulation = start(run, source.stage(staging_of(run)))
    with one_thread():
        simulation.run(lambda steps: None)
    return simulation.learner
