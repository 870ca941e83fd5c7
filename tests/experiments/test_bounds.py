"""Regret bounds: where they apply, their values, that they hold, and how tight they can be."""

import numpy as np
import pytest

import regretlab
from regretlab import Feedback, Query, WorldInfo
from tests.naive import NaivePerceptron, discounts

BOUNDED = ["perceptron", "exponentiated-perceptron", "convex-perceptron"]


class Erratic:
    """Answers with any k candidates."""

    def start(self, world, rng):
        self.k, self.rng = world.k, rng

    def answer(self, request, ranking, truth):
        improved = self.rng.permutation(ranking)[: self.k]
        return Feedback(ranking, improved, improved[:0])


class Linear:
    def __init__(self, bend=0):
        self.bend = bend

    def start(self, rng):
        return WorldInfo(true_weights=np.array([3.0, 4.0]))

    def query(self, time, user, rng):
        features = np.array([[0.0, 2], [1, 0], [0, 0]])
        return Query(
            features, features @ [3, 4] + self.bend * (time > 30) * features[:, 0], [1, 0, 0]
        )


@pytest.mark.parametrize("seed", range(2))
def test_no_run_is_ever_above_its_bound(seed):
    # Small worlds and long runs, since that is where a bound comes closest to the regret.
    rng = np.random.default_rng(seed)
    world = f"queries,queries=3,documents=6,features=2,seed={seed}"
    alpha, noise, corrupt = rng.uniform(0.05, 1), rng.uniform(0, 3), rng.uniform(0.05, 1)
    users = ["alpha", "exact-alpha", "stingy", "labels", "clicks", "logged", Erratic]
    given = {"alpha": alpha, "noise": noise, "corrupt": [0, corrupt], "k": seed + 1}
    results = regretlab.simulate(
        world=world, learner=BOUNDED, user=users, steps=400, seeds=1, **given
    )
    runs, steps = results.runs.set_index("run"), results.steps
    assert len(runs) == 42 and (runs["utility_regret"] <= runs["bound"]).all()
    for run, own in steps.groupby("run"):
        facts, t = runs.loc[run], own["step"].to_numpy()
        alpha = facts["alpha"] if facts["alpha"] > 0 else 1
        # The heart of each proof, which leaves no slack to hide behind.
        most_gain = 2 * facts["bound_scale"] * np.sqrt(t) + facts["bound_offset"]
        assert (own["feedback_gain"].cumsum() <= most_gain).all()
        slack = (alpha * own["utility_regret"] - own["feedback_gain"]).clip(lower=0).sum()
        assert facts["bound"] == pytest.approx((slack + most_gain[-1]) / (alpha * t[-1]))


def test_the_bounds_by_hand_in_a_plug_in_world_and_none_once_it_is_not_linear():
    given = {"learner": BOUNDED, "k": 2, "alpha": 1, "steps": 100, "seeds": 1}
    summary = regretlab.simulate(world=Linear, **given).summary
    g = discounts(2)
    radius, size = g @ [2, 1], 2 * g.sum()
    exponentiated = 7 * size * ((2 * np.log(4) + 1) / 10 + 4 / 100)
    convex = 5 * (2 * 10 + 4 * radius**2 / 10) / 10
    assert summary["bound"].tolist() == pytest.approx([2 * radius * 5 / 10, exponentiated, convex])
    assert summary["realised_alpha"].tolist() == pytest.approx([1, 1, 1])
    assert "bound" not in regretlab.simulate(world=Linear(bend=1), **given).summary


def test_searchers_have_a_bound_without_taste_and_a_plug_in_can_state_one():
    class Mine(NaivePerceptron):
        radius = 0

        def score(self, request):
            norms = np.linalg.norm(np.array(request.features), axis=1)
            self.radius = max(self.radius, np.sort(norms)[::-1][:5] @ discounts(5))
            return super().score(request)

        def regret_bound(self, run):
            return regretlab.Bound(self.radius * np.linalg.norm(run.true_weights))

    worlds = ["names,names=50,taste=0", "names,names=50"]
    runs = regretlab.simulate(world=worlds, learner=["perceptron", Mine], steps=200, seeds=1).runs
    linear = runs[runs["world"] == worlds[0]]
    assert runs["bound"].notna().tolist() == (runs["world"] == worlds[0]).tolist()
    assert linear["bound_scale"].iloc[0] == pytest.approx(linear["bound_scale"].iloc[1])


def test_against_the_adversary_the_perceptron_comes_close_to_its_bound():
    results = regretlab.run("tight-bound", alpha=[0.25, 1], steps=1500, seeds=1)
    summary, decay = results.summary, results.decay
    assert (summary["bound"] / summary["utility_regret"]).between(1, 1.3).all()
    assert decay["utility_regret_rate"].tolist() == pytest.approx([0.5, 0.5], abs=0.05)
    assert decay["alpha_exponent"][0] == pytest.approx(1, abs=0.15)
