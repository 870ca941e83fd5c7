"""One run of the 2013 name challenge: trains a learner, and ranks names for each test user.

A `Case` is a test user. Her last two new names are held out of training.
"""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.environments.names.challenge_split import Case, best_names, held_out_ranks, split_log
from regretlab.environments.names.replay import Replay
from regretlab.environments.names.search_log import SearchLog
from regretlab.environments.names.world import NameWorld
from regretlab.environments.readers.datasets import Log
from regretlab.experiments.config.grid import Run
from regretlab.experiments.execution.run_context import RunContext, run_context
from regretlab.experiments.execution.running import env_config_of, start
from regretlab.experiments.execution.tasks import Advance
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.models.fitting import case_scores, fit, prefixes_of
from regretlab.experiments.models.model_file import Contents, write_model
from regretlab.experiments.storage.store import RUN_FACTS
from regretlab.learners.bpr_fm.offline import OfflineBprFm
from regretlab.simulator.components import wrap_learner
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import RunError
from regretlab.simulator.jit.compiling import compile_timer
from regretlab.simulator.jit.failures import in_one_line
from regretlab.simulator.loop import check_scores
from regretlab.simulator.protocols import Arrival, Floats, Ints
from regretlab.simulator.rng import fold_in, key_for
from regretlab.simulator.simulation import Simulation

_USERS_AT_ONCE = 1000
_TEXT = pa.dictionary(pa.int32(), pa.string())
_SCHEMA = pa.schema(
    {"learner": _TEXT, "seed": pa.int64(), "user": _TEXT, "rank": pa.int16(), "name": _TEXT}
)


def enter(run: Run, whole: Replay, draft: Path, advance: Advance) -> None:
    """Write the run's rankings and, if it makes one, its model.

    Training counts as one half of the progress, and ranking as the other.
    """
    with run_context(run.configuration) as context:
        _enter(run, whole, draft, advance, context)


def _enter(run: Run, whole: Replay, draft: Path, advance: Advance, context: RunContext) -> None:
    split, learner = split_log(whole.log), run.configuration.learner.make()
    facts: dict[str, Any] = {"run": run.id, "learner": run.configuration.learner.label}
    facts |= {"seed": run.seed, "checkpoints": [], "offers": ["fixed_requests"]}
    scores: Iterator[Any]
    has_drawn = True

    def halfway(share: float) -> None:
        advance(share / 2)

    with pq.ParquetWriter(draft / "rankings.parquet", _SCHEMA) as writer:
        began = time.perf_counter()
        with one_thread(), compile_timer() as compiling:
            if isinstance(learner, OfflineBprFm):
                model, choices = fit(learner, split.training, whole.catalogue, run.seed, halfway)
                facts["checkpoints"] = [choice._asdict() for choice in choices]
                with (draft / "model.npz").open("wb") as file:
                    write_model(Contents.of(model, split.training), file)
                scores = case_scores(model, split.cases, prefixes_of(whole.catalogue))
            else:
                training = Replay.of(split.training, whole.catalogue)
                episode, simulation = _replayed(run, training, halfway)
                scores = _scores_after(training, episode, simulation, split.cases)
                has_drawn = simulation.is_random
            facts["held_out"], scores = [], _counted(scores, halfway, 1 / len(split.cases))
            for first in range(0, len(split.cases), _USERS_AT_ONCE):
                cases = split.cases[first : first + _USERS_AT_ONCE]
                facts["held_out"] += _write_rankings(run, split.training, cases, scores, writer)
        facts["seconds"] = time.perf_counter() - began - compiling()
        writer.add_key_value_metadata({RUN_FACTS: json.dumps(facts | context.facts(has_drawn))})


def _counted(scores: Iterator[Any], advance: Advance, share: float) -> Iterator[Any]:
    for one in scores:
        advance(share)
        yield one


def _replayed(run: Run, replay: Replay, advance: Advance) -> tuple[Episode, Simulation]:
    episode = SearchLog(replay).new_episode(env_config_of(run))
    simulation = start(run, episode)
    with one_thread():  # once more, for the libraries that `start` has imported
        simulation.run(lambda steps: advance(len(steps) / episode.n_requests))
    return episode, simulation


def _scores_after(
    replay: Replay, episode: Episode, simulation: Simulation, cases: list[Case]
) -> Iterator[Floats]:
    """An online learner's scores for each case, asked for when the replay has ended."""
    learner, world = wrap_learner(simulation.learner, episode.spec), episode.world
    now = float(replay.log.times.max(initial=0))
    assert isinstance(world, NameWorld)
    for number, (user, history, *_) in enumerate(cases, episode.n_requests):
        request = world.request_after(Arrival(number, now, user, episode.n_requests), history)
        try:
            scores = learner.score(request)
            check_scores(scores, len(world.everything))
        except Exception as error:
            place = f"for the test user {replay.log.user_ids[user]}"
            raise RunError(f"failed {place}: the learner raised {in_one_line(error)}") from error
        yield scores


def _write_rankings(
    run: Run, log: Log, cases: list[Case], scores: Iterator[Any], writer: pq.ParquetWriter
) -> list[tuple[str, str, int]]:
    """Write each case's ranking from the next `scores`. Returns (user, held-out name, rank)."""
    ties = key_for(run.seed, "challenge ties")
    rankings = [best_names(next(scores), case.known, fold_in(ties, case.user)) for case in cases]
    users, lengths = [log.user_ids[case.user] for case in cases], list(map(len, rankings))
    columns = [
        _text(np.zeros(sum(lengths), np.int64), [run.configuration.learner.label]),
        np.full(sum(lengths), run.seed),
        _text(np.repeat(np.arange(len(cases)), lengths), users),
        np.concatenate([np.arange(1, length + 1) for length in lengths]),
        _text(np.concatenate(rankings), log.names),
    ]
    writer.write_table(pa.table(columns, schema=_SCHEMA))
    return [
        (user, log.names[name], rank)
        for user, case, ranking in zip(users, cases, rankings)
        for name, rank in zip(case.held_out, held_out_ranks(ranking, case.held_out))
    ]


def _text(codes: Ints, texts: list[str]) -> pa.DictionaryArray:
    """`texts[codes]` as a categorical array. Equal texts, such as a shared title, get one code."""
    return pa.array(texts, pa.string()).dictionary_encode().take(codes)
