"""Turns feedback into BPR's pairs (preferred candidate, negative), and pairs into gradients."""

import math
from typing import Any, NamedTuple

import numpy as np

from regretlab.learners.common.pages import holds
from regretlab.simulator.features import n_so_far
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.jit.dispatch import optional_method
from regretlab.simulator.protocols import Description, Feedback, Floats, Ints, Request
from regretlab.simulator.rng import below, fold_in

# Most negatives are the best-scored of `_FEW` random names. That seldom reaches the very top, so
# one in five comes from the page shown or, without a page, is the best of `_MANY`.
_FEW, _ONE_FROM_THE_PAGE_IN = 16, 5
_MANY = 64


class Pairs(NamedTuple):
    """Candidate `items[i]` is preferred to each of `items[beats_from[i]:]`."""

    items: Ints  # positions in the request's candidates
    beats_from: Ints  # may be shorter than `items`: the rest beat nobody


@kernel
def pair_gradients(pairs: Pairs, scores: Floats, gradients: Floats) -> None:
    """The derivative of Σ ln σ(score(preferred) − score(other)) by the score of each item."""
    for i in range(len(pairs.items)):
        gradients[i] = 0.0
    for preferred in range(len(pairs.beats_from)):
        for other in range(pairs.beats_from[preferred], len(pairs.items)):
            surprise = 1 / (1 + math.exp(scores[preferred] - scores[other]))
            gradients[preferred] += surprise
            gradients[other] -= surprise


@compiled
class Pairing(NamedTuple):
    """Reads the pairs from an answer. They stay valid until the next answer is read."""

    searches: bool  # the user names an item, seen or not
    reorders: bool  # the user's top k is in order of preference, unlike clicks
    negatives: int
    key: int
    drawn: Floats
    items: Ints
    beats_from: Ints

    def draw(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        """For `present`: an empty page, and negatives drawn by rank while scores are at hand."""
        key = fold_in(self.key, request.id)
        for draw in range(len(self.drawn)):
            self.drawn[draw] = best_of_few(_Scored(scores), request, _FEW, fold_in(key, draw))
        return self.items[:0], self.drawn

    def pairs(self, request: Request, feedback: Feedback) -> Pairs:
        key = fold_in(self.key, request.id)
        if self.searches:
            return _against_negatives(self, request, feedback, key)
        return _against_passed_over(self, feedback, key)

    def pairs_without_ranking(self, model: Any, request: Request, searched: Ints) -> Pairs:
        """Pair the searched names with negatives when nothing was ranked, scoring only draws."""
        items, size, key = self.items, _put_first(self, searched), fold_in(self.key, request.id)
        for draw in range(self.negatives):
            few = _MANY if (request.id + draw) % _ONE_FROM_THE_PAGE_IN == 0 else _FEW
            items[size] = best_of_few(model, request, few, fold_in(key, draw))
            size += not holds(searched, items[size])
        return Pairs(items[:size], self.beats_from[: len(searched)])


@compiled
class _Scored(NamedTuple):
    scores: Floats

    def affinity(self, request: Request, position: int) -> float:
        return self.scores[position]


def pairing_for(world: Description, negatives: int, key: int) -> Pairing:
    # A user from outside may click every candidate.
    items, beats_from = np.empty((2, world.max_candidates + 2 * negatives), np.int64)
    searches, reorders = world.feedback == "search", world.feedback == "ranking"
    drawn = np.empty(negatives if searches else 0)
    return Pairing(searches, reorders, negatives, key, drawn, items, beats_from)


@kernel
def _against_negatives(pairing: Pairing, request: Request, feedback: Feedback, key: int) -> Pairs:
    """Pair each searched name with negatives from the page and those that `draw` made."""
    items, shown, searched = pairing.items, feedback.shown, feedback.clicked
    size = _put_first(pairing, searched)
    for draw in range(pairing.negatives if size else 0):
        if (request.id + draw) % _ONE_FROM_THE_PAGE_IN == 0:
            items[size] = shown[below(key, draw, len(shown))]
        else:
            items[size] = feedback.memo[draw]
        size += not holds(searched, items[size])
    return Pairs(items[:size], pairing.beats_from[: len(searched)])


@kernel
def best_of_few(model: Any, request: Request, few: int, key: int) -> int:
    """The best-scored of `few` uniform draws from n candidates: P ∝ about exp(−rank·few/n)."""
    size = max(1, n_so_far(request))
    if few == 1:
        return below(key, 0, size)
    for draw in range(few):  # in a large catalogue, each would otherwise wait for memory in turn
        _prefetch(model, request, below(key, draw, size))
    best, highest = 0, -np.inf
    for draw in range(few):
        candidate = below(key, draw, size)
        affinity = model.affinity(request, candidate)
        if affinity > highest:
            best, highest = candidate, affinity
    return best


@optional_method("prefetch", lambda model, request, candidate: None)
def _prefetch(model: Any, request: Request, candidate: int) -> None:
    model.prefetch(request, candidate)


@kernel
def _against_passed_over(pairing: Pairing, feedback: Feedback, key: int) -> Pairs:
    """Pair what the user put first or clicked with what she looked at and placed lower.

    Of a long list, the first `negatives` she passed over count, and as many drawn from the rest.
    """
    items, shown, limit = pairing.items, feedback.shown, pairing.negatives
    chosen = feedback.improved if pairing.reorders else feedback.clicked
    size, place = _put_first(pairing, chosen), 0
    while place < len(shown) and size < len(chosen) + 2 * limit:
        free_slots = len(chosen) + 2 * limit - size
        if free_slots <= limit:
            place += below(key, place, max(1, 2 * (len(shown) - place) // (free_slots + 1)))
        items[size] = shown[place]
        size += not holds(chosen, shown[place])
        place += 1
    for place in range(len(chosen) if pairing.reorders else 0):
        preferred = place == 0 or holds(feedback.clicked, chosen[place])
        pairing.beats_from[place] = place + 1 if preferred else size
    return Pairs(items[:size], pairing.beats_from[: len(chosen)])


@kernel
def _put_first(pairing: Pairing, chosen: Ints) -> int:
    for place in range(len(chosen)):
        pairing.items[place], pairing.beats_from[place] = chosen[place], len(chosen)
    return len(chosen)
