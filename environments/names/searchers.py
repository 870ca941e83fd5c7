"""Generates search logs of synthetic users, who choose real given names with chances ∝ exp(u),
where u is a known utility."""

import functools
from dataclasses import dataclass, field

import numpy as np
from pydantic import Field

from regretlab.environments.names.catalogue import Catalogue, build_catalogue
from regretlab.environments.names.choosing import Chooser, choose_names
from regretlab.environments.names.given_names import GivenNames
from regretlab.environments.names.replay import Replay
from regretlab.environments.names.tastes import FASHION, LONGEST, Tastes
from regretlab.environments.names.world import Utility
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.readers.datasets import Log
from regretlab.simulator.arithmetic import exp
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.name_features import LAGS, N_PREFIX_FEATURES, NAME_FEATURES, PRIOR
from regretlab.simulator.protocols import Config, Floats, Ints
from regretlab.simulator.rng import generator, key_for
from regretlab.simulator.timeline import Arrivals

MAX_ROWS = 50_000_000
ROWS_PER_USER = 515_848 / 60_922  # as in the Nameling log
# What sharing 1 to 6 letters with the last name adds to u; the next-to-last adds half of it.
_PREFIX_AFFINITY = np.array([1.5, 1.0, 0.5, 0.25, 0.125, 0.0625])
_SECONDS_BETWEEN_SEARCHES = 30


class SyntheticSearchers(Config):
    """Synthetic searchers: u = prior popularity + prefix affinity + a hidden personal taste."""

    names: int = Field(2000, ge=1, le=1_000_000)
    users: int | None = Field(None, ge=1)  # by default one for every 8.5 rows
    affinity: float = Field(1.0, ge=0, le=10)
    taste: float = Field(1.0, ge=0, le=3)


@dataclass(frozen=True)
class Searchers:
    """The environment of the synthetic searchers. Each seed generates another log."""

    config: SyntheticSearchers
    given: GivenNames
    with_utility: bool = True
    notes: tuple[str, ...] = ()
    _latest: dict[EnvironmentConfig, tuple[Replay, float]] = field(default_factory=dict)

    def new_episode(self, env_config: EnvironmentConfig) -> Episode:
        utility = Utility(
            self._weights if self.with_utility else np.empty(0), self._tastes(env_config.seed)
        )
        replay, spread = self._latest.get(env_config) or self._prepare(env_config, utility)
        turn_to = functools.partial(self._turn, utility.tastes, env_config.seed)
        world, drift = replay.open(utility, env_config.k), env_config.drift
        return replay.episode(
            world, spread, env_config.steps, ["drift"], drift.process(turn_to) if drift else None
        )

    def log(self, env_config: EnvironmentConfig) -> Log:
        if env_config.steps > MAX_ROWS:
            raise InputError(f"a synthetic log may have at most {MAX_ROWS:,} rows")
        arrivals = Arrivals(*map(np.concatenate, zip(*env_config.arrivals())))
        n_users = env_config.n_users
        if not env_config.population:
            n_users = min(
                self.config.users or round(env_config.steps / ROWS_PER_USER) or 1, env_config.steps
            )
            arrivals = arrivals._replace(user=_long_tailed_users(n_users, env_config))
        return Log(
            users=arrivals.user.astype(np.int32),
            items=self._searches(arrivals, n_users, env_config).astype(np.int32),
            times=arrivals.time,
            is_step=np.ones(env_config.steps, bool),
            is_favourite=np.zeros(env_config.steps, bool),
            user_ids=[str(user + 1) for user in range(n_users)],
            names=self.given.names,
        )

    def _prepare(self, env_config: EnvironmentConfig, utility: Utility) -> tuple[Replay, float]:
        """Generate and index a log. The latest is cached, as one seed's runs follow each other."""
        replay = Replay.of(self.log(env_config), self._catalogue)
        self._latest.clear()
        self._latest[env_config] = prepared = replay, replay.utility_spread(utility)
        return prepared

    def _searches(self, arrivals: Arrivals, n_users: int, env_config: EnvironmentConfig) -> Ints:
        tastes, names = self._tastes(env_config.seed), np.empty(env_config.steps, np.int64)
        key, last_names = key_for(env_config.seed, "searches"), np.full((n_users, LAGS), -1)
        moments, angles = zip((0.0, 0.0), *(env_config.drift.shifts() if env_config.drift else []))
        starts = np.searchsorted(arrivals.time, [*moments, np.inf]).tolist()
        for angle, start, end in zip(angles, starts, starts[1:]):
            self._turn(tastes, env_config.seed, angle)
            appeal = np.append(0.0, np.cumsum(exp(self._catalogue.prior + tastes.traits[FASHION])))
            ranges, weights = self._catalogue.prefix_ranges, self._weights[:N_PREFIX_FEATURES]
            chooser = Chooser(key, appeal, ranges, weights, tastes, last_names)
            choose_names(chooser, start, arrivals.user[start:end], names[start:end])
        return names

    def _tastes(self, seed: int) -> Tastes:
        given = self.given
        lengths = np.array([len(name) for name in given.names])
        lengths = np.clip((lengths - lengths.mean()) / (lengths.std() or 1), -LONGEST, LONGEST)
        traits = np.array([given.genders, lengths, given.origins, np.zeros(len(lengths))])
        return Tastes(self.config.taste, key_for(seed, "tastes"), traits, np.zeros(1))

    def _turn(self, tastes: Tastes, seed: int, angle: float) -> None:
        """Rotate personal tastes by `angle`, and popularity towards a reshuffled one."""
        old = self._catalogue.prior - self._catalogue.prior.mean()
        new = generator(seed, "drift").permutation(old)
        tastes.angle[0] = angle
        tastes.traits[FASHION] = np.cos(angle) * old + np.sin(angle) * new - old

    @functools.cached_property
    def _catalogue(self) -> Catalogue:
        return build_catalogue(self.given.names, self.given.counts)

    @property
    def _weights(self) -> Floats:
        weights = np.zeros(len(NAME_FEATURES))
        weights[:N_PREFIX_FEATURES] = np.outer([1.0, 0.5], _PREFIX_AFFINITY).ravel()
        weights *= self.config.affinity
        weights[PRIOR] = 1.0
        return weights


def _long_tailed_users(n_users: int, env_config: EnvironmentConfig) -> Ints:
    """Who makes each search. A user's searches lie close together, and few users make many."""
    rng, rows = generator(env_config.seed, "users"), env_config.steps
    activity = rng.lognormal(0, 1.5, n_users)
    searches = 1 + rng.multinomial(rows - n_users, activity / activity.sum())
    users = np.repeat(np.arange(n_users), searches)
    first_moments = np.sort(rng.uniform(0, rows, n_users))
    stays = np.minimum(searches * _SECONDS_BETWEEN_SEARCHES, rows)
    return users[np.argsort((first_moments[users] + rng.uniform(0, stays[users])) % rows)]
