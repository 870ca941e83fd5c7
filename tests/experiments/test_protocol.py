"""Folds, online and held-out NDCG, validation queries, and overlap with the test queries."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import ndcg_score

from regretlab import InputError, Results, replay, run, simulate, tune
from regretlab.simulator.online_ndcg import page_ndcg

QUICK = {"learner": ["perceptron", "perceptron,batch=40"], "steps": 60, "seeds": 2}
QUICK |= {"progress": False}


def queries(seed, count=12, sign=1):
    """Labels follow the first feature, or with the sign −1 oppose it."""
    rng, lines = np.random.default_rng(seed), []
    for query in range(count):
        for features in rng.random((14, 3)).round(4):
            label = int(np.clip(1.5 + sign * 3 * (features[0] - 0.5) + rng.normal(0, 0.3), 0, 2))
            lines.append(f"{label} qid:{query} 1:{features[0]} 2:{features[1]} 3:{features[2]}\n")
    return "".join(lines)


def write_folds(folder, texts):
    for place in range(len(texts)):
        fold = folder / f"Fold{place + 1}"
        fold.mkdir(parents=True)
        for shift, name in enumerate(("train", "vali", "test")):
            (fold / f"{name}.txt").write_text(texts[(place + shift) % len(texts)])
    return folder


@pytest.fixture
def folds(tmp_path):
    return write_folds(tmp_path / "data", [queries(seed) for seed in range(3)])


def check_pooling(folds):
    pooled = simulate(folds=folds, **QUICK)
    apart = [simulate(data=fold, test=fold, **QUICK) for fold in sorted(folds.iterdir())]
    measures = ["utility_regret", "dcg_regret", "test_ndcg", "online_ndcg"]
    assert pooled.summary[["learner", "seeds", "runs"]].to_numpy().tolist() == [
        [learner, 2, 6] for learner in QUICK["learner"]
    ]
    mean = sum(one.summary[measures] for one in apart) / 3
    assert pooled.summary[measures].to_numpy() == pytest.approx(mean.to_numpy(), rel=1e-12)
    runs = pd.concat([one.runs for one in apart])
    first, second = (runs.loc[runs["learner"] == one, "online_ndcg"] for one in QUICK["learner"])
    p_value = pooled.comparisons.set_index("measure").loc["online_ndcg", "p_value"]
    assert p_value == pytest.approx(min(1, 4 * stats.ttest_rel(first, second).pvalue))


def test_folds_are_pooled_and_paired_by_fold_and_seed(folds):
    check_pooling(folds)


def test_three_folds_of_mq2008(real_data, tmp_path):
    texts = [(real_data / "mq2008" / f"S{part}.txt").read_text() for part in (1, 4, 5)]
    check_pooling(write_folds(tmp_path, texts))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": "data/Fold1"}, "the folder that holds Fold1"),
        ({"folds": "."}, "no subfolder such as Fold1"),
        ({"folds": "nowhere"}, "no such folder"),
        ({"folds": "data", "test": "data/Fold1"}, "leave out `test`"),
        ({"folds": "data", "learner": "perceptron,in_fold=Fold4"}, "unknown fold 'Fold4'"),
        ({"folds": "data", "test_at": [61]}, "a run has 60 steps"),
        ({"test_every": 1, "steps": 5000}, "at most 2,000 times"),
    ],
)
def test_what_is_refused(folds, monkeypatch, settings, message):
    monkeypatch.chdir(folds.parent)
    with pytest.raises(InputError, match=message):
        simulate(**QUICK | settings)


def test_a_fold_without_its_files_is_not_skipped(folds):
    (folds / "Fold4").mkdir()
    with pytest.raises(InputError, match=r"Fold4.*train\.txt"):
        simulate(folds=folds, **QUICK)


class InFileOrder:
    def start(self, world, rng):
        return self

    def score(self, request):
        return -np.arange(len(request.candidates), dtype=float)

    def learn(self, request, feedback):
        pass


def test_online_ndcg_by_hand(tmp_path):
    # The page has gains 0, 3 and, in seventh place, 1. The 7 in eleventh place is not on it.
    labels, file = [0, 2, 0, 0, 0, 0, 1, 0, 0, 0, 3], tmp_path / "one.txt"
    file.write_text("".join(f"{label} qid:1 1:{at}\n" for at, label in enumerate(labels)))
    ndcg = (3 / np.log2(3) + 1 / 3) / (7 + 3 / np.log2(3) + 1 / 2)

    def online(**settings):
        results = simulate(data=file, learner=InFileOrder, seeds=1, progress=False, **settings)
        return results.summary["online_ndcg"].item()

    assert online(steps=3) == pytest.approx(ndcg * (1 + 0.9995 + 0.9995**2))
    assert online(steps=5, warm_up=2, discount=0.5) == pytest.approx(ndcg * 1.75)
    assert online(steps=200, discount=0.5, user="labels") == pytest.approx(ndcg * 2, rel=1e-14)


def test_a_pages_ndcg_is_scikit_learns():
    rng, best = np.random.default_rng(0), np.empty(10)
    for size in range(2, 40):
        labels, scores = rng.integers(5, size=size) * (size % 5 > 0) / 2, rng.random(size)
        ours = page_ndcg(labels, np.argsort(-scores)[:10], best)
        assert ours == pytest.approx(ndcg_score([2**labels - 1], [scores], k=10))
    assert page_ndcg(np.array([0, 5000.0]), np.arange(2), best) == pytest.approx(1 / np.log2(3))


def test_online_ndcg_on_a_log_goes_by_the_rank():
    log = pd.DataFrame({"user": np.arange(80), "item": np.arange(80) ** 2 % 31, "time": range(80)})
    results = replay(log, learner="popularity", utility=False, discount=0.9, progress=False)
    ranks = results.steps["rank"].fillna(99).to_numpy()
    expected = 0.9 ** np.arange(80) @ ((ranks <= 10) / np.log2(ranks + 1))
    assert results.summary["online_ndcg"].item() == pytest.approx(expected)


def test_held_out_ndcg_is_taken_at_the_chosen_steps(folds, tmp_path):
    out, fold = tmp_path / "out", {"data": folds / "Fold1", "test": folds / "Fold1"}
    curve = simulate(test_at="7,50", test_every=25, out=out, report=False, **fold | QUICK).held_out
    assert curve["step"].tolist() == [0, 7, 25, 50, 60] * 2
    shorter = simulate(**fold | QUICK | {"steps": 7}).summary
    ends = ["test_ndcg", "test_ndcg_low", "test_ndcg_high"]
    assert curve.loc[curve["step"] == 7, ends].to_numpy() == pytest.approx(shorter[ends].to_numpy())
    assert len(pd.read_csv(out / "held_out.csv")) == 10


def test_overlap_is_judged_by_content(folds):
    def notes(test):
        results = simulate(data=folds / "Fold1", test=test, **QUICK | {"seeds": 1})
        return " ".join(results.runs["notes"][0])

    assert "also training" not in notes(folds / "Fold1")  # the same ids, for other queries
    with pytest.raises(InputError, match="every test query is also a training query"):
        notes(folds / "Fold2")
    # Another id and order, other labels, and a document less.
    lines = queries(0).splitlines(keepends=True)[14:27]
    copy = "".join(f"1{line[1:]}".replace("qid:1", "qid:x") for line in reversed(lines))
    (folds / "mixed.txt").write_text(queries(7) + copy)
    assert "Left out 1 of 13 test queries, such as query x" in notes(folds / "mixed.txt")
    (folds / "clean.txt").write_text(queries(7))
    mixed, clean = (
        simulate(data=folds / "Fold1", test=folds / name, **QUICK).summary["test_ndcg"].tolist()
        for name in ("mixed.txt", "clean.txt")
    )
    assert mixed == clean


TUNING = QUICK | {"learner": "perceptron", "vary": {"batch": [1, 500]}}


def test_each_fold_is_tuned_on_its_own_validation_queries(folds, tmp_path):
    # Here learning does harm, so the learner that never updates is the better one.
    (folds / "Fold2" / "vali.txt").write_text(queries(9, sign=-1))
    tuned = tune(folds=folds, out=tmp_path / "tuned", report=False, **TUNING)
    said = tuned.manifest["experiment"]["description"].splitlines()
    assert [line.split()[1][-3:] for line in said] == ["h=1", "500", "h=1"]
    assert said[1].endswith("by test_ndcg on the validation queries of Fold2.")
    assert tuned.summary["learner"].tolist() == ["perceptron (tuned)"]
    tried = Results(tuned.folder / "tuning").runs
    assert {Path(file).name for file in tried["test"]} == {"vali.txt"}

    plain = simulate(folds=folds, **QUICK | {"learner": "perceptron"}).runs
    is_same = tuned.runs["test_ndcg"] == plain["test_ndcg"]
    assert is_same.tolist() == (plain["fold"] != "Fold2").tolist()
    again = run(tuned.folder, progress=False)
    assert again.summary["test_ndcg"].item() == tuned.summary["test_ndcg"].item()


def test_one_split_is_tuned_on_its_validation_file_and_never_on_its_test_file(folds):
    fold = folds / "Fold1"
    (fold / "vali.txt").write_text(queries(9, sign=-1))
    tuned = tune(data=fold, test=fold, validation=fold, **TUNING)
    assert tuned.summary["learner"].tolist() == ["perceptron,batch=500"]
    with pytest.raises(InputError, match="test queries must not choose"):
        tune(data=fold, test=fold, by="test_ndcg", **TUNING)
    shutil.copy(fold / "test.txt", fold / "vali.txt")
    with pytest.raises(InputError, match="also the test file"):
        tune(data=fold, test=fold, validation=fold, **TUNING)


def test_the_bundled_table_with_and_without_folds(regretlab, folds, monkeypatch):
    monkeypatch.delenv("COLUMNS")
    quick = ["--learner", "perceptron", "--steps", 30, "--seeds", 2, "--no-report"]
    for data in ([], ["--folds", folds]):
        lines = regretlab("run", "click-models", *quick, *data).out.splitlines()
        [head] = [line for line in lines if line.startswith("learner")]  # a pipe has no width
        assert head.index("DCG regret") < head.index("utility regret") < head.index("held-out")
        table = Path("results/click-models/summary.tex").read_text()
        assert r"clicks & perfect & navigational & informational \\" in table
        assert "{held-out NDCG@10}" in table and "{online NDCG}" in table
    assert "3 folds of data" in lines[0] and "2 seeds in each fold" in lines[0]


def test_a_measure_of_learning_is_taken_on_the_validation_queries_alone(folds):
    fold, settings = folds / "Fold1", TUNING | {"by": "online_ndcg", "tuning_seeds": 1, "seeds": 1}
    for data in ({"folds": folds}, {"data": fold / "train.txt", "validation": fold}):
        tuned = tune(**data, **settings)
        for folder, name in ((tuned.folder / "tuning", "vali.txt"), (tuned.folder, "train.txt")):
            assert {Path(file).name for [file] in Results(folder).runs["data"]} == {name}
