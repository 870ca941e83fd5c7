"""Read an interaction log: any table of users, items and times, or the name site Nameling's log.

`read_log` calls the stages in turn. Each has a module whose name starts with `log_`.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from regretlab.environments.readers.cells import ANONYMOUS, checked_segments, read_column
from regretlab.environments.readers.datasets import Column, Log, NameList
from regretlab.environments.readers.log_columns import read_log_file
from regretlab.environments.readers.log_doubts import doubt_unused_columns, refuse_doubts
from regretlab.environments.readers.log_items import noun_of, read_log_items
from regretlab.environments.readers.log_order import as_seconds, played_rows
from regretlab.environments.readers.log_rows import LogOptions, LogRows, read_rows
from regretlab.environments.readers.log_steps import STEP, skip_non_choices, steps_and_favourites
from regretlab.environments.readers.log_times import read_row_times
from regretlab.environments.readers.rows import Rows, is_among, value_role
from regretlab.environments.readers.text import counted, quoted
from regretlab.environments.readers.times import SECOND
from regretlab.simulator.errors import InputError


def read_log(source: Any, *, names: NameList | None = None, **settings: Any) -> Log:
    """Read a log from a file, a folder, a list of them, or a pandas DataFrame.

    `names` sets the catalogue, and the settings are those of `LogOptions`.
    """
    options = LogOptions(**settings)
    read = read_rows(source, options, read_log_file)
    rows, noun = read.rows, noun_of(read, names)
    _skip_unusable(read, noun, options)
    if "time" in rows.cells:
        times, time_kind = read_row_times(rows, read.time_format(options))
    else:
        times, time_kind = np.arange(len(rows)) * SECOND, "none: a row a second, in file order"
    is_step, is_favourite = steps_and_favourites(read, options)
    user_ids, users = _users(rows)
    items = read_log_items(read, options, names)
    segments = [name for name in options.segment if value_role(name) in rows.cells]  # no periods
    log = Log(
        users=users,
        items=items.of_row,
        times=np.zeros(len(times)),
        is_step=is_step,
        is_favourite=is_favourite,
        user_ids=user_ids,
        names=items.names,
        names_per_user=_count_items(users, items.before_listing, len(user_ids)),
        layout=(*read.layout, ("times", time_kind)),
        noun=noun,
        ids=items.ids,
        titles=items.titles,
        item_table=items.table,
        context={name: _feature(read, name) for name in options.features},
        segments=checked_segments({one: read_column(rows, value_role(one)) for one in segments}),
        ties_together=options.ties == "together",
        has_times="time" in rows.cells,
        is_folded=items.is_folded,
        is_listed=names is not None,
    )
    order = played_rows(rows, log, times, options)
    doubt_unused_columns(rows, is_step)
    rows.cells.clear()
    log = replace(log.take(order), times=as_seconds(times[order]))
    if not log.is_step.any():
        wanted = "row that meets --steps-where" if options.steps_where else f"{STEP} row"
        cause = f"holds no {wanted if len(order) else 'listed name'} to replay."
        raise InputError(" ".join([f"{rows.source}: {cause}", *rows.notes]))
    log = _with_users_in_order(log)
    refuse_doubts(read, log, options)
    if len(log.user_ids) > 2 and 2 * (most := np.bincount(log.users).max()) > len(order) >= 100:
        rows.note(f"one user holds {most:,} rows ({most / len(order):.0%}).")
    return replace(log, notes=(*(names.notes if names else ()), *rows.notes))


def _skip_unusable(read: LogRows, noun: str, options: LogOptions) -> None:
    rows = read.rows
    rows.skip_empty("item", f"with no {noun}")
    if "user" in rows.cells:
        if has_sessions := "session" in rows.cells:
            _name_users_by_session(rows)
        remedy = "" if has_sessions else "--columns session=... names a column to go by instead."
        rows.skip_empty("user", "with no user", remedy)
    if "time" in rows.cells:
        rows.skip_empty("time", "with no time")
    if "user" in rows.cells and not read.is_vouched_for("user", options):
        remedy = "--vouch-for user keeps them, as one person for each such id."
        is_anonymous = is_among(rows.cells["user"], ANONYMOUS)
        rows.skip(is_anonymous, "whose user is NA, guest or the like", remedy)
    skip_non_choices(read, options)


def _name_users_by_session(rows: Rows) -> None:
    """Where the user is not known but the session is, the session counts as a person."""
    users, sessions = (rows.cells[role].cast(pa.string()) for role in ("user", "session"))
    by_session = is_among(users, ANONYMOUS) & ~is_among(sessions, ANONYMOUS)
    if count := int(by_session.sum()):
        named = pc.binary_join_element_wise("session", sessions, " ")
        rows.cells["user"] = pc.if_else(by_session, named, users)
        rows.note(
            f"{counted(count, 'row')} without a user went by the session, each session being one "
            "person. --columns session=none turns that off."
        )


def _users(rows: Rows) -> Column:
    for role in ("user", "session"):
        if role in rows.cells:
            return read_column(rows, role)
    return Column(["1"], np.zeros(len(rows), np.int32))


def _with_users_in_order(log: Log) -> Log:
    """The log with its users numbered by their first appearance."""
    assert log.names_per_user is not None
    arrivals = pa.array(log.users).dictionary_encode()
    arrived = arrivals.dictionary.to_numpy()
    return replace(
        log,
        users=arrivals.indices.to_numpy().copy(),
        user_ids=[log.user_ids[user] for user in arrived.tolist()],
        names_per_user=log.names_per_user[arrived],
    )


def _count_items(
    users: NDArray[np.int32], items: NDArray[np.int32], n_users: int
) -> NDArray[np.int64]:
    """How many different items each user has."""
    pairs = np.sort(users.astype(np.int64) << 32 | items)
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32, minlength=n_users)


def _feature(read: LogRows, name: str) -> Column:
    for role in ("item", "click"):
        if read.positions[value_role(name)] == read.positions.get(role):
            raise InputError(
                f"--features: {quoted(name)} holds the {role}, which gives the answer away."
            )
    return Column(*read.rows.distinct(value_role(name)))
