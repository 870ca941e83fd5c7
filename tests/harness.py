"""Runs the simulator directly, without the experiment layer."""

import functools

import numpy as np

from regretlab.environments.names.given_names import GivenNames
from regretlab.environments.names.search_log import SearchLog
from regretlab.environments.names.searchers import Searchers, SyntheticSearchers
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.queries.synthetic import SyntheticQueries
from regretlab.environments.readers.datasets import Log
from regretlab.simulator.simulation import Conditions, Simulation


def simulate(environment, user, learner, conditions=None, measures=None, **env_config):
    """The finished simulation, and its steps."""
    env_config, parts = EnvironmentConfig(**env_config), []
    simulation = Simulation(
        environment.new_episode(env_config),
        user,
        learner,
        conditions or Conditions(seed=env_config.seed),
        measures,
    )
    simulation.run(parts.append)
    return simulation, np.concatenate(parts)


def play(*arguments, **env_config):
    """The steps of a run, as an array with a field for each column."""
    return simulate(*arguments, **env_config)[1]


@functools.cache
def small_queries():
    return SyntheticQueries(queries=60, documents=15, features=8).draw()


@functools.cache
def searchers(names=300, **settings):
    return Searchers(SyntheticSearchers(names=names, **settings), GivenNames.most_common(names))


def search_log(rows, names=None, utility=False, shuffle_ties=False):
    """A source from (user, name, time) or (user, name, time, is_step) rows in time order."""
    names = sorted(names or {row[1] for row in rows})
    user_ids = list(dict.fromkeys(row[0] for row in rows))
    log = Log(
        users=np.array([user_ids.index(row[0]) for row in rows], np.int32),
        items=np.array([names.index(row[1]) for row in rows], np.int32),
        times=np.array([row[2] for row in rows], float),
        is_step=np.array([len(row) < 4 or row[3] for row in rows]),
        is_favourite=np.zeros(len(rows), bool),
        user_ids=user_ids,
        names=names,
    )
    return SearchLog.of(log, None, utility, shuffle_ties)
