import numpy as np
import pytest

from regretlab.learners.perceptron import Perceptron
from tests.learners.cases import N_FEATURES, difference, random_answers, started, weights_of


@pytest.mark.parametrize("batch", [1, 4])
def test_weights_are_the_sum_of_the_whole_batches(batch):
    learner, deltas = started(Perceptron(batch=batch)), [np.zeros(N_FEATURES)]
    for count, answer in enumerate(random_answers(np.random.default_rng(0), 30), 1):
        learner.learn(*answer)
        deltas.append(difference(*answer))
        assert weights_of(learner) == pytest.approx(sum(deltas[: 1 + count - count % batch]))
