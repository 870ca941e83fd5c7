import contextlib
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regretlab import experiments
from regretlab.experiments import ChallengeResults, challenge
from regretlab.simulator import InputError, RunError

# Training leaves these searches: a 4, b 3, c 2, d 1, and none of e, f or =g.
VISITS = {"ann": "a b c d f", "bob": "a b a e x =g", "cy": "a b c", "di": "d"}
QUICK = "bpr-fm,factors=4,epochs=2,checkpoints=4"
BY_ALPHABET = """
import numpy as np

class Alphabet:
    def start(self, world, rng):
        pass

    def score(self, request):
        return -np.arange(len(request.candidates))

    def learn(self, request, feedback):
        pass
"""


def frame_of(visits):
    rows = [(user, name) for user, names in visits.items() for name in names.split()]
    return pd.DataFrame(rows, columns=["user", "item"]).assign(time=range(len(rows)))


@pytest.fixture
def log(tmp_path):
    frame_of(VISITS).to_csv(tmp_path / "log.csv", index=False)
    (tmp_path / "learners.py").write_text(BY_ALPHABET)
    return tmp_path / "log.csv"


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def test_the_command_by_hand(regretlab, log):
    Path("names.txt").write_text("\n".join(["a", "b", "c", "d", "e", "f", "=g"]))
    learners = "--learner", "learners.py:Alphabet", "--learner", "popularity"
    finished = regretlab("challenge", log, "--names", "names.txt", *learners, "--no-report")
    assert finished.status == 0
    assert "not in the name list" in finished.out
    folder = Path("results/challenge")
    assert (folder / "heldout.csv").read_text() == "user,name\nann,d\nann,f\nbob,e\nbob,'=g\n"
    rankings = pd.read_parquet(folder / "rankings").astype({"name": str})
    names = rankings.groupby(["learner", "user"], observed=True)["name"].agg(" ".join)
    assert names["learners.py:Alphabet"].to_dict() == {"ann": "=g d e f", "bob": "=g c d e f"}
    assert names["popularity", "bob"].startswith("c d ")
    summary = pd.read_csv(folder / "summary.csv", index_col="learner").loc["learners.py:Alphabet"]
    precisions = (1 / 2 + 2 / 4) / 2, (1 / 1 + 2 / 4) / 2
    assert summary["map_at_1000"] == pytest.approx(np.mean(precisions))
    assert summary["map_at_1000_high"] == pytest.approx(0.625 + 12.706 * 0.125, abs=1e-3)
    assert not (folder / "report.html").exists()


def test_a_learner_meets_no_held_out_row():
    class Spy:
        def start(self, world, rng):
            self.names, self.learned = world.names, []

        def score(self, request):
            history = "".join(self.names[item] for item in request.history)
            print(len(self.learned), history, int(np.expm1(request.features[:, 13]).sum() + 0.5))
            return np.zeros(len(self.names))

        def learn(self, request, feedback):
            self.learned.append(feedback.clicked[0])

    with contextlib.redirect_stdout(io.StringIO()) as printed:
        challenge(frame_of(VISITS), learner=Spy, progress=False)
    # 11 training rows were learned from and counted.
    assert printed.getvalue().splitlines()[11:] == ["11 abc 11", "11 abae 11"]


def test_names_missing_from_the_top_1000(log, tmp_path):
    names = ["a", "b", "c", "d", *(f"d{number}" for number in range(1200)), "e", "f", "x"]
    (tmp_path / "names.txt").write_text("\n".join(names))
    visits = {"one": "a b c d f", "both": "a b c e f"}
    results = challenge(
        frame_of(visits), names=tmp_path / "names.txt", learner=f"{tmp_path}/learners.py:Alphabet"
    )
    assert results.rankings.groupby("user", observed=True)["rank"].max().tolist() == [1000, 1000]
    assert results.held_out["rank"].tolist() == [1, 1001, 1001, 1001]
    expected = ((1 + 2 / 1001) / 2 + (1 / 1001 + 2 / 1002) / 2) / 2
    assert results.summary["map_at_1000"].item() == pytest.approx(expected)


def test_seeds_decide_ties_and_training_and_jobs_do_not(log):
    settings = {"learner": [QUICK, "popularity"], "seeds": 2}
    first, again = challenge(log, **settings), challenge(log, jobs=2, **settings)
    pd.testing.assert_frame_equal(first.rankings, again.rankings)
    for _, rankings in first.rankings.groupby("learner", observed=True):
        one, other = (run["name"].tolist() for _, run in rankings.groupby("seed"))
        assert one != other
    difference = -first.summary["map_at_1000"].diff().iloc[1]
    assert first.comparisons["difference"].item() == pytest.approx(difference)


def test_training_rows_without_a_search_are_enough():
    frame = frame_of({"ann": "a b c d e"}).assign(
        activity=["LINK_SEARCH"] * 3 + ["ENTER_SEARCH"] * 2
    )
    results = challenge(frame, learner=[QUICK, "popularity"], seeds=1)
    assert len(results.summary) == 2
    assert results.checkpoints["epochs"].tolist() == [[1.5, 2.0], [2.0], [2.0]]


def test_finished_runs_are_kept_and_never_stale(regretlab, log):
    def hold(learner):
        flags = "--learner", learner, "--seeds", 1, "--no-report", "--out", "out"
        finished = regretlab("challenge", log, *flags)
        assert finished.status == 0
        return "done already" in finished.err

    assert not hold(QUICK)
    first = files_in("out/rankings") | files_in("out/models")
    assert not hold("popularity")
    assert not Path("out/model.npz").exists()
    assert set(pd.read_parquet("out/rankings")["learner"]) == {"popularity"}
    assert hold(QUICK)
    assert files_in("out/rankings") | files_in("out/models") == first
    assert Path("out/model.npz").read_bytes() in first.values()
    next(Path("out/models").iterdir()).unlink()
    assert not hold(QUICK)
    assert not hold("learners.py:Alphabet")
    Path("learners.py").write_text(BY_ALPHABET.replace("-np", "np"))
    assert not hold("learners.py:Alphabet")
    frame_of(VISITS | {"ann": "f d c b a"}).to_csv(log, index=False)
    assert not hold("learners.py:Alphabet")
    assert ChallengeResults("out").held_out["name"].tolist()[:2] == ["b", "a"]


def test_folders_of_other_kinds_are_left_alone(regretlab, log):
    common = log, "--learner", "popularity", "--no-report", "--out"
    regretlab("challenge", *common, "challenged")
    regretlab("replay", "--no-utility", *common, "replayed")
    for own in ("heldout.csv", "model.npz", "models/mine.npz"):
        (Path(own[:6]) / own).parent.mkdir(parents=True)
        (Path(own[:6]) / own).write_text("mine")
    before = files_in(".")
    assert "results of a challenge" in regretlab("replay", *common, "challenged").err
    assert "results of an experiment" in regretlab("challenge", *common, "replayed").err
    assert regretlab("run", "challenged").status == 2
    for folder in ("heldou", "model.", "models"):
        assert regretlab("challenge", *common, folder).status == 2
    assert files_in(".") == before


def test_report_writes_the_page_of_a_challenge(regretlab, log):
    challenge(log, learner=[{"name": QUICK, "label": "<b>$^$"}], out="out", report=False)
    assert json.loads(Path("out/manifest.json").read_text())["regretlab_format"] == 1
    finished = regretlab("report", "out")
    assert (finished.status, "MAP@1000" in finished.out) == (0, True)
    page = Path("out/report.html").read_text("utf-8")
    assert (page.count("<img"), "&lt;b&gt;" in page, "<b>" in page) == (2, True, False)


def test_a_failing_learner_leaves_the_others_standing(log):
    class Late:
        def start(self, world, rng):
            pass

        def score(self, request):
            return np.full(len(request.candidates), np.nan if request.id > 10 else 0)

        def learn(self, request, feedback):
            pass

    with pytest.raises(RunError, match=r"Late \(seed 0\).*test user ann.*not finite") as failure:
        challenge(log, learner=[Late, "popularity"])
    assert failure.value.results.summary["learner"].tolist() == ["popularity"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"log": frame_of({"ann": "a b c d a"})}, "no test user"),
        ({"log": None}, "needs a log"),
        ({"k": 5}, "unknown challenge setting 'k'"),
        ({"ties": "file,shuffle"}, "one value for `ties`"),
        ({"learner": "bpr-fm,epoch=3"}, "did you mean 'epochs'"),
        ({"learner": "bpr-fm,tau=100"}, "tau"),
        ({"learner": "bpr-fm,tau=0.1,sampling=uniform"}, "has no tau"),
        ({"learner": "bpr-fm,factors=1000"}, "4,096 at most"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(log, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        challenge(**{"log": log, "out": tmp_path / "out"} | settings)
    assert not (tmp_path / "out").exists()
    assert callable(experiments.challenge)


def test_bpr_fm_doubles_popularity_on_wikispeedia(real_data):
    """With a tenth of the default training, to keep it quick."""
    learners = ["bpr-fm,epochs=2,tau=0.06,checkpoints=2", "popularity"]
    bpr_fm, popularity = challenge(
        real_data / "wikispeedia.tsv", learner=learners, seeds=1
    ).summary["map_at_1000"]
    assert bpr_fm > 2 * popularity > 0.1
