"""Each rival on logs, against a count over the whole past that is made anew for every request."""

import collections
import math
from fractions import Fraction

import numpy as np
import pytest

from regretlab.learners import LEARNERS
from regretlab.learners.saved.resuming import resumed_built_in
from regretlab.simulator.jit.linking import linked
from regretlab.simulator.protocols import Description, Request
from regretlab.simulator.state import ABSENT, Moves, flattened
from tests.learners.cases import clicks_on

ITEMS, USERS = 25, 6
WORLD = Description(
    k=3,
    n_features=0,
    n_users=USERS,
    n_items=ITEMS,
    max_candidates=ITEMS,
    offers=frozenset({"items", "histories"}),
)
CANDIDATES = np.arange(ITEMS)[::-1].copy()  # so that a position is no id
Step = collections.namedtuple("Step", "user time history item")


def steps_of(count, seed=0):
    """A fifth of the rows are no steps."""
    rng, histories, steps = np.random.default_rng(seed), collections.defaultdict(list), []
    for time in range(count):
        user, item = int(rng.integers(USERS)), int(ITEMS * rng.random() ** 2)
        if rng.random() < 0.8:
            steps.append(Step(user, float(time), list(histories[user]), item))
        histories[user].append(item)
    return steps


def request_of(step):
    history = np.array(step.history, np.int64)
    return Request(0, step.time, step.user, CANDIDATES, history, np.empty((ITEMS, 0)))


def start(name, **parameters):
    return LEARNERS[name.split()[0]](**parameters).start(WORLD, None)


def teach(learner, step):
    learner.learn(request_of(step), clicks_on([0, 1, 2], [ITEMS - 1 - step.item]))


def scores_of(learner, step):
    return learner.score(request_of(step))[::-1].copy()


def points_of(shares):
    points = [0] * ITEMS
    for item, share in shares:
        points[item] += share
    return points


def trending(past, now, window):
    return [(step.item, 1) for step in past[-window:]]


def repeat(past, now, history):
    return [(item, Fraction(1, d)) for d, item in enumerate(now.history[::-1][:history], 1)]


def sessions_of(steps, pause):
    """For each step: its session, and the rows of its history at which that and the news begin."""
    latest = {}
    for number, step in enumerate(steps):
        session, start, end, time = latest.get(step.user, (None, 0, 0, -np.inf))
        if step.time - time >= pause:
            session, start = number, end
        latest[step.user] = session, start, len(step.history) + 1, step.time
        yield session, start, end


def sequential_rules(past, now, history, pause=np.inf):
    return [
        (step.item, Fraction(1, d))
        for step, (_, start, _) in zip(past, sessions_of(past, pause))
        for d, item in enumerate(step.history[start:][::-1][:history], 1)
        if [item] == now.history[-1:]
    ]


WEIGHTINGS = {
    "div": lambda d, n: Fraction(n + 1 - d, n),
    "same": lambda d, n: 1,
    "linear": lambda d, n: max(0, 1 - Fraction(d - 1, 10)),
    "log": lambda d, n: Fraction(math.log10(1.7) / math.log10(d + 0.7)),
    "quadratic": lambda d, n: Fraction(n + 1 - d, n) ** 2,
}
SCORE_WEIGHTINGS = {
    "div": lambda d: Fraction(1, d),
    "same": lambda d: 1,
    "linear": lambda d: max(0, 1 - Fraction(d, 10)),
    "log": lambda d: 1 / math.log10(d + 1.7),
    "quadratic": lambda d: Fraction(1, d * d),
}


def session_knn(past, now, neighbours, sample, history, pause, **options):
    *earlier, (session, start, _) = sessions_of([*past, now], pause)
    sessions, holders = collections.defaultdict(set), collections.defaultdict(list)
    for step, (its, _, end) in zip(past, earlier):
        for item in [*step.history[end:], step.item]:
            holders[item] += [its] * (item not in sessions[its])
            sessions[its].add(item)
    present = (now.history[start:] or now.history[-1:])[-history:]
    shared = collections.defaultdict(list)
    for item in set(present):
        for other in {*holders[item][-sample:]} - {session}:
            shared[other].append(present[::-1].index(item) + 1)
    weigh = WEIGHTINGS[options.get("weighting", "div")]
    decay = SCORE_WEIGHTINGS[options.get("score_weighting", "div")]
    similarity = {one: sum(weigh(d, len(present)) for d in shared[one]) for one in shared}
    for other in sorted(shared, key=lambda one: (similarity[one], one))[-neighbours:]:
        for item in sessions[other]:
            vote, times = similarity[other] * decay(min(shared[other])), present.count(item)
            if "idf" in options:
                vote *= 1 + options["idf"] * math.log(len(sessions) / len(holders[item]))
            yield (
                item,
                vote * {"drop": not times, "push": 1 + times}.get(options.get("reminders"), 1),
            )


KNN = {"neighbours": 4, "sample": 5, "history": 3, "pause": 9}
RIVALS = {
    "trending": (trending, {"window": 17}),
    "repeat": (repeat, {"history": 7}),
    "sequential-rules": (sequential_rules, {"history": 4}),
    "sequential-rules in sessions": (sequential_rules, {"history": 4, "pause": 9}),
    "session-knn": (session_knn, KNN),
}


@pytest.mark.parametrize("name", RIVALS)
def test_scores_are_the_rules_points_with_ties_by_popularity(name):
    (naive, parameters), steps = RIVALS[name], steps_of(300)
    learner = linked(start(name, **parameters))
    for number, step in enumerate(steps):
        points, scores = (
            points_of(naive(steps[:number], step, **parameters)),
            scores_of(learner, step),
        )
        assert scores == pytest.approx(np.array(points, float), abs=1e-8)
        counts = collections.Counter(one.item for one in steps[:number])
        keys = [(points[item], counts[item]) for item in np.argsort(scores)]
        assert keys == sorted(keys)
        teach(learner, step)


@pytest.mark.parametrize(
    "options",
    [
        {"weighting": "same", "score_weighting": "linear", "reminders": "drop"},
        {"weighting": "linear", "score_weighting": "log", "reminders": "push"},
        {"weighting": "log", "score_weighting": "quadratic", "idf": 2},
        {"weighting": "quadratic", "score_weighting": "same", "idf": 0.5, "reminders": "push"},
    ],
)
def test_the_options_of_session_knn(options):
    parameters, steps = KNN | {"history": 13, "pause": 20} | options, steps_of(200)
    learner = linked(start("session-knn", **parameters))
    for number, step in enumerate(steps):
        points = np.array(points_of(session_knn(steps[:number], step, **parameters)), float)
        assert scores_of(learner, step) == pytest.approx(points, rel=1e-4, abs=1e-8)
        teach(learner, step)


def test_rules_that_find_no_room_push_out_the_light_ones():
    learner = linked(start("sequential-rules", rules=3))
    for item in (1, 1, 1, 2, 3, 3, 4):
        teach(learner, Step(0, 0.0, [0], item))
    assert scores_of(learner, Step(0, 0.0, [0], 0))[:5].round(6).tolist() == [0, 3, 0, 0, 1]


def test_a_session_is_forgotten_with_its_first_item():
    learner = linked(start("session-knn", memory=5))
    for user in range(3):
        teach(learner, Step(user, 0.0, [0], user + 1))
    assert scores_of(learner, Step(4, 0.0, [0], 0))[:4].round(6).tolist() == [2, 0, 1, 1]


@pytest.mark.parametrize("name", RIVALS)
def test_what_was_learned_moves_to_other_ids(name):
    original, steps = start(name, **RIVALS[name][1]), steps_of(200)
    pinned = linked(original)
    for step in steps:
        teach(pinned, step)
    ids = np.append(np.random.default_rng(0).permutation(ITEMS - 1), ABSENT)
    fresh = start(name, **RIVALS[name][1])
    moves = Moves(ids, np.arange(USERS), np.arange(USERS))
    moved = linked(resumed_built_in(fresh, WORLD, flattened(original.get_state()), moves))
    later = Step(0, 1e6, [3], 0)
    after = scores_of(moved, later._replace(history=[ids[3]]))
    assert after[ids[:-1]] == pytest.approx(scores_of(pinned, later)[:-1], abs=1e-13)
    assert after[-1] == 0
