"""Makes a synthetic impression log: a trained, frozen learner shows pages to a simulated user.

Each row is an item shown, with its click and its true propensity (its chance of that position).
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from regretlab.environments.impressions.plackett_luce import position_chances
from regretlab.experiments.config.components import Component
from regretlab.experiments.offpolicy.rankers import isolated_run
from regretlab.experiments.offpolicy.testbed import Testbed
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.parts import LearnerPart
from regretlab.simulator.protocols import Description, Feedback, Floats, Ints

_PAGES_AT_ONCE = 20_000
_LOWEST_TEMPERATURE = 1e-3
_REMEMBERED_CANDIDATES = 1_000_000

Sink = Callable[[pd.DataFrame], None]


class _Logger:
    """Samples pages by Plackett–Luce from a frozen learner's z-scores, and records the clicks."""

    def __init__(
        self, state: Any, label: str, temperature: float, episode: Episode, sink: Sink
    ) -> None:
        self._state, self._label, self._temperature = state, label, temperature
        self._episode, self._sink = episode, sink
        self._pages: list[tuple[int, int, Ints, Floats, np.ndarray]] = []
        remembered = _REMEMBERED_CANDIDATES // episode.spec.max_candidates
        self._chances = functools.lru_cache(remembered)(self._compute_chances)

    def start(self, world: Description, rng: np.random.Generator) -> None:
        self._learner, self._rng = LearnerPart(self._state, self._label, world), rng
        self._length = world.page_size

    def score(self, request: Any) -> Floats:
        return self._learner.score(request)

    def present(self, request: Any, scores: Floats) -> tuple[Ints, Floats]:
        request._deferred.clear()  # skip the learner's own `present`: frozen, it must not change
        allowed = np.flatnonzero(scores > -np.inf)
        own, length = scores[allowed], min(self._length, len(allowed))
        if not (self._temperature and length):
            return allowed[np.argsort(-own, kind="stable")[:length]], np.ones(length)
        logits, chances = self._chances(own.tobytes(), length)
        page = np.argsort(-logits - self._rng.gumbel(size=len(own)))[:length]
        return allowed[page], chances[page, np.arange(length)]

    def learn(self, request: Any, feedback: Feedback) -> None:
        is_clicked = np.zeros(len(request.candidates), np.int8)
        is_clicked[feedback.clicked] = 1
        page = feedback.shown[: len(feedback.memo)]
        items, chances = request.candidates[page], feedback.memo[: len(page)]
        self._pages.append((request.id, request.user, items, chances, is_clicked[page]))
        if len(self._pages) == _PAGES_AT_ONCE:
            self.flush()

    def flush(self) -> None:
        if self._pages:
            self._sink(_slots(self._pages, self._episode))
            self._pages = []

    def _compute_chances(self, content: bytes, length: int) -> tuple[Floats, Floats]:
        scores = np.frombuffer(content)
        logits = (scores - scores.mean()) / (scores.std() or 1) / self._temperature
        return logits, position_chances(logits, length).clip(np.finfo(float).tiny, 1)


def log_pages(
    testbed: Testbed, learner: Component, pages: int, temperature: float, sink: Sink
) -> None:
    """Hand `sink` the log in pieces. At temperature 0 the logger is deterministic."""
    check_temperature(temperature)
    with isolated_run(learner.label, [*testbed.configuration.components.values(), learner]):
        state, episode = testbed.trained(learner)[0].learner, testbed.episode(pages)
        logger = _Logger(state, learner.label, temperature, episode, sink)
        testbed.play(logger, episode, testbed.seed + 2)
        logger.flush()


def check_temperature(temperature: float) -> float:
    if not (temperature == 0 or _LOWEST_TEMPERATURE <= temperature < np.inf):
        raise InputError(
            f"temperature = {temperature}: must be 0, or at least {_LOWEST_TEMPERATURE}"
        )
    return temperature


def _slots(pages: list[Any], episode: Episode) -> pd.DataFrame:
    ids, users, items, chances, clicks = zip(*pages)
    spec, lengths, shown = episode.spec, list(map(len, items)), np.concatenate(items)
    by_page = {"request": np.array(ids)}
    if "catalogue" not in spec.offers:
        by_page["query"] = np.asarray(episode.columns(by_page["request"])["query"])
    if "users" in spec.offers:
        by_page["user"] = np.array(users)
    names = spec.attributes["item"] if spec.log_digest else spec.item_ids or spec.names
    return pd.DataFrame(
        {name: np.repeat(values, lengths) for name, values in by_page.items()}
        | {
            "item": [names[item] for item in shown.tolist()] if names else shown,
            "position": np.concatenate([np.arange(1, length + 1) for length in lengths]),
            "click": np.concatenate(clicks),
            "propensity": np.concatenate(chances),
        }
    )


def candidate_table(testbed: Testbed) -> pd.DataFrame:
    """Each query's candidates with their features, as `--items` reads them."""
    pairs, features = testbed.pairs, getattr(testbed.episode(1).world, "features", None)
    if not isinstance(features, np.ndarray):
        raise InputError("this world has no features to write to --items")
    table = pd.DataFrame(features, columns=[f"f{at + 1}" for at in range(features.shape[1])])
    return pd.concat([pairs.table(), table], axis=1)
