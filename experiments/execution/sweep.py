"""Carries out an experiment: checks all of it, runs what is missing, and sums it up."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from environments.protocols import Source, Staging
from experiments.config.components import Component
from experiments.config.definition import Definition
from experiments.config.grid import Part, Run, expand
from experiments.execution import cluster, workers
from experiments.execution.interrupts import safe_interrupts
from experiments.execution.running import check_pairing, staging_of
from experiments.execution.workers import Outcome, Task
from experiments.results import Results
from experiments.storage.manifest import manifest_of
from experiments.storage.store import Store
from simulator.episode import Scene
from simulator.errors import InputError

MAX_JOBS = 1024


@dataclass(frozen=True)
class Venue:
    """Where and how an experiment runs. None of it changes a result."""

    out: Path
    jobs: int = 1
    scheduler: str | None = None
    report: bool = True
    progress: bool = True

    def __post_init__(self) -> None:
        if not (1 <= self.jobs <= MAX_JOBS or self.jobs == -1):
            raise InputError(
                f"jobs = {self.jobs}: must be from 1 to {MAX_JOBS}, or −1 for all cores"
            )


@safe_interrupts()
def carry_out(definition: Definition, venue: Venue) -> Results:
    """A failed run leaves the others standing, and is named in the results' `failures`."""
    console = Console(stderr=True, quiet=not venue.progress, markup=False, highlight=False)
    parts, store = expand(definition), Store(venue.out)
    store.check_usable()
    runs = [run for part in parts for run in part.runs]
    missing = [run for run in runs if not store.has(run.id)]
    with console.status("Loading and checking"):
        tasks, lengths = _prepare(missing)
    manifest = manifest_of(definition, parts)

    with contextlib.ExitStack() as held:
        client = held.enter_context(cluster.connected(venue.scheduler)) if venue.scheduler else None
        held.enter_context(store.opened())
        store.begin(manifest, {run.id for run in runs})
        if len(missing) < len(runs):
            console.print(f"{len(runs) - len(missing)} of {len(runs)} runs are done already.")
        reasons = dict(_play(tasks, lengths, store, venue, client, console))
        results = Results(venue.out, parts)
        results.manifest["failures"] = {
            run.id: f"{_name(run, parts)}: {reasons[run.id]}" for run in runs if run.id in reasons
        }
        # If the disk is full, the runs that it cost must still be named.
        tolerated = (OSError,) if reasons else ()
        with contextlib.suppress(*tolerated), console.status("Summing up"):
            store.write_manifest(results.manifest)
            results.write(report=venue.report)
    return results


def _prepare(runs: list[Run]) -> tuple[list[Task], dict[str, int]]:
    """Load each source once, and refuse what cannot run. Also gives each run's requests."""
    sources: dict[int, Source] = {}
    staged: dict[tuple[int, Staging], Any] = {}
    requests: dict[str, int] = {}
    for run in runs:
        configuration, origin = run.configuration, id(run.configuration.origin)
        if configuration.id in requests:
            continue
        if origin not in sources:
            sources[origin] = configuration.origin.load()
        key = origin, staging_of(run)
        if key not in staged:
            scene = _first_scene(sources[origin], key[1], configuration.origin.world)
            staged[key] = scene.briefing, scene.n_requests
        briefing, requests[configuration.id] = staged[key]
        if configuration.settings.warm_up >= requests[configuration.id]:
            raise InputError(f"the warm-up leaves none of the {requests[configuration.id]} steps")
        check_pairing(configuration, briefing)
    tasks = [Task(run, sources[id(run.configuration.origin)]) for run in runs]
    return tasks, {run.id: requests[run.configuration.id] for run in runs}


def _first_scene(source: Source, staging: Staging, world: Component) -> Scene:
    try:
        return source.stage(staging)
    except Exception as error:
        if not world.code:
            raise
        raise InputError(f"{world.label} gives no query: {workers.explain(error)}") from error


def _play(
    tasks: list[Task],
    lengths: dict[str, int],
    store: Store,
    venue: Venue,
    client: Any,
    console: Console,
) -> Iterator[Outcome]:
    """Play the tasks under a progress bar, and yield those that fail."""
    columns = *Progress.get_default_columns(), TimeElapsedColumn()
    with Progress(*columns, console=console, disable=not tasks or not venue.progress) as progress:
        bar = progress.add_task(f"0/{len(tasks)} runs", total=sum(lengths.values()))
        if client:
            outcomes = cluster.on_cluster(tasks, store, client)
        elif venue.jobs != 1:
            outcomes = workers.in_parallel(tasks, store, venue.jobs)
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
