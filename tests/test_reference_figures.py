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


def test_the_exact_alpha_user_on_mq2008(real_data):
    given = {"learner": "perceptron", "user": "exact-alpha", "alpha": [0.1, 0.25, 0.5, 1]}
    summary = experiments.simulate(data=real_data / "mq2008" / "S1.txt", **given).summary
    assert list(summary["realised_alpha"]) == pytest.approx(given["alpha"], rel=0.05)
    expected = [0.0315, 0.0193, 0.0132, 0.0091]
    assert list(summary["utility_regret"]) == pytest.approx(expected, rel=0.05)


LOGS = {
    "wikispeedia": ("wikispeedia.tsv", {}),
    "movielens": ("movielens/ratings.csv", {"exclude_seen": True}),
    "retail": ("retail/purchases.csv.gz", {"where": "Quantity>0"}),
}
AS_FILED = {"ties": "file", "catalogue": "whole"}


def dcgs(real_data, log, learners, **settings):
    file, own = LOGS[log]
    settings |= own | {"learner": learners, "utility": False, "seeds": 1}
    return list(1 - experiments.replay(real_data / file, **settings).summary["dcg_regret"])


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("wikispeedia", [0.0775, 0.3037, 0.0557]),
        ("movielens", [0.0230, 0.0397, 0.0230]),
        ("retail", [0.0214, 0.0207, 0.0377]),
    ],
)
def test_counting_with_the_defaults(real_data, log, expected):
    found = dcgs(real_data, log, "popularity,markov,favourites")
    assert found == pytest.approx(expected, abs=0.0005)


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("wikispeedia", {"trending": 0.0744, "repeat": 0.0480, "sequential-rules": 0.2944}),
        ("movielens", {"markov": 0.0501}),
    ],
)
def test_counting_in_the_files_order(real_data, log, expected):
    found = dcgs(real_data, log, [*expected], **AS_FILED)
    assert found == pytest.approx([*expected.values()], abs=0.0005)


@pytest.mark.parametrize(
    ("log", "least"),
    [
        ("wikispeedia", {"perceptron": 0.46, "bpr-fm": 0.77, "hybrid": 1.05}),
        ("movielens", {"bpr-fm": 1, "hybrid": 1.25}),
    ],
)
def test_learning_against_markov_at_the_start_of_a_log(real_data, log, least):
    markov, *found = dcgs(real_data, log, ["markov", *least], steps=20_000)
    shares = {name: dcg / markov for name, dcg in zip(least, found, strict=True)}
    assert all(shares[name] >= least[name] for name in least), shares
