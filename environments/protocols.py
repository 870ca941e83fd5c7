"""The `Environment` protocol (loaded data that builds a world for each run), and its settings."""

import collections
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from regretlab.environments.dynamics.drift import Drift
from regretlab.environments.dynamics.population import Population
from regretlab.simulator.episode import Episode
from regretlab.simulator.regret import Gain
from regretlab.simulator.timeline import Arrivals, poisson_arrivals


@dataclass(frozen=True, kw_only=True)
class EnvironmentConfig:
    seed: int = 0
    steps: int = 10_000
    k: int = 5
    gain: Gain = "linear"
    population: Population | None = None
    drift: Drift | None = None
    follows_log: bool = False  # whether the user only repeats the choices in a log
    past: Any = None  # a saved learner's histories and counts, which a later log continues

    @property
    def n_users(self) -> int:
        return self.population.people if self.population else 1

    @property
    def offers(self) -> set[str]:
        """The capabilities that these settings add to any world's own."""
        return {"users"} if self.population else set()

    @property
    def halfway(self) -> float:
        """The second at which half of the requests have been made."""
        if not self.population:
            return self.steps / 2
        [last] = collections.deque(self.population.arrivals(self.seed, self.steps // 2 + 1), 1)
        return float(last.time[-1])

    def arrivals(self) -> Iterable[Arrivals]:
        lay_out = self.population.arrivals if self.population else poisson_arrivals
        return lay_out(self.seed, self.steps)


class Environment(Protocol):
    """Data that is loaded once and serves many runs."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What was skipped or assumed in reading the data."""

    def new_episode(self, env_config: EnvironmentConfig) -> Episode: ...
