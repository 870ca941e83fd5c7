"""Carries out an experiment or a challenge: executes the runs that its result folder lacks.

The runs are validated first, and the summaries and the report are written last.
"""

import collections
import contextlib
import contextvars
import os
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeVar

from rich.console import Console

from regretlab.experiments.config.grid import Part, Run
from regretlab.experiments.config.seeds import needing_more_seeds
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.execution import cluster, workers
from regretlab.experiments.execution.compiling_ahead import with_helpers
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.experiments.execution.memory import memory_for_feedback
from regretlab.experiments.execution.progress import (
    DONE,
    Bar,
    advising,
    new_counters,
    set_done,
    status,
    status_console,
)
from regretlab.experiments.execution.run_context import why_outdated
from regretlab.experiments.execution.tasks import Task
from regretlab.experiments.execution.tracebacks import Failure
from regretlab.experiments.plugins.compiling import say, saying_what_runs_plain
from regretlab.experiments.storage.kinds import PLAYED_ONCE
from regretlab.experiments.storage.store import Store

# What the first failed run raised. One call of a public function may run several experiments.
first_error = contextvars.ContextVar[BaseException | None]("first_error", default=None)


class Readable(Protocol):
    """The results in a folder."""

    manifest: dict[str, Any]

    def write(self, report: bool = True) -> None: ...


AnyResults = TypeVar("AnyResults", bound=Readable)


@safe_interrupts()
@with_helpers()
@saying_what_runs_plain()
def play_missing_runs(
    parts: list[Part],
    store: Store,
    options: RunOptions,
    prepare: Callable[[list[Run]], tuple[list[Task], dict[str, Any]]],
    read: Callable[[], AnyResults],
    advice: str = "",
) -> AnyResults:
    """Execute the missing and outdated runs of `parts`, then write and return the results.

    A failed run does not stop the others, and is named in the results' `failures`.
    `prepare` gives the tasks of the missing runs, and the manifest. `read` opens the folder.
    `advice` is printed if the runs take long.
    """
    console, notes = status_console(options.progress), store.check_usable()
    possible = [run for part in parts for run in part.runs]
    with status(console, "Loading and checking"):
        causes = {
            run.id: why_outdated(run.configuration, store.facts(run.id))
            for run in possible
            if store.has(run.id)
        }
        runs, _ = _needed_runs(parts, store)
        to_play = {run.id for run in possible if run.id not in causes or causes[run.id]}
        missing = [run for run in runs if run.id in to_play]
        tasks, manifest = prepare([run for run in possible if missing and run.id in to_play])
    damaged = (
        file
        for run in missing
        if run.id not in causes and (file := store.run_file(run.id)).exists()
    )
    notes += [f"{file} is damaged or incomplete, so its run is played again." for file in damaged]
    for cause, count in collections.Counter(filter(None, (causes.get(r.id) for r in runs))).items():
        notes.append(f"{count} of {len(runs)} runs are played again, since {cause}.")
    if len(missing) < len(runs):
        notes.append(f"{len(runs) - len(missing)} of {len(runs)} runs are done already.")

    with contextlib.ExitStack() as held:
        client = options.scheduler and held.enter_context(cluster.connected(options.scheduler))
        held.enter_context(store.opened())
        for run_id in filter(causes.get, causes):
            store.retire(run_id)
        for note in notes:
            console.print(note, soft_wrap=True)
        failures, begun = {}, set[str]()
        while True:  # the first seeds may show that further ones are needed
            runs, played_once = _needed_runs(parts, store)
            if not (new := {run.id for run in runs} - begun):
                break
            store.begin(manifest | {PLAYED_ONCE: played_once}, begun := begun | new)
            due = [task for task in tasks if task.run.id in new]
            for run, failure in _play(due, parts, store, options.jobs, client, console, advice):
                failures[run.id] = _kept(failure, run, parts, store)
        results = read()
        results.manifest["failures"] = {
            one.id: failures[one.id] for one in runs if one.id in failures
        }
        # If runs failed because the disk is full, they must still be reported.
        tolerated = (OSError,) if failures else ()
        with contextlib.suppress(*tolerated), console.status("Summing up"):
            store.write_manifest(results.manifest)
            results.write(report=options.report)
    return results


def _needed_runs(parts: list[Part], store: Store) -> tuple[list[Run], list[str]]:
    """The runs needed, judging by finished ones, and the ids of configurations with one seed."""
    runs, played_once = [], list[str]()
    for part in parts:
        once = set()
        if part.seeds_as_needed:
            firsts = {one.id: Run(one, part.seeds[0]).id for one in part.configurations}
            facts = {one: store.facts(run) for one, run in firsts.items() if store.has(run)}
            once = firsts.keys() - needing_more_seeds(facts)
        runs += [r for r in part.runs if r.seed == part.seeds[0] or r.configuration.id not in once]
        played_once += sorted(once)
    return runs, played_once


def _play(
    tasks: list[Task],
    parts: list[Part],
    store: Store,
    jobs: int | str,
    client: Any,
    console: Console,
    advice: str,
) -> Iterator[tuple[Run, Failure]]:
    """Play the tasks under a progress bar, and yield those that fail."""
    if not tasks:
        return
    counters, jobs = new_counters(len(tasks)), _jobs_that_fit(tasks, jobs)
    if client:
        outcomes = cluster.on_cluster(tasks, store, counters[DONE], client)
    elif jobs == 1:
        outcomes = workers.in_this_process(tasks, store, counters)
    elif isinstance(jobs, str):
        counters = workers.shared_counters(counters, store)
        outcomes = workers.here_or_in_parallel(tasks, store, counters)
    else:
        counters = workers.shared_counters(counters, store)
        outcomes = workers.in_parallel(dict(enumerate(tasks)), store, jobs)
    bar = Bar(console, f"0/{len(tasks)} runs", counters, sum(task.size for task in tasks))
    bar.names = [_name(task.run, parts) for task in tasks]
    with bar, advising(console, advice, counters[DONE]), contextlib.closing(outcomes):
        for count, (number, failure) in enumerate(outcomes, 1):
            set_done(counters, number, tasks[number].size)
            bar.title = f"{count}/{len(tasks)} runs"
            if failure:
                yield tasks[number].run, failure
            elif tasks[number].run.configuration.compiles:
                say(store.facts(tasks[number].run.id).get("plain", ()))


def _jobs_that_fit(tasks: list[Task], jobs: int | str) -> int | str:
    """`jobs`, lowered if the delayed feedback of so many runs would not fit into memory."""
    fitting = max(1, int(memory_for_feedback() / max(1, *(task.memory for task in tasks))))
    asked = jobs if isinstance(jobs, int) and jobs > 0 else os.cpu_count() or 1
    return fitting if fitting < min(asked, len(tasks)) else jobs


def _kept(failure: Failure, run: Run, parts: list[Part], store: Store) -> str:
    """Store the failure's traceback, and return a sentence on what failed."""
    sentence = f"{_name(run, parts)}: {failure.reason}"
    if first_error.get() is None:
        first_error.set(failure.error)
    if failure.traceback:
        with contextlib.suppress(OSError):  # a full disk may be the very failure
            store.keep_traceback(run.id, f"{sentence}\n\n{failure.traceback}")
    return sentence


def _name(run: Run, parts: list[Part]) -> str:
    columns = run.configuration.columns
    swept = next(part.swept for part in parts if part.name == columns["part"])
    details = [f"{name} {columns[name]}" for name in swept if columns[name] is not None]
    details = [columns["part"], *details, run.configuration.fold, f"seed {run.seed}"]
    return f"{columns['learner']} ({', '.join(filter(None, details))})"
