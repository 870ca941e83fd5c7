"""A learner that is saved and goes on with a later log is the learner of one unbroken replay."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from regretlab import InputError, Model, replay, train
from regretlab.learners import LEARNERS
from tests.experiments.saved.test_built_ins import ON_LOGS, in_an_empty_folder  # noqa: F401

PLUG_INS = """
import numpy as np
import regretlab


class Pickled:
    def start(self, world, rng):
        self.rng, self.habits = rng, np.zeros((world.n_users, world.n_items))
        self.parts = [regretlab.start_learner(one, world, rng) for one in ("hybrid", "markov")]

    def score(self, request):
        own = self.habits[request.user] + self.rng.random() * request.features[:, 13]
        return own + sum(part.score(request) for part in self.parts)

    def learn(self, request, feedback):
        self.habits[request.user, feedback.clicked] += 1
        for part in self.parts:
            part.learn(request, feedback)


class Numbers(Pickled):
    def get_state(self):
        habits = regretlab.by_user(regretlab.by_item(self.habits, axis=1))
        return {"habits": habits, "hybrid": self.parts[0].get_state()}

    def set_state(self, state):
        self.habits = state["habits"]
        self.parts[0].set_state(state["hybrid"])


class Kinds:
    def start(self, world, rng):
        self.is_q = np.array(world.attributes["kind"]) == "q"
        self.column = world.feature_names.index("kind=p")

    def score(self, request):
        return request.features[:, self.column] + 10 * self.is_q

    def learn(self, request, feedback):
        pass

    def get_state(self):
        return {}

    def set_state(self, state):
        pass
"""
# With memories so short that they have wrapped round by the time of saving.
SHORT = (
    "hybrid,memory=90",
    "session-knn,memory=70,idf=2",
    "sequential-rules,rules=99,pause=1000",
    "pairrank,memory=50",
    "trending,window=9",
)
EVERY_LEARNER = [*LEARNERS, *SHORT, "mine.py:Pickled", "mine.py:Numbers"]
QUIETLY = {"progress": False}


def shop(rows, seed=0):
    """A synthetic log with baskets, simultaneous users, and new users and items throughout."""
    rng, table, time = np.random.default_rng(seed), [], 0
    while len(table) < rows:
        time += int(rng.choice([0, 5, 100, 2000]))
        user, first = rng.integers(3 + len(table) // 25), rng.integers(8 + len(table) // 10)
        for item in (first + rng.choice(6, rng.integers(1, 4), replace=False)).tolist():
            table.append((f"u{user}", f"{'abc'[item % 3]}x{item}", time))
    log = pd.DataFrame(table, columns=["user", "item", "time"]).drop_duplicates()
    return log.assign(device=rng.choice(["app", "web", "tv"], len(log)))


def cut(log, share):
    """Between two times."""
    is_early = log["time"] <= log["time"].quantile(share)
    return log[is_early], log[~is_early]


def ranks(results, learner=None):
    steps = results.steps if learner is None else results.steps.query("learner == @learner")
    return steps["rank"].fillna(0).tolist()


def test_saving_at_any_moment_and_going_on_in_a_new_process():
    """Each learner is trained on a part, updated with the next, and replayed on the rest."""
    Path("mine.py").write_text(PLUG_INS)
    log, rng, work = shop(300), np.random.default_rng(0), {}
    unbroken = replay(log, learner=EVERY_LEARNER, **ON_LOGS)
    for number, learner in enumerate(EVERY_LEARNER):
        early, rest = cut(log, rng.uniform(0.3, 0.8))
        first, second = cut(early, rng.uniform(0, 0.9))
        train(first, learner=learner, catalogue="growing", **QUIETLY).save(f"{number}.npz")
        work[learner] = f"{number}.npz", second, rest
    code = """if True:
        import pickle, sys, regretlab
        ranks = {}
        for learner, (file, second, rest) in pickle.load(sys.stdin.buffer).items():
            regretlab.Model.load(file).update(second, progress=False).save(file)
            results = regretlab.replay(rest, learner=file, utility=False, seeds=1, progress=False)
            ranks[learner] = results.steps["rank"].fillna(0).tolist()
        pickle.dump(ranks, sys.stdout.buffer)
    """
    found = pickle.loads(
        subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(work))
    )
    expected = {one: ranks(unbroken, one)[-len(work[one][2]) :] for one in EVERY_LEARNER}
    assert [one for one in EVERY_LEARNER if found[one] != expected[one]] == []


def items_of(log):
    ids, rng = sorted(set(log["item"])), np.random.default_rng(1)
    table = pd.DataFrame({"item": [*ids, "never"], "kind": rng.choice([*"pqr"], len(ids) + 1)})
    table["title"] = [f"{kind} thing {n}" for n, kind in enumerate(table["kind"])]
    table["available"] = rng.uniform(0, log["time"].max(), len(table)).round()
    table.to_csv("items.csv", index=False)
    return "items.csv"


def names_of(log):
    names = [*sorted(set(log["item"]))[2:], "unsought"]
    pd.DataFrame({"name": names, "count": range(len(names))}).to_csv("names.csv", index=False)
    return "names.csv"


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ties": "file", "exclude_seen": True},
        {"items": items_of},
        {"names": names_of},
        {"names": names_of, "catalogue": "growing"},
        {"features": "device", "steps_where": "device=app,web", "where": "user!=u1"},
        {"columns": "user=user,item=item,time=none"},
    ],
    ids=lambda settings: "-".join(settings) or "defaults",
)
def test_updating_gives_the_file_of_training_on_both(settings):
    """The log is long enough for the latest thousand counts to fade."""
    log = shop(2400)
    log = log.drop_duplicates(["user", "item"]) if "columns" in settings else log
    settings = {name: one(log) if callable(one) else one for name, one in settings.items()}
    monday, tuesday = cut(log, 0.6)

    def saved(rows):
        results = replay(rows, learner="hybrid", save_learners=True, **settings, **ON_LOGS)
        return Model.load(results.runs["learner_file"][0])

    saved(monday).update(tuesday, **QUIETLY).save("updated.npz")
    saved(log).save("both.npz")
    updated, both = (dict(np.load(name)) for name in ("updated.npz", "both.npz"))
    compared = [name for name in both if name.startswith("learned.")]
    compared += [f"past.{name}" for name in ("users", "items", "counts", "latest", "prior")]
    assert [name for name in compared if not np.array_equal(updated[name], both[name])] == []


def test_a_warm_replay_is_set_against_the_same_fixed_ranker_as_the_others():
    monday, tuesday = cut(shop(400), 0.7)
    train(monday, learner="markov", **QUIETLY).save("monday.npz")
    results = replay(tuesday, learner=["monday.npz", "markov"], delay=300, **QUIETLY)
    warm, cold = (results.steps.query("learner == @one") for one in ("monday.npz", "markov"))
    assert warm["rank"].isna().sum() < cold["rank"].isna().sum()  # it knows more items
    earned = [(one["utility_regret"] - one["dcg_regret"]).tolist() for one in (warm, cold)]
    assert earned[0] == pytest.approx(earned[1]) and len(set(earned[0])) > 3


@pytest.mark.parametrize("exclude_seen", [False, True])
@pytest.mark.parametrize("learner", ["hybrid", "session-knn", "popularity", "pdgd", "random"])
def test_recommend_gives_the_page_that_the_replay_shows_next(learner, exclude_seen):
    log, given = shop(200), {"learner": learner, "exclude_seen": exclude_seen}
    model = train(log, **given, **QUIETLY)
    for user in (log["user"].iloc[-1], "u0", "a newcomer"):
        row = pd.DataFrame({"user": [user], "item": "ax0", "time": log["time"].max() + 1})
        steps = replay(pd.concat([log, row]), trace=True, **given, **ON_LOGS).steps
        shown = list(steps["shown_names"].iloc[-1])
        assert model.recommend(user=user)["name"].tolist() == shown
        history = steps.loc[steps["query"] == user, "item"].tolist()[:-1]
        assert model.recommend(history, user=user)["name"].tolist() == shown


def test_unknown_items_are_left_out_and_reported():
    model = train(shop(200), learner="markov", **QUIETLY)
    with pytest.warns(UserWarning, match="unknown: 'gone'"):
        assert model.recommend(["ax3", "gone"]).equals(model.recommend(["ax3"]))
    assert "ax3" in model.recommend("ax3", top=99)["name"].tolist()
    assert "ax3" not in model.recommend("ax3", top=99, exclude_seen=True)["name"].tolist()


def test_a_log_that_overlaps_is_refused_and_changes_nothing():
    monday, tuesday = cut(shop(200), 0.5)
    model = train(monday, learner="trending", **QUIETLY)
    before = model.recommend(user="u0")
    with pytest.raises(InputError, match=r"\d+ of its rows come before the last one"):
        model.update(monday, **QUIETLY)
    last_rows = monday[monday["time"] == monday["time"].max()]
    with pytest.raises(InputError, match="first rows repeat the last ones"):
        model.update(pd.concat([last_rows, last_rows.assign(user="new"), tuesday]), **QUIETLY)
    assert model.recommend(user="u0").equals(before)
    with pytest.raises(InputError, match="trained offline"):
        train(monday, learner="bpr-fm,epochs=1", **QUIETLY).update(tuesday)


def rows(*items, user="a", since=0, **columns):
    times = range(since, since + len(items))
    return pd.DataFrame({"user": user, "item": items, "time": times, **columns})


def test_ids_are_matched_however_a_later_export_writes_them():
    model = train(rows("Milk", "Bread", "7Up", "Milk"), learner="trending", **QUIETLY)
    model.update(rows("7UP", "7Up", "MILK", since=9), **QUIETLY)
    assert [model.searches(name) for name in model.names] == [3, 1, 3]

    model = train(rows(10, 11, user=1), learner="favourites", **QUIETLY)
    Path("later.csv").write_text("user,item,time\n1.0,10.0,9\n1.0,10.0,10\n")
    page = model.update("later.csv", **QUIETLY).recommend(user=1.0)
    assert dict(zip(page["name"], page["score"].round())) == {"10": 3, "11": 1}
    assert model.recommend(11)["name"][0] == "11"


def test_a_setting_of_an_update_is_remembered():
    shops = {"shop": ["de", "fr", "qa"]}
    model = train(rows(*"abc", **shops), learner="trending", where="shop=de", **QUIETLY)
    model.update(rows(*"def", since=5, **shops), where="shop=de,fr", **QUIETLY)
    assert model.update(rows(*"ghi", since=9, **shops), **QUIETLY).names == [*"adegh"]


def test_a_table_with_further_rows_keeps_the_features_of_training():
    Path("mine.py").write_text(PLUG_INS)
    Path("items.csv").write_text("item,kind\na,p\nb,p\nc,q\n")
    model = train(rows(*"abcab"), learner="mine.py:Kinds", items="items.csv", **QUIETLY)
    Path("items.csv").write_text("item,kind\na,p\nb,p\nc,q\nd,q\ne,q\nf,new\n")
    model.update(rows(*"def", since=9), items="items.csv", **QUIETLY).save("kinds.npz")
    page = Model.load("kinds.npz").recommend()
    assert dict(zip(page["name"], page["score"])) == dict(zip("abcdef", [1, 1, 10, 10, 10, 0]))


def test_a_remembered_table_gives_the_titles_that_a_name_list_holds():
    Path("items.csv").write_text("item,title\nn1,Anna\nn2,Bo\nn3,Tom\n")
    Path("names.txt").write_text("anna\nbo\ntom\n")
    files = {"items": "items.csv", "names": "names.txt"}
    model = train(rows("n1", "n2"), learner="trending", **files, **QUIETLY)
    best = model.update(rows("n3", "n3", since=9), **QUIETLY).recommend(top=1)
    assert best[["name", "id"]].to_numpy().tolist() == [["tom", "n3"]]


def test_a_given_history_takes_the_place_of_a_known_users_own():
    model = train(shop(300), learner="session-knn", **QUIETLY)
    history = ["ax3", "bx4", "cx5"]
    assert model.recommend(history, user="u1").equals(model.recommend(history))


def test_train_goes_on_from_a_saved_learner(regretlab):
    log = shop(300)
    for name, rows in zip(("monday", "tuesday", "both"), (*cut(log, 0.9), log)):
        rows.rename(columns={"user": "who"}).to_csv(f"{name}.csv", index=False)
    first = "--learner", "session-knn", "--columns", "user=who"
    regretlab("train", "monday.csv", "monday.npz", *first)
    regretlab("train", "both.csv", "both.npz", *first)
    later = regretlab("train", "tuesday.csv", "tuesday.npz", "--learner", "monday.npz")
    assert f"{log['item'].nunique()} items" in later.out
    pages = [regretlab("recommend", one, "--user", "u2").out for one in ("tuesday.npz", "both.npz")]
    assert pages[0] == pages[1] != ""
