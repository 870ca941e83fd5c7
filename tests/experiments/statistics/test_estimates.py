import math

import numpy as np
import pytest
from scipy import stats

from regretlab.experiments.statistics.bootstrap import (
    resampled_totals,
    user_degrees_of_freedom,
    user_error,
)
from regretlab.experiments.statistics.estimates import Estimate, Sample, combined, mean_interval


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


def test_two_sources_of_error_combine_as_in_welchs_test():
    first, second = [1.0, 2.0, 6.0], [2.0, 2.5, 3.0, 4.0, 4.5]
    both = combined(*(Estimate(0, stats.sem(one), len(one) - 1) for one in (first, second)))
    test = stats.ttest_ind(first, second, equal_var=False)
    assert both.degrees_of_freedom == pytest.approx(test.df)
    assert both.error == pytest.approx((np.mean(first) - np.mean(second)) / test.statistic)


def test_the_closed_form_of_the_bands_is_what_the_bootstrap_tends_to():
    rng = np.random.default_rng(1)
    steps = rng.geometric(0.1, 3000).astype(float)
    sums = steps * rng.random(3000)
    totals = resampled_totals(np.c_[sums, steps])
    assert user_error(sums, steps) == pytest.approx(np.std(totals[:, 0] / totals[:, 1]), rel=0.07)


def test_heavy_users_count_as_few():
    assert user_degrees_of_freedom(np.full(50, 4.0)) == 49
    assert user_degrees_of_freedom(np.array([1000.0, 1000, 1000, *[1] * 47])) < 2.1
