import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import ndcg_score

from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.queries.preparing import ridge_fit, scaled
from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.datasets import QueryTable
from regretlab.environments.users.alpha import Alpha
from regretlab.environments.users.labels import Labels
from regretlab.environments.users.logged import Logged
from regretlab.learners.perceptron import Perceptron
from tests.harness import play, simulate, small_queries
from tests.naive import Spy


def test_features_are_scaled_within_each_query():
    features = np.array([[2.0, 7], [4, 7], [10, 7], [-1, 0], [1, 5]])
    table = scaled(QueryTable(features, np.zeros(5), np.array([0, 3, 5]), ["a", "b"]))
    assert table.features.tolist() == [[0, 0], [0.25, 0], [1, 0], [0, 0], [1, 1]]


def test_the_taste_is_scikit_learns_ridge_fit():
    table = small_queries().table
    assert ridge_fit(table) == pytest.approx(Ridge(1).fit(table.features, table.labels).coef_)


def test_queries_are_drawn_uniformly_one_a_second():
    episode = small_queries().new_episode(EnvironmentConfig())
    counts = np.bincount(episode.columns(np.arange(60_000))["query"].indices)
    assert len(counts) == 60 and np.abs(counts - 1000).max() < 4 * 1000**0.5
    gaps = np.diff(next(iter(episode.arrivals)).time)
    assert (gaps.mean(), gaps.std()) == pytest.approx((1, 1), rel=0.04)


def test_held_out_ndcg_is_scikit_learns_on_the_queries_with_a_relevant_document():
    table = small_queries().table
    labels = table.labels * (np.arange(len(table.labels)) >= 30)
    test = QueryTable(table.features, labels, table.starts, table.ids)
    source = Queries(table, small_queries().true_weights, test)
    simulation, _ = simulate(source, Alpha(), Perceptron(), steps=300)
    scores = (table.features @ simulation.learner.weights).reshape(60, 15)
    gains = (2**labels - 1).reshape(60, 15)
    judged = gains.any(axis=1)
    assert simulation.test_ndcg[300] == pytest.approx(
        ndcg_score(gains[judged], scores[judged], k=10)
    )
    assert f"leaves out {60 - judged.sum()} of 60" in source.notes[-1] and judged.sum() <= 58


def answer_to_file_order(user, labels, k):
    features, labels = np.arange(len(labels), dtype=float)[:, None], np.array(labels, float)
    source = Queries(QueryTable(features, labels, np.array([0, len(labels)]), ["q"]), np.ones(1))
    spy = Spy(lambda request: -request.features[:, 0])
    play(source, user, spy, steps=1, k=k)
    return [part.tolist() for part in spy.learned[0][1][:3]]


def test_the_labels_user_reorders_the_page_only():
    shown, improved, clicked = answer_to_file_order(Labels(), [1, 0, 2, 1, 0, 0, 0, 0, 0, 2, 4], 3)
    assert (shown, improved, clicked) == (list(range(10)), [2, 9, 0], [2, 9])


def test_the_logged_user_moves_her_item_up_from_anywhere():
    assert answer_to_file_order(Logged(), [0] * 11 + [1], 3) == [list(range(10)), [11, 0, 1], [11]]


def test_depth_limits_how_far_the_alpha_user_looks():
    shown, improved, _ = answer_to_file_order(Alpha(alpha=1, depth=4), [0] * 9, 2)
    assert (shown, improved) == ([0, 1, 2, 3], [3, 2])
