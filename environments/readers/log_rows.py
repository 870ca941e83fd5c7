"""Read the rows of one or several log files as one table, and keep those that --where asks for."""

import os
import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.columns import (
    LOG,
    heading_key,
    known_keys,
    parse_columns,
    position_of,
)
from regretlab.environments.readers.conditions import Condition, parse_conditions
from regretlab.environments.readers.files import log_sources
from regretlab.environments.readers.log_columns import log_columns
from regretlab.environments.readers.log_guesses import PAGE, column_name, holds_pages
from regretlab.environments.readers.rows import Rows, joined, value_role
from regretlab.environments.readers.table_sources import TableSource, describe, open_table
from regretlab.environments.readers.text import counted, first_few, mostly, quoted
from regretlab.environments.readers.times import PERIODS, DateOrder, TimeFormat
from regretlab.simulator.errors import InputError

_MAY_BE_ABSENT = ("click", "session")
UNUSED = "unused "  # starts the role of a column that is read only to see whether it matters
# Columns under such headings may tell that some rows are no choices.
QUANTITY = "quantity|qty|units|amount|menge"
OUTCOME = "label|target|reward|click|convert|conversion|purchas|bought|^(is)?order(ed)?$|relevan"


@dataclass(frozen=True, kw_only=True)
class LogOptions:
    """How to read a log. Each is the setting of the same name."""

    columns: str | None = None
    dates: DateOrder | None = None
    time_format: str | None = None
    encoding: str = "utf-8"
    where: Sequence[str] = ()
    steps_where: Sequence[str] = ()
    clicks_where: Sequence[str] = ()  # in an impression log
    repeats: Literal["merge", "keep"] | None = None
    case: Literal["fold", "keep"] | None = None
    titles: Path | None = None
    items: Path | None = None
    features: Sequence[str] = ()
    segment: Sequence[str] = ()
    ties: Literal["together", "file", "shuffle"] = "together"
    vouch_for: Sequence[str] = ()

    @property
    def times(self) -> TimeFormat:
        return TimeFormat(self.dates, self.time_format)


class LogRows(NamedTuple):
    """Apart from the rows, it describes the first file."""

    rows: Rows  # by role; a column that a setting names has its `value_role`
    table_source: TableSource
    positions: dict[str, int]
    where: list[Condition]
    steps_where: list[Condition]

    def heading(self, role: str) -> str:
        """Empty in a table without a header."""
        header = self.table_source.header
        return header[self.positions[role]] if header else ""

    def is_vouched_for(self, column: str, options: LogOptions) -> bool:
        """`column` is a role or a heading, and so may be those of --vouch-for, or a number."""
        names = {column}
        if column in self.positions:
            names |= {self.heading(column), column_name(self.table_source, self.positions[column])}
        return bool({*map(heading_key, names)} & {*map(heading_key, options.vouch_for)})

    def refuse_doubts(self, options: LogOptions) -> None:
        """Unless --vouch-for settles all those of its rows."""
        causes = [
            f"{cause} If {unless}, give --vouch-for {shlex.quote(column)}."
            for column, cause, unless in self.rows.doubts
            if not self.is_vouched_for(column, options)
        ]
        if causes:
            raise InputError(f"{self.rows.source}: {' Also, '.join(dict.fromkeys(causes))}")

    @property
    def layout(self) -> tuple[tuple[str, str], ...]:
        roles = {role: at for role, at in self.positions.items() if role in LOG}
        used = (at for role, at in self.positions.items() if not is_unused(role))
        return describe(self.table_source, roles, [*used])


def read_rows(source: Any, options: LogOptions, read: Callable[..., Any] | None = None) -> LogRows:
    """`source` is a file, a folder, a list of them, or a DataFrame.

    `read` takes the place of `_read` for a log with other roles.
    """
    where = parse_conditions("--where", options.where)
    steps_where = parse_conditions("--steps-where", options.steps_where)
    named = {one.column: one.flag for one in (*where, *steps_where)}
    named |= dict.fromkeys(options.features, "--features")
    named = dict.fromkeys(options.segment, "--segment") | named
    is_path = isinstance(source, str | os.PathLike | list | tuple)
    sources = log_sources(source) if is_path else [source]
    parts = [(read or _read)(one, options, named) for one in sources]
    first, table_source, positions = parts[0]
    shared = set.intersection(*(set(rows.cells) for rows, _, _ in parts))
    for rows, other, _ in parts:
        rows.cells = {r: one for r, one in rows.cells.items() if r in shared or not is_unused(r)}
        for role in first.cells.keys() ^ rows.cells.keys():
            raise InputError(
                f"only one of {table_source.source} and {other.source} has a column for the "
                f"{role}, so they cannot be one log. If it does not matter, give --columns "
                f"{role}=none."
            )
    rows = joined([rows for rows, _, _ in parts])
    for _, other, others in parts:
        _note_unused(rows, other, (at for role, at in others.items() if not is_unused(role)))
    rows.check_any()
    for condition in where:
        rows.skip(
            ~condition.holds(rows, options.times), f"for which {condition.text} does not hold"
        )
    return LogRows(rows, table_source, positions, where, steps_where)


def _read(
    source: Any, options: LogOptions, named: dict[str, str]
) -> tuple[Rows, TableSource, dict[str, int]]:
    """`named` are the columns that settings name, each with its flag."""
    chosen = parse_columns(options.columns)
    headings = known_keys(LOG) | {heading_key(column) for column in (*chosen.values(), *named)}
    table_source = open_table(source, options.encoding, headings - {"", "none"})
    roles = log_columns(table_source, chosen)
    positions = roles | dict(named_columns(table_source, roles, named))
    positions |= _telling_columns(table_source, positions, has_clicks="click" in {*roles, *chosen})
    needed = [at for role, at in roles.items() if role not in _MAY_BE_ABSENT]
    rows = table_source.read(positions, least_cells=max(needed) + 1)
    if not table_source.header and not chosen:
        rows.note("no header, so the user was taken to come before the item (see --columns).")
    elif not table_source.header and "time" not in roles:
        rows.note("no header was found, so the first line is a row like any other.")
    if "click" not in {*roles, *chosen} and holds_pages(table_source.sample(roles["item"])):
        split_pages(rows)
    return rows, table_source, positions


def named_columns(
    table_source: TableSource, roles: dict[str, int], named: dict[str, str]
) -> Iterable[tuple[str, int]]:
    keys = set(map(heading_key, table_source.header))
    for column, flag in named.items():
        key = heading_key(column)
        if key not in keys and key in roles:
            yield value_role(column), roles[key]
        elif key in keys or flag != "--segment" or key not in PERIODS:
            yield value_role(column), position_of(table_source, column, flag)


def _note_unused(rows: Rows, table_source: TableSource, used: Iterable[int]) -> None:
    header = table_source.header
    places = sorted(set(range(table_source.width)) - set(used))
    unused = [quoted(header[at]) if header and header[at] else str(at + 1) for at in places]
    if unused:
        rows.note(
            f"did not use {counted(len(unused), 'column')} ({first_few(unused)}). "
            "If one says which rows count, give --where or --steps-where."
        )


def is_unused(role: str) -> bool:
    return role.startswith(UNUSED)


def _telling_columns(
    table_source: TableSource, used: dict[str, int], has_clicks: bool
) -> dict[str, int]:
    telling = QUANTITY if has_clicks else f"{QUANTITY}|{OUTCOME}"
    return {
        UNUSED + heading: at
        for at, heading in enumerate(table_source.header)
        if at not in used.values()
        and re.search(telling, heading_key(heading))
        and mostly(table_source.sample(at), r"(?i)[-−+]?[0-9.,\s]+$|true$|false$")
    }


def split_pages(rows: Rows) -> None:
    """Make a row of each item that was shown."""
    rows.skip_empty("item", "with no item")
    cause = "is not a page like 'n7-0 n3-1', as the first rows' are"
    rows.refuse("item", pc.invert(pc.match_substring_regex(rows.cells["item"], PAGE)), cause)
    pages = pc.utf8_split_whitespace(rows.cells["item"].cast(pa.large_string())).combine_chunks()
    rows.take(pages.value_parent_indices().to_numpy())
    slots = pa.chunked_array([pages.flatten()])
    rows.cells["item"] = pc.utf8_slice_codeunits(slots, 0, -2)
    rows.cells["click"] = pc.utf8_slice_codeunits(slots, -1)
    clicks = pc.sum(pc.equal(rows.cells["click"], "1")).as_py()
    rows.note(
        f"each row holds a page, so this is an impression log: {counted(len(pages), 'request')}, "
        f"{counted(len(rows), 'item')} shown, {counted(clicks, 'click')}."
    )
