"""The one step loop. Compiled when all parts are; otherwise the same source runs in Python."""

from typing import Any, NamedTuple

import numpy as np
from numba import typed, typeof

from regretlab.simulator.jit.compiling import choosing, flat_kernel, kernel, shared
from regretlab.simulator.patience import Patience
from regretlab.simulator.protocols import (
    Arrival,
    Feedback,
    Floats,
    Ints,
    Learner,
    Request,
    User,
    World,
)
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.regret import discounted_sum
from regretlab.simulator.rng import fold_in
from regretlab.simulator.timeline import EventBatch

# One row per step. `rank` is that of the candidate she came for, or 0.
STEP = np.dtype(
    [
        ("request", np.int64),
        ("time", np.float64),
        ("utility_regret", np.float64),
        ("dcg_regret", np.float64),
        ("feedback_gain", np.float64),
        ("rank", np.int64),
    ]
)

# The slots of `LoopState.counts`.
SERVED, DELIVERED = 0, 1


class Components(NamedTuple):
    world: World
    user: User
    learner: Learner


class LoopState(NamedTuple):
    """What the loop keeps between batches."""

    k: int
    depth: int  # how much of each ranking is sorted at once
    records_rank: bool
    ranking: Ranking  # its arrays serve every request, and its key gives theirs
    patience: Patience
    counts: Ints
    pending: Any  # request id → (arrival, feedback)


@shared
def play(components: Components, state: LoopState, batch: EventBatch, steps: Any) -> None:
    """Serve a batch of requests and deliver its feedback, writing a row of `steps` for each."""
    served_before, delivered = state.counts[SERVED], 0
    for i in range(len(batch.time) + 1):
        while delivered < batch.delivered_before[i]:
            _deliver_late(components, state, batch.deliveries[delivered])
            delivered += 1
        if i == len(batch.time) or state.patience.has_left(batch.user[i]):
            continue
        time = batch.time[i]
        arrival = Arrival(batch.first + i, time, batch.user[i], state.counts[DELIVERED])
        request = components.world.request(arrival)
        feedback = _serve(components, state, request, steps[state.counts[SERVED] - served_before])
        if batch.due[i] == time:
            _deliver(components, state, request, feedback)
        elif batch.due[i] < np.inf:
            _hold(state.pending, arrival, feedback)
        state.counts[SERVED] += 1


@kernel
def play_compiled(components: Components, state: LoopState, batch: EventBatch, steps: Any) -> None:
    play(components, state, batch, steps)


@flat_kernel
def play_flat(components: Components, state: LoopState, batch: EventBatch, steps: Any) -> None:
    """For short steps, a third of which calls would take. On names it only slows compiling."""
    play(components, state, batch, steps)


@shared
def _serve(components: Components, state: LoopState, request: Request, step: Any) -> Feedback:
    scores = components.learner.score(request)
    check_scores(scores, len(request.candidates))
    blank = state.ranking
    page, memo = _present(components.learner, request, scores, (blank.order[:0], blank.scores))
    ranking = Ranking(scores, fold_in(blank.ties, request.id), blank.order, blank.heap, blank.sizes)
    ranking.start(page, state.depth)
    top = ranking.top(state.k)

    truth = components.world.truth(request)
    answer = components.user.answer(request, ranking, truth)
    utility, dcg = discounted_sum(truth.utilities, top), discounted_sum(truth.gains, top)
    step["request"], step["time"] = request.id, request.time
    step["utility_regret"] = truth.best_utility - utility
    step["dcg_regret"] = truth.best_dcg - dcg
    step["feedback_gain"] = discounted_sum(truth.utilities, answer.improved) - utility
    step["rank"] = ranking.rank_of(truth.wanted) if state.records_rank and truth.wanted >= 0 else 0
    state.patience.judge(request.user, dcg, truth.best_dcg)
    return Feedback(answer.shown, answer.improved, answer.clicked, memo)


@shared
def _deliver(
    components: Components, state: LoopState, request: Request, feedback: Feedback
) -> None:
    components.learner.learn(request, feedback)
    components.world.settle(request)
    state.counts[DELIVERED] += 1


@shared
def _deliver_late(components: Components, state: LoopState, request_id: int) -> None:
    if request_id in state.pending:  # it is not if its user had left before asking
        arrival, feedback = state.pending.pop(request_id)
        _deliver(components, state, components.world.request(arrival), feedback)


@shared
def _hold(pending: Any, arrival: Arrival, feedback: Feedback) -> None:
    shown, improved, clicked, memo = feedback
    kept = Feedback(shown.copy(), improved.copy(), clicked.copy(), memo.copy())
    pending[arrival.id] = (arrival, kept)


@kernel
def check_scores(scores: Floats, n_candidates: int) -> None:
    if len(scores) != n_candidates:
        raise ValueError("`score` must return one score per candidate")
    are_finite = True
    for i in range(len(scores)):
        are_finite &= abs(scores[i]) < np.inf
    if not are_finite:
        raise ValueError("`score` returned a score that is not finite")


_Shown = tuple[Ints, Floats]  # a page, and its memo


def _explore(learner: Any, request: Request, scores: Floats, nothing: _Shown) -> _Shown:
    return learner.present(request, scores)


def _exploit(learner: Any, request: Request, scores: Floats, nothing: _Shown) -> _Shown:
    return nothing


def _present(learner: Any, request: Request, scores: Floats, nothing: _Shown) -> _Shown:
    way = _explore if hasattr(learner, "present") else _exploit
    return way(learner, request, scores, nothing)


@choosing(_present)
def _choose_present(learner: Any, *arguments: Any) -> Any:
    return _explore if hasattr(learner.instance_class, "present") else _exploit


_NO_INTS = np.empty(0, np.int64)
_REQUEST_ID = typeof(0)
_PENDING = typeof((Arrival(0, 0.0, 0, 0), Feedback(_NO_INTS, _NO_INTS, _NO_INTS, np.empty(0))))


@kernel
def compiled_pending() -> Any:
    return typed.Dict.empty(_REQUEST_ID, _PENDING)
