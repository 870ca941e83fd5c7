"""Runs a saved plug-in in another world by translating item and user ids to those that it knows.

Nothing tells where a plug-in keeps ids, so the requests are translated, and not its state.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regretlab.learners.saved.frozen import inner_attribute
from regretlab.simulator.adapters.plain import (
    PlainRequest,
    checked_scores,
    plain_feedback,
    positions,
)
from regretlab.simulator.clock import process_of
from regretlab.simulator.jit.compiling import is_compiled
from regretlab.simulator.protocols import Description, Feedback, Floats, Ints
from regretlab.simulator.state import ABSENT, Moves


def renumbered(state: Any, world: Description, moves: Moves) -> Any:
    """Wrap `state` if ids differ. `world` is what the plug-in sees; `moves` maps ids into it."""
    is_whole = "catalogue" not in world.offers or len(moves.items) == world.n_items
    if is_whole and all(np.array_equal(ids, np.arange(len(ids))) for ids in moves[:2]):
        return state
    return (_WithProcess if process_of(state) else Renumbered)(state, world, moves)


class Renumbered:
    """Translates requests and feedback. In a catalogue a position is an id, so the plug-in ranks
    every item it has ever met. Those this world lacks get zero features and are never shown."""

    __getattr__ = inner_attribute

    def __init__(self, inner: Any, world: Description, moves: Moves) -> None:
        self.inner, self._world, self._moves = inner, world, moves
        self._latest: tuple[Any, Any, Ints] = None, None, moves.items
        self._score_type: Any = np.float64

    def score(self, request: PlainRequest) -> Floats:
        own, places = self._translated(request)
        scores = self.inner.score(own)
        if not is_compiled(self.inner):
            scores = checked_scores(scores, own, self._world.names)
        self._score_type = scores.dtype.type
        return scores[places]

    def present(self, request: PlainRequest, scores: Floats) -> tuple[Ints, Any]:
        own, places = self._translated(request)
        if not hasattr(self.inner, "present"):
            return places[:0], None
        size = len(own.candidates)
        own_scores = np.full(size, -np.inf, self._score_type)
        own_scores[places] = scores
        page, memo = self.inner.present(own, own_scores)
        back = np.full(size, ABSENT)
        back[places] = np.arange(len(places))
        page = back[positions(page, "the page", size)]
        return page[page != ABSENT], memo.copy() if is_compiled(self.inner) else memo

    def learn(self, request: PlainRequest, feedback: Feedback) -> None:
        own, places = self._translated(request)
        memo = np.empty(0) if feedback.memo is None and is_compiled(self.inner) else feedback.memo
        shown, improved, clicked = (places[one] for one in feedback[:3])
        answer = Feedback(shown, improved, clicked, memo)
        self.inner.learn(own, answer if is_compiled(self.inner) else plain_feedback(answer, memo))

    def _translated(self, request: PlainRequest) -> tuple[Any, Ints]:
        """The plug-in's request, and each candidate's position in it."""
        if self._latest[0] is not request:
            (items, users, _), features = self._moves, request._request.features
            candidates, places = items[request.candidates], np.arange(len(request.candidates))
            if "catalogue" in self._world.offers and not np.array_equal(
                candidates, np.arange(self._world.n_items)
            ):
                candidates, places = np.arange(self._world.n_items), candidates
                features = np.zeros((len(candidates), self._world.n_features))
                features[places] = request.features
            own: Any = request._request._replace(
                user=int(users[request.user]),
                candidates=candidates,
                history=items[request.history],
                features=features,
            )
            if not is_compiled(self.inner):
                own = PlainRequest(own)
                own._allowed = np.isin(np.arange(len(candidates)), places[request.allowed])
            self._latest = request, own, places
        _, own, places = self._latest
        if not is_compiled(self.inner):
            own._memos, own._deferred = request._memos, request._deferred
        return own, places


class _WithProcess(Renumbered):
    def process(self, env: Any) -> Iterator[Any]:
        return self.inner.process(env)
