import itertools

import numpy as np
import pytest

from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.users.alpha import Alpha
from regretlab.environments.users.clicks import Clicks
from regretlab.environments.users.labels import Labels
from regretlab.environments.users.logged import Logged
from regretlab.learners.bpr_fm.config import BprFm
from regretlab.learners.bpr_fm.pairs import Pairs
from regretlab.learners.perceptron import Perceptron
from regretlab.learners.random import Random
from regretlab.simulator.components import describe
from regretlab.simulator.protocols import Arrival, Feedback
from tests.harness import play, search_log, searchers, simulate, small_queries
from tests.learners.cases import N_FEATURES, request_of, started

NAMES = ["an", "anna", "annabel", "annabelle", "ben", "jan", "jana"]
HISTORIES = ["", "anna", "jan annabel", "ben an jana jana anna annabelle"]
SPAN, PENALTY = 4, 0.05
# Item 2 beats items 0, 3 and 5, and item 0 beats item 5.
PAIRS = Pairs(np.array([2, 0, 3, 5]), np.array([1, 3]))


def full_fm(x, weights, vectors):
    pairs = itertools.combinations(range(len(x)), 2)
    return weights @ x + sum(vectors[i] @ vectors[j] * x[i] * x[j] for i, j in pairs)


def on_names(history, /, **settings):
    """A learner with random parameters, its blocks of them, and a request of user 1."""
    rows = [(0, "ben", 0), *((1, name, 1) for name in [*history.split(), "ben"])]
    episode, rng = (
        search_log(rows, NAMES).new_episode(EnvironmentConfig()),
        np.random.default_rng(0),
    )
    config = BprFm(**{"factors": 3, "history": SPAN, "regularisation": PENALTY} | settings)
    learner = config.start(describe(episode.spec, Logged()), rng)
    factors, context = learner.factors, learner.factors.context
    blocks = [context.users, factors.candidates, context.last_names, context.past_names]
    for block in (*blocks, factors.biases):
        block.values[:] = rng.normal(0, 0.5, block.values.shape)
    if config.prefix is True:
        learner.prefixes.values[:12] = rng.normal(0, 0.5, 12)
    factors.sync_tiles(np.arange(len(NAMES)))
    request = episode.world.request(Arrival(len(rows) - 1, 1.0, 1, 0))
    return learner, [*blocks, factors.biases, learner.prefixes], request


def name_scores(arrays, history):
    """The FM over one long vector: user, candidate, last name, history. Then the prefixes."""
    *vectors, biases, prefixes = arrays
    history, scores = history.split(), []
    user, last, past = np.array([0, 1]), np.zeros(len(NAMES)), np.zeros(len(NAMES))
    last[[NAMES.index(name) for name in history[-1:]]] = 1
    for name in set(history[-SPAN:]):
        past[NAMES.index(name)] = 1 / len(set(history[-SPAN:]))
    weights = np.concatenate([[0.3, -0.7], biases, np.arange(2 * len(NAMES))])
    for name, one_hot in zip(NAMES, np.eye(len(NAMES))):
        x = np.concatenate([user, one_hot, last, past])
        scores.append(full_fm(x, weights, np.concatenate(vectors)))
        for (lag, other), m in itertools.product(enumerate(history[::-1][:2]), range(1, 7)):
            if min(len(name), len(other)) >= m and name[:m] == other[:m]:
                scores[-1] += prefixes[6 * lag + m - 1]
    return np.array(scores)


def on_queries():
    learner = started(BprFm(factors=3, regularisation=PENALTY))
    model, rng = learner.model, np.random.default_rng(0)
    for block in (model.linear, model.vectors):
        block.values[:] = rng.normal(0, 0.5, block.values.shape)
    model.lengths[:] = np.square(model.vectors.values).sum(axis=1)
    return learner, [model.linear, model.vectors], request_of(rng.normal(size=(6, N_FEATURES)))


def copies(blocks):
    return [block.values.astype(float) for block in blocks]


def assert_adagrad_step(step, blocks, scores_of, touched):
    """Each touched parameter moves along the gradient by finite differences, and no other."""
    arrays, squares = copies(blocks), [block.squares.copy() for block in blocks]

    def objective():
        scores = scores_of(arrays)
        margins = [scores[i] - scores[j] for i, j in [(2, 0), (2, 3), (2, 5), (0, 5)]]
        size = sum(np.square(array[rows]).sum() for array, rows in zip(arrays, touched))
        return -np.logaddexp(0, np.negative(margins)).sum() - PENALTY * size

    step()
    for block, array, before in zip(blocks, arrays, squares):
        gradient, level = np.zeros_like(array), objective()
        for index in np.ndindex(array.shape):
            array[index] += 1e-7
            gradient[index] = (objective() - level) / 1e-7
            array[index] -= 1e-7
        rows = gradient.reshape(len(array), -1)
        expected = block.rate * rows / np.sqrt(before + np.square(rows).sum(axis=1))[:, None]
        assert (block.values - array).ravel() == pytest.approx(expected.ravel(), abs=1e-5)


@pytest.mark.parametrize("history", HISTORIES)
def test_a_names_score_is_the_full_fm_up_to_terms_without_the_candidate(history):
    learner, blocks, request = on_names(history)
    assert np.ptp(name_scores(copies(blocks), history) - learner.score(request)) < 1e-5


@pytest.mark.parametrize(
    ("settings", "block"),
    [({"user": False}, 0), ({"last": False}, 2), ({"history": 0}, 3), ({"prefix": False}, 5)],
)
def test_a_block_that_is_off_adds_nothing(settings, block):
    learner, blocks, request = on_names(HISTORIES[-1], **settings)
    arrays = copies(blocks)
    arrays[block][:] = 0
    assert np.ptp(name_scores(arrays, HISTORIES[-1]) - learner.score(request)) < 1e-5


def test_a_step_on_names_matches_finite_differences():
    history = HISTORIES[-1]
    learner, blocks, request = on_names(history)
    learner.score(request)
    touched = [[1], PAIRS.items, [3], [1, 3, 6], PAIRS.items, slice(12)]
    assert_adagrad_step(
        lambda: learner.step(request, PAIRS), blocks, lambda a: name_scores(a, history), touched
    )


def test_on_queries_the_score_is_the_full_fm_and_a_step_matches_finite_differences():
    learner, blocks, request = on_queries()

    def scores_of(arrays):
        return np.array([full_fm(x, *arrays) for x in request.features])

    assert learner.score(request) == pytest.approx(scores_of(copies(blocks)), abs=1e-5)
    assert_adagrad_step(lambda: learner.step(request, PAIRS), blocks, scores_of, [slice(None)] * 2)
    assert learner.score(request) == pytest.approx(scores_of(copies(blocks)), abs=1e-5)


def test_what_she_put_first_or_moved_up_beats_what_she_placed_lower():
    learner, request = started(BprFm(), feedback="ranking"), on_queries()[2]
    feedback = Feedback(np.arange(5), np.array([0, 4, 1]), np.array([4]), np.empty(0))
    items, beats_from = learner.pairing.pairs(request, feedback)
    pairs = {(items[i], other) for i, first in enumerate(beats_from) for other in items[first:]}
    assert pairs == {(0, 4), (0, 1), (0, 2), (0, 3), (4, 1), (4, 2), (4, 3)}


def test_a_search_beats_names_that_stood_high_when_it_was_ranked():
    learner = started(BprFm(negatives=1000), feedback="search")
    request = request_of(np.zeros((500, N_FEATURES)))
    _, memo = learner.present(request, -np.arange(500.0))
    feedback = Feedback(np.arange(10), np.array([499]), np.array([499]), memo.copy())
    learner.present(request._replace(id=1), np.arange(500.0))
    items, beats_from = learner.pairing.pairs(request, feedback)
    assert (items[0], beats_from.tolist()) == (499, [1])
    # One in five is from the page, and the best of 16 stands at 1/17 of the catalogue.
    assert items[1:].mean() == pytest.approx(0.2 * 4.5 + 0.8 * 500 / 17, rel=0.1)


def test_the_first_search_of_a_new_user_for_a_new_name_moves_both():
    source = search_log([("her", "jan", 0)], NAMES)
    learner = simulate(source, Logged(), BprFm())[0].learner
    assert learner.factors.context.users.values[0].any()
    assert NAMES[learner.factors.biases.values.argmax()] == "jan"


def test_prefixes_help_where_searchers_follow_them():
    on, off = (
        play(searchers(), Logged(), BprFm(prefix=prefix), steps=5000, k=10)["dcg_regret"]
        for prefix in (True, False)
    )
    assert (off - on).mean() > 5 * (off - on).std() / 5000**0.5


def test_regret_falls_with_synthetic_searchers():
    runs = [play(searchers(), Alpha(), BprFm(), steps=4000, seed=seed) for seed in range(3)]
    regret = np.mean([steps["utility_regret"] for steps in runs], axis=0)
    assert regret[-1000:].mean() < 0.8 * regret[:1000].mean()


@pytest.mark.parametrize("learner", [Perceptron(), BprFm()], ids=["perceptron", "bpr-fm"])
@pytest.mark.parametrize("user", [Alpha(), Labels(), Logged(), Clicks(clicks="perfect")])
@pytest.mark.parametrize("world", [small_queries, searchers])
def test_both_learners_beat_chance_in_every_world_with_every_user(world, user, learner):
    own, probability = (play(world(), user, one, steps=3000) for one in (learner, Random()))
    assert own["dcg_regret"].mean() < 0.95 * probability["dcg_regret"].mean()


def test_it_stays_stable_when_one_user_searches_for_ever():
    rows = [(0, NAMES[step % 3], step) for step in range(100_000)]
    simulation, steps = simulate(search_log(rows, NAMES), Logged(), BprFm())
    assert steps["dcg_regret"][1000:].max() == 0
    assert np.abs(simulation.learner.factors.candidates.values).max() < 4
