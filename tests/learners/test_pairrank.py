import collections
import itertools

import numpy as np
import pytest
from scipy.special import expit

from regretlab.learners.pairrank.learner import PairRank
from tests.learners.cases import clicks_on, request_of, requests, started, weights_of

TASTE = np.array([2.0, -1, 0.5, 0])


def taught(count, noise=1.0, scales=1.0, **settings):
    """A learner after so many answers, and the differences of the pairs in them."""
    rng, learner, pairs = np.random.default_rng(0), started(PairRank(**settings)), []
    for request in requests(rng, count):
        page = rng.permutation(len(request.candidates))[:10]
        rows = request.features[page]
        is_clicked = rows @ TASTE + noise * rng.logistic(size=len(page)) > 1
        learner.learn(request_of(request.features * scales), clicks_on(page, page[is_clicked]))
        wins = np.flatnonzero(is_clicked)
        losses = np.flatnonzero(~is_clicked[: wins[-1] + 2]) if len(wins) else []
        pairs += [rows[win] - rows[loss] for win in wins for loss in losses]
    return learner, np.array(pairs)


def exact_fit(pairs, ridge):
    weights, penalty = np.zeros(4), ridge * np.eye(4)
    for _ in range(50):
        errors = expit(-pairs @ weights)
        hessian = penalty + pairs.T * (errors * (1 - errors)) @ pairs
        weights += np.linalg.solve(hessian, errors @ pairs - penalty @ weights)
    return weights


@pytest.mark.parametrize(
    "count, noise, settings, tolerance",
    [
        (12, 1, {"revisits": 30}, 1e-8),
        (12, 0, {"revisits": 30}, 1e-8),
        (300, 1, {}, 0.001),
        (300, 0, {}, 0.01),
        (300, 1, {"memory": 500}, 0.01),
    ],
)
def test_weights_are_those_of_ridge_logistic_regression(count, noise, settings, tolerance):
    learner, pairs = taught(count, noise, **settings)
    exact = exact_fit(pairs, 0.1)
    assert weights_of(learner) == pytest.approx(exact, abs=tolerance * np.linalg.norm(exact))


def test_unscaled_features_keep_their_precision():
    scales = np.array([1, 1e3, 1e6, 1e9])
    learner, pairs = taught(300, scales=scales)
    assert weights_of(learner) * scales == pytest.approx(
        exact_fit(pairs, 0.1 / scales**2), abs=0.01
    )


def certain_pairs(learner, pairs, features, exploration):
    inverse = np.linalg.inv(0.1 * np.eye(4) + pairs.T @ pairs)
    d = features[:, None] - features
    doubts = np.sqrt(np.einsum("ijk,kl,ijl->ij", d, inverse, d))
    return expit(d @ weights_of(learner)) - exploration * doubts > 0.5


def blocks_of(certain, scores):
    """Each candidate's block: the number of places above it at which all pairs are certain."""
    order = np.argsort(-scores)
    cuts = [certain[np.ix_(order[:cut], order[cut:])].all() for cut in range(len(order))]
    return np.cumsum(cuts)[np.argsort(order)]


def pages_of(learner, features, count):
    for request_id in range(count):
        request = request_of(features, request_id)
        yield tuple(learner.present(request, learner.score(request))[0])


@pytest.mark.parametrize("exploration", [0, 0.3, 1, 100])
def test_blocks_keep_their_order_and_any_of_their_items_can_lead_them(exploration):
    learner, pairs = taught(12, exploration=exploration)
    for request in requests(np.random.default_rng(1), 12):
        certain = certain_pairs(learner, pairs, request.features, exploration)
        blocks = blocks_of(certain, learner.score(request))
        pages = np.array(list(pages_of(learner, request.features, 150)))
        assert all(len(set(page)) == len(page) for page in pages)
        for place, block in enumerate(np.sort(blocks)[:10]):
            assert set(pages[:, place]) <= set(np.flatnonzero(blocks == block))
        assert set(pages.flat) == set(np.flatnonzero(blocks <= block))


@pytest.mark.parametrize("conservative", [False, True])
def test_a_block_is_shuffled_evenly_or_around_its_certain_pairs(conservative):
    learner, pairs = taught(12, exploration=1, conservative=conservative)
    features = np.array([[0.2, 0, 0, 0], [0.1, 0, 0, 3], [0, 0, 0, 0]])
    features[1, 0] -= features[1] @ weights_of(learner) / weights_of(learner)[0] - 0.1
    assert np.argwhere(certain_pairs(learner, pairs, features, 1)).tolist() == [[0, 2]]
    expected = dict.fromkeys(itertools.permutations(range(3)), 200)
    if conservative:
        expected = {(1, 0, 2): 600, (0, 1, 2): 300, (0, 2, 1): 300}
    found = collections.Counter(pages_of(learner, features, 1200))
    assert dict(found) == pytest.approx(expected, abs=45)


def test_what_is_ruled_out_joins_no_block():
    learner, request = started(PairRank()), request_of(np.eye(4))
    page, _ = learner.present(request, np.array([0, -np.inf, 0, -np.inf]))
    assert sorted(page) == [0, 2]
