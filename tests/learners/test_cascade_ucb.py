import numpy as np
import pytest

from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.datasets import QueryTable
from regretlab.environments.users.clicks import Clicks
from regretlab.learners.cascade_ucb import CascadeUcb
from tests.harness import play
from tests.learners.cases import clicks_on, request_of, started


def test_scores_are_the_upper_bounds_of_the_paper():
    rng, learner, request = np.random.default_rng(0), started(CascadeUcb()), request_of(np.eye(14))
    attractions, outcomes = rng.random(14) / 4, [[] for _ in range(14)]
    for step in range(1, 200):
        page = np.argsort(-learner.score(request))[:10]
        clicked = page[rng.random(10) < attractions[page]][: 1 + step % 2]
        learner.learn(request, clicks_on(page, clicked))
        for item in page[: list(page).index(clicked[-1]) + 1] if len(clicked) else page:
            outcomes[item].append(item in clicked)
        for score, own in zip(learner.score(request), outcomes):
            bound = own and np.mean(own) + np.sqrt(1.5 * np.log(step) / len(own))
            assert score == pytest.approx(bound) if own else score > 100


def test_regret_grows_as_the_logarithm_of_time(linked_loop):
    labels = np.repeat([1.0, 0.0], [10, 20])
    query = Queries(QueryTable(labels[:, None], labels, np.array([0, 30]), ["q"]), np.ones(1))
    user = Clicks(click=(0.02, 0.2), stop=(1, 1))
    steps = play(query, user, CascadeUcb(), steps=640_000, k=10)
    totals = steps["dcg_regret"].cumsum()[[39_999, 159_999, 639_999]]
    # Four times as long adds the same again. Growth as √T would add twice as much.
    earlier, later = np.diff(totals)
    assert 0.7 < later / earlier < 1.3
