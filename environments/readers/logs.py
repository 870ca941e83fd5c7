"""Read a search log: Nameling's format, or any table of users, items and times."""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.columns import LOG, heading_key, known_keys, parse_columns
from regretlab.environments.readers.datasets import Log, NameList
from regretlab.environments.readers.log_columns import (
    ACTIVITIES,
    CATEGORY,
    FAVOURITE,
    STEP,
    log_columns,
)
from regretlab.environments.readers.names import read_titles
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.table_sources import describe, open_table
from regretlab.environments.readers.text import counted, first_few, normalise, quoted
from regretlab.environments.readers.times import SECOND, DateOrder, read_times
from regretlab.simulator.errors import InputError


def read_log(
    source: Any,
    *,
    names: NameList | None = None,
    titles: Path | None = None,
    columns: str | None = None,
    dates: DateOrder | None = None,
    encoding: str = "utf-8",
) -> Log:
    """Read a log from a path or a pandas DataFrame.

    `names` sets the catalogue, and `titles` is a table that names the items' ids. `columns` says
    which column is which, as in "user=uid,item=3,time=ts", and `dates` how to read 01/02/2024.
    """
    chosen = parse_columns(columns)
    headings = known_keys(LOG) | {heading_key(column) for column in chosen.values()}
    table_source = open_table(source, encoding, headings - {"", "none"})
    positions = log_columns(table_source, chosen)
    rows = table_source.read(positions)
    if not table_source.header and not chosen:
        rows.note("no header, so the user was taken to come before the item (see --columns).")
    _skip_unusable(rows)
    times, time_kind = _times(rows, dates)
    is_step, is_favourite = _activities(rows)
    user_ids, users = _users(rows)
    catalogue, items = _items(rows, titles, encoding)
    names_per_user = _different_items(users, items, len(user_ids))
    rows.cells.clear()

    order = np.argsort(times, kind="stable")
    if names is not None:
        catalogue, items = list(names.names), _listed(rows, catalogue, items, names)
        order = order[items[order] >= 0]
    if not is_step[order].any():
        cause = f"holds no {'listed name' if not len(order) else STEP + ' row'} to replay."
        raise InputError(" ".join([f"{rows.source}: {cause}", *rows.notes]))
    times = times[order]
    _note_ties(rows, times)
    arrivals = pa.array(users[order]).dictionary_encode()  # numbers by first appearance
    arrived = arrivals.dictionary.to_numpy()
    return Log(
        users=arrivals.indices.to_numpy().copy(),
        items=items[order],
        times=times // SECOND + times % SECOND / SECOND,
        is_step=is_step[order],
        is_favourite=is_favourite[order],
        user_ids=[user_ids[user] for user in arrived],
        names=catalogue,
        notes=(*(names.notes if names else ()), *rows.notes),
        names_per_user=names_per_user[arrived],
        layout=(*describe(table_source, positions), ("times", time_kind)),
    )


def _skip_unusable(rows: Rows) -> None:
    rows.skip_empty("item", "with no name")
    rows.skip_empty("user", "with no user")
    for role in ("date", "time"):
        if role in rows.cells:
            rows.skip_empty(role, f"with no {role}")
    if "activity" in rows.cells:
        rows.cells["activity"] = pc.ascii_upper(rows.cells["activity"])
        rows.skip(pc.equal(rows.cells["activity"], CATEGORY), "with a category for a name")


def _times(rows: Rows, dates: DateOrder | None) -> tuple[NDArray[np.int64], str]:
    if "time" not in rows.cells:
        return np.arange(len(rows)) * SECOND, "none: a row a second, in file order"
    if "date" in rows.cells:
        parts = (rows.cells[role].cast(pa.string()) for role in ("date", "time"))
        rows.cells["time"] = pc.binary_join_element_wise(*parts, " ")
    return read_times(rows, dates)


def _activities(rows: Rows) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which rows are steps, and which add a favourite."""
    if "activity" not in rows.cells:
        return np.ones(len(rows), bool), np.zeros(len(rows), bool)
    activities, of_row = rows.distinct("activity")
    is_unknown = np.array([activity not in ACTIVITIES for activity in activities])[of_row]
    if is_unknown.all():
        remedy = "To make every row a step, use --columns activity=none"
        raise rows.error("activity", 0, f"is not one of Nameling's, such as {STEP}. {remedy}")
    if is_unknown.any():
        unknown = first_few([quoted(name) for name in activities if name not in ACTIVITIES])
        count = counted(int(is_unknown.sum()), "row")
        rows.note(f"{count} with an unknown activity ({unknown}) only entered the history.")
    column = rows.cells["activity"]
    return np.asarray(pc.equal(column, STEP)), np.asarray(pc.equal(column, FAVOURITE))


def _users(rows: Rows) -> tuple[list[str], NDArray[np.int32]]:
    texts, of_row = rows.distinct("user")
    if all(unicodedata.is_normalized("NFC", text) for text in texts):
        return texts, of_row
    return _merge(texts, of_row, lambda text: unicodedata.normalize("NFC", text))


def _merge(
    texts: list[str], of_row: NDArray[np.int32], key: Callable[[str], Any]
) -> tuple[list[Any], NDArray[np.int32]]:
    """The different keys of some texts, sorted, and each row's position among them."""
    keys = [key(text) for text in texts]
    positions = {key: at for at, key in enumerate(sorted(set(keys)))}
    return list(positions), np.array([positions[key] for key in keys], np.int32)[of_row]


def _items(rows: Rows, titles: Path | None, encoding: str) -> tuple[list[str], NDArray[np.int32]]:
    texts, of_row = rows.distinct("item")
    if titles is None:
        return _merge(texts, of_row, normalise)
    table = read_titles(Path(titles), encoding)
    rows.notes += table.notes
    untitled = [quoted(text) for text in texts if text not in table.titles]
    if len(untitled) == len(texts):
        raise InputError(f"{titles}: has none of the ids of {rows.source}: {first_few(untitled)}.")
    if untitled:
        count = counted(len(untitled), "id")
        rows.note(f"{count} without a title kept the id as the name ({first_few(untitled)}).")
    keys, items = _merge(texts, of_row, lambda id_: (normalise(table.titles.get(id_, id_)), id_))
    return [title for title, _ in keys], items


def _different_items(
    users: NDArray[np.int32], items: NDArray[np.int32], n_users: int
) -> NDArray[np.int64]:
    pairs = np.sort(users.astype(np.int64) << 32 | items)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32, minlength=n_users)


def _listed(
    rows: Rows, logged: list[str], items: NDArray[np.int32], names: NameList
) -> NDArray[np.int32]:
    """Each row's position in the name list, or -1."""
    positions = {name: at for at, name in enumerate(names.names)}
    found = [positions[name] for name in logged if name in positions]
    if merged := len(found) - len(set(found)):
        rows.note(f"{counted(merged, 'id')} joined another of the same title in the name list.")
    listed = np.array([positions.get(name, -1) for name in logged], np.int32)[items]
    rows.note_skipped(rows.numbers[listed < 0], "whose name is not in the name list")
    return listed


def _note_ties(rows: Rows, times: NDArray[np.int64]) -> None:
    is_repeat = np.diff(times) == 0
    if tied := int(np.count_nonzero(np.append(is_repeat, False) | np.append(False, is_repeat))):
        rows.note(
            f"{tied:,} rows ({tied / len(times):.1%}) share their time with another. "
            "They keep the file's order unless --ties shuffle is given."
        )
