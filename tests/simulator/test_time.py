import numpy as np
import pytest
import simpy

from regretlab.environments.dynamics.drift import Drift
from regretlab.environments.dynamics.population import Population
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.users.alpha import Alpha
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.rng import generator
from regretlab.simulator.simulation import Conditions, Simulation
from regretlab.simulator.timeline import Arrivals, Delivery, Timeline, poisson_arrivals
from tests.harness import play, simulate, small_queries
from tests.naive import Spy


def perceptron(conditions=None, user=None, **env_config):
    return play(small_queries(), user or Alpha(), Perceptron(), conditions, **env_config)


@pytest.mark.parametrize("delay", [0, 1e-9])  # the second goes the way of late feedback
def test_zero_delay_equals_the_immediate_case(delay):
    late = perceptron(Conditions(delivery=Delivery(delay, "fixed")), steps=1000)
    assert np.array_equal(late, perceptron(steps=1000))


@pytest.mark.parametrize("delivery", [Delivery(1e9, "fixed"), Delivery(loss=1)])
def test_feedback_that_never_arrives_in_time_leaves_a_learner_at_chance(delivery):
    steps = perceptron(Conditions(delivery=delivery), steps=20_000)
    utilities = (small_queries().table.features @ small_queries().true_weights).reshape(60, 15)
    g = 1 / np.log2(np.arange(2, 7))
    by_chance = (-np.sort(-utilities)[:, :5] @ g - utilities.mean(axis=1) * g.sum()).mean()
    assert steps["utility_regret"].mean() == pytest.approx(by_chance, rel=0.02)


@pytest.mark.parametrize(
    "delivery",
    [Delivery(20), Delivery(20, "lognormal", loss=0.3), Delivery(5, "uniform", refresh=30)],
)
def test_feedback_is_delivered_when_due_and_what_is_pending_at_the_end(delivery):
    spy = Spy()
    steps = play(small_queries(), Alpha(), spy, Conditions(0, delivery, longest_batch=7), steps=150)
    due = delivery.due(0, np.arange(150), steps["time"])
    expected = [(time, i, "score") for i, time in enumerate(steps["time"])]
    expected += [(time, i, "learn") for i, time in enumerate(due) if time < np.inf]
    assert spy.events == [(kind, i) for _, i, kind in sorted(expected)]
    assert list(spy.learned) != sorted(spy.learned) or delivery.refresh  # out of order


def test_feedback_that_is_due_precedes_a_request_at_the_same_instant():
    arrivals = Arrivals(np.array([0.0, 0.0, 5.0, 6.0]), np.zeros(4, np.int64))
    batch = Timeline(Delivery(5, "fixed"), seed=0).batch(arrivals)
    assert batch.delivered_before.tolist() == [0, 0, 2, 2, 2]


@pytest.mark.parametrize(
    ("shape", "deviation"),
    [("exponential", 60), ("fixed", 0), ("uniform", 34.6), ("lognormal", 79)],
)
def test_delays_have_their_mean_and_spread_and_the_share_lost(shape, deviation):
    due = Delivery(60, shape, loss=0.2).due(0, np.arange(200_000), np.zeros(200_000))
    arriving = due[np.isfinite(due)]
    assert len(arriving) / len(due) == pytest.approx(0.8, abs=0.005)
    assert (arriving.mean(), arriving.std()) == pytest.approx((60, deviation), rel=0.03)


def test_a_refreshed_model_takes_feedback_in_at_multiples_only():
    due = Delivery(refresh=60).due(0, np.arange(4), np.array([0.5, 59.0, 60.0, 61.0]))
    assert due.tolist() == [60, 60, 60, 120]


def test_regret_jumps_at_a_drift_and_then_recovers():
    steps = perceptron(steps=4000, drift=Drift(1, at=2000))
    regret, at = steps["utility_regret"], np.searchsorted(steps["time"], 2000)
    assert np.array_equal(steps[:at], perceptron(steps=4000)[:at])
    assert regret[at : at + 10].mean() > 20 * regret[at - 200 : at].mean()
    assert regret[-200:].mean() < regret[at : at + 10].mean() / 20
    dcg_regret = steps["dcg_regret"]
    assert dcg_regret[-1000:].mean() == pytest.approx(dcg_regret[at - 1000 : at].mean(), rel=0.15)
    assert regret.min() >= -1e-12  # measured against the current utility


def test_a_gradual_drift_has_no_jump():
    sudden, gradual = (
        perceptron(steps=4000, drift=Drift(1, 2000, over))["utility_regret"][1500:]
        for over in (0, 1500)
    )
    assert gradual.max() < sudden.max() / 3


def test_event_by_event_equals_batches():
    user = Alpha(noise=0.5, alpha_spread=0.3, noise_spread=0.3)
    env_config = {"steps": 600, "population": Population(30), "drift": Drift(1, 200, 100)}
    one, few, many = (
        perceptron(
            Conditions(0, Delivery(30, loss=0.1, refresh=7), 2, 0.6, size), user, **env_config
        )
        for size in (1, 13, 10_000)
    )
    assert 50 < len(one) < 600  # some gave up
    assert np.array_equal(one, many) and np.array_equal(few, many)


def test_people_come_in_visits_with_think_times():
    time, user = next(Population(people=200, visit=4, think=2).arrivals(seed=0, steps=20_000))
    assert (np.diff(time) >= 0).all() and time[-1] == pytest.approx(20_000, rel=0.06)
    gaps = np.concatenate([np.diff(time[user == person]) for person in range(200)])
    assert (gaps < 20).mean() == pytest.approx(3 / 4, abs=0.02)
    assert np.median(gaps[gaps < 20]) == pytest.approx(2 * np.log(2), rel=0.1)


@pytest.mark.parametrize(("people", "visit", "think"), [(1, 1, 3), (40, 5, 10), (7, 2, 0)])
def test_a_population_is_a_simpy_process_for_each_person(people, visit, think, monkeypatch):
    env, rng, expected = simpy.Environment(), generator(3, "population"), []

    def person(user):
        while True:
            for request in range(rng.geometric(1 / visit)):
                yield env.timeout(rng.exponential(think if request else people * visit))
                expected.append((env.now, user))

    for user in range(people):
        env.process(person(user))
    while len(expected) < 1000:
        env.step()
    monkeypatch.setattr("regretlab.environments.dynamics.population.CHUNK", 300)
    chunks = Population(people, visit, think).arrivals(3, 1000)
    assert [one for chunk in chunks for one in zip(*chunk)] == expected


def test_late_feedback_survives_the_dropping_of_delivered_records():
    conditions = Conditions(delivery=Delivery(50), longest_batch=500)
    simulation, steps = simulate(small_queries(), Alpha(), Perceptron(), conditions, steps=5000)
    assert len(simulation.pending_store.buffers[0].values) < 2000
    simulation = Simulation(
        small_queries().new_episode(EnvironmentConfig()), Alpha(), Perceptron(), conditions
    )
    at_once = simulation.timeline.batch(next(poisson_arrivals(0, 5000)))
    assert np.array_equal(steps, simulation.play(at_once))


def test_a_burst_of_feedback_is_delivered_in_short_batches():
    timeline, users = Timeline(Delivery(refresh=100), 0), np.zeros(50, np.int64)
    timeline.batch(Arrivals(np.arange(1.0, 51), users))
    batches = [timeline.batch(Arrivals(np.arange(101.0, 151), users), 20) for _ in range(3)]
    assert [(len(one.deliveries), len(one.time)) for one in batches] == [(20, 0), (20, 0), (10, 10)]


def test_alpha_differs_between_people_and_holds_for_each():
    population = Population(8)
    never_learning = Conditions(delivery=Delivery(loss=1))
    user = Alpha(alpha=0.6, alpha_spread=0.4)
    steps = perceptron(never_learning, user, steps=8000, population=population)
    realised = steps["feedback_gain"] / steps["utility_regret"]
    users = next(population.arrivals(0, 8000)).user
    least = np.array([np.nanmin(realised[users == person]) for person in range(8)])
    assert least.min() >= 0.2 and np.ptp(least) > 0.3


def test_a_user_leaves_after_so_many_poor_results_in_a_row():
    env_config = {"steps": 400, "population": Population(10)}
    conditions = Conditions(patience=2, expects=0.4)
    spy = Spy(lambda request: request.features[:, 0])
    everything = play(small_queries(), Alpha(), spy, **env_config)
    simulation, served = simulate(small_queries(), Alpha(), spy, conditions, **env_config)
    world, poor, expected = simulation._episode.world, np.zeros(10), []
    for step, user in zip(everything, next(Population(10).arrivals(0, 400)).user):
        best = world.best_dcg[world.query_of(step["request"])]
        if poor[user] < 2:
            expected.append(step["request"])
            poor[user] = poor[user] + 1 if best - step["dcg_regret"] < 0.4 * best else 0
    assert served["request"].tolist() == expected and len(expected) < 400
