import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest

from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.environments.readers.inspection import inspect_file
from regretlab.simulator.errors import InputError

HEAD = "request,item,position,click\n"
PAGES = [[("a", 1, False), ("b", 2, True), ("c", 3, False)], [("b", 1, False), ("d", 2, True)]]
SLOTS = "1,a,1,0\n1,b,2,1\n1,c,3,0\n2,b,1,0\n2,d,2,1\n"


def pages_of(log):
    items = [log.item_ids.texts[item] for item in log.pair_items[log.pairs]]
    slots = list(zip(items, (log.positions + 1).tolist(), log.clicks.tolist()))
    return [slots[start:end] for start, end in zip(log.starts, log.starts[1:])]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (HEAD + SLOTS, None),
        ("Search ID;Doc ID;Rank;Clicked\n1;c;3;no\n2;d;2;yes\n1;a;1;\n2;b;1;no\n1;b;2;yes\n", None),
        (HEAD + "1,a,0,0\n1,b,1,1\n1,c,2,0\n2,b,0,0\n2,d,1,1\n", "count from 0"),
        (HEAD + "1,b,2,0\n" + SLOTS, "skipped 1 row repeating"),
        (HEAD + SLOTS.replace("b,2,1", "b,2,3"), "above 1"),
        (HEAD + SLOTS + "2,,3,0\n", "skipped 1 row with no item"),
        ("user," + HEAD + "u,1,a,1,0\nu,1,b,2,1\nu,1,c,3,0\nv,1,b,1,0\nv,1,d,2,1\n", "split by"),
        ("time," + HEAD + "9,2,b,1,0\n9,2,d,2,1\n5,1,a,1,0\n5,1,b,2,1\n5,1,c,3,0\n", None),
        ("impression,user,impressions\n1,u,a-0 b-1 c-0\n2,v,b-0 d-1\n", "2 requests, 5 items"),
        ("impressions\na-0 b-1 c-0\nb-0 d-1\n", "2 requests, 5 items"),
        ("session,items,clicks\n1,a|b|c,0|1|0\n1,b|d,0|1\n", "order shown"),
        ("items,clicks\na b c,0 1 0\nb d,0 1\n", "order shown"),
        ("item,click\n\"['a', 'b', 'c']\",\"[0, 1, 0]\"\n\"['b', 'd']\",\"[0, 1]\"\n", "order"),
        ("shown,clicked\na|b|c,b\nb|d,d\n[],\n", "1 row with an empty page"),
        ("shown,clicked\na|b|c,b|z\nb|d,d\n", "skipped 1 click on what its page did not show"),
        ("sess_id" + HEAD.removeprefix("request") + SLOTS, None),
        (
            "query_id,user_query,item,position,click\n" + re.sub(r"(?m)^\d,", r"\g<0>q,", SLOTS),
            None,
        ),
        (
            '{"article_id":9,"article_ids_inview":["a","b","c"],"article_ids_clicked":["b"]}\n'
            '{"article_id":null,"article_ids_inview":["b","d"],"article_ids_clicked":["d"]}\n',
            "order shown",
        ),
        ("docs,clicked_positions\na|b|c,2\nb|d,2\n", "count from 1"),
        ("items,positions,clicks\nc|a|b,3|1|2,0|0|1\nb|d,1|2,0|1\n", None),
        ('{"items":["a","b","c"],"clicks":[0,1,0]}\n{"items":["b","d"],"clicks":[0,1]}\n', "order"),
    ],
)
def test_every_layout_gives_the_same_pages(write, text, note):
    log = read_impressions(path := write(text))
    assert pages_of(log) == PAGES
    assert note in " ".join(log.notes) if note else not log.notes
    assert dict(inspect_file(path))["size"] == "2 requests, 5 items shown, 2 clicks"


@pytest.mark.parametrize("as_list", [list, np.array, lambda cells: list(np.array(cells))])
def test_lists_in_a_frame_and_in_parquet(tmp_path, as_list):
    columns = {"items": ["abc", "bd"], "clicks": [[0, 1, 0], [0, 1]]}
    columns["propensities"] = [[0.5, 0.25, 1.0], [0.5, 0.125]]
    frame = pd.DataFrame({n: [as_list([*one]) for one in cells] for n, cells in columns.items()})
    frame.to_parquet(tmp_path / "log.parquet")
    for log in map(read_impressions, (frame, tmp_path / "log.parquet")):
        assert pages_of(log) == PAGES
        assert log.propensities.tolist() == [0.5, 0.25, 1, 0.5, 0.125]


def test_a_frame_with_numbers_reads_as_its_text(write):
    times = pd.to_datetime(["2024-01-02", "2024-01-02", "2024-01-01"], utc=True)
    frame = pd.DataFrame(
        {"request": [7, 7, 8], "query": [2, 2, 10], "item": [10.0, 9.0, 9.0], "time": times}
    ).assign(position=[1, 2, 1], click=[True, False, False], user=[1, 1, None])
    text = write(frame.astype({"item": int}).to_csv(index=False))
    for log in map(read_impressions, (frame, text)):
        assert pages_of(log) == [[("9", 1, False)], [("10", 1, True), ("9", 2, False)]]
        assert [log.query_ids.texts[query] for query in log.queries] == ["10", "2"]
        assert log.click_above.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + SLOTS + "2,e,2,0\n", "line 7: the position '2' comes twice"),
        (HEAD + "1,a,1.5,0\n", "not a whole number"),
        (HEAD + "1,a,-1,0\n", "not a whole number"),
        (HEAD + "1,a,5000,0\n", "from 1 to 1,000"),
        (HEAD + SLOTS + "3,a,1,0\n3,e,0,1\n", "count from 1"),
        (HEAD + "1,a,1,0.5\n", "not 0 or 1"),
        *(
            (f"item,position,click,propensity\na,1,0,0.5\nb,1,0,{one}\n", "line 3: the propensity")
            for one in ("0", "1.2", "-0.1", "", "inf")
        ),
        ("request,item,click\n1,a,0\n", "position=none"),
        ("request,item,position\n1,a,1\n", "hold the click"),
        ("items,clicks\na|b,0|1\na|c,1|0\na|b,1\n", "line 4.*a 0 or 1 for each item"),
        ("items,clicks\na|b,c\n", "nor items of the page"),
        (HEAD + "1,a,1,1\n2,b,2,1\n", "every slot is clicked"),
        (  # each of the six pages of two has the chance 1/6, and each slot 1/3
            "request,item,position,click,propensity\n"
            + "".join(
                f"{n},{a},1,0,0.1667\n{n},{b},2,1,0.1667\n"
                for n, (a, b) in enumerate([*itertools.permutations("abc", 2)] * 20)
            ),
            "not that of the whole page",
        ),
        ("items,clicks,propensities\na|b,0|1,0.5\n", "not as long"),
    ],
)
def test_refusals_name_their_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_impressions(write(text))


def test_small_propensities_among_many_candidates_are_not_refused():
    rng = np.random.default_rng(0)
    log = pd.DataFrame({"item": rng.integers(10_000, size=500), "position": 1, "propensity": 1e-4})
    assert read_impressions(log.assign(click=log.index % 2)).n_requests == 500


def lines_of(*events):
    return "".join(json.dumps(one) + "\n" for one in events)


def ubi_event(action, request, item, position=None):
    attributes = {"object": {"object_id": item}, "position": {"ordinal": position}}
    own = {"action_name": action, "query_id": request, "user_query": "lamp" * bool(position)}
    return own | {"event_attributes": attributes}


def ranking_event(request, items):
    listed = [{"id": one, "fields": [{"name": "relevancy", "value": 1}]} for one in items]
    query = [{"name": "query", "value": "lamp"}]
    return {"event": "ranking", "id": request, "fields": query, "items": listed}


def interaction(request, item):
    return {"event": "interaction", "id": "e", "ranking": request, "type": "click", "item": item}


EVENTS = "view,1,a,1\nclick,1,b,\nview,1,b,2\nview,1,c,3\nview,2,b,1\nview,2,d,2\nclick,2,d,2\n"
EVENTS = "type,request,item,position\n" + EVENTS
SHOWN = [(n, item, place) for n, page in enumerate(PAGES) for item, place, _ in page]


@pytest.mark.parametrize(
    ("text", "condition", "note"),
    [
        (EVENTS, "type=click", ""),
        (EVENTS + "click,2,d,\n", "type=click", "leaves out 1 click"),
        (EVENTS + "click,2,a,\n", "type=click", "skipped 1 click on what its page did not show"),
        ("type,request,items\nview,1,a|b|c\nview,2,b|d\nclick,2,d\nclick,1,b\n", "type=click", ""),
        (
            lines_of(
                *(ubi_event("impression", *slot) for slot in SHOWN),
                ubi_event("click", 0, "b"),
                ubi_event("click", 1, "d"),
            ),
            "action_name=click",
            "",
        ),
        (
            lines_of(
                *[{"event": "item", "id": "e", "item": "a", "text": "x" * 600_000}] * 3,
                ranking_event("r1", "abc"),
                interaction("r1", "b"),
                ranking_event("r2", "bd"),
                interaction("r2", "d"),
            ).replace('"item", "id": "e"', '"item"'),
            "type=click",
            "skipped 3 rows with no request",
        ),
    ],
    ids=["table", "repeated", "stray", "lists", "UBI", "Metarank"],
)
def test_clicks_as_events_of_their_own(write, text, condition, note):
    log = read_impressions(path := write(text), clicks_where=[condition])
    assert pages_of(log) == PAGES and note in " ".join(log.notes)
    assert log.query_ids.texts == ["lamp" * ("lamp" in text)]
    assert "2 clicks" in dict(inspect_file(path, clicks_where=[condition]))["size"]


def test_where_keeps_the_clicks_that_lack_its_column(write):
    log = read_impressions(write(EVENTS), clicks_where=["type=click"], where=["position<=2"])
    assert pages_of(log) == [page[:2] for page in PAGES]


def test_clicks_in_a_file_of_their_own(tmp_path):
    (tmp_path / "1.csv").write_text("request,item,type\n1,b,click\n2,d,click\n")
    (tmp_path / "2.csv").write_text(re.sub(r"(?m),(click|\d)$", "", HEAD + SLOTS))
    assert pages_of(read_impressions(tmp_path, clicks_where=["type=click"])) == PAGES


@pytest.mark.parametrize(
    ("text", "settings", "cause"),
    [
        (EVENTS, {"clicks_where": ["type=klick"]}, "no row meets.*'view' .5., 'click' .2."),
        (EVENTS.replace("click,", "click,x"), {"clicks_where": ["type=click"]}, "no row shows it"),
        (EVENTS.replace("request", "x"), {"clicks_where": ["type=click"]}, "hold the request"),
        (EVENTS.replace("position", "x"), {"clicks_where": ["type=click"]}, "position=none"),
        (EVENTS, {"clicks_where": ["kind=click"]}, "names 'kind', which is not one column"),
        (EVENTS, {}, "--clicks-where"),
        (HEAD + SLOTS, {"features": ["click"]}, "holds the click"),
        (HEAD + SLOTS, {"segment": ["day"]}, "needs a column of times"),
        ("x," + HEAD + "1,1,a,1,0\n2,1,b,2,1\n", {"features": ["x"]}, "line 3.*differs within"),
    ],
)
def test_settings_that_do_not_suit_the_log_are_refused(write, text, settings, cause):
    with pytest.raises(InputError, match=cause):
        read_impressions(write(text), **settings)


@pytest.mark.parametrize("heading", ["", "Unnamed: 0"])
def test_the_row_numbers_of_an_item_table_are_no_feature(write, tmp_path, heading):
    (items := tmp_path / "items.csv").write_text(f"{heading},item,price\n0,a,5\n1,b,7\n")
    assert [*read_impressions(write(HEAD + SLOTS), items=items).item_table.attributes] == ["price"]


@pytest.mark.parametrize("other", ["O'NEIL", "o’neil", "o'neil.", "ｏ'neil"])
def test_items_that_look_the_same_are_pointed_out(write, other):
    log = read_impressions(write(f"{HEAD}1,o'neil,1,0\n1,{other},2,1\n"))
    assert (
        len(log.item_ids) == 2 and "1 item apart from another that looks the same" in log.notes[0]
    )


def test_columns_and_where(write):
    path = write("".join(f"{line},de\n" for line in SLOTS.split()) + "3,a,1,1,fr\n")
    assert pages_of(read_impressions(path, **_NUMBERED, where="5=de")) == PAGES


_NUMBERED = {"columns": "request=1,item=2,position=3,click=4"}


def test_listed_items_become_candidates(write, tmp_path):
    log = write("query,item,position,click\nShoes,b,1,1\nhats,a,1,0\n")
    (items := tmp_path / "items.csv").write_text(
        "query,item,x\nshoes,a,1\nshoes,b,2\nhats,a,3\nties,c,4\n"
    )
    read = read_impressions(log, items=items)
    assert (read.pair_queries.tolist(), read.pair_items.tolist()) == ([0, 1, 1], [0, 0, 1])
    assert pages_of(read) == [[("b", 1, True)], [("a", 1, False)]]


def test_the_public_logs_need_no_flags(real_data):
    for file, size in [
        ("yandex-clicks.tsv.gz", "35,064 requests, 350,640 items shown, 42,703 clicks"),
        ("obd-men/bts.csv.gz", "10,000 requests, 10,000 items shown, 69 clicks"),
    ]:
        assert dict(inspect_file(real_data / file))["size"] == size
