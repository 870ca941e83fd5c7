import math

import numpy as np
import pytest

from regretlab.learners.common.adagrad import row_product
from regretlab.simulator.arithmetic import exp, gram, log, log32, solve
from regretlab.simulator.features import dot, linear_scores
from tests.learners.cases import request_of


def in_sixteen_lanes(terms):
    lanes = [terms.dtype.type(0)] * 16
    for i, term in enumerate(terms):
        lanes[i % 16] += term
    for half in (8, 4, 2, 1):
        lanes = [lanes[i] + lanes[i + half] for i in range(half)]
    return lanes[0]


@pytest.mark.parametrize("size", [0, 1, 15, 16, 17, 46, 1000])
def test_sums_have_one_order_compiled_or_not(size):
    rng = np.random.default_rng(size)
    matrix, weights = rng.normal(size=(5, size)), rng.normal(size=size)
    expected = [in_sixteen_lanes(row * weights) for row in matrix]
    assert [dot(row, weights) for row in matrix] == expected
    for features in (matrix, np.asfortranarray(matrix)):
        assert list(linear_scores(request_of(features), weights, np.empty(5))) == expected
    matrix, weights = matrix.astype(np.float32), weights.astype(np.float32)
    assert row_product(matrix, 2, weights) == in_sixteen_lanes(matrix[2] * weights)


def test_log_and_exp_are_those_of_the_c_library():
    values = np.random.default_rng(0).random(2000)
    assert list(log(values)) == list(map(math.log, values))
    assert list(exp(values)) == list(map(math.exp, values))


def test_least_squares_agree_with_lapack():
    rng = np.random.default_rng(0)
    rows, target = rng.normal(size=(700, 37)), rng.normal(size=37)
    np.testing.assert_allclose(gram(rows), rows.T @ rows, atol=1e-11)
    np.testing.assert_allclose(solve(gram(rows), target), np.linalg.solve(rows.T @ rows, target))


def test_two_copies_of_a_huge_feature_still_fit():
    labels = np.random.default_rng(0).normal(size=50)
    rows = np.column_stack([labels, labels]) * 1e12
    weights = solve(gram(rows) + np.eye(2), rows.T @ labels)
    np.testing.assert_allclose(rows @ weights, labels)


def test_the_float32_logarithm_is_as_exact_as_its_type():
    values = np.float32([1, 2, *np.geomspace(1e-3, 1e9, 500)])
    logs = [log32(value) for value in values]
    assert logs == pytest.approx(np.log(values.astype(float)), rel=3e-7, abs=1e-7)
