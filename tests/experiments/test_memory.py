"""Feedback that is on its way takes little memory, and a run is refused if it would not fit."""

import re
import tracemalloc
from types import SimpleNamespace

import numpy as np
import pandas as pd
import psutil
import pytest

from regretlab import InputError, replay, simulate
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.users.alpha import Alpha
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.pending import PendingStore
from regretlab.simulator.protocols import Arrival, Feedback
from regretlab.simulator.simulation import Conditions, Simulation
from regretlab.simulator.timeline import Delivery
from tests.harness import small_queries

LATE = {"learner": "perceptron", "seeds": 1, "delay": 1e10, "progress": False}
MEMOS = [[], [0.0, 3.0, 2.0**52], [-0.0], [-1.0], [0.5, 1.0], [np.nan], [np.inf], [2.0**60]]


class KeepsMuch:
    def start(self, world, rng):
        return self

    def score(self, request):
        return np.zeros(len(request.candidates))

    def present(self, request, scores):
        return [], np.zeros(1000)

    def learn(self, request, feedback):
        pass


@pytest.fixture
def machine(monkeypatch):
    def with_memory(total):
        memory = SimpleNamespace(total=int(total), available=int(total))
        monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)

    return with_memory


@pytest.mark.parametrize("candidates", [128, 129, 2**15 + 1])
def test_answers_come_back_to_the_last_bit_while_others_are_dropped(candidates):
    rng, store, held = np.random.default_rng(0), PendingStore(candidates), {}
    for request in range(0, 3000, 2):
        lists = [rng.choice([-1, 0, 7, candidates - 1], rng.integers(40)) for _ in range(3)]
        arrival = Arrival(request, rng.normal(), int(rng.integers(10**6)), int(rng.integers(1e10)))
        held[request] = arrival, Feedback(*lists, np.array(MEMOS[rng.integers(len(MEMOS))]))
        store.pending.hold(*held[request])
    assert [store.pending.find(absent) for absent in (-5, 1, 2999, 9000)] == [-1] * 4
    for request in rng.permutation(list(held)).tolist():
        arrival, feedback = store.pending.read(request, store.pending.find(request))
        given_arrival, given = held.pop(request)
        assert arrival == given_arrival
        assert [one.tobytes() for one in feedback] == [one.tobytes() for one in given]
        store.drop_delivered(len(held))
    assert len(store.buffers[0].values) <= 1000


@pytest.mark.parametrize("delay", [1e10, 100_000])
def test_the_guard_knows_the_real_peak_and_that_is_small(machine, delay):
    def peak(steps, delay):
        episode = small_queries().new_episode(EnvironmentConfig(steps=steps))
        conditions = Conditions(delivery=Delivery(delay), longest_batch=5000)
        tracemalloc.start()
        try:
            Simulation(episode, Alpha(), Perceptron(), conditions).run(lambda steps: None)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    steps, world = 400_000, "queries,queries=60,documents=15,features=8"
    peak(5000, 1)  # loads the code
    real = peak(steps, delay) - peak(steps, 1)
    assert real < 120 * min(steps, delay)
    machine(2 * 0.9 * real)
    with pytest.raises(InputError, match="answers would be on their way at once"):
        simulate(**LATE | {"delay": delay}, steps=steps, world=world)
    machine(2 * 1.5 * real)
    assert len(simulate(**LATE | {"delay": delay}, steps=steps, world=world).runs) == 1


@pytest.mark.parametrize(
    "large", [{"world": "names", "alpha": 1}, {"learner": KeepsMuch}], ids=["shown", "memo"]
)
def test_large_answers_are_measured_and_refused(machine, large):
    machine(10e6)
    with pytest.raises(InputError, match="answers would be on their way at once"):
        simulate(**LATE | large, steps=5000)


def test_on_a_log_the_waiting_answers_are_counted_by_its_times(machine):
    machine(2e6)
    log = pd.DataFrame({"user": [*"ab"] * 1000, "item": [*"wxyz"] * 500, "time": range(2000)})
    settings = LATE | {"learner": KeepsMuch, "delay": 10, "delay_shape": "fixed", "utility": False}
    assert len(replay(log, **settings).runs) == 1
    with pytest.raises(InputError) as refusal:
        replay(log.assign(time=log["time"] // 100), repeats="keep", **settings)
    assert re.match("about 1,000 answers", str(refusal.value))


def test_runs_that_fit_only_one_at_a_time_get_no_workers(machine, monkeypatch):
    machine(10e6)
    monkeypatch.delattr("regretlab.experiments.execution.workers.in_parallel")
    results = simulate(**LATE | {"learner": KeepsMuch, "seeds": 2}, steps=500, jobs=2)
    assert len(results.runs) == 2
