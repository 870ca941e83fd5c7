import numpy as np
import scipy.stats

from regretlab.simulator.rng import key_for, normal, uniforms


def test_draws_follow_their_distributions():
    key = key_for(0, "test")
    assert scipy.stats.kstest(uniforms(key, np.arange(100_000)), "uniform").pvalue > 0.01
    draws = np.array([normal(key, index) for index in range(100_000)])
    assert scipy.stats.kstest(draws, "norm").pvalue > 0.01
    in_tail = int((np.abs(draws) > 3.45).sum())  # the tail has code of its own
    assert scipy.stats.binomtest(in_tail, len(draws), 2 * scipy.stats.norm.sf(3.45)).pvalue > 0.01


def test_seeds_and_purposes_are_unrelated():
    keys = [key_for(0, "ties"), key_for(1, "ties"), key_for(0, "noise")]
    draws = [uniforms(key, np.arange(10_000)) for key in keys]
    assert np.abs(np.corrcoef(draws) - np.eye(3)).max() < 0.04
