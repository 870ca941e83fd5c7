"""Built-in learners are saved without pickle, and go on in their own world or in another."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regretlab import InputError, Model, load_learner, replay, run, simulate, train
from regretlab.environments.names.hindsight import no_utility
from regretlab.environments.names.search_log import SearchLog
from regretlab.environments.names.world import skip_to
from regretlab.environments.readers.logs import read_log
from regretlab.learners import LEARNERS
from regretlab.simulator.jit.linking import linked
from regretlab.simulator.state import flattened, resized
from tests.learners import cases

QUIET = {"progress": False, "report": False}
SMALL = QUIET | {"steps": 60, "seeds": 1}
ON_LOGS = QUIET | {"utility": False, "seeds": 1}
BY_NAME = ON_LOGS | {"catalogue": "whole"}  # which numbers the items in sorted order


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def file_of(results):
    return results.runs["learner_file"][0]


def log_of(names, users, rows=600, seed=0):
    """A synthetic log in which a name mostly leads to the next one."""
    rng, latest, table = np.random.default_rng(seed), {}, []
    for time, user in enumerate(rng.choice(users, rows)):
        latest[user] = (latest.get(user, time) + rng.choice([1, 1, 1, 2, 5])) % len(names)
        table.append((user, names[latest[user]], time))
    return pd.DataFrame(table, columns=["user", "item", "time"])


NAMES = [f"{first}{second}" for first in "bdfhk" for second in "aeiou"]
LOG = log_of(NAMES, [f"u{n}" for n in range(12)])


def lessons(learner, seed):
    """The scores that it gives while it learns."""
    rng, scores, learner = np.random.default_rng(seed), [], linked(learner)
    for request in cases.requests(rng, 40):
        scores += (own := learner.score(request)).tolist()
        page, memo = (), cases.NO_MEMO
        if hasattr(learner, "present"):
            page, memo = learner.present(request, own)
        learner.learn(
            request, cases.random_clicks(rng, page if len(page) else np.argsort(-own)[:10], memo)
        )
    return scores


def resumed(config, original, **world):
    fresh = cases.started(config, **world)
    fresh.set_state(resized(flattened(original.get_state()), fresh.get_state(), None))
    return fresh


@pytest.mark.parametrize(
    ("name", "parameters"),
    [(name, {}) for name in LEARNERS] + [("perceptron", {"batch": 7}), ("pdgd", {"hidden": 3})],
)
def test_each_goes_on_as_it_stood(name, parameters):
    config = LEARNERS[name](**parameters)
    try:
        original = cases.started(config)
    except InputError as refusal:  # test_updating.py has these
        assert "does not offer" in str(refusal)
        return
    lessons(original, 0)
    assert lessons(resumed(config, original), 1) == lessons(original, 1)


def test_choice_newton_keeps_its_weights_and_doubts_for_another_user():
    config = LEARNERS["choice-newton"]()
    lessons(original := cases.started(config), 0)
    new, old = resumed(config, original, feedback="search").model, original.model
    assert (new.parameters == old.parameters[:4]).all()
    assert new.root @ new.root.T == pytest.approx((old.root @ old.root.T)[:4, :4])


def test_warm_and_frozen(regretlab):
    first = "simulate", "--learner", "perceptron", "--steps", 60, "--seeds", 1, "--no-report"
    assert regretlab(*first, "--save-learners").status == 0
    [file] = map(str, Path("results/simulate/learners").iterdir())
    weights = simulate(learner="perceptron", **SMALL).trained().weights
    assert (load_learner(file).weights == weights).all()
    with np.load(file, allow_pickle=False) as arrays:
        assert (dict(arrays)["learned.weights"] == weights).all()

    # In the same folder, with another k and more candidates.
    later = SMALL | {"k": 3, "world": "queries,documents=70", "out": "results/simulate"}
    results = simulate(learner=[file, f"{file},frozen=true", "perceptron"], **later)
    assert (results.trained(learner=f"{file},frozen=true").weights == weights).all()
    assert (results.trained(learner=file).weights != weights).any()
    assert Path(file).exists() and "learner_file" not in results.runs
    with pytest.raises(InputError, match="trained on 30 features, and this world has 8"):
        simulate(learner=file, world="queries,features=8", **SMALL)
    with pytest.raises(InputError, match="rate"):
        simulate(learner=f"{file},rate=2", **SMALL)


def test_a_run_is_played_again_only_if_its_learner_is_wanted_and_missing(capsys):
    def ask(**more):
        results = simulate(learner="perceptron", out="out", **SMALL | {"progress": True} | more)
        return results, "done already" in capsys.readouterr().err

    ask()
    results, was_done = ask(save_learners=True)
    file = Path(file_of(results))
    assert not was_done and [one.stem for one in Path("out/steps").iterdir()] == [file.stem]
    assert ask(save_learners=True)[1]
    file.write_bytes(file.read_bytes()[:-9])
    assert ask()[1]
    assert not ask(save_learners=True)[1] and load_learner(file).weights.any()


def test_the_files_content_is_part_of_a_runs_identity():
    results = simulate(learner="perceptron", save_learners=True, **SMALL | {"seeds": 2})
    Path("study").mkdir()
    Path("study/a.toml").write_text('learner = "mine.npz"\nsteps = 20\nseeds = 1')
    regrets = set()
    for file in results.runs["learner_file"]:
        shutil.copy(file, "study/mine.npz")
        regrets.add(run("study/a.toml", out="out", **QUIET).runs["utility_regret"][0])
    assert len(regrets) == 2


def test_damaged_and_newer_files():
    results = simulate(learner="perceptron", save_learners=True, **SMALL)
    content = Path(file_of(results)).read_bytes()
    with np.load(file_of(results)) as arrays:
        np.savez("newer.npz", **dict(arrays) | {"regretlab_learner": 3})
    with pytest.raises(InputError, match="format 3; this regretlab reads format 2"):
        load_learner("newer.npz")
    for damaged in (b"", content[:-30], content[:300] + bytes(50) + content[350:]):
        Path("damaged.npz").write_bytes(damaged)
        with pytest.raises(InputError, match="or a damaged one"):
            simulate(learner="damaged.npz", **SMALL)
    with pytest.raises(InputError, match="trained on no log"):
        Model.load(file_of(results))


@pytest.mark.parametrize("learner", ["markov", "popularity"])
def test_counts_carry_over_by_name(learner):
    later = log_of(["aa", *NAMES[3:], "zz"], ["u7", "new", "u1"], 50, seed=1)
    train(LOG, learner=learner, progress=False).save("counts.npz")
    results = replay(later, learner=["counts.npz", "counts.npz,frozen=true"], **BY_NAME)
    names = sorted(set(later["item"]))
    for label, logs in (("counts.npz", [LOG, later]), ("counts.npz,frozen=true", [LOG])):
        rows = pd.concat([log.assign(last=log.groupby("user")["item"].shift()) for log in logs])
        counts, after = (
            np.log1p(some["item"].value_counts().reindex(names, fill_value=0).to_numpy())
            for some in (rows, rows[rows["last"] == "fa"])
        )
        request = cases.request_of(np.zeros((len(names), 1)))
        scores = results.trained(learner=label).score(request._replace(history=[names.index("fa")]))
        expected = after + 1e-9 * counts if learner == "markov" else counts
        assert scores == pytest.approx(expected, abs=1e-12)


def at_the_end(results, log, user, history):
    """The trained learner's scores by name, in the world of the whole log and one more request."""
    rows = pd.DataFrame({"user": user, "item": [*history, NAMES[-1]], "time": log["time"].max()})
    longer = read_log(pd.concat([log, rows], ignore_index=True), ties="file")
    is_step = np.arange(len(longer.items)) < len(log)
    is_step[-1] = True
    whole = SearchLog.of(dataclasses.replace(longer, is_step=is_step), None, False, False).replay
    request = skip_to(whole.open(no_utility(), 10), whole.steps, len(log))
    learner = linked(results.trained())
    return pd.Series(learner.score(request).copy(), longer.names), request


@pytest.mark.parametrize("learner", ["hybrid,memory=250", "bpr-fm"])
def test_ids_that_move_change_no_score(learner):
    """A first row by a new user for a new name shifts all positions."""
    results = replay(LOG, learner=learner, save_learners=True, **BY_NAME)
    before, request = at_the_end(results, LOG, "u3", ["ba"])
    users = ["new", *LOG["user"].unique()[::-1]]
    later = pd.DataFrame({"user": (users * 2)[:26], "item": ["aa", *NAMES], "time": range(26)})
    # Its one step is late enough to start a new run, and its feedback is lost.
    moved = replay(later, learner=file_of(results), steps=1, loss=1, **BY_NAME)
    assert "26 items, 25 are among the 25" in " ".join(moved.runs["notes"][0])
    features = np.vstack([np.full(18, -50.0), request.features.matrix()])
    shifted = request._replace(
        user=users.index("u3"), candidates=np.arange(26), history=request.history + 1
    )
    learner = linked(moved.trained())
    after = learner.score(shifted._replace(features=features))[1:]
    assert after - after[0] == pytest.approx((before - before.iloc[0]).to_numpy(), abs=1e-4)
