"""The step loop: for each request the learner ranks, the user answers, and the learner is updated.

It is compiled if the world (the source of requests) is. Otherwise the same source runs in Python.
"""

from typing import Any, NamedTuple

import numpy as np

from regretlab.simulator.clock import Clock, advance
from regretlab.simulator.controls import (
    DELIVERIES,
    HALT_AT,
    KEPT_BASKET,
    KEPT_RULED_OUT,
    N_CANDIDATES,
    PAGE_LENGTH,
    PLACE,
    Controls,
    kept_scores,
)
from regretlab.simulator.corruption import Corruption
from regretlab.simulator.features import has_rules, rule_out
from regretlab.simulator.jit.compiling import choosing, flat_kernel, kernel, python_or_compiled
from regretlab.simulator.jit.dispatch import measure_each, optional_method
from regretlab.simulator.measures import Step
from regretlab.simulator.online_ndcg import DEPTH, OnlineNdcg, page_ndcg
from regretlab.simulator.patience import Patience
from regretlab.simulator.pending import Pending
from regretlab.simulator.protocols import (
    Arrival,
    Feedback,
    Floats,
    Ints,
    Learner,
    Measure,
    Request,
    User,
    World,
)
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.regret import DISCOUNTS
from regretlab.simulator.rng import fold_in, uniform
from regretlab.simulator.timeline import EventBatch
from regretlab.simulator.truth import Truth

# A step's row holds these, and then the value of each measure.
STEP, REQUEST, RANK, TIME, FIRST_MEASURE = range(5)
# The slots of `LoopState.counts`.
SERVED, DELIVERED, RECORDED = range(3)
# The values of `LoopState.active`. That of the first measure is followed by those of the others.
WORLD, USER, LEARNER, MEASURE = range(4)


class Components(NamedTuple):
    world: World
    user: User
    learner: Learner
    measures: tuple[Measure, ...]


class Sample(NamedTuple):
    """The steps that are recorded."""

    share: float
    key: int
    ranks_others: bool  # or else the learner is only told what the user came for


class LoopState(NamedTuple):
    """What the loop keeps between batches."""

    k: int
    depth: int  # how much of each ranking is sorted at once
    records_rank: bool
    has_one_label: bool  # only the item that the user wanted is relevant
    sample: Sample
    ranking: Ranking  # buffers for every request, and the key from which tie-breaks derive
    patience: Patience
    corruption: Corruption
    online: OnlineNdcg
    pending: Pending
    clock: Clock
    controls: Controls
    counts: Ints
    active: Ints  # its one entry tells which component to blame for an exception


def play(components: Components, state: LoopState, batch: EventBatch, rows: Floats) -> None:
    """Serve a batch of requests and deliver its feedback, writing a row for each recorded step.

    If the controls halt it before a request, it goes on from there when it is given the same batch.
    """
    recorded_before, sample, slots = state.counts[RECORDED], state.sample, state.controls.slots
    first, delivered = max(0, slots[PLACE]), max(0, slots[DELIVERIES])
    slots[PLACE] = slots[DELIVERIES] = -1
    scored = -1  # the basket whose scores are at hand
    for i in range(first, len(batch.time) + 1):
        while delivered < batch.delivered_before[i]:
            advance(state.clock, batch.delivery_times[delivered])
            _deliver_late(components, state, batch.deliveries[delivered])
            delivered += 1
        if i == len(batch.time) or state.patience.has_left(batch.user[i]):
            continue
        time = batch.time[i]
        advance(state.clock, time)
        arrival = Arrival(batch.first + i, time, batch.user[i], state.counts[DELIVERED])
        state.active[0] = WORLD
        request = components.world.request(arrival)
        if state.counts[SERVED] == slots[HALT_AT]:
            slots[PLACE], slots[DELIVERIES] = i, delivered
            slots[N_CANDIDATES] = len(request.candidates)
            return
        is_recorded = sample.share == 1 or uniform(sample.key, arrival.id) < sample.share
        if is_recorded or sample.ranks_others:
            state.active[0], blank = LEARNER, state.ranking
            if batch.basket[i] != scored:
                scores, ruled_out = _score(components.learner, request, state, batch.basket[i])
            no_page = blank.order[:0], blank.scores
            page, memo = present(components.learner, request, scores, no_page)
            scored = -1 if len(page) else batch.basket[i]  # one that explores starts afresh
            halt, slots[KEPT_BASKET] = i + slots[HALT_AT] - state.counts[SERVED], -1
            if i < halt < len(batch.time) and batch.basket[halt] == scored:
                state.controls.keep(scores, ruled_out, scored)
            ties = fold_in(blank.ties, batch.basket[i])
            ranking = Ranking(scores, ties, blank.order, blank.heap, blank.sizes, ruled_out)
            ranking.start(page, state.depth)
            is_overruled = slots[PAGE_LENGTH] > 0 and state.controls.overrule(ranking, state.depth)
            row = rows[state.counts[RECORDED] - recorded_before]
            shown, improved, clicked = _serve(components, state, request, ranking, row, is_recorded)
            if slots[PAGE_LENGTH] >= 0:
                state.controls.note_answer(shown, improved, clicked)
            if is_overruled and len(page):  # one that explores can judge only a page of its own
                _discard(components.learner, request.id)
                shown, improved = shown[:0], improved[:0]
            feedback = Feedback(shown, improved, clicked, memo)
        else:
            wanted = state.ranking.order[:1]
            wanted[0] = _logged(components.world, request)
            feedback = Feedback(wanted[:0], wanted, wanted, state.ranking.scores)
        if batch.due[i] == time:
            _deliver(components, state, request, feedback)
        elif batch.due[i] < np.inf:
            state.pending.hold(arrival, feedback)
        else:
            _discard(components.learner, request.id)
            _discard(components.world, request.id)
        state.counts[SERVED] += 1


play_compiled = flat_kernel(play)


@python_or_compiled
def _score(learner: Learner, request: Request, state: LoopState, basket: int) -> tuple[Floats, int]:
    """The scores, and how many of them are −∞ since their candidates may not be shown."""
    slots = state.controls.slots
    if slots[KEPT_BASKET] == basket:
        return kept_scores(state.controls, learner, request), slots[KEPT_RULED_OUT]
    scores, ruled_out = learner.score(request), 0
    check_scores(scores, len(request.candidates))
    if has_rules(request):
        scores = _own(scores)
        ruled_out = len(scores) - rule_out(request, scores)
    return scores, ruled_out


@python_or_compiled
def _serve(
    components: Components,
    state: LoopState,
    request: Request,
    ranking: Ranking,
    row: Floats,
    is_recorded: bool,
) -> tuple[Ints, Ints, Ints]:
    """Show the ranking and record the step. Returns what was shown, improved and clicked."""
    top = ranking.top(state.k)
    state.active[0] = WORLD
    truth = components.world.truth(request)
    state.active[0] = USER
    if len(top):
        answer = components.user.answer(request, ranking, truth)
        corruption = state.corruption
        if corruption.share > 0 and uniform(corruption.key, request.id) < corruption.share:
            answer = corruption.answer(answer.shown, truth.utilities, truth.labels)
    else:
        ranking.order[0] = truth.wanted
        answer = Feedback(top, top, ranking.order[:1], None)

    if is_recorded:
        rank = ranking.rank_of(truth.wanted) if state.records_rank and truth.wanted >= 0 else 0
        row[STEP], row[REQUEST] = state.counts[SERVED] + 1, request.id
        row[RANK], row[TIME] = rank, request.time
        if state.online.counts(state.counts[SERVED]):
            state.online.add(_ndcg(state, ranking, truth, rank))
        state.active[0] = MEASURE
        step = Step(request, ranking.scores, top, answer, truth, None, rank)
        measure_each(components.measures, step, row[FIRST_MEASURE:], state.active)
        state.counts[RECORDED] += 1
    if state.patience.limit > 0:
        state.patience.judge(request.user, truth.dcg(top), truth.best_dcg)
    state.active[0] = WORLD
    _tell_answer(components.world, answer)
    if len(top) == 0:  # learners expect a page, so the wanted item stands in for one
        return answer.clicked, answer.clicked, answer.clicked
    return answer.shown, answer.improved, answer.clicked


@python_or_compiled
def _ndcg(state: LoopState, ranking: Ranking, truth: Truth, rank: int) -> float:
    if state.has_one_label:  # which spares a pass over the catalogue
        return DISCOUNTS[rank - 1] if 0 < rank <= DEPTH else 0.0
    return page_ndcg(truth.labels, ranking.top(DEPTH), state.online.best)


def _own(scores: Floats) -> Floats:
    """Scores that may be written to. Only a loop in Python can be handed a plug-in's own array."""
    return scores.copy()


choosing(_own)(lambda scores: lambda scores: scores)


@python_or_compiled
def _deliver(
    components: Components, state: LoopState, request: Request, feedback: Feedback
) -> None:
    state.active[0] = LEARNER
    if len(feedback.shown) or len(feedback.improved):  # or else it is withheld from the learner
        components.learner.learn(request, feedback)
    state.active[0] = WORLD
    components.world.on_delivery(request)
    state.counts[DELIVERED] += 1


@python_or_compiled
def _deliver_late(components: Components, state: LoopState, request_id: int) -> None:
    start = state.pending.find(request_id)
    if start >= 0:  # there is no answer if its user had left before asking
        arrival, feedback = state.pending.read(request_id, start)
        _deliver(components, state, components.world.request(arrival), feedback)


@kernel
def check_scores(scores: Floats, n_candidates: int) -> None:
    if len(scores) != n_candidates:
        raise ValueError("`score` must return one score per candidate")
    are_finite = True
    for i in range(len(scores)):
        are_finite &= abs(scores[i]) < np.inf
    if not are_finite:
        raise ValueError("`score` returned a score that is not finite")


@optional_method("present", lambda learner, request, scores, no_page: no_page)
def present(learner: Any, request: Request, scores: Floats, no_page: Any) -> tuple[Ints, Floats]:
    """The learner's own page and its memo, or `no_page` if it always ranks by score."""
    return learner.present(request, scores)


def _ignore(component: Any, news: Any) -> None:
    pass


@optional_method("logged", lambda world, request: 0)  # only a log can be sampled
def _logged(world: Any, request: Request) -> int:
    return world.logged(request)


@optional_method("on_answer", _ignore)
def _tell_answer(world: Any, answer: Feedback) -> None:
    world.on_answer(answer)


@optional_method("discard", _ignore)
def _discard(component: Any, request_id: int) -> None:
    """The request's feedback is lost, so nothing need be kept for it."""
    component.discard(request_id)
