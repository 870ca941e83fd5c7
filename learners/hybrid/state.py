"""The running hybrid: a linear model scores all items ("names"), and a network reranks the top.

Votes are its neighbourhood features. A memo is what `present` hands to `learn` with the feedback.
"""

from typing import Any, NamedTuple

import numpy as np

from regretlab.learners.common.adagrad import Float32s
from regretlab.learners.common.factors import Factors
from regretlab.learners.hybrid.choice import Choice
from regretlab.learners.hybrid.evidence import Evidence
from regretlab.learners.hybrid.linear import GOING_ON, Linear
from regretlab.learners.hybrid.memory import Runs, Situation
from regretlab.learners.hybrid.reranker import Reranker
from regretlab.learners.hybrid.softmax import to_gradients
from regretlab.learners.hybrid.votes import Votes
from regretlab.simulator.features import add_scaled, has_rules, n_so_far, rule_out
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Feedback, Floats, Ints, Request
from regretlab.simulator.ranking import select_top_from
from regretlab.simulator.rng import fold_in
from regretlab.simulator.state import State

# A memo holds the id of the request that was scored for it, the situation, the user's leaning
# and her factors, and then the shortlist.
_SCORED, _MOMENT, _DEPTH, _OWN, SITUATION_SIZE = range(5)
# A memo of natural numbers is stored tightly, so it holds vectors as steps up from a lowest value.
_LOWEST, _GRAIN = -8.0, 2.0**-10
_UNSHOWN = -1e6  # the score of a name that may not be shown, which has to be finite


@compiled
class HybridState(NamedTuple):
    runs: Runs
    evidence: Evidence
    linear: Linear
    reranker: Reranker
    searches: bool  # the user chooses from all names, not only from those shown
    reorders: bool  # the user returns a ranking, so her top item is a choice even without a click
    key: int
    choice: Choice
    shortlist: Ints
    memo: Floats
    # The id, the moment, the user and the length of history of the request that `evidence` is for.
    gathered: Ints

    @property
    def explores(self) -> bool:
        """False: `present` never changes the page, and only makes a memo for late feedback."""
        return False

    @property
    def factor_model(self) -> tuple[Factors, Floats]:
        """The latent factors, and the linear weights, which begin with the prefix features'."""
        return self.linear.factors, self.linear.newton.weights[GOING_ON]

    def score(self, request: Request) -> Floats:
        """Score all names linearly, then rerank the shortlist and keep it above the rest."""
        situation = _situation_of(self, request)
        _gather(self, request, request.id, situation)
        scores = self.linear.score(request)
        shortlist = self.shortlist[: rule_out(request, scores)]
        _guess(self.linear.votes, self.shortlist)
        select_top_from(scores, fold_in(self.key, 2 * request.id), self.shortlist)
        for name in range(len(scores) if has_rules(request) else 0):
            scores[name] = max(scores[name], _UNSHOWN)
        if len(shortlist) == 0:
            return scores
        corrected = self.choice.scores[: len(shortlist)]
        self.linear.describe(request, situation.moment, shortlist, self.choice.rows, corrected)
        self.reranker.correct(self.choice.rows, corrected)
        lift = -np.inf  # keeps the shortlist above all other names
        for i in range(len(shortlist)):
            lift = max(lift, scores[shortlist[-1]] + 1 - corrected[i])
        for i in range(len(shortlist)):
            scores[shortlist[i]] = corrected[i] + lift
        return scores

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        self.memo[_MOMENT], self.memo[_DEPTH], own = _situation_of(self, request)
        self.memo[_OWN], context = own + 1, self.linear.factors.context
        # A basket is scored once, so its later requests can be learned from with the same votes.
        is_gathered = self.gathered[2] == request.user and self.gathered[3] == len(request.history)
        self.memo[_SCORED] = self.gathered[0] if is_gathered else request.id
        if not is_gathered:
            _guess(self.linear.votes, self.shortlist)
        select_top_from(scores, self.key, self.shortlist)
        context.gather(request.user, request.history)
        size = _pack(self.linear.leanings[request.user], self.memo, SITUATION_SIZE)
        size = _pack(context.vector, self.memo, size)
        for name in self.shortlist:
            self.memo[size] = name
            size += scores[name] > -np.inf
        self.runs.note(request)
        return self.shortlist[:0], self.memo[:size]

    def learn(self, request: Request, feedback: Feedback) -> None:
        memo = feedback.memo
        situation = Situation(int(memo[_MOMENT]), int(memo[_DEPTH]), int(memo[_OWN]) - 1)
        if not (len(feedback.clicked) or self.reorders):
            return
        scored = int(memo[_SCORED])
        if self.gathered[0] != scored or self.gathered[1] != situation.moment:
            _gather(self, request, scored, situation)
        # Her present vectors may have learned from other rows of this basket, and seem too good.
        start = _unpack(memo, SITUATION_SIZE, self.linear.leaning)
        start = _unpack(memo, start, self.linear.factors.context.vector)
        # Skip a name not yet in the catalogue: only those have no count, which would reward rarity.
        if feedback.improved[0] < n_so_far(request):
            _step(self, request, feedback, memo[start:])
        if len(feedback.clicked):  # an order left as it was may only echo the learner
            self.evidence.memory.add(request, situation.depth, feedback.improved[0], memo[start:])

    def get_state(self) -> State:
        return {name: part.get_state() for name, part in _learning_parts(self).items()}

    def set_state(self, state: State) -> None:
        for name, part in _learning_parts(self).items():
            part.set_state(state[name])


def _learning_parts(hybrid: HybridState) -> dict[str, Any]:
    return {
        "runs": hybrid.runs,
        "memory": hybrid.evidence,
        "linear": hybrid.linear,
        "factors": hybrid.linear.factors,
        "network": hybrid.reranker.network,
    }


@kernel
def _situation_of(state: HybridState, request: Request) -> Situation:
    memory = state.evidence.memory
    return Situation(memory.told[0], state.runs.depth_of(request), memory.latest[request.user])


@kernel
def _pack(vector: Float32s, memo: Floats, start: int) -> int:
    for i in range(len(vector)):
        memo[start + i] = int(max(0.0, vector[i] - _LOWEST) / _GRAIN + 0.5)
    return start + len(vector)


@kernel
def _unpack(memo: Floats, start: int, vector: Float32s) -> int:
    for i in range(len(vector)):
        vector[i] = _LOWEST + _GRAIN * memo[start + i]
    return start + len(vector)


@kernel
def _gather(state: HybridState, request: Request, scored: int, situation: Situation) -> None:
    state.evidence.gather(request, situation)
    state.reranker.situate(request, situation.depth, state.evidence.support[0])
    state.linear.gather(request, situation)
    state.gathered[0], state.gathered[1] = scored, situation.moment
    state.gathered[2], state.gathered[3] = request.user, len(request.history)


@kernel
def _guess(votes: Votes, shortlist: Ints) -> None:
    """Seed the top-k search with the first names voted for, which tend to score well."""
    for i in range(len(shortlist)):
        shortlist[i] = votes.names[i] if votes.size[0] >= len(shortlist) else i


@kernel
def _step(state: HybridState, request: Request, feedback: Feedback, rivals: Floats) -> None:
    """Train both stages on the user's top item, as a softmax choice among its rivals."""
    choice, chosen, shortlist = state.choice, feedback.improved[0], state.shortlist
    if state.searches:
        shortlist = choice.names[1 : 1 + len(rivals)]
        for i in range(len(shortlist)):
            shortlist[i] = rivals[i]
        listed = choice.among(chosen, shortlist)
        key = fold_in(state.key, 2 * request.id + 1)
        size = choice.add_sample(listed, state.linear.votes, n_so_far(request), key)
    else:
        size = listed = choice.among(chosen, feedback.shown[: len(shortlist)])
    names, scores = choice.names[:size], choice.scores[:size]
    state.linear.describe(request, int(feedback.memo[_MOMENT]), names, choice.rows, scores)
    if listed <= len(shortlist):  # the chosen name was on the shortlist
        state.reranker.step(choice.rows, scores[:listed])
    add_scaled(choice.log_weights, 1.0, scores)
    to_gradients(scores)
    state.linear.step(request, names, choice.rows, scores)
