from collections import Counter

import numpy as np
import pytest

from regretlab.learners.perturbed_perceptron import PerturbedPerceptron
from tests.learners.cases import (
    N_FEATURES,
    late_and_shuffled,
    phi,
    request_of,
    started,
    weights_of,
)


def test_pages_swap_the_pairs_of_either_offset_half_of_the_time():
    learner, scores, pages = started(PerturbedPerceptron()), np.array([3.0, 2, 1, 0]), Counter()
    for request_id in range(4000):
        page, memo = learner.present(request_of(np.eye(4), request_id), scores)
        pages[memo[0], "".join(map(str, page))] += 1 / 4000
    expected = {(0, page): 1 / 8 for page in ("0123", "1023", "0132", "1032")}
    expected |= {(1, page): 1 / 4 for page in ("0123", "0213")}
    assert dict(pages) == pytest.approx(expected, abs=0.025)


def test_ties_fall_at_random():
    learner = started(PerturbedPerceptron(swap=0))
    asked = (request_of(np.eye(4), request_id) for request_id in range(50))
    assert {learner.present(request, np.zeros(4))[0][0] for request in asked} == {0, 1, 2, 3}


def test_late_updates_match_the_naive_rule():
    learner, weights = started(PerturbedPerceptron()), np.zeros(N_FEATURES)
    for request, feedback in late_and_shuffled(learner, np.random.default_rng(0)):
        learner.learn(request, feedback)
        shown, offset = list(feedback.shown), int(feedback.memo[0])
        improved = shown[:offset]
        for upper in range(offset, len(shown), 2):
            improved += sorted(shown[upper : upper + 2], key=lambda c: c not in feedback.clicked)
        weights += phi(request, improved[:3]) - phi(request, shown[:3])
        assert weights_of(learner) == pytest.approx(weights)
    assert weights.all()
