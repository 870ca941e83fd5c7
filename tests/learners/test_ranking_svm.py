import numpy as np
import pytest
from scipy.optimize import minimize

from regretlab.learners.ranking_svm import RankingSvm
from tests.learners.cases import clicks_on, request_of, started, weights_of

pytestmark = pytest.mark.filterwarnings("error")


def teach(learner, delta):
    learner.learn(request_of(np.array([0 * delta, delta])), clicks_on([0, 1], [1], k=1))


def svm(deltas, cost):
    def objective(w):
        return w @ w / 2 + 2 * cost * (np.maximum(0, 1 - deltas @ w) ** 2).sum()

    return minimize(objective, np.zeros(deltas.shape[1]), tol=1e-10).x


def noisy_deltas(count):
    return np.random.default_rng(0).standard_normal((count, 4)) + np.array([1, 0.5, 0, 0])


def test_it_refits_at_each_tenth_of_growth_and_ignores_empty_answers():
    learner, deltas, refits = started(RankingSvm()), noisy_deltas(49), []
    for count, delta in enumerate(deltas, 1):
        before = weights_of(learner)
        teach(learner, 0 * delta)
        teach(learner, delta)
        if (weights_of(learner) != before).any():
            refits.append(count)
    assert refits == [*range(1, 12), 13, 15, 17, 19, 21, 24, 27, 30, 33, 37, 41, 46]
    assert weights_of(learner) == pytest.approx(svm(deltas[:46], 100), rel=0.01)


@pytest.mark.parametrize("cost", [None, 0.001])
def test_cross_validation_finds_the_cost_that_a_faint_feature_needs(cost):
    deltas = np.random.default_rng(0).standard_normal((64, 4))
    deltas[:, 0] = 0.02  # only a hard margin sees that this feature alone is always right
    learner = started(RankingSvm(growth=1, cost=cost))
    for delta in deltas:
        teach(learner, delta)
    assert (deltas @ weights_of(learner) > 0).all() == (cost is None)


def test_the_same_seed_gives_the_same_weights():
    first, second = started(RankingSvm(growth=1)), started(RankingSvm(growth=1))
    for delta in noisy_deltas(64):
        teach(first, delta)
        teach(second, delta)
    assert np.array_equal(weights_of(first), weights_of(second))
