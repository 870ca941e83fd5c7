import numpy as np
import pytest

from regretlab.learners.second_order import SecondOrder
from regretlab.simulator.errors import InputError
from tests.learners.cases import (
    N_FEATURES,
    difference,
    random_answers,
    request_of,
    started,
    weights_of,
)


@pytest.mark.parametrize("ridge", [1.0, 0.05])
def test_weights_solve_the_normal_equations(ridge):
    learner, deltas = started(SecondOrder(ridge=ridge)), np.empty((0, N_FEATURES))
    for answer in random_answers(np.random.default_rng(0), 60):
        learner.learn(*answer)
        deltas = np.vstack([deltas, difference(*answer)])
        solved = np.linalg.solve(ridge * np.eye(N_FEATURES) + deltas.T @ deltas, deltas.sum(axis=0))
        assert weights_of(learner) == pytest.approx(solved)


def test_unscaled_features_keep_their_precision():
    learner, scales, deltas = started(SecondOrder()), np.array([1, 1e3, 1e6, 1e9]), []
    for request, feedback in random_answers(np.random.default_rng(1), 200):
        learner.learn(request_of(request.features * scales), feedback)
        deltas.append(difference(request, feedback))
    deltas = np.array(deltas)
    solved = np.linalg.solve(np.diag(scales**-2) + deltas.T @ deltas, deltas.sum(axis=0))
    assert weights_of(learner) * scales == pytest.approx(solved, rel=1e-4)


def test_too_many_features_are_refused():
    with pytest.raises(InputError, match="at most 2,000 features, not 100,000"):
        started(SecondOrder(), n_features=100_000)
