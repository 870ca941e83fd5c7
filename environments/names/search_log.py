"""A real log as a source of worlds."""

import dataclasses
import functools
from dataclasses import dataclass

import numpy as np

from regretlab.environments.names.catalogue import build_catalogue
from regretlab.environments.names.growth import rows_before_available, with_available_items
from regretlab.environments.names.hindsight import fit_utility, no_utility
from regretlab.environments.names.replay import Replay, Rules
from regretlab.environments.names.world import Utility
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.text import counted
from regretlab.simulator.episode import Episode
from regretlab.simulator.protocols import Floats
from regretlab.simulator.rng import key_for, uniforms


@dataclass(frozen=True)
class SearchLog:
    replay: Replay
    utility: Utility
    utility_spread: float
    shuffle_ties: bool

    @classmethod
    def of(
        cls,
        log: Log,
        counts: Floats | None,
        utility: bool,
        shuffle_ties: bool,
        rules: Rules = Rules(),  # noqa: B008
    ) -> "SearchLog":
        """`counts` are the name list's, and give the prior popularity."""
        if rules.is_growing and counts is None:
            log = with_available_items(log)
        catalogue = build_catalogue(
            log.names, np.zeros(len(log.names)) if counts is None else counts
        )
        replay = Replay.of(log, catalogue, rules)
        fitted_on = shuffled(replay, 0) if shuffle_ties and utility else replay
        fitted = fit_utility(fitted_on) if utility else no_utility()
        return cls(replay, fitted, fitted_on.utility_spread(fitted), shuffle_ties)

    @functools.cached_property
    def notes(self) -> tuple[str, ...]:
        log, rules, notes = self.replay.log, self.replay.rules, []
        if any(rules) and (misses := self.replay.unshowable_steps()):
            causes = ["the user had seen it"] * rules.excludes_seen
            causes += ["it was not in the catalogue yet"] * rules.is_growing
            notes.append(
                f"In {counted(misses, 'step')} of the log ({misses / log.is_step.sum():.1%}) the "
                f"{log.noun} was no candidate, since {' or '.join(causes)}. They count as misses."
            )
        if rules.is_growing and (early := rows_before_available(log)):
            notes.append(
                f"{counted(early, 'row')} came before the item's `available` time. "
                "Such an item joined the catalogue after its first row."
            )
        return (*log.notes, *notes)

    def new_episode(self, env_config: EnvironmentConfig) -> Episode:
        replay = shuffled(self.replay, env_config.seed) if self.shuffle_ties else self.replay
        world = replay.open(self.utility, env_config.k)
        offers = ["fixed_requests", *(["fitted_utility"] if len(self.utility.weights) else [])]
        return replay.episode(world, self.utility_spread, env_config.steps, offers)


def head_of(log: Log, steps: int, keep_catalogue: bool) -> Log:
    """The log as if it ended after so many steps: later rows add no user, and no name."""
    end = int(np.searchsorted(np.cumsum(log.is_step), steps)) + 1
    log = log.take(np.arange(min(end, len(log.times))))
    log = log if keep_catalogue else log.with_items(np.unique(log.items).astype(np.int64))
    user_ids = log.user_ids[: log.users.max() + 1]
    return dataclasses.replace(log, user_ids=user_ids, names_per_user=None)


def shuffled(replay: Replay, seed: int) -> Replay:
    """The log with its rows of equal time in random order."""
    log = replay.log
    order = np.lexsort((uniforms(key_for(seed, "tied rows"), np.arange(len(log.times))), log.times))
    return Replay.of(log.take(order), replay.catalogue, replay.rules, replay.vocabulary)
