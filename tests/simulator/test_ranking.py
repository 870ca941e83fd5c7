import numpy as np
import pytest

from regretlab.simulator.ranking import Ranking, select_top, select_top_from
from regretlab.simulator.regret import best_sum, discounted_sum


def ranking_of(scores, ties=1, page=(), depth=5):
    order, heap = np.empty((2, len(scores)), np.int64)
    ranking = Ranking(np.array(scores, float), ties, order, heap, np.zeros(2, np.int64))
    ranking.start(np.array(page, np.int64), depth)
    return ranking


@pytest.mark.parametrize("size", [1, 4, 5, 6, 69, 70, 500])
@pytest.mark.parametrize("levels", [1, 3, 10**9])
def test_the_order_is_by_falling_score_however_far_it_was_sorted_at_first(size, levels):
    scores = np.random.default_rng(size).integers(levels, size=size)
    whole = ranking_of(scores, depth=size).top(size).tolist()
    assert sorted(whole) == list(range(size))
    assert scores[whole].tolist() == sorted(scores, reverse=True)
    assert [ranking_of(scores).rank_of(c) for c in whole] == list(range(1, size + 1))
    lazy = ranking_of(scores)
    assert [lazy.at(place) for place in range(size)] == whole


def test_ties_fall_evenly_whatever_the_file_order():
    firsts = [ranking_of([0, 1, 1, 0, 1], ties).at(0) for ties in range(3000)]
    assert np.bincount(firsts) / 3000 == pytest.approx([0, 1 / 3, 1 / 3, 0, 1 / 3], abs=0.03)


def test_what_a_page_leaves_out_follows_it_by_score():
    ranking = ranking_of([5, 4, 3, 2, 1], page=[3, 0])
    assert [ranking.rank_of(candidate) for candidate in range(5)] == [2, 3, 4, 1, 5]
    assert ranking.top(9).tolist() == [3, 0, 1, 2, 4]


@pytest.mark.parametrize(("page", "cause"), [([0, 0], "twice"), ([2], "no"), ([-1], "no")])
def test_a_wrong_page_is_refused(page, cause):
    with pytest.raises(ValueError, match=cause):
        ranking_of([1, 2], page=page)


def test_discounted_sums_worked_by_hand():
    values = np.array([1.0, 0.0, 2.0, 4.0])
    assert discounted_sum(values, np.array([0, 1, 3])) == pytest.approx(1 + 0 + 4 / 2)
    assert best_sum(values, np.empty(3, np.int64)) == pytest.approx(4 + 2 / 1.5849625 + 1 / 2)
    assert best_sum(values[:1], np.empty(3, np.int64)) == 1


@pytest.mark.parametrize("size", [0, 1, 7, 200])
def test_no_guess_changes_the_top(size):
    rng = np.random.default_rng(size)
    for ties in range(20):
        scores = rng.integers(30, size=200).astype(float)
        expected, top = np.empty(size, np.int64), rng.permutation(200)[:size].copy()
        select_top(scores, ties, expected)
        select_top_from(scores, ties, top)
        assert top.tolist() == expected.tolist()
