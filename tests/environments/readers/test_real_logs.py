"""Kinds of log that are easy to misread, several sources, and the rows that count."""

import json
import re
from datetime import UTC, datetime

import pandas as pd
import pytest

from regretlab.environments.readers.inspection import inspect_file
from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.queries import read_queries
from regretlab.simulator.errors import InputError

SHOP = (
    "visitor,event_type,sku,qty,day\n"
    "1,view,a,,2024-01-01\n1,Cart,a,2,2024-01-02\n2,view,b,,2024-01-03\n"
    '2,purchase,b,"1,5",2024-01-04\n2,purchase,c,-1,2024-01-05\n'
)
PAGES = "".join(f"{n}\tU7\t11/1{n + 2}/2019 9:05:58 AM\tN1 N2\tN3-1 N4-0\n" for n in range(1, 7))


def items(log, rows=slice(None)):
    return [log.names[item] for item in log.items[rows]]


def steps(log):
    return items(log, log.is_step)


def notes(log):
    return " ".join(log.notes)


def at(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(("no", "yes"), [("0", "1"), ("FALSE", "TRUE"), ("", "2"), ("0.0", "1.0")])
def test_a_row_that_was_only_shown_is_no_choice(write, no, yes):
    path = write(f"user,item,time,is_click\n1,a,1,{no}\n1,b,2,{yes}\n2,c,3,{no}\n")
    assert steps(log := read_log(path)) == ["b"]
    assert "2 rows shown but not clicked" in notes(log)
    assert steps(read_log(path, columns="click=none")) == ["a", "b", "c"]


def test_a_page_in_a_cell_gives_its_clicks(write):
    path = write("user,time,impressions\nu,1,x1-0 x2-1 x-3-0\nv,2,x2-0 x4-1\n")
    assert steps(log := read_log(path)) == ["x2", "x4"]
    assert "2 requests, 5 items shown, 2 clicks" in notes(log)


def test_repeated_rows_are_one_step(write):
    path = write("user,query,time,rank\n1,a,5,1\n2,a,5,1\n1,b,5,1\n1,A,5,2\n1,a,6,1\n")
    assert steps(log := read_log(path)) == ["a", "a", "b", "a"]
    assert "1 row repeating an earlier row's user, item and time (line 5)" in notes(log)
    assert len(steps(read_log(path, repeats="keep"))) == 5


def test_other_activities_and_nameling_rows_are_no_repeats(write):
    path = write("user,event,item,time\n1,view,a,5\n1,buy,a,5\n1,cart,a,5\n1,buy,a,5\n")
    assert sorted(read_log(path, steps_where="event=buy").is_step) == [False, False, True]
    path = write("1\tENTER_SEARCH\tida\t1300000000\n" * 2)
    assert [len(steps(read_log(path, repeats=way))) for way in (None, "merge")] == [2, 1]


def test_a_row_without_a_user_goes_by_its_session(write):
    path = write("session_id,user_id,item,time\n7,NA,a,1\n7,,b,2\n8,NA,c,3\n9,7,d,4\n")
    log = read_log(path)
    assert (log.user_ids, log.users.tolist()) == (["session 7", "session 8", "7"], [0, 0, 1, 2])
    assert "skipped 2 rows whose user is NA" in notes(read_log(path, columns="session=none"))
    assert read_log(path, columns="session=none", vouch_for=["user_id"]).user_ids == ["NA", "7"]


def test_a_user_who_holds_most_rows_is_counted():
    frame = pd.DataFrame({"user": [0] * 150 + [1, 2] * 25, "item": "a", "time": range(200)})
    assert "one user holds 150 rows (75%)" in notes(read_log(frame))


@pytest.mark.parametrize("months", [("7", "11"), ("Jul", "Nov")])
def test_a_date_in_three_columns(write, months):
    text = "user,item,day,month,year\n1,a,2,{},2021\n1,b,30,{},2019\n".format(*months)
    assert read_log(write(text)).times.tolist() == [at(2019, 11, 30), at(2021, 7, 2)]
    assert read_log(write(text), columns="time=day").times.tolist() == [172_800, 2_592_000]
    with pytest.raises(InputError, match="no year"):
        read_log(write(text.replace("year", "x")))


def test_compact_dates_are_refused_and_read_by_a_pattern(write):
    path = write("user,item,time\n1,a,970916105432\n1,b,970917000000\n")
    with pytest.raises(InputError, match="give --time-format %y%m%d%H%M%S"):
        read_log(path)
    assert read_log(path, vouch_for=["time"]).times[1] == 970_917_000
    log = read_log(path, time_format="%y%m%d%H%M%S")
    assert (log.times[0], log.notes) == (at(1997, 9, 16, 10, 54, 32), ())
    with pytest.raises(InputError, match=r"line 2: .* does not fit --time-format"):
        read_log(path, time_format="%d.%m.%Y")
    for pattern in ("%Q", "mixed", "%d %d"):
        with pytest.raises(InputError, match="no strptime pattern"):
            read_log(path, time_format=pattern)


def test_a_compact_date_that_was_saved_as_a_number(write):
    log = read_log(write("user,item,time\n1,a,50305091500.0\n"), time_format="%y%m%d%H%M%S")
    assert log.times.tolist() == [at(2005, 3, 5, 9, 15)]


@pytest.mark.parametrize("pattern", [None, "%a %b %d %H:%M:%S %z %Y"])
def test_times_with_a_weekday(write, pattern):
    path = write("user\titem\ttime\n1\ta\tTue Apr 03 20:00:09 +0200 2012\n")
    assert read_log(path, time_format=pattern).times.tolist() == [at(2012, 4, 3, 18, 0, 9)]


@pytest.mark.parametrize("heading", ["video_id", "StockCode", "item"])
def test_ids_keep_their_case(write, heading):
    path = write(f"user,{heading},time\n1,qW7,1\n1,Qw7,2\n1,a1,3\n")
    assert read_log(path).names == ["a1", "Qw7", "qW7"]
    assert (folded := read_log(path, case="fold")).names == ["a1", "qw7"]
    assert "merged 1 spelling" in notes(folded)


def test_one_persons_log(write):
    log = read_log(write("uts,album,track\n1,x,Up\n2,x,UP\n3,y,Go\n"), columns="user=none")
    assert (log.users.tolist(), items(log)) == ([0, 0, 0], ["up", "up", "go"])


def test_a_row_may_lack_cells_that_are_not_used(write):
    log = read_log(write("AnonID\tQuery\tQueryTime\tURL\n1\ta\t5\tx\n2\tb\t6\n2\tc\n"))
    assert items(log) == ["a", "b"]
    assert "1 row with fewer than 3 cells (line 4)" in notes(log)


@pytest.mark.parametrize(
    ("text", "columns", "n_steps"),
    [
        ("3,2014-04-07T10:51:09Z,214536502,0\n" * 2, "user=1,time=2,item=3", 1),
        ("uts,artist,track\n1600000000,x,a\n", "user=none", 1),
        ("user,item,movie,time\n1,a,b,5\n", "item=item", 1),
        ("Kunde;Ware;Datum\n1;a;21.02.2019\n1;b;02.02.2019\n", "user=1,item=Ware,time=Datum", 2),
        ("0\t2010-10-19T23:55:27Z\t30.23\t-97.79\t22847\n", "user=1,time=2,item=5", 1),
        (PAGES, "user=2,time=3,item=5", 6),
        ("1\t11\t651\n2\t12\t8729\n1\t13\t4351\n", "user=1,item=2,time=none", 3),
        ("1\t11\t1\n2\t12\t1\n1\t13\t1\n", "user=1,item=2,time=none", 3),
        ("1 11\n1  14\n 2 11 \n", "user=1,item=2,time=none", 3),
    ],
)
def test_open_roles_are_refused_until_columns_names_them(write, text, columns, n_steps):
    path = write(text)
    for read in (read_log, inspect_file):
        with pytest.raises(InputError, match="--columns user=COLUMN,item=COLUMN,time=COLUMN"):
            read(path)
    assert dict(inspect_file(path, columns=columns))["steps"] == str(n_steps)


def test_a_refusal_lists_the_columns_and_proposes_none(write):
    path = write("id,click,hour,site\n90,0,24030400,s0\n91,1,24030401,s0\n")
    with pytest.raises(InputError) as refusal:
        inspect_file(path)
    assert str(refusal.value).splitlines()[:-1] == [
        f"{path}: no column is known to hold the user or the item or the time. Its columns are:",
        "   1  id     '90', '91'",
        "   2  click  '0', '1'",
        "   3  hour   '24030400', '24030401'",
        "   4  site   's0'",
    ]
    assert not re.search("=(id|hour|site|[0-9])", str(refusal.value))


def test_a_refusal_lists_the_activities_and_proposes_none(write):
    path = write("user,item,time,event\n1,a,1,impression\n1,b,2,impression\n1,b,2,click\n")
    listed = r"'impression' \(2\), 'click' \(1\).*--steps-where 'event=VALUE'"
    with pytest.raises(InputError, match=listed) as refusal:
        read_log(path)
    assert "=impression" not in str(refusal.value)


def test_shop_events_are_known_under_any_heading(write):
    path = write("user,item,time,type\n1,a,1,clicks\n1,b,2,orders\n")
    with pytest.raises(InputError, match="--steps-where 'type=VALUE'"):
        read_log(path)
    assert steps(read_log(path, columns="activity=none")) == ["a", "b"]


def test_folded_items_keep_their_first_spelling(write):
    path = write("user,product,time\n1,TEA-POT,1\n1,Tea-Pot,2\n1,Cup,3\n")
    log = read_log(path, items=write("product,price\ntea-pot,3\nCUP,1\n", "items.csv"))
    assert (log.names, log.item_ids) == (["cup", "tea-pot"], ["Cup", "TEA-POT"])
    assert log.item_table.positions == {"TEA-POT": 0, "Cup": 1}


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["event_type=cart,purchase"], "abc"),
        (["event_type != view", "qty>0"], "ab"),
        (["event_type=purchase", "qty<=1.5"], "bc"),
        (["activity=view,cart", "qty=2.0,"], "aab"),
        (["2=view", "day>=2024-01-02"], "b"),
        (["event_type=view", "time<2024-01-03"], "a"),
    ],
)
def test_where_keeps_rows(write, where, kept):
    assert steps(read_log(write(SHOP), where=where, vouch_for=["qty"])) == list(kept)


def test_a_value_that_nearly_meets_a_condition_is_pointed_out(write):
    path = write("user,item,time,kind\n1,a,1,in_shop\n1,b,2,In shop\n1,c,3,\uff49n_shop\n")
    assert steps(log := read_log(path, where="kind=in_shop")) == ["a", "c"]
    assert "'In shop' counts as another one" in notes(log)


def test_other_rows_enter_the_history(write):
    log = read_log(write(SHOP), steps_where=["event_type=purchase", "qty>0"])
    assert (items(log), steps(log)) == (list("aabbc"), ["b"])


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("qty", "put quotes around"),
        ("__import__('os').getcwd()>0", "not one column"),
        ("qty>1,2", "takes one value"),
        ("qty>0 and qty<3", "repeat the flag"),
        ("sku=a,qty>0", "repeat the flag"),
        ("qty>many", "needs a number, or a date"),
        ("sku>0", "line 2: the sku value 'a' is not a number"),
        ("event_type=buy", r"no row has event_type = 'buy'. It holds 'view' \(2\)"),
        (["qty>0"] * 101, "at most 100 conditions"),
    ],
)
def test_bad_conditions_are_refused(write, where, cause):
    with pytest.raises(InputError, match=cause):
        read_log(write(SHOP), where=where)


@pytest.mark.parametrize("name", ["log.jsonl", "log.json.gz"])
def test_json_lines(write, name):
    records = [
        {"user": {"id": 12345678901234567891}, "asin": "B2", "ts": 1400000009, "tags": [1, "x"]},
        {"asin": "B1", "user": {"id": "ann"}, "ts": "1400000001", "tags": None},
        {"user": {"id": "ann"}, "ts": 1400000002},
    ]
    text = "\r\n\r\n".join(map(json.dumps, records))
    log = read_log(write(text, name))
    assert (log.user_ids, items(log)) == (["ann", "12345678901234567891"], ["B1", "B2"])
    assert "with no item (line 5)" in notes(log)
    as_array = read_log(write(json.dumps(records, indent=1), name))
    assert (as_array.user_ids, items(as_array)) == (log.user_ids, items(log))
    assert "with no item (row 3)" in notes(as_array)


@pytest.mark.parametrize(
    "text", ['{"a": 1}\n{"a": 2}\n[3]', '{"a": 1}\n\n{"a": 2\n{"a": 3}', '[\n{"a": 1},\n{"a" 2}]']
)
def test_broken_json_is_refused_with_its_line(write, text):
    with pytest.raises(InputError, match="line 3: not a table in JSON"):
        read_log(write(text))


def test_a_spotify_history_is_one_persons(write):
    plays = [("2024-03-05 07:17", "Two"), ("2024-03-04 22:10", "One")]
    records = [{"endTime": end, "trackName": name, "msPlayed": 9} for end, name in plays]
    log = read_log(path := write(json.dumps(records), "history.json"))
    assert dict(inspect_file(path))["rows"] == "2"
    assert (items(log), log.times[0]) == (["one", "two"], at(2024, 3, 4, 22, 10))


def test_several_logs_as_one(write):
    first = write("user,item,time\n1,a,01/02/2024\n", "logs/1.csv")
    second = write("time\titem\tuser\n13/01/2024\tb\t1\n14/01/2024\t\t1\n", "logs/2.tsv")
    for source in ([first, second], first.parent):
        log = read_log(source)
        assert (items(log), log.user_ids, log.times[1]) == (["b", "a"], ["1"], at(2024, 2, 1))
        assert f"(first in {second}, line 3)" in notes(log)
    with pytest.raises(InputError, match="given twice"):
        read_log([first, first])
    with pytest.raises(InputError, match=r"only one of .* has a column for the click"):
        read_log([first, write("user,item,time,click\n1,a,5,1\n")])


def test_group_sizes_as_xgboost_has_them(write):
    write("1\n2\n", "rank.train.group")
    table, _ = read_queries([write("1 1:1\n0 1:2\n2 1:3\n", "rank.train")])
    assert table.starts.tolist() == [0, 1, 3]


def test_the_largest_float_is_a_missing_value(write):
    table, _ = read_queries([write("1 qid:1 1:1.79769313486e+308\n0 qid:1 1:4\n0 qid:1 1:6\n")])
    assert table.features.ravel().tolist() == [4, 4, 6]
    assert "1 NULL value" in table.notes[0]


def test_the_commands_take_the_settings(write, regretlab):
    files = [write(SHOP, "a.csv"), write(SHOP.replace("2024", "2025"), "b.csv")]
    flags = ["--where", "event_type=cart,purchase", "--where", "qty>0", "--time-format", "%Y-%m-%d"]
    run = ["--learner", "popularity", "--no-utility", "--no-report", "--out", "out"]
    for command in (["replay", *files, *flags, *run], ["run", "out", "--no-report"]):
        assert "The log a.csv and 1 more file;" in (finished := regretlab(*command)).out
        assert "; 4 steps;" in finished.out
    assert "repeat --data" in regretlab("simulate", "--data", ",".join(map(str, files))).err
    swept = regretlab("replay", *files, *flags, *run, "--delay", "3,600")
    assert "`delay` = 3,600 is several values. For one, write 3600." in swept.out + swept.err
    assert "for one number write 1500" in regretlab("simulate", "--steps", "1,500").err
