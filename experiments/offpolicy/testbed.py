"""One world and one user, in which learners are trained and fixed rankers are tried."""

import dataclasses
import functools
from typing import Any

import numpy as np

from regretlab.environments.impressions.world import FittedQueries
from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.impressions.dataset import Ids
from regretlab.environments.readers.impressions.rankers import Pairs
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.definition import Definition, is_about_impressions
from regretlab.experiments.config.grid import Run, expand
from regretlab.experiments.config.specs import read_specs
from regretlab.experiments.execution.pairing import check_pairing
from regretlab.experiments.execution.running import env_config_of
from regretlab.experiments.offpolicy.rankers import Ranker, pairs_of, playing, scores_by_pair
from regretlab.learners.common.duel import Duel
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats
from regretlab.simulator.simulation import Conditions, Simulation

WARM_UP = 10_000


class Testbed:
    """A definition's `warm_up` is the number of steps for which a learner is trained."""

    def __init__(self, definition: Definition, seed: int = 0) -> None:
        [given] = map(dict, definition.parts.values())
        self.warm_up = whole_number("warm_up", given.pop("warm_up", WARM_UP), least=0)
        usual: dict[str, Any] = {}
        if not ("user" in given or is_about_impressions(given)):
            usual = {"user": read_specs("clicks"), "clicks": "position"}
        given = {"learner": read_specs("perceptron")} | usual | given
        given |= {"seeds": [seed], "mode": "simulate"}
        [self.part] = expand(Definition(definition.name, {"": given}))
        if self.part.swept:
            raise InputError(f"{definition.name} takes one value for `{self.part.swept[0]}`")
        self.configuration, self.seed = self.part.configurations[0], seed
        self.environment = self.configuration.data_source.load()
        self.spec = self.episode(1).spec
        for configuration in self.part.configurations:
            check_pairing(configuration, self.spec)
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

    def trained(self, learner: Component) -> Simulation:
        episode = self.episode(max(1, self.warm_up))
        if not self.warm_up:
            episode = dataclasses.replace(episode, arrivals=())
        return self.play(learner.make(), episode, self.seed)

    def scores(self, ranker: Ranker) -> Floats:
        """By item id."""
        pairs = self.pairs
        if ranker.learner:
            with playing(ranker.label, [*self.configuration.components.values(), ranker.learner]):
                simulation, world = self.trained(ranker.learner), self.episode(1).world
                return scores_by_pair(simulation, world, range(len(pairs.query_ids)))
        _, values, notes = ranker.fixed_scores(pairs, self.configuration.settings.encoding)
        self.notes += notes
        if others := len(values) - len(pairs.queries):
            self.notes.append(f"{ranker.label} lists {others:,} unknown items, which are left out.")
        return values[: len(pairs.queries)].clip(min=np.finfo(float).min)

    def duel(self, first: Floats, second: Floats, pages: int) -> Duel:
        """All duels get the same requests, and the user the same random numbers."""
        duel = Duel(first, second, pages)
        with playing("the test", self.configuration.components.values()):
            self.play(duel, self.episode(pages), self.seed + 1)
        return duel

    @functools.cached_property
    def pairs(self) -> Pairs:
        """In ranking data, an item's id is its number among all documents, from 0."""
        if isinstance(self.environment, FittedQueries):
            return pairs_of(self.environment.candidates.log)
        if not isinstance(self.environment, Queries):
            raise InputError("this needs ranking data, synthetic queries or an impression log")
        table = self.environment.table
        items = np.arange(len(table.labels))
        queries = np.repeat(np.arange(len(table.ids)), np.diff(table.starts))
        return Pairs(Ids(list(table.ids)), Ids(list(map(str, items))), queries, items)


def whole_number(name: str, given: Any, least: int = 1, most: int = 10**9) -> int:
    if not (str(given).isdecimal() and least <= int(given) <= most):
        raise InputError(f"{name} = {given}: must be a whole number from {least:,} to {most:,}")
    return int(given)
