"""Lets a caller halt the step loop before a request, and choose that request's page."""

from typing import Any, NamedTuple

import numpy as np

from regretlab.simulator.jit.compiling import choosing, compiled, kernel
from regretlab.simulator.jit.dispatch import result_dtype
from regretlab.simulator.protocols import Floats, Ints, Request
from regretlab.simulator.ranking import Ranking

# The slots of `Controls.slots`, which hold −1 where they do not apply. The caller sets these:
HALT_AT = 0  # halt once this many steps have been served
PAGE_LENGTH = 1
# The loop sets these as it halts, and goes on from them:
PLACE, DELIVERIES = 2, 3  # in the batch: the request that waits, and the deliveries made
N_CANDIDATES = 4  # of that request
KEPT_BASKET, KEPT_RULED_OUT, _KEPT_BYTES = 5, 6, 7
ANSWER_END = 8


@compiled
class Controls(NamedTuple):
    slots: Ints
    page: Ints
    answer: Ints  # to that page: what was shown, improved and clicked, each after its length
    kept: Floats  # the scores of a basket that a halt has cut in two

    def overrule(self, ranking: Ranking, depth: int) -> bool:
        """Put the caller's page at the top of the ranking. False if it was there already."""
        page, place, differs = self.page[: self.slots[PAGE_LENGTH]], 0, False
        for candidate in page:
            if ranking.scores[candidate] > -np.inf and not differs:
                differs = ranking.at(place) != candidate
                place += 1
        if differs:
            ranking.start(page, depth)
        return differs

    def note_answer(self, shown: Ints, improved: Ints, clicked: Ints) -> None:
        end = _put(improved, self.answer, _put(shown, self.answer, 0))
        self.slots[ANSWER_END] = _put(clicked, self.answer, end)

    def keep(self, scores: Floats, ruled_out: int, basket: int) -> None:
        """Scoring the basket again would not do, since a learner may draw random numbers."""
        kept = self.kept.view(scores.dtype)
        for candidate in range(len(scores)):
            kept[candidate] = scores[candidate]
        self.slots[KEPT_BASKET], self.slots[KEPT_RULED_OUT] = basket, ruled_out
        self.slots[_KEPT_BYTES] = scores.itemsize


def new_controls(max_candidates: int) -> Controls:
    page, answer = np.empty(max_candidates, np.int64), np.empty(3 + 3 * max_candidates, np.int64)
    return Controls(np.full(ANSWER_END + 1, -1), page, answer, np.empty(max_candidates))


def kept_scores(controls: Controls, learner: Any, request: Request) -> Floats:
    """What `Controls.keep` was given, in the type of this learner's scores."""
    return controls.kept.view(f"f{controls.slots[_KEPT_BYTES]}")[: len(request.candidates)]


@choosing(kept_scores)
def _kept_of_known_type(controls: Any, learner: Any, request: Any) -> Any:
    dtype = result_dtype(learner, "score", request)
    return lambda controls, learner, request: controls.kept.view(dtype)[: len(request.candidates)]


@kernel
def _put(positions: Ints, answer: Ints, at: int) -> int:
    answer[at] = len(positions)
    for i in range(len(positions)):
        answer[at + 1 + i] = positions[i]
    return at + 1 + len(positions)
