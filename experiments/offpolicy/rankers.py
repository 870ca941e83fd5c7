"""Finds the rankers that are to be judged on an impression log, and gets their scores.

A ranker is `uniform` (random order), a table of scores by query and item, or a learner.
"""

import contextlib
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regretlab.environments.impressions.candidates import Candidates
from regretlab.environments.impressions.situations import Situations
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.environments.readers.impressions.listed_items import with_candidates
from regretlab.environments.readers.impressions.rankers import (
    Pairs,
    Scores,
    is_trec_run,
    read_scores,
)
from regretlab.environments.users.logged_pages import LoggedPages
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.finding import find
from regretlab.experiments.config.specs import Spec, read_specs
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.offpolicy.deciding import LOGGER
from regretlab.experiments.offpolicy.placements import Period, tied_places
from regretlab.experiments.plugins.isolation import SharedState
from regretlab.experiments.storage.manifest import IN_PYTHON, table_of
from regretlab.learners.saved.learner import SavedLearner
from regretlab.simulator.conditions import Conditions
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.protocols import Arrival, Floats
from regretlab.simulator.simulation import Simulation
from regretlab.simulator.timeline import CHUNK, Arrivals

UNIFORM = "uniform"
_PERIODS = 20
_TABLES = {".csv", ".tsv", ".txt", ".gz", ".parquet", ".jsonl", ".json", ".zip", ".trec", ".run"}


class Ranker(NamedTuple):
    label: str
    table: Any = None  # a file or a DataFrame
    learner: Component | None = None

    @property
    def recipe(self) -> Any:
        """The ranker as it is stored in a result folder's manifest."""
        if self.learner:
            return table_of(self.learner) | {"label": self.label}
        if self.table is None:
            return UNIFORM
        is_file = isinstance(self.table, Path)
        return {"name": str(self.table.absolute()) if is_file else IN_PYTHON, "label": self.label}

    def fixed_scores(self, pairs: Pairs, encoding: str) -> Scores:
        """The scores of a table or of `uniform` for these query-item pairs. Not for learners."""
        if self.table is None:
            return Scores(pairs.queries, np.zeros(len(pairs.queries)), [], [])
        return read_scores(self.table, pairs, encoding)


def find_rankers(given: Any) -> list[Ranker]:
    """Resolve the `ranker` argument: one ranker, a list of them, or a dict of them by label."""
    if isinstance(given, dict) and "name" not in given:
        rankers = [one._replace(label=str(label)) for label in given for one in _find(given[label])]
    else:
        listed = given if isinstance(given, list | tuple) else [given]
        rankers = [one for entry in listed if entry is not None for one in _find(entry)]
    labels = [LOGGER, *(one.label for one in rankers)]
    for label in (one for one in labels if labels.count(one) > 1):
        raise InputError(f"two rankers are called {label}; in Python, a dict gives each a label")
    return rankers


def _find(given: Any) -> list[Ranker]:
    if hasattr(given, "columns"):
        return [Ranker("table", given)]
    if isinstance(given, str | Path) and _is_table(given):
        return [Ranker(str(given), Path(given).expanduser())]
    return [_from_spec(spec) for spec in read_specs(given)]


def _is_table(text: str | Path) -> bool:
    path = Path(text).expanduser()
    has_parameters = re.search(r",[^,=]+=", str(text))
    if has_parameters or path.suffix.lower() in _TABLES:
        return not has_parameters
    with contextlib.suppress(InputError, OSError):  # a TREC run file may have any name
        return is_trec_run(path)
    return False


def _from_spec(spec: Spec) -> Ranker:
    if isinstance(spec.target, str) and not spec.parameters:
        if spec.target.lower() == UNIFORM:
            return Ranker(UNIFORM)
        if _is_table(spec.target):
            return Ranker(spec.label, Path(spec.target).expanduser())
    return Ranker(spec.label, learner=find("learner", spec))


def pairs_of(log: Impressions) -> Pairs:
    return Pairs(log.query_ids, log.item_ids, log.pair_queries, log.pair_items)


@contextlib.contextmanager
def isolated_run(label: str, components: Iterable[Component]) -> Iterator[None]:
    """Isolate plug-ins inside this block as in any run, and put `label` into a run's error."""
    definitions = [one for part in components if part.code for one in part.code.definitions]
    try:
        with SharedState(definitions).isolated(), one_thread():
            yield
    except RunError as error:
        if isinstance(error.__cause__, InputError):
            raise InputError(f"{label} cannot run here: {error.__cause__}") from error
        raise RunError(f"{label} {error}") from error.__cause__


def with_listed(log: Impressions, rankers: Iterable[Ranker], encoding: str) -> Impressions:
    """The log with more candidates: items new to it that these rankers' tables would show."""
    for ranker in (one for one in rankers if one.table is not None):
        queries, values, _, others = ranker.fixed_scores(pairs_of(log), encoding)
        [shown] = np.nonzero(tied_places(queries, values)[0][log.n_pairs :] < log.page_length)
        log = with_candidates(log, queries[log.n_pairs + shown], [others[at] for at in shown])
    return log


def scores_by_row(simulation: Simulation, episode: Episode, situations: Iterable[int]) -> Floats:
    """The learner's current score for each candidate row of these queries; 0 for other rows."""
    world: Any = episode.world
    scores, now = np.zeros(world.starts[-1]), simulation.served
    for one in situations:
        number = episode.n_requests + one if episode.spec.contexts else now
        request = world.request_of(one, Arrival(number, float(now), 0, now))
        scores[world.starts[one] : world.starts[one + 1]] = simulation.scores_for(request)
    return scores


def check_not_trained_on_log(learner: Component, log: Impressions) -> None:
    """Refuse a saved learner that was trained against a user fitted to this same log."""
    if (
        isinstance(learner.maker, SavedLearner)
        and learner.maker.header.world.log_digest == log.digest
    ):
        raise InputError(
            f"{learner.label} was trained against a user who was fitted to this very log, which "
            "would flatter it. Judge it on a later log, or name the learner itself."
        )


def periods_of(
    ranker: Ranker, candidates: Candidates, encoding: str, notes: list[str]
) -> Iterable[Period]:
    """The ranker's rankings over the log: one period if it is fixed, several if it learns."""
    if ranker.learner:
        return _learning_periods(ranker.learner, candidates, notes)
    log = candidates.log
    queries, values, own, _ = ranker.fixed_scores(pairs_of(log), encoding)
    notes += own
    return [Period.of(log.queries, Situations.of(log, []), values, queries)]


def _learning_periods(
    learner: Component, candidates: Candidates, notes: list[str]
) -> Iterator[Period]:
    """Replay the log in periods: the learner ranks each one first, and then learns from it.

    Later periods are longer, because a learner changes more slowly by then.
    """
    log, situations = candidates.log, candidates.situations
    check_not_trained_on_log(learner, log)
    user = LoggedPages(log)
    env_config = EnvironmentConfig(steps=log.n_requests, k=user.k)
    episode = candidates.new_episode(env_config, np.zeros(len(situations.pairs)), is_in_order=True)
    edges = np.unique((log.n_requests * np.linspace(0, 1, _PERIODS + 1) ** 2).astype(np.int64))
    with isolated_run(learner.label, [learner]):
        simulation = Simulation(episode, user, learner.make(), Conditions())
        notes += _notes_on(
            learner.label, hasattr(simulation.learner, "present"), user.has_single_slots
        )
        for start, end in zip(edges.tolist(), edges[1:].tolist()):
            asked = situations.of_request[start:end]
            scores = scores_by_row(simulation, episode, np.unique(asked).tolist())
            yield Period.of(asked, situations, scores)
            while (first := simulation.timeline.issued) < end < log.n_requests:
                seconds = np.arange(first, min(end, first + CHUNK), dtype=np.float64)
                arrivals = Arrivals(seconds, np.zeros(len(seconds), np.int64))
                simulation.play(simulation.timeline.batch(arrivals, CHUNK))


def _notes_on(label: str, explores: bool, has_single_slots: bool) -> Iterator[str]:
    yield (
        "A learner learns from the logged pages in order, and each request is judged before the "
        "learner has met it. Its value is the mean over the whole log, first steps included."
    )
    if explores:
        yield (
            f"{label} would choose its own pages, which a log cannot grant. It is judged by its "
            "ranking by score; `simulate --user fitted` lets it explore."
        )
    if has_single_slots:
        yield "Most pages have one slot, so a learner compares each with its query's previous one."
