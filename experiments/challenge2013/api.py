"""`challenge` scores learners as the 2013 name challenge did, and `train` fits one to a log."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from regretlab.environments.names.challenge_split import FEWEST_NAMES, Split, split_log
from regretlab.environments.names.hindsight import no_utility
from regretlab.environments.names.replay import Replay
from regretlab.environments.names.search_log import SearchLog
from regretlab.experiments.challenge2013 import LOG_SETTINGS, RUN_OPTIONS, TRAIN_SETTINGS
from regretlab.experiments.challenge2013.entries import enter
from regretlab.experiments.challenge2013.results import ChallengeResults
from regretlab.experiments.challenge2013.settings import define, only_part
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import Part, Run
from regretlab.experiments.config.keywords import with_keywords
from regretlab.experiments.config.settings import RunOptions, Specs, settings_in
from regretlab.experiments.execution.compatibility import check_compatibility
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.experiments.execution.missing_runs import play_missing_runs
from regretlab.experiments.execution.progress import (
    status,
    status_console,
    training_bar,
)
from regretlab.experiments.execution.tasks import Task
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.launch import launch
from regretlab.experiments.models.fitting import fit
from regretlab.experiments.models.model import Model
from regretlab.experiments.models.model_file import Contents
from regretlab.experiments.models.online import OnlineContents
from regretlab.experiments.plugins.trust import taking_trust
from regretlab.experiments.storage.kinds import CHALLENGE, EXPERIMENT
from regretlab.experiments.storage.manifest import manifest_of
from regretlab.experiments.storage.store import Store
from regretlab.experiments.training import model_of
from regretlab.learners.bpr_fm.offline import OfflineBprFm
from regretlab.learners.saved.learner import SavedLearner
from regretlab.simulator.errors import InputError


@taking_trust
@with_keywords(only=[*RUN_OPTIONS, "progress", "trust", *LOG_SETTINGS])
def challenge(
    log: str | Path | Sequence[str | Path] | pd.DataFrame,
    *,
    learner: Specs | None = None,
    seeds: int | list[int] | None = None,
    **settings: Any,
) -> ChallengeResults:
    """Score learners by the 2013 challenge's split and MAP@1000.

    Errors and folders are as in `simulate`.

    Parameters
    ----------
    log
        A file, a list of files or a DataFrame, with a user, an item and a time.
    learner
        Any learners, as in `simulate`; bpr-fm and popularity. Here bpr-fm is trained offline, and
        also takes `epochs`, `sampling`, `tau` and `checkpoints`.
    seeds
        How many seeds, or a list of them; 3, or 1 for a learner that draws nothing. They decide
        training and ties, never the split.

    Examples
    --------
    >>> import pandas as pd, regretlab
    >>> log = pd.DataFrame({"user": [*"aaaaabbb"], "item": [*"vwxyzyzy"], "time": range(8)})
    >>> results = regretlab.challenge(log, learner="popularity")
    >>> results.held_out[["user", "name", "rank"]].to_numpy().tolist()
    [['a', 'y', 1], ['a', 'z', 2]]
    """
    settings |= {
        name: one for name, one in (("learner", learner), ("seeds", seeds)) if one is not None
    }
    defined = functools.partial(define, "challenge", log, learners="bpr-fm,popularity")
    return launch(defined, settings, _run_challenge)


@taking_trust
@with_keywords(only=[*TRAIN_SETTINGS, "trust"])
@safe_interrupts()
def train(
    log: str | Path | Sequence[str | Path] | pd.DataFrame,
    *,
    learner: Specs | None = None,
    seed: int = 0,
    progress: bool = True,
    **settings: Any,
) -> Model:
    """Train a learner on a whole log, or let a saved one go on with it.

    Parameters
    ----------
    log
        A file, a list of files or a DataFrame, with a user, an item and a time.
    learner
        Any that runs on a log, such as "hybrid" or "bpr-fm,factors=64,epochs=5"; bpr-fm. That one
        is trained offline unless it gets `items`, `catalogue` or `exclude_seen`, and any other by
        one replay. A saved learner goes on as in `Model.update`.
    seed
        The seed of training.
    progress
        Show a progress bar.

    Examples
    --------
    >>> import pandas as pd, regretlab
    >>> log = pd.DataFrame({"user": [*"aabb"], "item": ["ida", "eva"] * 2, "time": range(4)})
    >>> regretlab.train(log, learner="bpr-fm,epochs=2").names
    ['eva', 'ida']
    """
    if "seeds" in settings:
        raise InputError("train makes one model: give `seed`, not `seeds`")
    chosen = {"seeds": [seed]} | ({} if learner is None else {"learner": learner})
    part = only_part(define("train", log, settings | chosen, "bpr-fm"))
    run, *others = part.runs
    if others:
        raise InputError(f"train takes one learner, not {len(part.runs)}")
    config = run.configuration.learner.make()
    if isinstance(config, SavedLearner) and config.header.past:
        for name in (name for name in settings_in("rule") if settings.get(name) is not None):
            raise InputError(f"{config.label} goes on under its own rules, and takes no `{name}`")
        return Model(OnlineContents(config)).update(log, progress=progress, **settings)
    with status(status_console(progress), "Loading and checking"):
        whole = _load(part)
        _check_learners(part, whole)
    with training_bar(progress) as (note, advance), one_thread():
        for text in whole.log.notes:
            note(text)
        if not isinstance(config, OfflineBprFm):
            return model_of(run, SearchLog(whole), advance)
        ensemble, _ = fit(config, whole.log, whole.catalogue, part.seeds[0], advance)
    return Model(Contents.of(ensemble, whole.log))


def _run_challenge(definition: Definition, options: RunOptions) -> ChallengeResults:
    part = only_part(definition)

    def prepare(missing: list[Run]) -> tuple[list[Task], dict[str, Any]]:
        whole = _load(part)
        split = split_log(whole.log)
        _check(part, whole, split)
        return [Task(enter, run, whole, 1) for run in missing], _manifest(definition, part, split)

    store = Store(options.out, CHALLENGE)
    return play_missing_runs([part], store, options, prepare, lambda: ChallengeResults(options.out))


def _load(part: Part) -> Replay:
    """The whole log. Tied rows are shuffled once, so that all seeds share one split."""
    source = part.configurations[0].data_source.load()
    assert isinstance(source, SearchLog)
    return source.for_seed(0)


def _check(part: Part, whole: Replay, split: Split) -> None:
    if not split.cases:
        source = part.configurations[0].data_source.data.log or "the log"
        cause = (
            f"{source}: has no test user. She needs {FEWEST_NAMES} different names in all, and two "
            "listed names that she entered before making them a favourite."
        )
        raise InputError(" ".join([cause, *whole.log.notes]))
    _check_learners(part, whole)


def _check_learners(part: Part, whole: Replay) -> None:
    world = whole.open(no_utility(), part.configurations[0].settings.k)
    spec = whole.episode(world, float("nan"), 0, []).spec
    for configuration in part.configurations:
        check_compatibility(configuration, spec)


def _manifest(definition: Definition, part: Part, split: Split) -> dict[str, Any]:
    manifest, log = manifest_of(definition, [part]), split.training
    # The settings move to another key, or `regretlab run` would rerun them as a replay.
    [settings] = manifest.pop(EXPERIMENT.settings_key)["parts"]
    sizes = {"test_users": len(split.cases), "users": len(log.user_ids), "names": len(log.names)}
    return manifest | {
        CHALLENGE.settings_key: settings,
        "split": sizes | {"training_rows": len(log.items), "notes": log.notes},
    }
