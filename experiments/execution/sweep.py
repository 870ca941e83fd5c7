"""Carries out an experiment: checks all of it, runs what is missing, and sums it up."""

import contextlib
from collections.abc import Iterator
from typing import Any

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from regretlab.environments.protocols import Environment, EnvironmentConfig
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import Part, Run, expand
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.execution import cluster, workers
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.experiments.execution.running import check_pairing, env_config_of
from regretlab.experiments.execution.workers import Outcome, Task
from regretlab.experiments.plugins.failures import explain
from regretlab.experiments.results import Results
from regretlab.experiments.storage.manifest import manifest_of
from regretlab.experiments.storage.store import Store
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError


@safe_interrupts()
def run_experiment(definition: Definition, options: RunOptions) -> Results:
    """A failed run leaves the others standing, and is named in the results' `failures`."""
    console = Console(stderr=True, quiet=not options.progress, markup=False, highlight=False)
    parts, store = expand(definition), Store(options.out)
    store.check_usable()
    runs = [run for part in parts for run in part.runs]
    missing = [run for run in runs if not store.has(run.id)]
    with console.status("Loading and checking"):
        tasks, lengths = _prepare(missing)
    manifest = manifest_of(definition, parts)

    with contextlib.ExitStack() as held:
        client = (
            held.enter_context(cluster.connected(options.scheduler)) if options.scheduler else None
        )
        held.enter_context(store.opened())
        store.begin(manifest, {run.id for run in runs})
        if len(missing) < len(runs):
            console.print(f"{len(runs) - len(missing)} of {len(runs)} runs are done already.")
        reasons = dict(_play(tasks, lengths, store, options, client, console))
        results = Results(options.out, parts)
        results.manifest["failures"] = {
            run.id: f"{_name(run, parts)}: {reasons[run.id]}" for run in runs if run.id in reasons
        }
        # If the disk is full, the runs that it cost must still be named.
        tolerated = (OSError,) if reasons else ()
        with contextlib.suppress(*tolerated), console.status("Summing up"):
            store.write_manifest(results.manifest)
            results.write(report=options.report)
    return results


def _prepare(runs: list[Run]) -> tuple[list[Task], dict[str, int]]:
    """Load each source once, and refuse what cannot run. Also gives each run's requests."""
    environments: dict[int, Environment] = {}
    described: dict[tuple[int, EnvironmentConfig], Any] = {}
    requests: dict[str, int] = {}
    for run in runs:
        configuration, data_source = run.configuration, id(run.configuration.data_source)
        if configuration.id in requests:
            continue
        if data_source not in environments:
            environments[data_source] = configuration.data_source.load()
        key = data_source, env_config_of(run)
        if key not in described:
            episode = _first_episode(
                environments[data_source], key[1], configuration.data_source.world
            )
            described[key] = episode.spec, episode.n_requests
        spec, requests[configuration.id] = described[key]
        if configuration.settings.warm_up >= requests[configuration.id]:
            raise InputError(f"the warm-up leaves none of the {requests[configuration.id]} steps")
        check_pairing(configuration, spec)
    tasks = [Task(run, environments[id(run.configuration.data_source)]) for run in runs]
    return tasks, {run.id: requests[run.configuration.id] for run in runs}


def _first_episode(
    environment: Environment, env_config: EnvironmentConfig, world: Component
) -> Episode:
    try:
        return environment.new_episode(env_config)
    except Exception as error:
        if not world.code:
            raise
        raise InputError(f"{world.label} gives no query: {explain(error)}") from error


def _play(
    tasks: list[Task],
    lengths: dict[str, int],
    store: Store,
    options: RunOptions,
    client: Any,
    console: Console,
) -> Iterator[Outcome]:
    """Play the tasks under a progress bar, and yield those that fail."""
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    with Progress(*columns, console=console, disable=not tasks or not options.progress) as progress:
        bar = progress.add_task(f"0/{len(tasks)} runs", total=sum(lengths.values()))
        if client:
            outcomes = cluster.on_cluster(tasks, store, client)
        elif options.jobs != 1:
            outcomes = workers.in_parallel(tasks, store, options.jobs)
        else:
            outcomes = workers.in_this_process(tasks, store, lambda n: progress.advance(bar, n))
        played = 0
        for count, outcome in enumerate(outcomes, 1):
            played += lengths[outcome.run_id]
            progress.update(bar, completed=played, description=f"{count}/{len(tasks)} runs")
            if outcome.failure:
                yield outcome


def _name(run: Run, parts: list[Part]) -> str:
    columns = run.configuration.columns
    swept = next(part.swept for part in parts if part.name == columns["part"])
    details = [f"{name} {columns[name]}" for name in swept if columns[name] is not None]
    details = [columns["part"], *details, f"seed {run.seed}"]
    return f"{columns['learner']} ({', '.join(filter(None, details))})"
