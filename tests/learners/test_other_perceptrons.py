import numpy as np
import pytest

from regretlab.learners.convex_perceptron import ConvexPerceptron
from regretlab.learners.exponentiated_perceptron import ExponentiatedPerceptron
from tests.learners.cases import difference, random_answers, started, weights_of
from tests.naive import discounts


def test_the_convex_perceptron_takes_shrinking_steps_inside_its_ball():
    learner, weights, lengths = started(ConvexPerceptron(radius=2)), np.zeros(4), []
    for t, (request, feedback) in enumerate(random_answers(np.random.default_rng(0), 60), 1):
        learner.learn(request, feedback)
        weights += difference(request, feedback) / np.sqrt(t)
        lengths.append(np.linalg.norm(weights))
        weights /= max(1, lengths[-1] / 2)
        assert weights_of(learner) == pytest.approx(weights)
    assert min(lengths[10:]) < 2 < max(lengths)


def test_the_exponentiated_perceptron_multiplies_weights_on_both_signs():
    learner, weights = started(ExponentiatedPerceptron(horizon=60)), np.full(8, 1 / 8)
    rate = 1 / (2 * discounts(3).sum() * np.sqrt(60))
    for request, feedback in random_answers(np.random.default_rng(0), 60):
        request.features[:] /= np.abs(request.features).max(axis=1, keepdims=True)
        learner.learn(request, feedback)
        delta = difference(request, feedback)
        weights *= np.exp(rate * np.r_[delta, -delta])
        weights /= weights.sum()
        assert weights_of(learner) == pytest.approx(weights[:4] - weights[4:])


def test_the_exponentiated_perceptron_does_not_mind_the_scale_of_features():
    small, large = started(ExponentiatedPerceptron()), started(ExponentiatedPerceptron())
    for request, feedback in random_answers(np.random.default_rng(1), 30):
        small.learn(request, feedback)
        large.learn(request._replace(features=request.features * 2**30), feedback)
    assert weights_of(small).any() and weights_of(large) == pytest.approx(weights_of(small))
