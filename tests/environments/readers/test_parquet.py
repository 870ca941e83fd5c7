"""Parquet files and folders as pandas, Polars, DuckDB and Delta Lake write them."""

import uuid

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regretlab.environments.readers.files import log_digests
from regretlab.environments.readers.item_tables import read_items
from regretlab.environments.readers.logs import read_log
from regretlab.simulator.errors import InputError


@pytest.fixture
def save(tmp_path):
    def save(name="log.parquet", **columns):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), path)
        return path

    return save


def items(log):
    return [log.names[item] for item in log.items]


def test_a_folder_of_parquet_files(tmp_path):
    frame = pd.DataFrame({"user": 1, "item": [*"abc"], "time": [3, 1, 2], "shop": [*"xyx"]})
    frame.to_parquet(folder := tmp_path / "log", partition_cols=["shop"])
    (folder / "_SUCCESS").touch()
    assert items(read_log(folder)) == ["b", "c", "a"]
    assert items(read_log(folder, where="shop=x")) == ["c", "a"]
    before = log_digests(folder)
    (folder / "shop=y").rename(folder / "shop=z")
    assert log_digests(folder) != before


def test_partitions_are_text(save, tmp_path):
    save("user=007/month=01/0.parquet", item=["a"], time=[1])
    save("user=7/month=02/0.parquet", item=["b"], time=[2])
    assert read_log(tmp_path).user_ids == ["007", "7"]
    assert items(read_log(tmp_path, where="user=7")) == ["b"]
    assert items(read_log(tmp_path, where="month=1")) == ["a"]


def test_a_partition_that_is_also_a_column_as_in_polars(save, tmp_path):
    for user, item in ((1, "a"), (2, "b")):
        shop = pa.array(["x"], pa.large_string())
        save(f"user={user}/shop=x/0.parquet", user=[user], shop=shop, item=[item], time=[user])
    log = read_log(tmp_path, where="shop=x")
    assert (log.user_ids, items(log)) == (["1", "2"], ["a", "b"])


@pytest.mark.parametrize(
    ("sign", "name"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_table_that_keeps_deleted_rows_is_refused(save, tmp_path, sign, name):
    file = save("table/shop=x/0.parquet", user=[1], item=["a"], time=[1])
    (tmp_path / "table" / sign).parent.mkdir()
    (tmp_path / "table" / sign).touch()
    for folder in (tmp_path, tmp_path / "table", file.parent):
        with pytest.raises(InputError, match=f"in the {name} format"):
            read_log(folder)


@pytest.mark.parametrize("kind", [pa.list_(pa.string()), pa.list_(pa.string(), 3)])
def test_a_null_in_a_list_leaves_the_other_members(save, kind):
    path = save(id=[1, 2], tags=pa.array([["a", None, "b"], ["b", "c", "d"]], kind))
    assert read_items(path).attributes["tags"] == ("list", [("a", "b"), ("b", "c", "d")])


@pytest.mark.parametrize(("frequency", "start"), [("D", "2024-01-31"), ("M", "2024-01-01")])
def test_a_period_is_read_as_its_start(tmp_path, frequency, start):
    frame = pd.DataFrame({"user": [1], "item": "a", "time": pd.Period("2024-01-31", frequency)})
    frame.to_parquet(tmp_path / "log.parquet")
    for source in (frame, tmp_path / "log.parquet"):
        assert read_log(source).times.tolist() == [pd.Timestamp(start).timestamp()]


@pytest.mark.parametrize("kind", [pa.binary(16), getattr(pa, "uuid", lambda: pa.binary(16))()])
def test_uuids_are_read_as_their_text(save, kind):
    ids = [uuid.UUID(int=2**127 + n) for n in (1, 2)]
    users = pa.array([ids[0].bytes, None, ids[1].bytes], pa.binary(16)).cast(kind)
    assert read_log(save(user=users, item=[*"abc"], time=[1, 2, 3])).user_ids == [*map(str, ids)]
