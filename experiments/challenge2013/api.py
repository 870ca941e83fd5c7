"""`challenge` and `train` as Python functions. Settings are named as the flags are."""

import functools
from collections.abc import Iterator
from typing import Any

import pandas as pd
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn

from regretlab.environments.names.challenge_split import FEWEST_NAMES, Split, split_log
from regretlab.environments.names.hindsight import no_utility
from regretlab.environments.names.world import Replay
from regretlab.experiments.challenge2013.entries import enter
from regretlab.experiments.challenge2013.folder import HELD_OUT, ChallengeStore
from regretlab.experiments.challenge2013.plan import define, load, plan
from regretlab.experiments.challenge2013.results import ChallengeResults
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import Part, Run
from regretlab.experiments.config.settings import RunOptions
from regretlab.experiments.execution import workers
from regretlab.experiments.execution.running import check_pairing
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.launch import launch
from regretlab.experiments.models.fitting import fit
from regretlab.experiments.models.model import Model
from regretlab.experiments.models.model_file import Contents
from regretlab.experiments.reporting.table_formats import write_csv
from regretlab.experiments.storage.manifest import manifest_of
from regretlab.learners.bpr_fm.offline import OfflineBprFm
from regretlab.simulator.errors import InputError


def challenge(log: Any, **settings: Any) -> ChallengeResults:
    """Score learners by the 2013 challenge's MAP@1000 on a log, given as a path or a DataFrame.

    It takes `learner`, `seeds`, `names` and the settings of a log's format; and `out`, `jobs`,
    `report` and `progress`, as `simulate` does.
    """
    defined = functools.partial(define, "challenge", log, learners="bpr-fm,popularity")
    return launch(defined, settings, _hold)  # type: ignore[arg-type, return-value]


def train(log: Any, *, seed: int = 0, progress: bool = True, **settings: Any) -> Model:
    """Train BPR-FM on a whole log, as `challenge` does on its training rows.

    It takes a `learner` such as "bpr-fm,factors=64", `names` and the settings of a log's format.
    """
    if "seeds" in settings:
        raise InputError("train makes one model: give `seed`, not `seeds`")
    part = plan(define("train", log, settings | {"seeds": [seed]}, "bpr-fm"))
    learner, *others = (one.learner.make() for one in part.configurations)
    if others or not isinstance(learner, OfflineBprFm):
        raise InputError("train takes one learner, and only bpr-fm can be saved")
    console = _console(progress)
    with console.status("Loading and checking"):
        whole = load(part)
    for note in whole.log.notes:
        console.print(f"Note: {note}", soft_wrap=True)
    with _progress(console) as bar, one_thread():
        advance = functools.partial(bar.advance, bar.add_task("Training", total=1))
        ensemble, _ = fit(learner, whole.log, whole.catalogue, part.seeds[0], advance)
    return Model(Contents.of(ensemble, whole.log))


def _hold(definition: Definition, options: RunOptions) -> ChallengeResults:
    """A failed run leaves the others standing, and is named in the results' `failures`."""
    if options.scheduler:
        raise InputError("a challenge runs on this machine: give `jobs`, not `scheduler`")
    part, store, console = plan(definition), ChallengeStore(options.out), _console(options.progress)
    store.check_usable()
    with console.status("Loading and checking"):
        whole = load(part)
        split = split_log(whole.log)
        _check(part, whole, split)
    manifest, run_ids = _manifest(definition, part, split), [run.id for run in part.runs]

    with store.opened():
        store.begin(manifest, run_ids)
        write_csv(_held_out(split), store.folder / HELD_OUT)
        missing = [run for run in part.runs if not store.is_finished(run.id)]
        if len(missing) < len(run_ids):
            console.print(f"{len(run_ids) - len(missing)} of {len(run_ids)} runs are done already.")
        manifest["failures"] = dict(_play(missing, whole, store, options.jobs, console))
        store.write_manifest(manifest)
        store.feature_model(run_ids)
        results = ChallengeResults(options.out)
        with console.status("Summing up"):
            results.write(report=options.report)
    return results


def _check(part: Part, whole: Replay, split: Split) -> None:
    if not split.cases:
        source = part.configurations[0].data_source.data.log or "the log"
        cause = (
            f"{source}: has no test user. She needs {FEWEST_NAMES} different names in all, and two "
            "listed names that she entered before making them a favourite."
        )
        raise InputError(" ".join([cause, *whole.log.notes]))
    world = whole.open(no_utility(), part.configurations[0].settings.k)
    spec = whole.episode(world, float("nan"), 0, []).spec
    for configuration in part.configurations:
        check_pairing(configuration, spec)


def _manifest(definition: Definition, part: Part, split: Split) -> dict[str, Any]:
    manifest, log = manifest_of(definition, [part]), split.training
    # Under another key, since `regretlab run` would make a replay of it.
    [settings] = manifest.pop("experiment")["parts"]
    sizes = {"test_users": len(split.cases), "users": len(log.user_ids), "names": len(log.names)}
    return manifest | {
        "challenge": settings,
        "split": sizes | {"training_rows": len(log.items), "notes": log.notes},
        "runs": [run.id for run in part.runs],
    }


def _held_out(split: Split) -> pd.DataFrame:
    users, names = split.training.user_ids, split.training.names
    pairs = [(users[case.user], names[name]) for case in split.cases for name in case.held_out]
    return pd.DataFrame(pairs, columns=["user", "name"])


def _play(
    runs: list[Run], whole: Replay, store: ChallengeStore, jobs: int, console: Console
) -> Iterator[tuple[str, str]]:
    """Yields the id of each run that fails, with a sentence on why."""
    tasks, play = [workers.Task(run, whole) for run in runs], functools.partial(enter, store)
    names = {run.id: f"{run.configuration.learner.label} (seed {run.seed})" for run in runs}
    if not runs:
        return
    with _progress(console) as progress:
        bar = progress.add_task(f"0/{len(runs)} runs", total=len(runs))
        if jobs == 1:
            advance = functools.partial(progress.advance, bar)
            outcomes = workers.in_this_process(tasks, store, advance, play)
        else:
            outcomes = workers.in_parallel(tasks, store, jobs, play)
        for count, (run_id, failure) in enumerate(outcomes, 1):
            progress.update(bar, completed=count, description=f"{count}/{len(runs)} runs")
            if failure:
                yield run_id, f"{names[run_id]}: {failure}"


def _console(shown: bool) -> Console:
    return Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False)


def _progress(console: Console) -> Progress:
    columns = *Progress.get_default_columns()[:-1], TimeElapsedColumn()
    return Progress(*columns, console=console, disable=console.quiet)
