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
        ("session,items,clicks\n1,a|b|c,0|1|0\n1,b|d,0|1\n", "order shown"),
        ("items,clicks\na b c,0 1 0\nb d,0 1\n", "order shown"),
        ("item,click\n\"['a', 'b', 'c']\",\"[0, 1, 0]\"\n\"['b', 'd']\",\"[0, 1]\"\n", "order"),
        ("shown,clicked\na|b|c,b\nb|d,d\n[],\n", "1 row with an empty page"),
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
        ("items,clicks,propensities\na|b,0|1,0.5\n", "not as long"),
    ],
)
def test_refusals_name_their_cause(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_impressions(write(text))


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
