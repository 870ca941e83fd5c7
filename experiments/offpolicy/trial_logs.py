"""Simulates impression logs on which any ranker's true clicks are known, to test estimators.

A logger is the policy that chooses the logged pages. `LOGGERS` lists the kinds that are tried.
"""

import dataclasses
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretlab.environments.impressions.plackett_luce import position_chances
from regretlab.environments.impressions.ranked_pages import ranked_pages
from regretlab.environments.queries.preparing import centred, group_of_rows
from regretlab.experiments.offpolicy.placements import tied_places
from regretlab.experiments.offpolicy.rankers import isolated_run
from regretlab.experiments.offpolicy.testbed import Testbed
from regretlab.learners.common.given_pages import GivenPages
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import generator

_PAGES_FOR_TRUTH, _PAGES_FOR_GAP = 1_000_000, 100_000
_HALVINGS = 10  # bisection steps in `Site.blurred`


class Logger(NamedTuple):
    name: str
    temperature: float  # of Plackett–Luce sampling on z-scored scores; 0 sorts by score
    swapped: float = 0.0  # the share of ranked pages on which two neighbours change places
    minority: float = 0.0  # the share of people with another taste, which the logger knows
    keeps_page: bool = False  # whether the rankers may only reorder the logger's page


LOGGERS = (
    Logger("exploring", 1.0),
    Logger("barely exploring", 0.0, swapped=0.3, keeps_page=True),
    Logger("personalised", 1.0, minority=0.3),
    Logger("hiding poor items", 0.25),
    Logger("deterministic", 0.0, keeps_page=True),
)


class Site:
    """A simulated site: a world, a user and a logger. Pages have k slots; scores go by item id."""

    def __init__(self, testbed: Testbed, logger: Logger, scores: Floats) -> None:
        self._testbed, self._logger, self._length = testbed, logger, testbed.spec.k
        world: Any = testbed.episode(1).world
        self._world, self._starts = world, world.starts
        self._queries, rng = group_of_rows(self._starts), generator(0, "site")
        ties, self._noise = rng.random(len(scores)), rng.standard_normal(len(scores))
        self._logits = self._z_scores(scores) / (logger.temperature or 1)
        if not logger.temperature:
            self._logits = np.argsort(np.lexsort((ties, scores))).astype(np.float64)
        # A taste is (share of people, permutation). The minority's shuffles each query's items.
        self._tastes = [(1 - logger.minority, np.arange(len(scores)))]
        self._tastes += [(logger.minority, np.lexsort((ties, self._queries)))] * bool(
            logger.minority
        )
        by_query = np.split(self._logits, self._starts[1:-1]) if logger.temperature else []
        self._chances = np.vstack(
            [position_chances(one, self._length) for one in by_query] or [np.empty((0, 0))]
        ).clip(np.finfo(float).tiny, 1)

    def allowed(self, scores: Floats) -> Floats:
        """A ranker's scores, with items off the logger's page put last if `keeps_page` is set."""
        if not self._logger.keeps_page:
            return scores
        is_on_page = tied_places(self._queries, self._logits)[0] < self._length
        return np.where(is_on_page, scores, scores.min() - 1)

    def truth(self, scores: Floats, is_rough: bool = False) -> float:
        """A ranker's true clicks per request, simulated with each query asked equally often."""
        pool, pages = self._world.pool, _PAGES_FOR_GAP if is_rough else _PAGES_FOR_TRUTH
        asked = np.tile(pool, -(-pages // len(pool)))
        first, end = tied_places(self._queries, scores)
        if ((end - first > 1) & (first < self._length)).any():
            shown = ranked_pages(self._starts, scores, asked, self._length)
        else:
            shown = ranked_pages(self._starts, scores, np.arange(pool.max() + 1), self._length)[
                asked
            ]
        means = (self._clicks(shown, taste, 0).sum(axis=1).mean() for _, taste in self._tastes)
        return float(sum(share * mean for (share, _), mean in zip(self._tastes, means)))

    def blurred(self, scores: Floats, gap: float) -> Floats:
        """Blend scores with noise, then with their reverse, until clicks move by a share `gap`."""
        own, low, high = self.truth(self.allowed(scores), is_rough=True), 0.0, np.pi
        for _ in range(_HALVINGS):
            angle = (low + high) / 2
            blurred = np.cos(angle) * self._z_scores(scores) + np.sin(angle) * self._noise
            is_near = abs(self.truth(self.allowed(blurred), is_rough=True) - own) < gap * own
            low, high = (angle, high) if is_near else (low, angle)
        return self.allowed(blurred)

    def log(self, pages: int, seed: int) -> pd.DataFrame:
        """Simulate a log. It has true propensities, unless the logger's temperature is 0."""
        rng, parts = generator(seed, "trial log"), []
        people = rng.choice(len(self._tastes), pages, p=[share for share, _ in self._tastes])
        for number, (_, taste) in enumerate(self._tastes):
            requests = np.flatnonzero(people == number)
            shown = self._pages(rng.choice(self._world.pool, len(requests)), taste, rng)
            clicks = self._clicks(shown, taste, 2 * seed + number + 1)
            page, position = np.nonzero(shown >= 0)
            items = shown[page, position]
            slots = {"time": requests[page], "request": requests[page], "row": items}
            slots |= {"position": position + 1, "click": clicks[page, position]}
            if self._logger.temperature:
                slots["propensity"] = self._chances[taste[items], position]
            parts.append(pd.DataFrame(slots))
        return pd.concat(parts, ignore_index=True)

    def _pages(self, asked: Ints, taste: Ints, rng: np.random.Generator) -> Ints:
        draws = rng if self._logger.temperature else None
        pages = ranked_pages(self._starts, self._logits[taste], asked, self._length, draws)
        sizes = (pages >= 0).sum(axis=1)
        [swapped] = np.nonzero((rng.random(len(pages)) < self._logger.swapped) & (sizes > 1))
        upper = rng.integers(sizes[swapped] - 1)
        pages[swapped, upper], pages[swapped, upper + 1] = (
            pages[swapped, upper + 1],
            pages[swapped, upper],
        )
        return pages

    def _clicks(self, pages: Ints, taste: Ints, seed: int) -> Ints:
        world, shown = self._world, GivenPages(pages)
        liked = {name: getattr(world, name)[taste] for name in ("utilities", "labels", "gains")}
        world = world._replace(pool=self._queries[pages[:, 0]], is_in_order=True, **liked)
        episode = dataclasses.replace(self._testbed.episode(len(pages)), world=world)
        with isolated_run("the trial", self._testbed.configuration.components.values()):
            self._testbed.play(shown, episode, seed)
        return shown.clicks

    def _z_scores(self, scores: Floats) -> Floats:
        deviations = centred(scores, self._starts)
        spreads = np.sqrt(sums_by(self._queries, deviations**2) / np.diff(self._starts))
        return deviations / np.where(spreads > 0, spreads, 1)[self._queries]
