"""Requests and answers made up at random, for calling a learner without the loop."""

import numpy as np

from regretlab.simulator.jit.linking import linked
from regretlab.simulator.protocols import Description, Feedback, Request

N_FEATURES = 4
NO_MEMO = np.empty(0)


def started(config, k=3, feedback="clicks", n_features=N_FEATURES, seed=0):
    world = Description(
        k=k, n_features=n_features, n_users=1, n_items=500, max_candidates=500, feedback=feedback
    )
    state = config.start(world, np.random.default_rng(seed))
    return linked(config if state is None else state)


def request_of(features, request_id=0):
    return Request(request_id, 0.0, 0, np.arange(len(features)), np.arange(0), features)


def requests(rng, count, sizes=(1, 2, 5, 10, 11, 17)):
    for request_id in range(count):
        size = sizes[request_id % len(sizes)]
        yield request_of(rng.standard_normal((size, N_FEATURES)), request_id)


def weights_of(learner):
    return learner.score(request_of(np.eye(N_FEATURES))).copy()


def clicks_on(page, clicked, memo=NO_MEMO, k=3):
    page, clicked = np.array(page), np.array(clicked, np.int64)
    improved = np.concatenate([clicked, page[~np.isin(page, clicked)]])[:k]
    return Feedback(page, improved, clicked, memo.copy())


def random_clicks(rng, page, memo=NO_MEMO, k=3):
    return clicks_on(page, page[rng.random(len(page)) < 0.3], memo, k)


def random_answers(rng, count):
    """Requests, each with clicks on a random page."""
    return [
        (request, random_clicks(rng, rng.permutation(len(request.candidates))[:10]))
        for request in requests(rng, count)
    ]


def late_and_shuffled(learner, rng, rounds=10):
    """Presents a dozen pages at a time, and yields random clicks on them in another order."""
    asked = list(requests(rng, 12 * rounds))
    for first in range(0, len(asked), 12):
        pending = [
            (request, random_clicks(rng, *learner.present(request, learner.score(request))))
            for request in asked[first : first + 12]
        ]
        yield from (pending[index] for index in rng.permutation(12))


def phi(request, ranking):
    return sum(request.features[c] / np.log2(rank + 1) for rank, c in enumerate(ranking, 1))


def difference(request, feedback):
    k = len(feedback.improved)
    return phi(request, feedback.improved) - phi(request, feedback.shown[:k])
