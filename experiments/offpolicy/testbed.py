"""A simulated world and user, in which learners are trained and then tried as fixed rankers."""

import copy
import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from regretlab.environments.impressions.candidates import Candidates
from regretlab.environments.impressions.world import FittedQueries
from regretlab.environments.protocols import Environment
from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.impressions.dataset import Ids
from regretlab.environments.readers.impressions.rankers import Pairs
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.data_sources import DataSource
from regretlab.experiments.config.definition import Definition, is_about_impressions
from regretlab.experiments.config.grid import Run, expand
from regretlab.experiments.config.specs import read_specs
from regretlab.experiments.execution.compatibility import check_compatibility
from regretlab.experiments.execution.running import env_config_of
from regretlab.experiments.offpolicy.rankers import (
    Ranker,
    check_not_trained_on_log,
    isolated_run,
    pairs_of,
    scores_by_row,
    with_listed,
)
from regretlab.learners.common.duel import Duel
from regretlab.simulator.conditions import Conditions
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats
from regretlab.simulator.simulation import Simulation

WARM_UP = 10_000


class Testbed:
    """One configuration and seed to simulate with. Learners train for `training_steps`."""

    def __init__(
        self, definition: Definition, seed: int = 0, rankers: Sequence[Ranker] = ()
    ) -> None:
        """With a log, items that the `rankers`' tables would show are added to its candidates."""
        [given] = map(with_usual_user, definition.parts.values())
        self.training_steps = whole_number("warm_up", given.pop("warm_up", WARM_UP), least=0)
        given |= {"seeds": [seed], "mode": "simulate"}
        [self.part] = expand(Definition(definition.name, {"": given}))
        if self.part.swept:
            raise InputError(f"{definition.name} takes one value for `{self.part.swept[0]}`")
        self.configuration, self.seed = self.part.configurations[0], seed
        source = self.configuration.data_source
        self.environment = (
            _fitted(source, rankers) if is_about_impressions(given) else source.load()
        )
        self.spec = self.episode(1).spec
        for configuration in self.part.configurations:
            check_compatibility(configuration, self.spec)
        user = self.configuration.make_user()
        self.notes = [*self.part.notes, *self.environment.notes]
        self.notes += user.notes(self.spec) if hasattr(user, "notes") else ()

    def episode(self, steps: int) -> Episode:
        env_config = env_config_of(Run(self.configuration, self.seed))
        return self.environment.new_episode(dataclasses.replace(env_config, steps=steps))

    def play(self, learner: Any, episode: Episode, seed: int) -> Simulation:
        simulation = Simulation(episode, self.configuration.make_user(), learner, Conditions(seed))
        simulation.run(lambda steps: None)
        return simulation

    def trained(self, learner: Component) -> tuple[Simulation, Episode]:
        episode = self.episode(max(1, self.training_steps))
        if not self.training_steps:
            episode = dataclasses.replace(episode, arrivals=())
        return self.play(learner.make(), episode, self.seed), episode

    def scores(self, ranker: Ranker) -> Floats:
        """The ranker's score for each candidate row. A learner is trained first.

        A row's number is the item's id, unless a log's requests have a context.
        """
        pairs = self.pairs
        if ranker.learner:
            with isolated_run(
                ranker.label, [*self.configuration.components.values(), ranker.learner]
            ):
                simulation, episode = self.trained(ranker.learner)
                world: Any = episode.world
                return scores_by_row(simulation, episode, range(len(world.starts) - 1))
        _, values, notes, others = ranker.fixed_scores(pairs, self.configuration.settings.encoding)
        self.notes += notes
        if isinstance(self.environment, FittedQueries):
            values = values[self.environment.candidates.situations.pairs]
        elif others:
            self.notes.append(
                f"{ranker.label} lists {len(others):,} unknown items, which are left out."
            )
            values = values[: len(pairs.queries)]
        return values.clip(min=np.finfo(float).min)

    def changed(self, **changes: Any) -> "Testbed":
        """A copy with these fields of its world replaced, if that world was fitted to a log."""
        other = copy.copy(self)
        if isinstance(self.environment, FittedQueries):
            other.environment = dataclasses.replace(self.environment, **changes)
        return other

    def duel(self, first: Floats, second: Floats, pages: int) -> Duel:
        """Show two rankers interleaved. All duels share their requests and the user's draws."""
        duel = Duel(first, second, pages)
        with isolated_run("the test", self.configuration.components.values()):
            self.play(duel, self.changed(has_row_ids=True).episode(pages), self.seed + 1)
        return duel

    @functools.cached_property
    def pairs(self) -> Pairs:
        """All query-item pairs. In ranking data, an item's id is its document's row, from 0."""
        if isinstance(self.environment, FittedQueries):
            return pairs_of(self.environment.candidates.log)
        if not isinstance(self.environment, Queries):
            raise InputError("this needs ranking data, synthetic queries or an impression log")
        table = self.environment.table
        items = np.arange(len(table.labels))
        queries = np.repeat(np.arange(len(table.ids)), np.diff(table.starts))
        return Pairs(Ids(list(table.ids)), Ids(list(map(str, items))), queries, items)


def with_usual_user(given: dict[str, Any]) -> dict[str, Any]:
    usual: dict[str, Any] = {"learner": read_specs("perceptron")}
    if not ("user" in given or is_about_impressions(given)):
        usual |= {"user": read_specs("clicks"), "clicks": "position"}
    return usual | given


def _fitted(source: DataSource, rankers: Sequence[Ranker]) -> Environment:
    data, candidates = source.data, source.read_candidates()
    for learner in (one.learner for one in rankers if one.learner):
        check_not_trained_on_log(learner, candidates.log)
    log = with_listed(candidates.log, rankers, data.encoding)
    if log.n_pairs > candidates.log.n_pairs:
        candidates = Candidates.of(log, data.scale, data.prior)
    return FittedQueries.of(candidates, data.click_model)


def whole_number(name: str, given: Any, least: int = 1, most: int = 10**9) -> int:
    if not (str(given).isdecimal() and least <= int(given) <= most):
        raise InputError(f"{name} = {given}: must be a whole number from {least:,} to {most:,}")
    return int(given)
