"""Read a log: Nameling's format, or any table of users, items and times."""

import dataclasses
import functools
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.columns import heading_key
from regretlab.environments.readers.datasets import Column, Log, NameList
from regretlab.environments.readers.limits import MAX_NAMED_COLUMNS, MAX_SEGMENTS
from regretlab.environments.readers.log_advice import NeedsSettings, with_command
from regretlab.environments.readers.log_columns import STEP
from regretlab.environments.readers.log_doubts import ANONYMOUS, doubt_unused_columns, refuse_doubts
from regretlab.environments.readers.log_items import merged, noun_of, read_log_items
from regretlab.environments.readers.log_order import as_seconds, played_rows
from regretlab.environments.readers.log_rows import LogOptions, LogRows, read_rows
from regretlab.environments.readers.log_steps import skip_non_choices, steps_and_favourites
from regretlab.environments.readers.rows import Rows, matches, value_role
from regretlab.environments.readers.text import composed, counted, quoted
from regretlab.environments.readers.times import SECOND, read_times
from regretlab.simulator.errors import InputError


def read_log(source: Any, *, names: NameList | None = None, **settings: Any) -> Log:
    """Read a log from a file, a folder, a list of them, or a pandas DataFrame.

    `names` sets the catalogue, and the settings are those of `LogOptions`.
    """
    options = LogOptions(**settings)
    if max(len(options.features), len(options.segment)) > MAX_NAMED_COLUMNS:
        raise InputError(f"--features and --segment take at most {MAX_NAMED_COLUMNS} columns each.")
    read = functools.partial(_read, source, names)
    try:
        return read(options)
    except NeedsSettings as refusal:
        raise with_command(refusal, source, options, read) from None


def _read(source: Any, names: NameList | None, options: LogOptions) -> Log:
    table = read_rows(source, options)
    rows, noun = table.rows, noun_of(table, names)
    _skip_unusable(table, noun, options)
    times, time_kind = _times(table, options)
    is_step, is_favourite = steps_and_favourites(table, options)
    user_ids, users = _users(rows)
    items = read_log_items(table, options, names)
    names_per_user = _different_items(users, items.before_listing, len(user_ids))
    log = Log(
        users=users,
        items=items.of_row,
        times=np.zeros(len(times)),
        is_step=is_step,
        is_favourite=is_favourite,
        user_ids=user_ids,
        names=items.names,
        layout=(*table.layout, ("times", time_kind)),
        noun=noun,
        ids=items.ids,
        titles=items.titles,
        item_table=items.table,
        context=_context(table, options.features),
        segments=_segments(rows, options.segment),
        ties_together=options.ties == "together",
    )
    order = played_rows(rows, log, times, options)
    doubt_unused_columns(rows, is_step)
    rows.cells.clear()
    log = dataclasses.replace(log.take(order), times=as_seconds(times[order]))
    if not log.is_step.any():
        wanted = "row that meets --steps-where" if table.steps_where else f"{STEP} row"
        cause = f"holds no {wanted if len(order) else 'listed name'} to replay."
        raise InputError(" ".join([f"{rows.source}: {cause}", *rows.notes]))
    arrivals = pa.array(log.users).dictionary_encode()  # numbers by first appearance
    arrived = arrivals.dictionary.to_numpy()
    log = dataclasses.replace(
        log,
        users=arrivals.indices.to_numpy().copy(),
        user_ids=[user_ids[user] for user in arrived.tolist()],
        names_per_user=names_per_user[arrived],
    )
    refuse_doubts(table, log, options)
    if len(log.user_ids) > 2 and 2 * (most := np.bincount(log.users).max()) > len(order) >= 100:
        rows.note(f"one user holds {most:,} rows ({most / len(order):.0%}).")
    return dataclasses.replace(log, notes=(*(names.notes if names else ()), *rows.notes))


def _skip_unusable(table: LogRows, noun: str, options: LogOptions) -> None:
    rows = table.rows
    rows.skip_empty("item", f"with no {noun}")
    if "session" in rows.cells and "user" in rows.cells:
        _go_by_session(rows)
    for role in ("user", "year", "month", "date", "time"):
        if role in rows.cells:
            is_open = role == "user" and "session" not in rows.cells
            remedy = "--columns session=... names a column to go by instead." * is_open
            rows.skip_empty(role, f"with no {role}", remedy)
    if "user" in rows.cells and not table.is_vouched_for("user", options):
        remedy = "--vouch-for user keeps them, as one person for each such id."
        rows.skip(_is_anonymous(rows.cells["user"]), "whose user is NA, guest or the like", remedy)
    skip_non_choices(table)


def _is_anonymous(ids: Any) -> NDArray[np.bool_]:
    return np.asarray(pc.is_in(pc.ascii_lower(ids), pa.array(ANONYMOUS)))


def _go_by_session(rows: Rows) -> None:
    users, sessions = (rows.cells[role].cast(pa.string()) for role in ("user", "session"))
    if count := int(
        np.count_nonzero(by_session := _is_anonymous(users) & ~_is_anonymous(sessions))
    ):
        named = pc.binary_join_element_wise("session", sessions, " ")
        rows.cells["user"] = pc.if_else(by_session, named, users)
        rows.note(
            f"{counted(count, 'row')} without a user went by the session, each session being one "
            "person. --columns session=none turns that off."
        )


def _times(table: LogRows, options: LogOptions) -> tuple[NDArray[np.int64], str]:
    rows = table.rows
    if "time" not in rows.cells:
        return np.arange(len(rows)) * SECOND, "none: a row a second, in file order"
    day = "date" if "date" in rows.cells else "time"
    if "year" in rows.cells:
        rows.cells[day] = _whole_dates(rows, day)
    if day == "date":
        parts = (rows.cells[role].cast(pa.string()) for role in ("date", "time"))
        rows.cells["time"] = pc.binary_join_element_wise(*parts, " ")
    counts_days = heading_key(table.heading("time")) in ("day", "date")
    return read_times(rows, options.times._replace(counts_days=counts_days))


def _whole_dates(rows: Rows, day: str) -> Any:
    years, months, days = (
        pc.replace_substring_regex(rows.cells[role].cast(pa.string()), r"\.0$", "")
        for role in ("year", "month", day)
    )
    rows.refuse("year", ~matches(years, r"^\d{4}$"), "does not have four digits")
    with_number = pc.binary_join_element_wise(years, months, days, "-")
    with_word = pc.binary_join_element_wise(days, months, years, " ")
    return pc.if_else(pc.ascii_is_decimal(months), with_number, with_word)


def _users(rows: Rows) -> tuple[list[str], NDArray[np.int32]]:
    role = "user" if "user" in rows.cells else "session"
    if role not in rows.cells:
        return ["1"], np.zeros(len(rows), np.int32)
    return _composed(rows, role)


def _composed(rows: Rows, role: str) -> tuple[list[str], NDArray[np.int32]]:
    """As `Rows.distinct`, with the forms of an accent as one."""
    texts, of_row = rows.distinct(role)
    if all(unicodedata.is_normalized("NFC", text) for text in texts):
        return texts, of_row
    return merged(texts, of_row, composed)


def _different_items(
    users: NDArray[np.int32], items: NDArray[np.int32], n_users: int
) -> NDArray[np.int64]:
    pairs = np.sort(users.astype(np.int64) << 32 | items)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32, minlength=n_users)


def _context(table: LogRows, names: Iterable[str]) -> dict[str, Column]:
    for name in names:
        for role in ("item", "click"):
            if table.positions[value_role(name)] == table.positions.get(role):
                raise InputError(
                    f"--features: {quoted(name)} holds the {role}, which gives the answer away."
                )
    return {name: Column(*table.rows.distinct(value_role(name))) for name in names}


def _segments(rows: Rows, names: Iterable[str]) -> dict[str, Column]:
    """Those that are columns. The others are periods."""
    roles = {name: value_role(name) for name in names if value_role(name) in rows.cells}
    found = {name: Column(*_composed(rows, role)) for name, role in roles.items()}
    for name, column in found.items():
        if len(column.values) > MAX_SEGMENTS:
            raise InputError(
                f"--segment: {quoted(name)} has {len(column.values):,} different values; "
                f"the limit is {MAX_SEGMENTS:,}."
            )
    return found
