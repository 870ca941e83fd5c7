"""The one step loop. Compiled when all parts are; otherwise the same source runs in Python."""

from typing import Any, NamedTuple

import numpy as np
from numba import typed, typeof

from simulator.jit.compiling import choosing, flat_kernel, kernel, shared
from simulator.patience import Patience
from simulator.protocols import Arrival, Feedback, Floats, Ints, Learner, Request, User, World
from simulator.ranking import Ranking
from simulator.regret import discounted_sum
from simulator.rng import branch
from simulator.timeline import Stretch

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

# The slots of `Desk.counts`.
SERVED, DELIVERED = 0, 1


class Cast(NamedTuple):
    world: World
    user: User
    learner: Learner


class Desk(NamedTuple):
    """What the loop keeps between stretches."""

    k: int
    depth: int  # how much of each ranking is sorted at once
    ranks_wanted: bool
    ranking: Ranking  # its arrays serve every request, and its key gives theirs
    patience: Patience
    counts: Ints
    pending: Any  # request id → (arrival, feedback)


@shared
def play(cast: Cast, desk: Desk, stretch: Stretch, steps: Any) -> None:
    """Serve a stretch of requests and deliver its feedback, writing a row of `steps` for each."""
    served_before, delivered = desk.counts[SERVED], 0
    for i in range(len(stretch.time) + 1):
        while delivered < stretch.delivered_before[i]:
            _deliver_late(cast, desk, stretch.deliveries[delivered])
            delivered += 1
        if i == len(stretch.time) or desk.patience.has_left(stretch.user[i]):
            continue
        time = stretch.time[i]
        arrival = Arrival(stretch.first + i, time, stretch.user[i], desk.counts[DELIVERED])
        request = cast.world.request(arrival)
        feedback = _serve(cast, desk, request, steps[desk.counts[SERVED] - served_before])
        if stretch.due[i] == time:
            _deliver(cast, desk, request, feedback)
        elif stretch.due[i] < np.inf:
            _hold(desk.pending, arrival, feedback)
        desk.counts[SERVED] += 1


@kernel
def play_compiled(cast: Cast, desk: Desk, stretch: Stretch, steps: Any) -> None:
    play(cast, desk, stretch, steps)


@flat_kernel
def play_flat(cast: Cast, desk: Desk, stretch: Stretch, steps: Any) -> None:
    """For short steps, a third of which calls would take. On names it only slows compiling."""
    play(cast, desk, stretch, steps)


@shared
def _serve(cast: Cast, desk: Desk, request: Request, step: Any) -> Feedback:
    scores = cast.learner.score(request)
    check_scores(scores, len(request.candidates))
    blank = desk.ranking
    page, memo = _present(cast.learner, request, scores, (blank.order[:0], blank.scores))
    ranking = Ranking(scores, branch(blank.ties, request.id), blank.order, blank.heap, blank.sizes)
    ranking.start(page, desk.depth)
    top = ranking.top(desk.k)

    truth = cast.world.truth(request)
    answer = cast.user.answer(request, ranking, truth)
    utility, dcg = discounted_sum(truth.utilities, top), discounted_sum(truth.gains, top)
    step["request"], step["time"] = request.id, request.time
    step["utility_regret"] = truth.best_utility - utility
    step["dcg_regret"] = truth.best_dcg - dcg
    step["feedback_gain"] = discounted_sum(truth.utilities, answer.improved) - utility
    step["rank"] = ranking.rank_of(truth.wanted) if desk.ranks_wanted and truth.wanted >= 0 else 0
    desk.patience.judge(request.user, dcg, truth.best_dcg)
    return Feedback(answer.shown, answer.improved, answer.clicked, memo)


@shared
def _deliver(cast: Cast, desk: Desk, request: Request, feedback: Feedback) -> None:
    cast.learner.learn(request, feedback)
    cast.world.settle(request)
    desk.counts[DELIVERED] += 1


@shared
def _deliver_late(cast: Cast, desk: Desk, request_id: int) -> None:
    if request_id in desk.pending:  # it is not if its user had left before asking
        arrival, feedback = desk.pending.pop(request_id)
        _deliver(cast, desk, cast.world.request(arrival), feedback)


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
