"""Statistics on made-up means, whose truth is known."""

import math

import numpy as np
import pytest

from regretlab.experiments.config.measures import MeasureDeclaration
from regretlab.experiments.config.settings import Settings
from regretlab.experiments.reporting.findings import who_wins
from regretlab.experiments.statistics.comparisons import comparison_table, differences
from regretlab.experiments.statistics.data_sets import rank_table
from regretlab.experiments.statistics.study import Entry, Study

DEFAULTS = Settings().model_dump(mode="json") | {"user": "alpha", "world": "queries"}


def study_of(values, better="lower", versus="", measure="score", offers=(), **settings):
    """`values` has each learner's mean in each seed."""
    facts = {"offers": offers, "goes_by": "utility", "is_random": True, "of_run": {}}
    entries = [
        Entry(
            DEFAULTS | settings | {"learner": learner},
            (),
            [facts | {"seed": seed, "means": {measure: one}} for seed, one in enumerate(means)],
            len(means),
            [measure],
            [],
        )
        for learner, means in values.items()
    ]
    declared = {measure: MeasureDeclaration(better=better)}
    return Study("", [], entries, 0, [], declared, [measure], {}, {}, versus=versus)


def test_on_noise_versus_finds_a_difference_nearly_but_at_most_5_times_in_100():
    rng, count = np.random.default_rng(0), 700
    studies = (
        study_of(dict(zip("abcdef", rng.normal(size=(6, 5)))), versus="c") for _ in range(count)
    )
    share = np.mean([any(test.is_clear for test in differences(one).values()) for one in studies])
    # A correction for all 15 pairs would give under 0.017, and none at all about 0.2.
    assert 0.025 < share < 0.05 + 2 * math.sqrt(0.05 * 0.95 / count)


NOISE = np.array([[1, -1, 0, 0], [0, 1, -1, 0], [0, 0, 1, -1], [-1, 0, 0, 1]]) / 100
FOUR = dict(zip(["best", "ours", "same", "worst"], NOISE + np.array([[1], [2], [2], [3]])))


def test_versus_keeps_its_own_pairs_and_corrects_for_those():
    every, own = (comparison_table([study_of(FOUR, versus=name)]) for name in ("", "ours"))
    assert own[["learner", "versus"]].values.tolist() == [
        [name, "ours"] for name in ("best", "same", "worst")
    ]
    assert own["difference"].tolist() == pytest.approx([-1, 0, 1])
    assert own["p_value"][0] == pytest.approx(every["p_value"][0] * 3 / 6)


@pytest.mark.parametrize(
    ("better", "ahead", "behind"), [("lower", "worst", "best"), ("higher", "best", "worst")]
)
def test_no_winner_is_named_from_tests_that_were_not_made(better, ahead, behind):
    assert next(who_wins(study_of(FOUR, better, versus="ours"))) == (
        f"In score, ours is clearly ahead of {ahead}; it is clearly behind {behind};"
        " it cannot be told apart from same."
    )


def test_a_versus_without_runs_leaves_all_untested():
    study = study_of(FOUR, versus="lost")
    assert comparison_table([study]).empty
    assert "too few runs" in next(who_wins(study))


def ranks(*data_sets, **settings):
    studies = [
        study_of({name: [mean] for name, mean in means.items()}, log=f"{at}.csv", **settings)
        for at, means in enumerate(data_sets)
    ]
    return rank_table(studies).set_index("learner")


@pytest.mark.parametrize(
    ("better", "mean_ranks", "ratios"),
    [
        ("lower", [1.25, 2.25, 2.5], [2, 1 / 8**0.5, 1 / 8**0.5]),
        ("higher", [2.75, 1.75, 1.5], [1 / 4, 1, 1]),
    ],
)
def test_ranks_and_ratios_by_hand(better, mean_ranks, ratios):
    table = ranks({"a": 1, "b": 1, "c": 2}, {"a": 1, "b": 8, "c": 4}, better=better).sort_index()
    assert table["mean_rank"].tolist() == mean_ranks
    assert table["ratio_to_best_rival"].tolist() == pytest.approx(ratios)


def test_a_learner_that_misses_a_data_set_has_no_mean_rank():
    table = ranks({"a": 2, "b": 3, "c": 1}, {"a": 1, "b": 2})
    assert table["data_sets"].to_dict() == {"a": 2, "b": 2, "c": 1}
    assert table["mean_rank"].tolist() == pytest.approx([1.5, 2.5, math.nan], nan_ok=True)


def test_on_logs_the_ratio_is_of_dcg_and_a_negative_value_has_none():
    means = {"a": 0.7, "b": 0.9}
    on_logs = ranks(means, means, measure="dcg_regret", offers=["logged_choices"])
    assert on_logs["ratio_to_best_rival"].tolist() == pytest.approx([3, 1 / 3])
    assert ranks(means, {"a": -1, "b": 1})["ratio_to_best_rival"].isna().all()


def test_only_data_sets_under_the_same_condition_are_pooled():
    means = {"a": [1], "b": [2]}
    studies = [study_of(means, log=log, noise=noise) for log in "xy" for noise in (0, 1)]
    assert (
        rank_table(studies)[["noise", "data_sets"]].values.tolist() == [[0, 2]] * 2 + [[1, 2]] * 2
    )
    assert rank_table(studies[:2]).empty
