import contextlib
import doctest
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regretlab.environments.readers.logs import read_log
from regretlab.experiments import Model, challenge, replay, train
from regretlab.experiments.generating import Arguments, write_synthetic
from regretlab.experiments.models import fitting
from regretlab.simulator import InputError

QUICK = "bpr-fm,factors=8,epochs=2,checkpoints=3"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Synthetic searchers, and a model of them that has no prefix weights."""
    folder = tmp_path_factory.mktemp("searchers")
    for name, rows in (("log", 40_000), ("short", 2000)):
        files = folder / f"{name}.tsv", folder / "names.csv"
        write_synthetic(Arguments(files[0], "names", {"names": 300}, rows, 0, files[1], True))
    learner = "bpr-fm,prefix=false,epochs=3"
    train(folder / "log.tsv", learner=learner, progress=False).save(folder / "model.npz")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return Model.load(folder / "model.npz")


@pytest.fixture(scope="module")
def listed(folder):
    names = pd.read_csv(folder / "names.csv", index_col="name", keep_default_na=False)
    return names.assign(length=names.index.str.len())


def recommended(model, listed, kind):
    """For 50 histories of five names of one kind."""
    rng, names = np.random.default_rng(0), listed.query(kind).index
    histories = (rng.choice(names, 5, replace=False) for _ in range(50))
    return listed.loc[pd.concat(map(model.recommend, histories))["name"]]


@pytest.mark.parametrize("gender", ["f", "m"])
def test_ids_alone_reveal_gender(model, listed, gender):
    assert not model.prefix_weights.any(axis=None)
    assert (recommended(model, listed, f"gender == '{gender}'")["gender"] == gender).mean() > 0.7


def test_ids_alone_reveal_length(model, listed):
    short, long = (recommended(model, listed, kind) for kind in ("length <= 4", "length >= 7"))
    assert (short["length"] <= 5).mean() > 0.7
    assert (long["length"] >= 6).mean() > 0.7


def test_neighbours_share_a_gender(model, listed):
    near = pd.concat(model.neighbours(name, 5) for name in listed.query("gender == 'm'").index)
    assert (listed.loc[near["name"], "gender"] == "m").mean() > 0.7
    assert "anna" not in model.neighbours("Anna", 1000)["name"].tolist()


def test_the_saved_model_gives_the_challenges_rankings(folder):
    results = challenge(folder / "short.tsv", learner=QUICK)
    log = pd.read_csv(folder / "short.tsv", sep="\t", dtype=str, keep_default_na=False)
    model = Model.load(results.folder)
    for user, first in results.held_out.groupby("user")["name"].first().head(5).items():
        names = log.loc[log["userId"] == user, "name"].tolist()
        ranked = results.rankings.query(f"user == '{user}'")["name"].tolist()
        assert (
            model.recommend(names[: names.index(first)], 20, user)["name"].tolist() == ranked[:20]
        )
    assert results.checkpoints["tau"].nunique() == 3


def test_the_examples_in_the_docstrings(tmp_path, monkeypatch):
    """Those of the methods use the model that the class's example trains."""
    monkeypatch.chdir(tmp_path)
    examples = "\n\n".join(one.docstring for one in doctest.DocTestFinder().find(Model))
    parsed = doctest.DocTestParser().get_doctest(examples, {}, "Model", None, None)
    failed, attempted = doctest.DocTestRunner().run(parsed)
    assert not failed and attempted > 10


def test_training_in_small_batches_gives_the_same_model_and_counts_up_to_one(folder, monkeypatch):
    train(folder / "short.tsv", learner=QUICK).save(folder / "at once.npz")
    shares = []
    monkeypatch.setattr(fitting, "_PRODUCTS_AT_ONCE", 10_000)
    monkeypatch.setattr(
        "regretlab.experiments.execution.progress.counting",
        lambda *given: contextlib.nullcontext(shares.append),
    )
    train(folder / "short.tsv", learner=QUICK).save(folder / "in batches.npz")
    assert (folder / "in batches.npz").read_bytes() == (folder / "at once.npz").read_bytes()
    assert len(shares) > 100 and sum(shares) == pytest.approx(1)


def test_round_trip(tmp_path):
    names = ["Änna", "a,b", "李", "007", "x" * 300]
    trained = train(
        pd.DataFrame({"user": "ü", "item": names * 2, "time": range(10)}), learner=QUICK
    )
    trained.save(tmp_path / "any name")
    loaded = Model.load(tmp_path / "any name")
    assert loaded.names == sorted(name.lower() for name in names)
    assert loaded.prefix_weights.equals(trained.prefix_weights)
    assert loaded.recommend(" A\u0308NNA", user="ü").equals(trained.recommend(["änna"], user="ü"))
    loaded.plot(names).savefig(tmp_path / "picture.png")


def test_an_online_learner_can_be_saved(folder, tmp_path):
    file = folder / "short.tsv"
    results = replay(
        file, learner=["bpr-fm,prefix=false", "markov"], utility=False, seeds=1, catalogue="whole"
    )
    learner, log = results.trained(learner="bpr-fm,prefix=false"), read_log(file)
    results.model(learner="bpr-fm,prefix=false").save(tmp_path / "online.npz")
    model = Model.load(tmp_path / "online.npz")
    best, names = model.recommend("anna", user=log.user_ids[7]), model.names
    assert names == log.names and len(model.recommend(top=999)) == len(names)
    learner.factors.context.gather(7, np.array([names.index("anna")]))
    scores = [learner.factors.score_one(names.index(name)) for name in best["name"]]
    assert best["score"].tolist() == pytest.approx(scores, abs=1e-5)
    with pytest.raises(InputError, match="markov has no factors"):
        results.model(learner="markov").neighbours("anna")
    synthetic = replay(learner="bpr-fm", world="names,names=50", steps=200).model()
    assert len(synthetic.recommend(user=1, top=100)) == 50


def test_the_commands(regretlab, folder):
    training = "train", folder / "short.tsv", "m.npz", "--learner", QUICK
    assert regretlab(*training).status == 0
    assert "--force" in regretlab(*training).err
    model = Model.load("m.npz")
    lines = regretlab("recommend", "m.npz", "ANNA", "eva", "--top", 3).out.splitlines()
    assert [line.split()[0] for line in lines[2:]] == list(model.recommend(["anna", "eva"], 3).name)
    near = regretlab("recommend", "m.npz", "anna", "--neighbours", "--picture", "new/m.png")
    assert near.out.splitlines()[2].split()[0] == model.neighbours("anna")["name"][0]
    assert Path("new/m.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["annna", "--neighbours"], "does not know 'annna' (did you mean 'anna'?)"),
        (["--neighbours"], "needs at least one name"),
        (["--picture", "m.docx"], "must end in"),
    ],
)
def test_bad_requests(regretlab, folder, arguments, message):
    finished = regretlab("recommend", folder / "model.npz", *arguments)
    assert (finished.status, finished.out) == (2, "")
    assert message in finished.err


def test_unknown_names_and_users_are_passed_over_with_a_note(regretlab, folder):
    known = regretlab("recommend", folder / "model.npz", "eva")
    mixed = regretlab("recommend", folder / "model.npz", "eva", "annna", "--user", "nobody")
    assert (mixed.status, mixed.out) == (0, known.out)
    assert "'annna' (did you mean 'anna'?), so it was left out" in mixed.err
    assert "'nobody', so she is taken for a newcomer" in mixed.err


def test_a_listed_name_that_nobody_searched_is_pointed_out(regretlab):
    Path("names.txt").write_text("anna\nbo\ncy")
    log = pd.DataFrame({"user": 1, "item": ["anna", "bo"], "time": [1, 2]})
    train(log, names="names.txt", learner=QUICK).save("m.npz")
    finished = regretlab("recommend", "m.npz", "anna", "cy")
    assert ("'cy'" in finished.err, "anna" in finished.err, finished.status) == (True, False, 0)


def test_one_learner_is_trained_at_a_time(folder):
    with pytest.raises(InputError, match="one learner, not 2"):
        train(folder / "short.tsv", learner="markov,popularity")


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:5000] + b"flipped" + content[5007:],
        lambda content: pickle.dumps({"names": []}),
    ],
)
def test_damaged_files(folder, tmp_path, damage):
    (tmp_path / "m.npz").write_bytes(damage((folder / "model.npz").read_bytes()))
    with pytest.raises(InputError, match="not a regretlab model, or a damaged one"):
        Model.load(tmp_path / "m.npz")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"regretlab_model": 2}, "format 2; this regretlab reads format 1"),
        ({"biases": np.zeros(3)}, "damaged"),
        ({"prefix_weights": np.full((2, 6), np.nan)}, "damaged"),
        ({"header": np.array([{}], object)}, "damaged"),
    ],
)
def test_foreign_files(folder, tmp_path, changes, message):
    with np.load(folder / "model.npz", allow_pickle=False) as arrays:
        np.savez(tmp_path / "m.npz", **dict(arrays) | changes)
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path / "m.npz")
