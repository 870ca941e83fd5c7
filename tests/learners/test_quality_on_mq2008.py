import numpy as np
import pytest

from regretlab.environments.dynamics.drift import Drift
from regretlab.environments.queries.preparing import ridge_fit, scaled
from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.queries import read_queries
from regretlab.environments.users.alpha import Alpha
from regretlab.environments.users.clicks import Clicks
from regretlab.learners.choice_newton.learner import ChoiceNewton
from regretlab.learners.dbgd import Dbgd
from regretlab.learners.pdgd import Pdgd
from regretlab.learners.perceptron import Perceptron
from tests.harness import play, simulate


def queries(paths, test=None):
    table, held_out = read_queries(paths, test)
    table = scaled(table)
    return Queries(table, ridge_fit(table), held_out and scaled(held_out))


@pytest.fixture(scope="module")
def split(real_data):
    folder = real_data / "mq2008"
    return queries([folder / "S1.txt", folder / "S4.txt"], folder / "S5.txt")


@pytest.mark.parametrize(
    ("learner", "clicks", "published"),
    [
        (Pdgd(), "perfect", 0.71),
        (Pdgd(), "navigational", 0.71),
        (Pdgd(), "informational", 0.71),
        (Dbgd(), "perfect", 0.70),
    ],
)
def test_the_rivals_reach_the_ndcg_of_public_implementations(split, learner, clicks, published):
    runs = [simulate(split, Clicks(clicks=clicks), learner, seed=seed)[0] for seed in range(3)]
    assert np.mean([run.test_ndcg[10_000] for run in runs]) == pytest.approx(published, abs=0.02)


@pytest.mark.parametrize(
    ("noise", "drift", "factor"),
    [
        (0, None, 10),
        (0.5, None, 30),
        (1, None, 30),
        (0, Drift(1, 5000), 2),
        (1, Drift(1, 5000), 10),
    ],
)
def test_choice_newton_has_a_fraction_of_the_perceptrons_regret(real_data, noise, drift, factor):
    source, user = queries([real_data / "mq2008" / "S1.txt"]), Alpha(noise=noise)
    ours, theirs = (
        np.mean(
            [play(source, user, learner, seed=s, drift=drift)["utility_regret"] for s in range(3)]
        )
        for learner in (ChoiceNewton(), Perceptron())
    )
    assert factor * ours < theirs


@pytest.mark.parametrize("clicks", ["navigational", "position"])
def test_choice_newton_shows_better_pages_than_pdgd_under_noisy_clicks(split, clicks):
    ours, theirs = (
        np.mean([play(split, Clicks(clicks=clicks), one, seed=s)["dcg_regret"] for s in range(3)])
        for one in (ChoiceNewton(), Pdgd(rate=0.3))
    )
    assert ours < 0.95 * theirs
