"""The small synthetic worlds on which plug-ins are checked."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regretlab.environments.dynamics.population import Population
from regretlab.environments.names.given_names import GivenNames
from regretlab.environments.names.searchers import Searchers, SyntheticSearchers
from regretlab.environments.plugin.environment import PlainEnvironment
from regretlab.environments.protocols import Environment, EnvironmentConfig
from regretlab.environments.queries.preparing import scaled
from regretlab.environments.queries.synthetic import SyntheticQueries
from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.datasets import QueryTable
from regretlab.environments.users import USERS
from regretlab.experiments.config.components import Component

STEPS = 200
_USERS = 25


class SyntheticWorld(NamedTuple):
    environment: Environment
    narrow: Environment  # a variant whose requests have one candidate or very few
    user: Any
    env_config: EnvironmentConfig


def synthetic_worlds(world: Component | None) -> dict[str, SyntheticWorld]:
    """The worlds to check in, by title: all built-in ones, or only those for `world`."""
    if world and world.code:
        own, env_config = PlainEnvironment(world.make()), EnvironmentConfig(steps=STEPS)
        return {world.label: SyntheticWorld(own, own, USERS["labels"](), env_config)}
    found = {}
    if not world or world.name == "queries":
        environments = _queries(range(11, 31)), _queries([1, 1, 2, 3, 12])
        env_config = EnvironmentConfig(steps=STEPS, population=Population(_USERS, 5.0, 10.0))
        found["queries"] = SyntheticWorld(*environments, USERS["alpha"](), env_config)
        found["queries with clicks"] = SyntheticWorld(*environments, USERS["clicks"](), env_config)
    if not world or world.name == "names":
        env_config = EnvironmentConfig(steps=STEPS, k=10)
        found["names"] = SyntheticWorld(
            _searchers(60), _searchers(1), USERS["logged"](), env_config
        )
    return found


def _queries(sizes: Sequence[int]) -> Queries:
    """Queries of these sizes. As happens in real files, the last has no relevant document."""
    drawn = SyntheticQueries(queries=1, documents=sum(sizes), features=8).draw()
    starts = np.cumsum([0, *sizes])
    drawn.table.labels[starts[-2] :] = 0
    ids = list(map(str, range(len(sizes))))
    table = QueryTable(drawn.table.features, drawn.table.labels, starts, ids)
    return dataclasses.replace(drawn, table=scaled(table))


def _searchers(names: int) -> Searchers:
    return Searchers(SyntheticSearchers(names=names, users=_USERS), GivenNames.most_common(names))
