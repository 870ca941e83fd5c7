"""Tests a learner by NDCG@10 on held-out queries, and says at which steps to do so by default."""

import numpy as np

from regretlab.simulator.episode import HeldOut
from regretlab.simulator.loop import check_scores
from regretlab.simulator.online_ndcg import DEPTH
from regretlab.simulator.protocols import Learner
from regretlab.simulator.ranking import select_top
from regretlab.simulator.regret import best_sum, discounted_sum
from regretlab.simulator.rng import fold_in


def test_steps(n_requests: int) -> list[int]:
    """The requests after which to test: 1, 2 and 5 times each power of ten, and each tenth."""
    round_numbers = {digit * 10**power for digit in (1, 2, 5) for power in range(1, 10)}
    tenths = {n_requests * tenth // 10 for tenth in range(1, 10)}
    return sorted(count for count in round_numbers | tenths if 0 < count < n_requests)


def held_out_ndcg(held_out: HeldOut, learner: Learner, ties: int) -> float:
    total = 0.0
    for request, gains in zip(held_out.requests, held_out.gains):
        scores = learner.score(request)
        check_scores(scores, len(gains))
        top = np.empty(min(DEPTH, len(gains)), np.int64)
        select_top(scores, fold_in(ties, request.id), top)
        total += discounted_sum(gains, top) / best_sum(gains, top)
    return total / len(held_out.gains)
