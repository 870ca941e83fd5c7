import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import brentq
from scipy.special import expit, ndtr

from regretlab.environments.dynamics.drift import Drift
from regretlab.environments.users.alpha import Alpha
from regretlab.environments.users.clicks import Clicks
from regretlab.learners.choice_newton.learner import ChoiceNewton
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Feedback
from regretlab.simulator.simulation import Conditions
from tests.harness import play, small_queries
from tests.learners.cases import (
    NO_MEMO,
    clicks_on,
    random_answers,
    request_of,
    requests,
    started,
    weights_of,
)


class NaiveNewton:
    """Online Newton steps with a finite-difference gradient and a fresh solve each time."""

    def __init__(self, size):
        self.parameters, self.curvature = np.zeros(size), 0.7 * np.eye(size)

    def choose(self, request, options, pick, trust=1):
        ranks = np.arange(1, len(options) + 1)
        rows = np.column_stack([request.features[options], ranks == 1, -np.log(ranks)])
        rows = rows[:, : len(self.parameters)]

        def log_probability(parameters):
            appeals = rows @ parameters
            return appeals[options.index(pick)] - np.logaddexp.reduce(appeals)

        nudges = 1e-5 * np.eye(len(self.parameters))
        rises = [
            log_probability(self.parameters + h) - log_probability(self.parameters - h)
            for h in nudges
        ]
        gradient = trust * np.array(rises) / 2e-5
        self.curvature += np.outer(gradient, gradient)
        self.parameters += 1.2 * np.linalg.solve(self.curvature, gradient)

    def trust(self, request, shown, picks):
        appeal, left, meant, random = (
            np.exp(request.features @ self.parameters[:4]),
            shown,
            0.95,
            0.05,
        )
        for pick in picks:
            meant, random = meant * appeal[pick] / appeal[left].sum(), random / len(left)
            left = [other for other in left if other != pick]
        return max(0.1, meant / (meant + random))

    def agrees_with(self, learner):
        return weights_of(learner) == pytest.approx(self.parameters[:4], abs=1e-5)


CONFIG = ChoiceNewton(ridge=0.7, rate=1.2)


def test_a_reordering_is_a_series_of_choices_unless_it_moves_nothing():
    learner, naive = started(CONFIG, feedback="ranking"), NaiveNewton(6)
    for request, feedback in random_answers(np.random.default_rng(0), 60):
        learner.learn(request, feedback)
        left, picks = list(feedback.shown), list(feedback.improved)
        trust = naive.trust(request, left, picks)
        for pick in picks if picks != left[:3] else []:
            naive.choose(request, left, pick, trust)
            left.remove(pick)
        assert naive.agrees_with(learner)


class NaiveClicks:
    """Newton steps on all parameters and the page's level at once, with a fresh solve each time."""

    def __init__(self):
        self.parameters, self.curvature = np.zeros(10), np.diag([2.8 / 1.2] * 4 + [1 / 4] * 6)

    def learn(self, request, page, clicked):
        clicks, rows = np.isin(page, clicked), []
        for rank, candidate in enumerate(page, 1):
            above = np.flatnonzero(clicks[: rank - 1]) + 1
            distance = np.log(rank - above[-1]) if len(above) else 0
            habits = rank == 1, -np.log(rank), 1, len(above) > 0, np.log1p(len(above)), distance
            rows.append([*request.features[candidate], *habits, 1])
        rows = np.array(rows)
        logits = rows[:, :-1] @ self.parameters
        level = brentq(lambda u: (clicks - expit(logits + u)).sum() - u / 5, -100, 100)
        chances = expit(logits + level)
        weights = np.maximum(chances * (1 - chances), abs(clicks - chances) / 50)
        joint = block_diag(self.curvature, 1 / 5) + rows.T * weights @ rows
        gradient = np.append(rows[:, :-1].T @ (clicks - chances), 0)
        self.parameters += np.linalg.solve(joint, gradient)[:-1]
        self.curvature = np.linalg.inv(np.linalg.inv(joint)[:-1, :-1])

    def agrees_with(self, learner):
        return weights_of(learner) == pytest.approx(self.parameters[:4], abs=1e-5)


def test_a_page_of_clicks_makes_one_newton_step():
    learner, naive = started(CONFIG, feedback="clicks"), NaiveClicks()
    for request, feedback in random_answers(np.random.default_rng(1), 60):
        learner.learn(request, feedback)
        naive.learn(request, feedback.shown, feedback.clicked)
        assert naive.agrees_with(learner)


def test_a_click_off_the_page_stands_just_below_it():
    learner, naive = started(CONFIG, feedback="clicks"), NaiveClicks()
    learner.learn(request_of(np.eye(4)), clicks_on([2, 0], [0, 3]))
    naive.learn(request_of(np.eye(4)), [2, 0, 3], [0, 3])
    assert naive.agrees_with(learner)


def test_position_bias_alone_teaches_it_nothing():
    rng, learner = np.random.default_rng(4), started(ChoiceNewton(), feedback="clicks")
    for _ in range(3000):
        features = rng.random((6, 4))
        page = np.argsort(-features[:, 0])  # so the first feature goes with many clicks
        clicked = page[rng.random(6) < 0.8 / np.arange(1, 7)]
        learner.learn(request_of(features), clicks_on(page, clicked))
    assert abs(weights_of(learner)).max() < 0.3


def test_with_clicks_the_top_of_a_page_strays_a_tenth_as_far_as_its_foot():
    config = CONFIG.model_copy(update={"exploration": 6.0})
    learner, naive = started(config, feedback="clicks"), NaiveClicks()
    learner.learn(request_of(np.eye(4)), clicks_on([0, 1], [1]))
    naive.learn(request_of(np.eye(4)), [0, 1], [1])
    gap = np.array([-1, 1] + [0] * 8)
    deviation = 0.6 * np.sqrt(gap @ np.linalg.solve(naive.curvature, gap))
    asked = (request_of(np.eye(4)[:2], request_id) for request_id in range(4000))
    firsts = [learner.present(request, learner.score(request))[0][0] for request in asked]
    assert np.mean(firsts) == pytest.approx(ndtr(gap @ naive.parameters / deviation), abs=0.02)
    assert naive.agrees_with(learner)


def test_a_page_holds_each_candidate_once_and_those_ruled_out_last():
    learner, scores = started(CONFIG, feedback="clicks"), np.array([-np.inf, 0, -np.inf, -np.inf])
    page, _ = learner.present(request_of(np.eye(4)), scores)
    assert (page[0], sorted(page)) == (1, [0, 1, 2, 3])


def test_a_pick_that_was_not_shown_is_the_last_option():
    learner, naive = started(CONFIG, feedback="ranking"), NaiveNewton(6)
    request = request_of(np.eye(4))
    learner.learn(request, Feedback(np.array([2, 0]), np.array([3]), np.array([3]), NO_MEMO))
    naive.choose(request, [2, 0, 3], 3, trust=0.95)
    assert naive.agrees_with(learner)


def test_a_search_is_chosen_from_all_candidates():
    rng, learner, naive = (
        np.random.default_rng(2),
        started(CONFIG, feedback="search"),
        NaiveNewton(4),
    )
    for request in requests(rng, 40):
        everything = list(request.candidates)
        searched = rng.choice(everything)
        learner.learn(request, clicks_on(everything[:10], [searched]))
        naive.choose(request, everything, searched)
        assert naive.agrees_with(learner)


def test_the_gradient_over_a_catalogue_is_unbiased():
    features, weights = np.random.default_rng(3).standard_normal((500, 4)), np.array([1, 0, -1, 0])
    probabilities, gradients = np.exp(features @ weights), []
    learner = started(CONFIG, feedback="search")
    for request_id in range(1000):
        learner.model.parameters[:] = weights
        learner.learn(request_of(features, request_id), clicks_on(range(10), [77]))
        gradients.append(learner.model.gradient.copy())
    exact = features[77] - probabilities @ features / probabilities.sum()
    assert np.mean(gradients, axis=0) == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("user", [Alpha(), Alpha(noise=1), Clicks(clicks="perfect")])
def test_it_starts_afresh_after_a_change_of_taste_and_not_before(user):
    class Steady:
        def start(self, world, rng):
            learner = ChoiceNewton().start(world, rng)
            learner.watch.tally["answers"] = -(10**9)  # too few ever to raise an alarm
            return learner

    restarting, steady = (
        play(small_queries(), user, config, drift=Drift(1, 5000))
        for config in (ChoiceNewton(), Steady())
    )
    before, column = steady["time"] < 5000, "utility_regret"
    assert restarting[column][before].tolist() == steady[column][before].tolist()
    assert restarting[column][~before].sum() < steady[column][~before].sum() / 3


def test_a_tenth_of_corrupted_answers_costs_it_little():
    own, clean, perceptron = (
        play(small_queries(), Alpha(), learner, Conditions(corrupt=share))["utility_regret"].mean()
        for learner, share in ((ChoiceNewton(), 0.1), (ChoiceNewton(), 0), (Perceptron(), 0.1))
    )
    assert own < min(3 * clean, perceptron / 5)


def test_too_many_features_are_refused():
    with pytest.raises(InputError, match="at most 2,000 features"):
        started(ChoiceNewton(), n_features=2001)
