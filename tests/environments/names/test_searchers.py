import hashlib

import numpy as np
import pytest
import scipy.special

from regretlab.environments.dynamics.drift import Drift
from regretlab.environments.names import given_names
from regretlab.environments.names.world import skip_to
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.users.alpha import Alpha
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.timeline import Arrivals
from tests.harness import play, searchers


def test_searches_are_drawn_from_the_softmax_of_the_utility():
    episode = searchers().new_episode(EnvironmentConfig(steps=3000))
    steps, surprises, variance = Arrivals(*map(np.concatenate, zip(*episode.arrivals))), 0, 0
    for step in range(3000):
        truth = episode.world.truth(skip_to(episode.world, steps, step))
        probabilities = scipy.special.softmax(truth.utilities)
        mean = probabilities @ truth.utilities
        surprises += truth.utilities[truth.wanted] - mean
        variance += probabilities @ (truth.utilities - mean) ** 2
    assert abs(surprises) < 3 * variance**0.5


def test_users_and_names_have_long_tails():
    log = searchers().log(EnvironmentConfig(steps=20_000))
    for counts in (np.bincount(log.users), np.bincount(log.items)):
        assert counts.max() > 5 * np.median(counts)
    assert np.bincount(log.users).min() == 1 and len(log.user_ids) == round(20_000 / 8.468)


@pytest.mark.parametrize(("taste", "share"), [(0, 0.1), (1, 0.8)])
def test_the_perceptrons_regret_falls(taste, share):
    runs = [
        play(searchers(taste=taste), Alpha(), Perceptron(), steps=3000, seed=s) for s in range(4)
    ]
    regret = np.mean([steps["utility_regret"] for steps in runs], axis=0)
    assert regret[-500:].mean() < share * regret[:20].mean()
    assert all((run["feedback_gain"] >= 0.5 * run["utility_regret"] - 1e-9).all() for run in runs)


def test_regret_jumps_when_tastes_in_names_drift():
    steps = play(searchers(taste=0), Alpha(), Perceptron(), steps=4000, drift=Drift(1, 2000))
    regret, at = steps["utility_regret"], np.searchsorted(steps["time"], 2000)
    assert regret[at : at + 50].mean() > 10 * regret[at - 200 : at].mean()
    assert regret[-200:].mean() < regret[at : at + 50].mean()


def test_the_given_names_stay_the_same():
    given = given_names.GivenNames.most_common(30_000)
    text = repr(
        (given.names, given.counts.tolist(), given.genders.tolist(), given.origins.tolist())
    )
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == "a6521096b8a6d012"
