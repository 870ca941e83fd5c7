import itertools

import numpy as np
import pytest

from regretlab import InputError, Query, RunError, WorldInfo, check, simulate
from regretlab.environments.plugin.environment import PlainEnvironment
from regretlab.environments.users.alpha import Alpha
from regretlab.environments.users.logged import Logged
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests import harness
from tests.naive import Spy, discounts

SMALL = {"steps": 200, "seeds": 1, "progress": False}


class Ring:
    """Each user wants the item after her last one."""

    def start(self, rng):
        return WorldInfo(names=list("abcdefghijkl"), n_users=3)

    def query(self, time, user, rng):
        wanted = (getattr(self, "last", {}).get(user, -1) + 1) % 12
        return Query(np.ones((12, 1)), labels=np.arange(12) == wanted)

    def answered(self, request, feedback):
        self.last = getattr(self, "last", {}) | {request.user: feedback.improved[0]}


def test_learners_for_logs_run_on_a_catalogue_with_histories():
    learners = ["markov", "popularity", "bpr-fm"]
    steps = simulate(world=Ring, user="logged", learner=learners, trace=True, **SMALL).steps
    late = steps[steps["step"] > 150].groupby("learner")["rank"].mean()
    assert late["markov"] == 1 and late["bpr-fm"] < 2 and late["popularity"] > 4
    own = steps[(steps["learner"] == "markov") & (steps["query"] == "2")]
    assert own["history_length"].tolist() == list(range(len(own)))
    assert "".join(own["clicked_names"].str[0][:14]) == "abcdefghijklab"


def test_a_learner_is_checked_in_a_plug_in_world():
    assert {one.outcome for one in check("markov", world=Ring)} == {"passed"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"learner": "hybrid"}, "hybrid cannot run here: .* the features prefix_1_lag_1"),
        ({"user": "alpha"}, "alpha cannot run here: the world does not offer `utility`"),
        ({"world": "queries", "learner": "markov"}, "markov cannot run .*`items`.*`histories`"),
        ({"drift": 1}, "without a `drift` method"),
        ({"people": 5}, "only 3 users"),
    ],
)
def test_what_a_world_lacks_is_refused_by_name(settings, cause):
    with pytest.raises(InputError, match=cause):
        simulate(**{"world": Ring, "user": "logged", "learner": "perceptron"} | SMALL | settings)


class Stock:
    """An item is sold out once its sale has been reported. A sale brings the next visit sooner."""

    def start(self, rng):
        self.left, self.wait = list(range(6)), 0
        return WorldInfo(n_items=6, n_users=2)

    def arrivals(self, rng):
        time = 100.0
        for visit in range(5):
            yield time, visit % 2
            time += self.wait

    def query(self, time, user, rng):
        ids = np.array(self.left)
        return Query(ids[:, None], ids, ids * 0, items=ids, target=0, id=f"at {time:g}")

    def answered(self, request, feedback):
        self.wait += 1

    def delivered(self, request, feedback):
        self.left = [item for item in self.left if item not in request.candidates[feedback.clicked]]


def test_arrivals_and_state_follow_the_feedback():
    delay = {"delay": 2.5, "delay_shape": "fixed"}
    results = simulate(
        world=Stock, user="logged", learner="perceptron", trace=True, **delay, **SMALL
    )
    assert results.steps["query"].tolist() == ["at 100", "at 101", "at 103", "at 106", "at 110"]
    assert results.steps["clicked"].str[0].tolist() == [0, 0, 1, 2, 3]


class Turning:
    def start(self, rng):
        self.weights = np.array([1.0, 0.0])

    def drift(self, angle):
        self.weights = np.array([np.cos(angle), np.sin(angle)])

    def query(self, time, user, rng):
        return Query(np.eye(2), self.weights, [0, 0])


@pytest.mark.parametrize("population", [{}, {"people": 5, "think": 100}])
def test_tastes_turn_halfway_through_the_steps(population):
    first = Spy(lambda request: request.features[:, 0])
    steps = simulate(world=Turning, learner=first, drift=1, k=1, **population, **SMALL).steps
    regret = steps["utility_regret"].round(9)
    assert regret.is_monotonic_increasing and regret.mean() == pytest.approx(0.5, abs=0.1)


class Coverage:
    """A page is worth the topics that it covers. Greedy picks miss the best page."""

    covers = ({1, 2, 3, 4}, {1, 2, 5}, {3, 4, 6}, {1})

    def __init__(self, best_page=None):
        self.best_page = best_page

    def start(self, rng):
        pass

    def query(self, time, user, rng):
        def covered(page):
            return len(set().union(*(self.covers[one] for one in page)))

        return Query(np.eye(4), labels=np.zeros(4), page_utility=covered, best_page=self.best_page)


@pytest.mark.parametrize(
    ("best_page", "alpha", "regret", "gain"),
    [(None, 1, 1, 1), ([1, 2], 1, 2, 2), ([1, 2], 0.5, 2, 1)],
)
def test_the_regret_of_a_whole_page_worked_by_hand(best_page, alpha, regret, gain):
    learner, world = Spy(lambda request: [3, 2, 1, 4]), PlainEnvironment(Coverage(best_page))
    [step] = harness.play(world, Alpha(alpha=alpha), learner, steps=1, k=2)
    assert (step["utility_regret"], step["feedback_gain"]) == (regret, gain)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_page_utility_that_is_a_discounted_sum_changes_nothing(noise):
    class Items:
        def start(self, rng):
            pass

        def query(self, time, user, rng):
            return Query(rng.random((8, 2)), rng.random(8), np.zeros(8))

    class Pages(Items):
        def query(self, time, user, rng):
            query = super().query(time, user, rng)
            return query._replace(page_utility=lambda p: query.utilities[p] @ discounts(len(p)))

    items, pages = (
        harness.play(PlainEnvironment(world), Alpha(noise=noise), Spy(), steps=40, k=3)
        for world in (Items(), Pages())
    )
    for column in ("utility_regret", "feedback_gain"):
        assert pages[column] == pytest.approx(items[column])


def test_nothing_is_kept_for_lost_feedback():
    class Noting(Spy):
        def present(self, request, scores):
            return [], "a memo"

    conditions = Conditions(delivery=Delivery(loss=0.5))
    simulation, _ = harness.simulate(
        PlainEnvironment(Ring()), Logged(), Noting(), conditions, steps=30
    )
    assert (
        not simulation._components.world._awaiting_delivery
        and not simulation._components.learner._memos
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"items": np.arange(12)}, "either every query has `items`, or none"),
        ({"history": [12]}, "`history` must be a list of item ids from 0 to 11"),
        ({"target": 12}, "`target` must hold"),
        ({"features": np.ones((3, 1)), "labels": np.ones(3)}, "3 of the 12 items needs `items`"),
    ],
)
def test_a_faulty_query_fails_with_the_role_and_the_step(changes, cause):
    class Faulty(Ring):
        def start(self, rng):
            self.count = itertools.count()
            return super().start(rng)

        def query(self, time, user, rng):
            query = super().query(time, user, rng)
            return query._replace(**changes) if next(self.count) == 210 else query

    with pytest.raises(RunError, match=f"failed at step 211: the world raised .*{cause}"):
        harness.play(PlainEnvironment(Faulty()), Logged(), Spy(), steps=220)
