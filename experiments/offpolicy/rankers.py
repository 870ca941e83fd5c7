"""Turns `uniform`, a table or a learner into scores."""

import contextlib
import dataclasses
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regretlab.environments.impressions.world import Candidates
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.environments.readers.impressions.rankers import Pairs, Scores, read_scores
from regretlab.environments.users.logged_pages import LoggedPages
from regretlab.experiments.config.components import Component, find
from regretlab.experiments.config.specs import Spec, read_specs
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.offpolicy.placements import Period, Placement
from regretlab.experiments.plugins.isolation import SharedState
from regretlab.learners.saved.learner import SavedLearner
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.protocols import Arrival, Floats
from regretlab.simulator.simulation import Conditions, Simulation
from regretlab.simulator.timeline import CHUNK, Arrivals

UNIFORM = "uniform"
_PERIODS = 20
_TABLES = {".csv", ".tsv", ".txt", ".gz", ".parquet", ".jsonl", ".json", ".zip"}
_IN_PYTHON = "(an object given in Python)"


class Ranker(NamedTuple):
    label: str
    table: Any = None  # a file or a DataFrame
    learner: Component | None = None

    @property
    def recipe(self) -> Any:
        """As a manifest holds it."""
        if self.learner:
            parameters = {name: [value] for name, value in self.learner.parameters.items()}
            return {"name": self.learner.name or _IN_PYTHON, "label": self.label} | parameters
        if self.table is None:
            return UNIFORM
        is_file = isinstance(self.table, Path)
        return {"name": str(self.table.absolute()) if is_file else _IN_PYTHON, "label": self.label}

    def fixed_scores(self, pairs: Pairs, encoding: str) -> Scores:
        """Unless it is a learner."""
        if self.table is None:
            return Scores(pairs.queries, np.zeros(len(pairs.queries)), [])
        return read_scores(self.table, pairs, encoding)


def find_rankers(given: Any) -> list[Ranker]:
    """From one or a list of them, or from a dict of them by label."""
    if isinstance(given, dict) and "name" not in given:
        rankers = [one._replace(label=str(label)) for label in given for one in _find(given[label])]
    else:
        listed = given if isinstance(given, list | tuple) else [given]
        rankers = [one for entry in listed if entry is not None for one in _find(entry)]
    labels = [one.label for one in rankers]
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
    return not has_parameters and path.suffix.lower() in _TABLES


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
def playing(label: str, components: Iterable[Component]) -> Iterator[None]:
    """Plug-ins are isolated as in any run, and a failure is given this label."""
    definitions = [one for part in components if part.code for one in part.code.definitions]
    try:
        with SharedState(definitions).isolated(), one_thread():
            yield
    except RunError as error:
        if isinstance(error.__cause__, InputError):
            raise InputError(f"{label} cannot run here: {error.__cause__}") from error
        raise RunError(f"{label} {error}") from error.__cause__


def scores_by_pair(simulation: Simulation, world: Any, queries: Iterable[int]) -> Floats:
    """The learner's scores as it stands, in a world of queries; 0 for those not asked for."""
    scores, now = np.zeros(world.starts[-1]), simulation.served
    for query in queries:
        request = world.request_of(query, Arrival(now, float(now), 0, now))
        scores[world.starts[query] : world.starts[query + 1]] = simulation.scores_for(request)
    return scores


def learning_periods(
    learner: Component, candidates: Candidates, notes: list[str]
) -> Iterator[Period]:
    """In each period the learner ranks as it stood at the start, and only then learns from it.

    The periods grow longer, as a learner changes more slowly.
    """
    log = candidates.log
    if (
        isinstance(learner.maker, SavedLearner)
        and learner.maker.header.world.log_digest == log.digest
    ):
        raise InputError(
            f"{learner.label} was trained against a user who was fitted to this very log, which "
            "would flatter it. Judge it on a later log, or name the learner itself."
        )
    k = int(np.median(np.diff(log.starts)))
    episode = candidates.new_episode(
        EnvironmentConfig(steps=log.n_requests, k=k), np.zeros(log.n_pairs)
    )
    world: Any = episode.world
    world = world._replace(is_in_order=True)
    edges = np.unique((log.n_requests * np.linspace(0, 1, _PERIODS + 1) ** 2).astype(np.int64))
    with playing(learner.label, [learner]):
        episode = dataclasses.replace(episode, world=world)
        simulation = Simulation(episode, LoggedPages(log), learner.make(), Conditions())
        notes += _notes_on(learner.label, hasattr(simulation.learner, "present"), k)
        for start, end in zip(edges.tolist(), edges[1:].tolist()):
            scores = scores_by_pair(simulation, world, np.unique(log.queries[start:end]).tolist())
            yield Period(start, end, Placement.by_score(log.pair_queries, scores))
            while (first := simulation.timeline.issued) < end < log.n_requests:
                seconds = np.arange(first, min(end, first + CHUNK), dtype=np.float64)
                arrivals = Arrivals(seconds, np.zeros(len(seconds), np.int64))
                simulation.play(simulation.timeline.batch(arrivals, CHUNK))


def _notes_on(label: str, explores: bool, k: int) -> Iterator[str]:
    yield (
        "A learner learns from the logged pages in order, and each request is judged before the "
        "learner has met it. Its value is the mean over the whole log, first steps included."
    )
    if explores:
        yield (
            f"{label} would choose its own pages, which a log cannot grant. It is judged by its "
            "ranking by score; `simulate --user fitted` lets it explore."
        )
    if k == 1:
        yield "Most pages have one slot, so a learner that compares a page's items learns little."
