"""A row of a log that holds a list of items stands for a row for each."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.environments.readers.logs import read_log
from regretlab.simulator.errors import InputError


@pytest.fixture(params=["JSON Lines", "Parquet", "DataFrame"])
def table(request, tmp_path):
    def make(**columns):
        if request.param == "DataFrame":
            return pd.DataFrame(columns)
        if request.param == "Parquet":
            pq.write_table(pa.table(columns), path := tmp_path / "log.parquet")
            return path
        lines = (json.dumps(dict(zip(columns, row))) for row in zip(*columns.values()))
        (path := tmp_path / "log.jsonl").write_text("\n".join(lines))
        return path

    return make


def events(log):
    rows = zip(log.users, log.items, log.times)
    return sorted((log.user_ids[user], log.names[item], time) for user, item, time in rows)


def test_the_items_of_a_list_share_their_row(table):
    log = read_log(table(user=["u", "v", "w"], item=[[101], [103, 105], []], time=[1, 2, 3]))
    assert events(log) == [("u", "101", 1), ("v", "103", 2), ("v", "105", 2)]
    assert "skipped 1 row with no item" in log.notes[0]


def test_a_history_has_a_time_and_a_rating_for_each_item(table):
    source = table(
        user=["u", "v"],
        item=[["a|b", None, "c"], ["c", "d"]],
        time=[[1, 2, 5], [3, 4]],
        rating=[[5, 5, 4], [1, 5]],
        tags=[["x", "y"], ["x", "y", "z"]],
    )
    log = read_log(source, where=["rating>3"], segment=["tags"])
    assert events(log) == [("u", "a|b", 1), ("u", "c", 5), ("v", "d", 4)]
    assert log.segments["tags"].values == ["x|y", "x|y|z"]


def test_lists_of_different_lengths_are_refused(table):
    with pytest.raises(InputError, match=r"2: the time '3\|4\|5' is not as long as the list"):
        read_log(table(user=[1, 2], item=[[7, 8], [7, 8]], time=[[1, 2], [3, 4, 5]]))


def test_a_null_in_a_page_leaves_the_other_slots_their_clicks(table):
    log = read_impressions(
        table(items=[["a", None, "b"]], positions=[[1, 2, 3]], clicks=[[None, 0, 1]])
    )
    assert (log.positions.tolist(), log.clicks.tolist()) == ([0, 2], [False, True])
