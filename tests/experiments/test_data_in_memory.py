"""Ranking data as a DataFrame or as arrays gives what the same data gives from a file."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

import regretlab
from regretlab import InputError, Results

QUIET = {"learner": "perceptron", "steps": 30, "seeds": 1, "progress": False, "test_at": [10]}
SIZES = [6, 9, 7, 8]


def arrays(seed):
    rng = np.random.default_rng(seed)
    features = rng.integers(-4, 9, (sum(SIZES), 4)) / 4
    return features, rng.integers(3, size=sum(SIZES)), np.repeat([1, 2, 3, 4], SIZES)


X, Y, QID = arrays(0)


def frame(features, labels, qid):
    return pd.DataFrame(features, columns=list("abcd")).assign(relevance=labels, query_id=qid)


def outcome(**settings):
    results = regretlab.simulate(**QUIET | settings)
    return results.steps.drop(columns="run").to_json(double_precision=15), *results.runs.test_curve


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    paths = [str(tmp_path_factory.mktemp("queries") / "rows.txt") for _ in range(2)]
    for seed, path in enumerate(paths):
        features, labels, qid = arrays(seed)
        dump_svmlight_file(features, labels, path, query_id=qid, zero_based=True)
    return *paths, outcome(data=paths[0], test=paths[1])


def test_each_form_gives_the_numbers_of_the_file(files):
    train, test, expected = files
    before, (features, labels, _) = X.copy(), arrays(1)
    apart = np.r_[0:3, 6:15, 3:6, 15:30]
    for data, held_out in [
        (load_svmlight_file(train, query_id=True), test),
        (train, {"X": features.astype(np.float32), "y": labels, "group": SIZES}),
        ((X, Y, SIZES), [features.tolist(), labels.tolist(), QID.astype(float)]),
        (frame(X, Y, QID).iloc[apart], frame(*arrays(1)).iloc[:, ::-1].set_index("query_id")),
    ]:
        assert outcome(data=data, test=held_out) == expected
    assert np.array_equal(X, before)
    run = regretlab.start(data=(X, Y, QID), test=arrays(1), steps=30, test_at=[10])
    assert run.play().drop(columns="run").to_json(double_precision=15) == expected[0]
    assert list(map(list, run.test_ndcg.items())) == expected[1]


def test_the_same_data_is_recognised_and_a_change_is_noticed(tmp_path, capsys):
    def simulate(features):
        settings = QUIET | {"out": tmp_path, "report": False, "progress": True}
        return regretlab.simulate(data=(features, Y, QID), **settings)

    changing = X.copy()
    first = simulate(changing)
    assert len(pickle.dumps(first._parts[0].configurations[0].settings.data)) < X.nbytes / 2
    assert simulate(np.asfortranarray(X)).runs["run"][0] == first.runs["run"][0]
    assert "1 of 1 runs are done already" in capsys.readouterr().err
    changing[3, 1] += 1
    with pytest.raises(InputError, match="`data` has changed"):
        first.trained()
    assert simulate(changing).runs["run"][0] != first.runs["run"][0]
    with pytest.raises(InputError, match="`data` was given in Python and is not stored"):
        Results(tmp_path).trained()


def test_tuning_chooses_on_arrays_as_on_files(files):
    train, test, _ = files
    settings = QUIET | {"vary": {"batch": [1, 50]}, "tuning_seeds": 1}
    on_files = regretlab.tune(data=train, validation=test, **settings)
    in_memory = regretlab.tune(data=arrays(0), validation=arrays(1), test=arrays(2), **settings)
    ours, theirs = (Results(one.folder / "tuning").runs for one in (in_memory, on_files))
    assert len(ours) == 2 and ours["test_ndcg"].equals(theirs["test_ndcg"])
    with pytest.raises(InputError, match="`validation` is also the test"):
        regretlab.tune(data=arrays(0), validation=arrays(1), test=arrays(1), **settings)


def spoiled(value):
    return np.where(np.arange(X.size).reshape(X.shape) == 9, value, X), Y, QID


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"data": X}, "ndarray is no ranking data"),
        ({"data": (X, Y)}, "2 arrays cannot be"),
        ({"data": (X, Y[1:], QID)}, "30 rows of features and 29 labels"),
        ({"data": (X, Y, [10, 10])}, "neither an id for each of the 30 rows, nor group sizes"),
        ({"data": (X, Y, np.ones(30))}, "all ones"),
        ({"data": (X, Y, np.where(QID == 2, np.nan, QID))}, "row 6 has no query id"),
        ({"data": (X, Y * np.nan, QID)}, "row 0 has the label nan"),
        ({"data": spoiled(np.nan)}, "nan in row 2, column 1"),
        ({"data": spoiled(np.inf)}, "inf in row 2, column 1"),
        ({"data": (pd.DataFrame(X), pd.Series(Y)[::-1], QID)}, "different indexes"),
        ({"data": frame(X, Y, QID).assign(label=1)}, "could each be the label"),
        ({"data": frame(X, Y, QID).assign(doc_id=range(30))}, "doc_id. looks like an id"),
        ({"data": frame(X, Y, QID).assign(text="a")}, "text. holds"),
        ({"data": frame(X, Y, QID).drop(columns="query_id")}, "no column is the query"),
        ({"data": [frame(X, Y, QID)] * 2}, "join them"),
        ({"data": (X, Y, QID), "test": (X[:, 1:], Y, QID)}, "4 features and `test` has 3"),
        ({"data": frame(X, Y, QID), "test": frame(X, Y, QID).assign(e=1)}, "only one of"),
        ({"data": (X, Y, QID), "test": frame(X, Y, QID)}, "also a training query"),
        ({"log": (X, Y, QID)}, "one pandas DataFrame"),
    ],
)
def test_what_is_unclear_is_refused_with_its_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        regretlab.start(**settings)
