"""Features from --items and --features, and the segments of results."""

import math

import numpy as np
import pandas as pd
import pytest

import regretlab
from regretlab.environments.names.features import mean_row
from regretlab.environments.names.search_log import SearchLog
from regretlab.environments.names.shop import SyntheticShop, draw_shop
from regretlab.environments.names.world import skip_to
from regretlab.environments.readers.item_tables import read_items
from regretlab.environments.readers.logs import read_log
from regretlab.simulator.errors import InputError

WEEK = 7 * 86_400
ITEMS = """sku;title;genres;size;price;available
a1;Red wool hat;Comedy|Drama;38;"1.234,50 €";
b2;Blue wool scarf;Drama;XL;9,99 €;1970-01-08
c3;Red tin cup;Comedy;38;;
d4;Never sold at all;;XL;20 €;
"""
LOG = pd.DataFrame(
    [
        ("u", "a1", 0, "phone"),
        ("v", "b2", 1, "phone"),
        ("u", "c3", 2, "pc"),
        ("u", "b2", 3, "Phone"),
    ],
    columns=["user", "sku", "time", "device"],
).assign(time=lambda log: log.time * WEEK)


@pytest.fixture
def items(tmp_path):
    (tmp_path / "items.csv").write_text(ITEMS, "utf-8")
    return tmp_path / "items.csv"


def test_the_kinds_of_attributes(items):
    table = read_items(items)
    assert dict(table.attributes) == {
        "title": ("text", ["Red wool hat", "Blue wool scarf", "Red tin cup", "Never sold at all"]),
        "genres": ("list", [("Comedy", "Drama"), ("Drama",), ("Comedy",), ()]),
        "size": ("category", ["38", "XL", "38", "XL"]),
        "price": ("number", [1234.5, 9.99, None, 20]),
    }
    np.testing.assert_array_equal(table.available, [np.nan, WEEK, np.nan, np.nan])


def test_numbers_among_other_cells_get_a_note(items):
    items.write_text("sku,price\na,1\nb,2\nc,#DIV/0!\n", "utf-8")
    assert "not read as numbers, since it holds '#DIV/0!'" in read_items(items).notes[0]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("sku,colour\na1,red\na1,blue\n", "line 3: the id 'a1' has an earlier row"),
        ("sku,colour\nx,red\n", "has none of the ids"),
        ("sku\na1\n", "only one column"),
        ("sku,available\na1,soon\n", "line 2: the available 'soon'"),
        ("sku" + "".join(f",c{n}" for n in range(31)) + "\n", "the limit is 30"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused(items, text, cause):
    items.write_text(text, "utf-8")
    with pytest.raises(InputError, match=cause):
        read_log(LOG, items=items)


def test_features_by_hand(items):
    source = SearchLog.of(read_log(LOG, items=items, features=["device"]), None, False, False)
    replay = source.replay
    features = skip_to(replay.open(source.utility, 1), replay.steps, 3).features
    matrix = features.matrix()
    table = pd.DataFrame(matrix, replay.log.ids, replay.feature_names).loc[["a1", "b2", "c3"]]
    half = math.sqrt(0.5)
    expected = {  # her history is a1 and then c3
        "count_with_device": [math.log(2), math.log(2), 0],
        "genres=drama": [half, 1, 0],
        "genres:like_last": [half, 0, 1],
        "genres:like_history": [(1 + half) / 2, half / 2, (1 + half) / 2],
        "title:like_last": [half, 0, 1],  # only "red" and "wool" occur twice
        "size:like_history": [1, 0, 1],
        "price:rank": [2 / 3, -2 / 3, 0],
        "price:like_history": [0.5, 0, 0],
        "newness": [0, 1 / 3, 0],
    }
    np.testing.assert_allclose(table[list(expected)], pd.DataFrame(expected))
    rows, mean, chances = (
        np.zeros_like(matrix),
        np.zeros(matrix.shape[1]),
        np.array([0.2, 0.3, 0.5]),
    )
    for item, row in enumerate(rows):
        features.add_row(item, 1.0, row)
    mean_row(features, chances, mean)
    np.testing.assert_allclose(rows, matrix)
    np.testing.assert_allclose(mean, chances @ matrix)


def test_a_column_that_gives_the_answer_away():
    events, products = draw_shop(SyntheticShop(), 1000, 0)
    log = events.merge(products).rename(columns={"price": "paid"}).drop(columns="event_type")
    with pytest.raises(InputError, match="'paid' gives the answer away") as refusal:
        read_log(log, features=["device", "paid"])
    assert "device" not in str(refusal.value)
    with pytest.raises(InputError, match="holds the item"):
        read_log(log.drop(columns="title"), features=["sku"])


def test_plug_ins_and_results_have_the_logs_own_values(items):
    class Reader:
        def start(self, world, rng):
            self.world, self.contexts = world, []

        def score(self, request):
            return np.array([price or 0 for price in self.world.attributes["price"]])

        def learn(self, request, feedback):
            self.contexts.append((self.world.user_ids[request.user], self.world.context(request)))

    results = regretlab.replay(
        LOG, items=items, features="device", learner=Reader, catalogue="whole", trace=True
    )
    steps = results.steps
    assert steps["item"].tolist() == ["a1", "b2", "c3", "b2"]
    assert steps["title"][0] == steps["shown_names"][0][0] == "Red wool hat"
    assert list(steps["shown_ids"][0]) == ["a1", "b2", "c3"]
    assert steps["past_steps"].tolist() == [0, 0, 0, 1]
    assert results.trained().contexts[1:3] == [("v", {"device": "phone"}), ("u", {"device": "pc"})]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    events, products = draw_shop(SyntheticShop(products=400), 4000, 0)
    products[["sku", "category"]].to_csv(folder / "items.csv", index=False)
    return events.drop(columns="event_type"), folder / "items.csv"


@pytest.mark.parametrize("learner", ["bpr-fm", "hybrid"])
def test_attributes_help_with_new_items(shop, learner):
    plain, told = (
        regretlab.replay(shop[0], learner=learner, items=items, utility=False)
        .segments.set_index(["segment", "value"])
        .loc["items", "new"]
        for items in (None, shop[1])
    )
    assert told["mrr_low"] > plain["mrr_high"]


def test_segments_are_the_means_of_their_steps(shop, tmp_path):
    results = regretlab.replay(
        shop[0], learner="popularity", segment="device,week", out=tmp_path, report=False
    )
    steps, segments = results.steps, results.segments.set_index(["segment", "value"])
    weeks = pd.to_datetime(steps["time"], unit="s").dt.to_period("W").dt.start_time
    divisions = {
        "device": steps["segment_device"],
        "week": weeks.dt.strftime("%Y-%m-%d"),
        "users": np.where(steps.groupby("query").cumcount() == 0, "new", "returning"),
        "items": np.where(steps.groupby("item").cumcount() < 5, "new", "established"),
    }
    assert sorted(steps["segment_device"]) == sorted(shop[0]["device"])
    for name, labels in divisions.items():
        groups, found = steps.groupby(labels), segments.loc[name].sort_index()
        assert found["steps"].to_dict() == groups.size().to_dict()
        np.testing.assert_allclose(found["dcg_regret"], groups["dcg_regret"].mean())
    # Each user has one first step, so that the interval is Student's over those.
    firsts, new = steps["dcg_regret"][divisions["users"] == "new"], segments.loc["users", "new"]
    assert new["dcg_regret_high"] - new["dcg_regret"] == pytest.approx(1.967 * firsts.sem(), 1e-3)
    assert len(pd.read_csv(tmp_path / "segments.csv")) == len(segments)
    assert results.plot("by-week").axes[0].get_xticklabels()[0].get_text() == "2024-01-01"
    assert len(results.plot("by-device").axes[0].get_xticks()) == 3


def test_too_many_segments_are_refused():
    log = pd.DataFrame({"user": 1, "item": "a", "time": range(1001)})
    with pytest.raises(InputError, match="1,001 different values"):
        read_log(log, segment=["time"])


class Cheapest:
    def start(self, world, rng):
        self.prices = world.attributes["price"]

    def score(self, request):
        return np.array([-price for price in self.prices])

    def learn(self, request, feedback):
        pass


def test_a_learner_is_checked_on_a_log(items):
    with pytest.raises(AssertionError, match=r"(?s)your log.*FAILED.*NoneType"):
        regretlab.check(Cheapest, log=LOG, items=items)  # c3 has no price
    events, products = draw_shop(SyntheticShop(products=20), 100, 0)
    products.to_csv(items, index=False)
    rules = {"where": "event_type!=return", "exclude_seen": True, "catalogue": "growing"}
    checked = regretlab.check(Cheapest, log=events, items=items, **rules)
    assert [one.outcome for one in checked] == ["passed"] * 10


@pytest.mark.parametrize("learner", ["bpr-fm,epochs=1", "markov"])
def test_recommendations_have_the_logs_own_ids_and_titles(items, regretlab, learner):
    LOG.to_csv("log.csv", index=False)
    trained = regretlab("train", "log.csv", "model.npz", "--titles", items, "--learner", learner)
    assert "a model of 3 items" in trained.out
    heading, _, row = regretlab(
        "recommend", "model.npz", "a1", "Red Tin Cup", "--exclude-seen"
    ).out.splitlines()
    assert heading.split() == ["item", "title", "score"]
    assert row.split()[:-1] == ["b2", "Blue", "wool", "scarf"]
    assert "not know 'A12' (did you mean 'a1'?)" in regretlab("recommend", "model.npz", "A12").err


def test_saved_learners_are_listed_and_found(items, regretlab):
    LOG[:2].to_csv("a.csv", index=False)
    LOG[2:].to_csv("b.csv", index=False)
    run = ["replay", "a.csv", "b.csv", "--no-utility", "--no-report", "--save-learners"]
    listed = regretlab(*run, "--items", items, "--learner", "markov", "--out", "out").out
    file, label = listed.partition("Saved learners:")[2].split(maxsplit=1)
    assert label == "markov, seed 0\n"
    assert regretlab("recommend", "out", "a1").out.split("\n")[2].startswith("c3")
    assert "give the same `items`" in regretlab(*run, "--learner", file).err
    assert "3 items" in regretlab("train", "a.csv", "b.csv", "m.npz", "--learner", "markov").out


def test_a_model_is_trained_with_attributes(shop):
    events, items = shop
    categories = pd.read_csv(items).set_index("sku")["category"]

    def share_alike(model):
        cold = events["sku"].value_counts().index[-30:]
        best = [categories[model.recommend(sku)["name"]] == categories[sku] for sku in cold]
        return np.mean(best)

    assert share_alike(regretlab.train(events, items=items, progress=False)) > 0.5
