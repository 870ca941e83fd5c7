import numpy as np
import pytest

from regretlab import InputError, fit, plan, simulate
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.offpolicy.rankers import find_rankers
from regretlab.experiments.offpolicy.testbed import Testbed as Bed

WORLD = "queries,queries=10,documents=12,features=5"


def test_the_click_models_match_pyclick_on_the_yandex_sample(real_data):
    models = fit(real_data / "yandex-clicks.tsv.gz", prior="1,1").models.set_index("model")
    expected = {
        "rank-ctr": [-0.346835, 1.429354],
        "dcm": [-0.336840, 1.391924],
        "sdbn": [-0.334302, 1.388842],
        "pbm": [-0.319890, 1.388038],
        "ubm": [-0.301648, 1.388883],
        "dbn": [-0.3040, 1.390],
    }
    for model, values in expected.items():
        found = models.loc[model, ["log_likelihood", "perplexity"]].tolist()
        assert found == pytest.approx(values, abs=0.002 if model == "dbn" else 0.0001)
    assert models.index[models["chosen"]].tolist() == ["ubm"]


@pytest.mark.parametrize(
    "kind, models", [("position", {"pbm", "ubm"}), ("navigational", {"sdbn", "dbn"})]
)
def test_the_fitted_user_is_of_the_right_kind_and_clicks_as_the_true_one(logs, kind, models):
    table = fit(logs[kind]).models
    assert table["model"][table["chosen"]].item() in models
    settings = {"learner": "random", "steps": 40_000, "seeds": 1, "k": 10}
    true = simulate(world=WORLD, clicks=kind, measure="clicks-per-request", **settings)
    fitted = simulate(log=logs[kind], user="fitted", **settings)
    clicks = [one.summary["clicks_per_request"].item() for one in (true, fitted)]
    assert clicks[1] == pytest.approx(clicks[0], rel=0.03)


def test_the_position_bias_is_recovered_and_drawn(logs, tmp_path):
    results = fit(logs["position"], out=tmp_path)
    examined = results.positions.query("model == 'pbm'")["examined"].to_numpy()
    assert examined / examined[0] == pytest.approx(1 / np.arange(1, 11), abs=0.04)
    assert (
        (tmp_path / "models.csv").read_text().startswith("model,log_likelihood,perplexity,chosen")
    )
    assert {"position-bias.png", "fitted-clicks.png"} < {one.name for one in tmp_path.glob("*/*")}


def test_the_winner_is_checked_under_the_runner_up(logs, regretlab):
    logs["position"].head(20_000).to_csv("pages.csv", index=False)
    learners = ("--learner", "popularity,random", "--steps", 2000, "--seeds", 5, "--delay", "0,9")
    finished = regretlab(
        "simulate", "--log", "pages.csv", "--user", "fitted", *learners, "--no-report"
    )
    assert "popularity clearly has the highest clicks per request" in finished.out
    sentence = "Under the runner-up click model the winner stays the same"
    assert sentence in finished.out and "log-likelihood" in finished.out


def test_a_plan_has_the_power_that_it_promises():
    rankers, settings = ["perceptron", "uniform"], {"world": WORLD, "warm_up": 100}
    tests = plan(rankers, pages=100_000, **settings).tests.set_index("test")
    assert tests["favours"].tolist() == ["perceptron"] * 2
    # Play many tests of the planned size, on other random numbers.
    bed = Bed(Definition.of("plan", settings))
    first, second = map(bed.scores, find_rankers(rankers))
    bed.seed, repeats = 7, 1000
    half = int(tests["pages"]["A/B test"]) // 2
    a = bed.duel(first, first, half * repeats).clicks.reshape(repeats, half)
    bed.seed = 8
    b = bed.duel(second, second, half * repeats).clicks.reshape(repeats, half)
    z = (a.mean(1) - b.mean(1)) / np.sqrt((a.var(1, ddof=1) + b.var(1, ddof=1)) / half)
    assert np.mean(z > 1.96) == pytest.approx(0.8, abs=0.06)
    pages = int(tests["pages"]["interleaving"])
    wins = -np.sign(bed.duel(first, second, pages * repeats).leads).reshape(repeats, pages)
    assert np.mean(wins.mean(1) > 1.96 * wins.std(1, ddof=1) / pages**0.5) == pytest.approx(
        0.8, abs=0.06
    )


def test_equal_rankers_give_no_plan(tmp_path):
    results = plan({"a": "uniform", "b": "uniform"}, world=WORLD, pages=1000, out=tmp_path)
    assert results.tests["pages"].isna().all() and "too little" in results.findings[0]


@pytest.mark.parametrize(
    "rankers, settings, message",
    [
        (["uniform"], {}, "two rankers"),
        (["uniform", "random"], {"power": 80}, "power = 80"),
        (["uniform", "random"], {"world": "names,names=20"}, "needs ranking data"),
        (["uniform", "random"], {"eta": [1, 2]}, "one value for `eta`"),
    ],
)
def test_a_plan_refuses(rankers, settings, message):
    with pytest.raises(InputError, match=message):
        plan(rankers, **settings)
