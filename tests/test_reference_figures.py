"""The means of an independent implementation, on public data."""

import pytest

from regretlab import experiments


@pytest.mark.parametrize(
    ("settings", "utility_regret", "dcg_regret"),
    [
        ({"alpha": 0.1}, 0.0115, 0.693),
        ({"alpha": 0.5}, 0.0097, 0.695),
        ({"alpha": 1}, 0.0091, 0.696),
        ({"noise": 0.5}, 0.055, 0.737),
        ({"noise": 1}, 0.138, 0.822),
        ({"user": "labels"}, 0.192, 0.818),
    ],
)
def test_the_perceptron_on_mq2008(real_data, settings, utility_regret, dcg_regret):
    data = real_data / "mq2008" / "S1.txt"
    results = experiments.simulate(data=data, learner="perceptron", seeds=8, **settings)
    [row] = results.summary.itertuples()
    assert row.utility_regret == pytest.approx(utility_regret, rel=0.08)
    assert row.dcg_regret == pytest.approx(dcg_regret, abs=0.02)


def dcg_regrets(log, *learners, **settings):
    results = experiments.replay(log, learner=list(learners), utility=False, **settings)
    return results.summary["dcg_regret"]


def test_the_replay_of_wikispeedia(real_data):
    popularity, markov, perceptron, bpr_fm, hybrid = dcg_regrets(
        real_data / "wikispeedia.tsv", "popularity", "markov", "perceptron", "bpr-fm", "hybrid"
    )
    assert (popularity, markov) == pytest.approx((0.923, 0.697), abs=0.003)
    assert perceptron <= 0.85
    assert bpr_fm <= 0.76
    assert 1 - hybrid >= 1.05 * (1 - markov)


def test_the_replay_of_movielens(real_data):
    popularity, markov, bpr_fm, hybrid = dcg_regrets(
        real_data / "movielens" / "ratings.csv", "popularity", "markov", "bpr-fm", "hybrid"
    )
    assert bpr_fm < popularity
    assert 1 - hybrid >= 1.25 * (1 - markov)


@pytest.mark.parametrize(
    ("log", "exclude_seen", "dcgs"),
    [
        ("wikispeedia.tsv", False, [0.0744, 0.0480, 0.2944]),
        ("movielens/ratings.csv", True, [0.0241, 0.0235, 0.0538]),
    ],
)
def test_the_counting_rivals(real_data, log, exclude_seen, dcgs):
    rivals = "trending", "repeat", "sequential-rules"
    regrets = dcg_regrets(real_data / log, *rivals, exclude_seen=exclude_seen)
    assert list(1 - regrets) == pytest.approx(dcgs, abs=0.0005)
