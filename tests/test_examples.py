"""Runs the command in each example's docstring, and checks what the example claims."""

import ast
import runpy
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from regretlab import Feedback, check, replay, simulate

ROOT = Path(__file__).parent.parent
EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
# The library that an example needs. Without it, its tests are skipped.
LIBRARIES = {
    "gymnasium_env": "gymnasium",
    "implicit_als": "implicit",
    "lightgbm_ranker": "lightgbm",
    "river_model": "river",
    "sasrec": "torch",
    "vowpal_wabbit": "vowpalwabbit",
}
QUIET = {"seeds": 1, "progress": False}


def spec(name):
    return f"{ROOT}/examples/{name}"


@pytest.mark.parametrize("file", EXAMPLES, ids=lambda file: file.stem)
def test_an_example_is_short_public_and_runs(file, regretlab):
    text = file.read_text("utf-8")
    tree = ast.parse(text)
    imported = {n.module for n in ast.walk(tree) if isinstance(n, ast.ImportFrom)}
    imported |= {a.name for n in ast.walk(tree) if isinstance(n, ast.Import) for a in n.names}
    allowed = {"regretlab", "numpy", "scipy", LIBRARIES.get(file.stem), *sys.stdlib_module_names}
    assert text.count("\n") < (105 if file.stem == "sasrec" else 60)  # it defines its network too
    assert {name.split(".")[0] for name in imported} <= allowed
    assert not [name for name in imported if name.startswith("regretlab.")]
    pytest.importorskip(LIBRARIES.get(file.stem, "numpy"))
    command = ast.get_docstring(tree).splitlines()[-1].replace("examples/", spec(""))
    if command.startswith("python "):
        runpy.run_path(shlex.split(command)[1], run_name="__main__")
        return
    finished = regretlab(*shlex.split(command)[1:], "--seeds", 1, "--no-report")
    assert finished.status == 0, finished.err


def test_a_varied_page_is_worth_more_and_the_alpha_user_stays_informative():
    worlds = [spec(f"diversity_world.py:News,boredom={boredom}") for boredom in (0, 0.9)]
    steps = simulate(world=worlds[1], learner="perceptron", steps=200, **QUIET).steps
    assert (steps["feedback_gain"] >= 0.5 * steps["utility_regret"] - 1e-9).all()
    additive = simulate(world=worlds[0], learner="perceptron", steps=200, **QUIET).steps
    assert steps["utility_regret"][100:].mean() > 5 * additive["utility_regret"][100:].mean()


def test_the_gini_of_exposure_is_that_of_its_definition():
    measure, settings = spec("exposure_measure.py:ExposureGini"), {"steps": 80, "trace": True}
    steps = replay(world="names,names=40", learner="popularity", measure=measure, **settings).steps
    exposure = np.zeros(40)
    for shown in steps["shown"]:
        exposure[shown] += 1 / np.log2(np.arange(10) + 2)
    gini = abs(exposure[:, None] - exposure).mean() / (2 * exposure.mean())
    assert steps["exposure_gini"].iloc[-1] == pytest.approx(gini)


def test_the_old_model_serves_until_training_ends():
    nightly = spec("nightly_retrain.py:Nightly,day=200,training=100")
    steps = simulate(learner=[nightly, "random"], steps=500, **QUIET).steps
    ours, untrained = (
        steps[steps["learner"] == name].reset_index() for name in (nightly, "random")
    )
    is_served = ours["time"] > 300
    assert ours["utility_regret"][~is_served].equals(untrained["utility_regret"][~is_served])
    assert ours["utility_regret"][is_served].mean() < untrained["utility_regret"].mean() / 4


@pytest.mark.parametrize("eta, odds", [(1, 2), (0, 2 / 3)])
def test_propensity_weights_undo_position_bias(eta, odds):
    """The third item is twice as attractive as the first, and is examined a third as often."""
    learner = runpy.run_path(spec("counterfactual_ranker.py"))["Ips"](every=6, eta=eta, ridge=1e-6)
    learner.start(SimpleNamespace(n_features=3), None)
    request, page = SimpleNamespace(features=np.eye(3)), np.arange(3)
    for click in (0, 0, 0, 1, 2, 2):
        learner.learn(request, Feedback(page, page, page[[click]]))
    first, _, third = learner.score(request)
    assert np.exp(third - first) == pytest.approx(odds, rel=1e-3)


def test_the_wrapper_conforms_and_without_exploring_is_its_inner_learner():
    check(spec("wrapper.py:EpsilonGreedy"), world="queries")
    learners = [spec(f"wrapper.py:EpsilonGreedy,epsilon={e}") for e in (0, 1)] + ["perceptron"]
    summary = simulate(learner=learners, steps=300, **QUIET).summary.set_index("learner")
    never, always, inner = summary["utility_regret"][learners]
    assert never == inner < always


@pytest.mark.filterwarnings("ignore::UserWarning")  # its advice on unbounded spaces
def test_the_gymnasium_environment_conforms_and_rewards_as_a_run_does():
    checker = pytest.importorskip("gymnasium.utils.env_checker")
    env = runpy.run_path(spec("gymnasium_env.py"))["RankingEnv"](steps=20)
    checker.check_env(env, skip_render_check=True)

    class First:
        def start(self, world, rng):
            pass

        def score(self, request):
            return request.features[:, 0]

        def learn(self, request, feedback):
            pass

    observation, _ = env.reset(seed=0)
    for regret in simulate(learner=First, steps=20, **QUIET).steps["dcg_regret"]:
        observation, reward, _, is_over, _ = env.step(observation[:, 0])
        assert reward == -regret
    assert is_over


@pytest.mark.parametrize(
    "example, settings",
    [
        ("counterfactual_ranker.py:Ips", {"clicks": "position"}),
        ("implicit_als.py:Als,every=200", {"world": "names,names=100", "user": "logged"}),
        ("lightgbm_ranker.py:Boosted,every=100", {"clicks": "perfect"}),
        ("river_model.py:ClickRate", {"clicks": "perfect"}),
        ("vowpal_wabbit.py:Wabbit", {"clicks": "perfect"}),
    ],
)
def test_another_librarys_model_conforms_and_learns(example, settings):
    pytest.importorskip(LIBRARIES.get(example.partition(".")[0], "numpy"))
    check(spec(example), world="names" if "world" in settings else "queries")
    steps = simulate(learner=[spec(example), "random"], steps=800, **settings, **QUIET).steps
    late = steps[steps["step"] > 400].groupby("learner")["dcg_regret"].mean()
    assert late[spec(example)] < 0.9 * late["random"]


def test_the_sequence_model_conforms_and_learns_an_order_but_not_from_a_basket():
    pytest.importorskip("torch")
    learner = spec("sasrec.py:SasRec,width=16,length=4,replays=16,rate=0.01")
    check(learner, world="names")
    rows = np.arange(900)
    items = (np.random.default_rng(0).integers(40, size=300)[rows // 3] + rows % 3) % 40
    shares = []
    for times in (rows, rows // 3):  # each user takes three items in a row, or all at once
        log = pd.DataFrame({"user": rows // 3, "item": items, "time": times})
        steps = replay(log, learner=learner, utility=False, **QUIET).steps
        shares.append((steps["rank"][600:].fillna(0) == 1).mean())
    assert shares[0] > 0.35 and shares[1] < 0.1  # at best 2/3, and by chance 1/40
