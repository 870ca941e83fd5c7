"""The environment for a real log of users' choices. It fits the optional hindsight utility once,
and builds each run's replay, continuing from a saved learner's earlier log where it can."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretlab.environments.names.catalogue import build_catalogue
from regretlab.environments.names.continuing import ContinuedWorld, continued, why_cannot_continue
from regretlab.environments.names.growth import rows_before_available, with_available_items
from regretlab.environments.names.hindsight import fit_utility, no_utility
from regretlab.environments.names.past import Past, Rules
from regretlab.environments.names.replay import Replay, rows_for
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
    utility: Utility = dataclasses.field(default_factory=no_utility)
    shuffle_ties: bool = False

    @classmethod
    def of(
        cls,
        log: Log,
        counts: Floats | None,
        utility: bool,
        shuffle_ties: bool,
        rules: Rules = Rules(),  # noqa: B008
    ) -> "SearchLog":
        """Index the log and, if `utility`, fit one. `counts` give each name's prior popularity."""
        if rules.is_growing and counts is None:
            log = with_available_items(log)
        catalogue = build_catalogue(
            log.names, np.zeros(len(log.names)) if counts is None else counts
        )
        replay = Replay.of(log, catalogue, rules)
        source = cls(replay, shuffle_ties=shuffle_ties)
        return cls(replay, fit_utility(source.for_seed(0)), shuffle_ties) if utility else source

    def for_seed(self, seed: int) -> Replay:
        return _shuffled(self.replay, seed) if self.shuffle_ties else self.replay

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
        replay, offers = self.for_seed(env_config.seed), ["fixed_requests"]
        is_earned = env_config.follows_log and len(self.utility.weights) > 0
        if is_earned:  # the utilities are the labels: one 1, and otherwise 0
            n_items = len(replay.log.names)
            spread, offers = math.sqrt(n_items - 1) / n_items, [*offers, "earned_utility"]
        else:
            spread = self._utility_spread
        offers += ["fitted_utility"] if len(self.utility.weights) else []
        world = replay.open(self.utility, env_config.k, is_earned)
        episode, log = replay.episode(world, spread, env_config.steps, offers), replay.log
        rows = rows_for(log, env_config.steps), len(log.times) + log.n_cut_rows
        episode = dataclasses.replace(episode, rows=rows)
        past = env_config.past
        if past and env_config.follows_log and not why_cannot_continue(past, log):
            return _going_on(past, replay, episode)
        return episode

    @functools.cached_property
    def _utility_spread(self) -> float:
        return self.for_seed(0).utility_spread(self.utility)


def _going_on(past: Past, replay: Replay, episode: Episode) -> Episode:
    """Rebuild `episode` to continue from `past`. Its result columns stay those of any other run."""
    spec, longer = episode.spec, continued(past, replay)
    world: Any = longer.open(no_utility(), spec.k)
    going_on = longer.episode(world, spec.utility_spread, episode.n_requests, spec.offers)
    if "earned_utility" in spec.offers:
        without_past: Any = episode.world
        world = ContinuedWorld(world, without_past, replay.steps.user)
    return dataclasses.replace(
        going_on,
        spec=dataclasses.replace(going_on.spec, true_weights=spec.true_weights),
        world=world,
        columns=episode.columns,
        rows=episode.rows,
    )


def head_of(log: Log, steps: int, keep_catalogue: bool) -> Log:
    """The log as if it ended after so many steps: later rows add no user, and no name."""
    n_rows, kept = len(log.times), rows_for(log, steps)
    log = log.take(np.arange(kept))
    log = log if keep_catalogue else log.with_items(np.unique(log.items).astype(np.int64))
    user_ids = log.user_ids[: log.users.max() + 1]
    return dataclasses.replace(
        log, user_ids=user_ids, names_per_user=None, n_cut_rows=n_rows - kept
    )


def _shuffled(replay: Replay, seed: int) -> Replay:
    """The log with its rows of equal time in random order."""
    log = replay.log
    order = np.lexsort((uniforms(key_for(seed, "tied rows"), np.arange(len(log.times))), log.times))
    return Replay.of(log.take(order), replay.catalogue, replay.rules, replay.vocabulary)
