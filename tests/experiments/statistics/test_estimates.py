import math

import numpy as np
import pytest
from scipy import stats

from regretlab.experiments.statistics.bootstrap import (
    resampled_totals,
    user_degrees_of_freedom,
    user_error,
)
from regretlab.experiments.statistics.estimates import Estimate, Sample, combined, estimate_mean


def mean_interval(values):
    return estimate_mean(values).interval()


def test_the_interval_is_students():
    # s = 1, and t(0.975, 2) = 4.3027
    margin = 4.3027 / math.sqrt(3)
    assert mean_interval([1, 2, 3]) == pytest.approx((2, 2 - margin, 2 + margin), abs=1e-4)


def test_one_value_has_no_interval():
    np.testing.assert_array_equal(mean_interval([7]), [7, np.nan, np.nan])


def test_intervals_over_seeds_cover_the_truth_95_times_in_100():
    samples = np.random.default_rng(0).normal(3, 2, (2000, 5))
    covered = [low < 3 < high for _, low, high in map(mean_interval, samples)]
    assert 0.935 < np.mean(covered) < 0.965


def test_a_difference_is_a_paired_t_test_on_the_seeds_that_both_finished():
    first, second = Sample({0: 1.0, 1: 5.0, 2: 9.0, 3: 50.0}), Sample({0: 0.5, 1: 4.8, 2: 8.4})
    difference, test = (first - second).estimate(), stats.ttest_rel([1, 5, 9], [0.5, 4.8, 8.4])
    assert difference.p_value() == pytest.approx(test.pvalue)
    assert difference.p_value(4) == pytest.approx(4 * test.pvalue)
    assert difference.interval(4)[1:] == pytest.approx(test.confidence_interval(1 - 0.05 / 4))


def test_each_source_of_error_keeps_its_own_t():
    both = combined(Estimate.of(9, 0.5, 1), Estimate.of(9, 2, 400))

    def margin(p):
        return math.hypot(0.5 * stats.t.isf(p / 2, 1), 2 * stats.t.isf(p / 2, 400))

    assert both.margin(3) == pytest.approx(margin(0.05 / 3))
    assert margin(both.p_value()) == pytest.approx(9)


@pytest.mark.parametrize("values", [[1, 1], [0.1 + 0.2, 0.3, 0.3]])
def test_equal_values_are_no_evidence(values):
    assert math.isnan(estimate_mean(values).p_value())


def test_the_closed_form_of_the_bands_is_what_the_bootstrap_tends_to():
    rng = np.random.default_rng(1)
    steps = rng.geometric(0.1, 3000).astype(float)
    sums = steps * rng.random(3000)
    totals = resampled_totals(np.c_[sums, steps])
    assert user_error(sums, steps) == pytest.approx(np.std(totals[:, 0] / totals[:, 1]), rel=0.07)


def test_heavy_users_count_as_few():
    assert user_degrees_of_freedom(np.full(50, 4.0)) == 49
    assert user_degrees_of_freedom(np.array([1000.0, 1000, 1000, *[1] * 47])) < 2.1
