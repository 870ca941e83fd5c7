import numpy as np
import pytest
from scipy.special import ndtr

from regretlab.environments.dynamics.drift import Drift
from regretlab.environments.users.alpha import Alpha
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


def test_a_click_is_chosen_over_the_unclicked_that_she_read():
    learner, naive = started(CONFIG, feedback="clicks"), NaiveNewton(6)
    for request, feedback in random_answers(np.random.default_rng(1), 60):
        learner.learn(request, feedback)
        shown, clicked = list(feedback.shown), list(feedback.clicked)
        for click in clicked:
            read = shown[: shown.index(clicked[-1]) + 2]
            naive.choose(request, [c for c in read if c == click or c not in clicked], click)
        assert naive.agrees_with(learner)


def test_with_clicks_pages_are_ranked_by_weights_drawn_around_the_fit():
    config = CONFIG.model_copy(update={"exploration": 2.0})
    learner, naive = started(config, feedback="clicks"), NaiveNewton(6)
    learner.learn(request_of(np.eye(4)), clicks_on([0, 1], [1]))
    naive.choose(request_of(np.eye(4)), [0, 1], 1)
    gap = np.array([-1, 1, 0, 0, 0, 0])
    deviation = 2 * np.sqrt(gap @ np.linalg.solve(naive.curvature, gap))
    asked = (request_of(np.eye(4)[:2], request_id) for request_id in range(4000))
    firsts = [learner.present(request, learner.score(request))[0][0] for request in asked]
    assert np.mean(firsts) == pytest.approx(ndtr(gap @ naive.parameters / deviation), abs=0.02)
    assert naive.agrees_with(learner)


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


@pytest.mark.parametrize("noise", [0, 1])
def test_it_starts_afresh_after_a_change_of_taste_and_not_before(noise):
    class Steady:
        def start(self, world, rng):
            learner = ChoiceNewton().start(world, rng)
            learner.watch.tally["answers"] = -(10**9)  # too few ever to raise an alarm
            return learner

    restarting, steady = (
        play(small_queries(), Alpha(noise=noise), config, drift=Drift(1, 5000))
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
