"""Processes of learners and worlds."""

import numpy as np
import pytest
import simpy

from regretlab import Query, RunError
from regretlab.environments.plugin.environment import PlainEnvironment
from regretlab.environments.users.alpha import Alpha
from regretlab.environments.users.logged import Logged
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator import clock
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests.harness import play, search_log, small_queries
from tests.naive import Spy


class Waking(Spy):
    def __init__(self, *waits):
        super().__init__(lambda request: np.zeros(len(request.candidates)))
        self.waits, self.heard = waits, {}

    def process(self, env):
        for wait in self.waits:
            yield env.timeout(wait)
            self.heard[env.now] = list(self.events)


def ids(events, kind):
    return [request for event, request in events if event == kind]


@pytest.mark.parametrize("longest_batch", [1, 1000])
def test_a_process_has_heard_exactly_the_answers_due_when_it_wakes(longest_batch):
    learner, conditions = Waking(200.5), Conditions(0, Delivery(30, "fixed"), 0, 1, longest_batch)
    times = play(small_queries(), Alpha(), learner, conditions, steps=300)["time"]
    assert ids(learner.heard[200.5], "learn") == np.flatnonzero(times + 30 <= 200.5).tolist()
    assert ids(learner.heard[200.5], "score") == np.flatnonzero(times <= 200.5).tolist()


def test_on_a_log_the_clock_starts_at_the_first_step_and_what_is_due_at_a_waking_comes_first():
    log = search_log([("u", "a", 1e9 + second) for second in (0, 5, 5, 7, 20)])
    learner = Waking(5, 1, 1, 100)
    play(log, Logged(), learner, Conditions(delivery=Delivery(2, "fixed")))
    heard = {t - 1e9: (ids(e, "score"), ids(e, "learn")) for t, e in learner.heard.items()}
    assert heard == {5: ([0, 1, 2], [0]), 6: ([0, 1, 2], [0]), 7: ([0, 1, 2, 3], [0, 1, 2])}


def test_learn_can_feed_a_process_that_queues_for_a_resource():
    class Queueing(Spy):
        def process(self, env):
            self.env, self.jobs, self.done = env, simpy.Store(env), []
            machine = simpy.Resource(env)
            while True:
                env.process(self.train(env, machine, (yield self.jobs.get())))

        def train(self, env, machine, job):
            with machine.request() as turn:
                yield turn
                yield env.timeout(0.8)
            self.done.append(env.now)

        def learn(self, request, feedback):
            assert self.env.now == request.time
            self.jobs.put(request.id)

    learner = Queueing()
    times, expected = play(small_queries(), Alpha(), learner, steps=100)["time"], [0.0]
    for time in times:  # Lindley's recursion for one server
        expected.append(max(expected[-1], time) + 0.8)
    assert learner.done == pytest.approx([time for time in expected[1:] if time < times[-1]])


def test_a_process_can_change_a_compiled_learner():
    class Forgetting:
        def start(self, world, rng):
            self.state = Perceptron().start(world, rng)
            return self.state

        def process(self, env):
            yield env.timeout(500)
            self.state.weights[:] *= -1

    steps, usual = (
        play(small_queries(), Alpha(), x, steps=600) for x in (Forgetting(), Perceptron())
    )
    at = np.searchsorted(steps["time"], 500)
    assert np.array_equal(steps[:at], usual[:at])
    assert steps["utility_regret"][at] > 10 * usual["utility_regret"][at:].max()


def test_a_world_has_a_process_too():
    class Seasons:
        def start(self, rng):
            pass

        def process(self, env):
            self.season = 1
            yield env.timeout(20)
            self.season = 2

        def query(self, time, user, rng):
            return Query([[self.season]], [0], [0])

    spy = Spy()
    times = play(PlainEnvironment(Seasons()), Alpha(), spy, steps=50)["time"]
    assert [one[0, 0] for one in spy.features.values()] == (1 + (times > 20)).tolist()


def test_a_helper_that_happens_to_be_called_process_is_left_alone():
    class Helped(Spy):
        def process(self, features):
            raise AssertionError

    assert len(play(small_queries(), Alpha(), Helped(), steps=3)) == 3


def fails(self, env):
    yield env.timeout(10.5)
    raise KeyError("x")


def spins(self, env):
    while True:
        yield env.timeout(0)


@pytest.mark.parametrize(
    ("process", "cause"),
    [
        (fails, r"at second 10.5, before step \d+: the learner's process raised KeyError"),
        (spins, "at second 0, before step 1: .*lets no time pass"),
        (lambda self, env: None, "at its start: .*must be a generator"),
        (lambda self, env: (yield 5), "at its start: .*Invalid yield"),
    ],
)
def test_a_faulty_process_is_named(process, cause, monkeypatch):
    monkeypatch.setattr(clock, "MAX_EVENTS_AT_ONCE", 100)
    with pytest.raises(RunError, match=f"(?s)failed {cause}"):
        play(small_queries(), Alpha(), type("Faulty", (Spy,), {"process": process})(), steps=50)
