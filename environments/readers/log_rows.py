"""Read the files of a log as one table, and keep the rows that --where asks for.

Interaction logs and impression logs both start here, each with its own function to read a file.
Columns are kept by *role*, which is what they mean: "user", "item", "time" and so on.
"""

import os
import shlex
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pyarrow.compute as pc

from regretlab.environments.readers.columns import LOG, Headings, heading_key, known_keys
from regretlab.environments.readers.conditions import Condition, parse_conditions
from regretlab.environments.readers.datasets import ItemTable
from regretlab.environments.readers.dates import DateOrder
from regretlab.environments.readers.files import log_sources
from regretlab.environments.readers.limits import MAX_NAMED_COLUMNS
from regretlab.environments.readers.roles import OR, parse_columns, with_known_export
from regretlab.environments.readers.rows import Rows, concatenate, is_text, value_role
from regretlab.environments.readers.tables import Table, open_table
from regretlab.environments.readers.tables.json_records import JsonTable
from regretlab.environments.readers.text import LIST_MARK, counted, first_few, quoted
from regretlab.environments.readers.times import PERIODS, TimeFormat
from regretlab.simulator.errors import InputError

UNUSED = "unused "  # the role prefix of a column that is read only for plausibility checks


@dataclass(frozen=True, kw_only=True)
class LogOptions:
    """How to read a log. Each field is the flag of the same name, such as --time-format."""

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
    items: Path | ItemTable | None = None  # a file, or a table that was read earlier
    features: Sequence[str] = ()
    segment: Sequence[str] = ()
    ties: Literal["together", "file", "shuffle"] = "together"
    vouch_for: Sequence[str] = ()

    def __post_init__(self) -> None:
        if max(len(self.features), len(self.segment)) > MAX_NAMED_COLUMNS:
            limit = MAX_NAMED_COLUMNS
            raise InputError(f"--features and --segment take at most {limit} columns each.")

    @property
    def times(self) -> TimeFormat:
        return TimeFormat(self.dates, self.time_format)

    def conditions(self, setting: str) -> list[Condition]:
        return parse_conditions(f"--{setting.replace('_', '-')}", getattr(self, setting))

    def named_columns(self) -> dict[str, str]:
        """The columns that the conditions, --features and --segment name, each with its flag."""
        named = dict.fromkeys(self.segment, "--segment")
        for setting in ("where", "steps_where", "clicks_where"):
            named |= {one.column: one.flag for one in self.conditions(setting)}
        return named | dict.fromkeys(self.features, "--features")


class LogRows(NamedTuple):
    """The rows of a log. If it has several files, `table` and `positions` are the first one's."""

    rows: Rows
    table: Table
    positions: dict[str, int]  # by role; a column that a setting names has its `value_role`

    def heading(self, role: str) -> str:
        return self.table.heading(self.positions[role]) if role in self.positions else ""

    def time_format(self, options: LogOptions) -> TimeFormat:
        is_date = heading_key(self.heading("time")) in known_keys({"date": LOG["date"]})
        return options.times._replace(counts_days=is_date)

    def is_vouched_for(self, column: str, options: LogOptions) -> bool:
        """Whether --vouch-for confirms this role or heading. It may also name a role by number."""
        names = {column}
        if column in self.positions:
            names |= {self.heading(column), str(self.positions[column] + 1)}
        return bool({*map(heading_key, names)} & {*map(heading_key, options.vouch_for)})

    def refuse_doubts(self, options: LogOptions) -> None:
        """Refuse the log if a column looked misread, unless --vouch-for confirms that column."""
        causes = [
            f"{cause} If {unless}, give --vouch-for {shlex.quote(column)}."
            for column, cause, unless in self.rows.doubts
            if not self.is_vouched_for(column, options)
        ]
        if causes:
            raise InputError(f"{self.rows.source}: {' Also, '.join(dict.fromkeys(causes))}")

    @property
    def used_columns(self) -> set[int]:
        return {at for role, at in self.positions.items() if not role.startswith(UNUSED)}

    @property
    def layout(self) -> tuple[tuple[str, str], ...]:
        in_order = sorted(self.positions.items(), key=lambda pair: pair[1])
        roles = {role: at for role, at in in_order if role.isalpha()}
        return self.table.describe(roles, self.used_columns)


def read_rows(
    source: Any, options: LogOptions, read_file: Callable[[Any, LogOptions], LogRows]
) -> LogRows:
    """Read each file with `read_file`, concatenate the rows, and apply --where.

    `source` is a file, a folder, a list of them, or a DataFrame.
    """
    is_path = isinstance(source, str | os.PathLike | list | tuple)
    files = [read_file(one, options) for one in (log_sources(source) if is_path else [source])]
    shared = set.intersection(*(set(file.rows.cells) for file in files))
    for file in files:
        cells = file.rows.cells
        for role in cells.keys() - shared:
            if not role.startswith(UNUSED):
                other = next(one for one in files if role not in one.rows.cells)
                raise InputError(
                    f"only one of {file.table.source} and {other.table.source} has a column for "
                    f"the {role}, so they cannot be one log. If it does not matter, give "
                    f"--columns {role}=none."
                )
            del cells[role]
        for role in filter(lambda role: file.table.can_hold_lists and is_text(cells[role]), cells):
            if role.endswith(value_role("")):  # a list that is one value, as of --segment
                cells[role] = pc.replace_substring(cells[role], LIST_MARK, "|")
    rows = concatenate([file.rows for file in files])
    for file in files:
        _note_unused(rows, file)
    rows.refuse_if_empty()
    # Click events seldom repeat the columns of their page, so there --where waits for the join.
    for one in () if options.clicks_where else options.conditions("where"):
        rows.skip(~one.holds(rows, options.times), f"for which {one.text} does not hold")
    return files[0]._replace(rows=rows)


def open_log(
    source: Any, options: LogOptions, headings: Headings, typed: Collection[str] = ()
) -> tuple[Table, dict[str, str]]:
    """Open one file of a log, and return it with the columns that were chosen for its roles."""
    chosen = parse_columns(options.columns, headings)
    names = [name for one in chosen.values() for name in one.split(OR) if name != "none"]
    keys = known_keys(headings) | set(map(heading_key, [*names, *options.named_columns()]))
    is_one_column = chosen.get("user") == chosen.get("time") == "none" and len(names) < 2
    table = open_table(source, options.encoding, keys, typed, split_at_spaces=not is_one_column)
    if options.clicks_where and isinstance(table, JsonTable):
        table.add_all_keys()
    return table, with_known_export(table, headings, chosen)


def named_positions(table: Table, roles: dict[str, int], named: dict[str, str]) -> dict[str, int]:
    """Where the columns are that settings name, be it by heading, by number or by role."""
    keys, positions = set(map(heading_key, table.header)), {}
    for column, flag in named.items():
        key = heading_key(column)
        if key not in keys and key in roles:
            positions[value_role(column)] = roles[key]
        elif key in keys or flag != "--segment" or key not in PERIODS:
            positions[value_role(column)] = table.position(column, flag)
    return positions


def read_columns(table: Table, positions: dict[str, int], needed: Collection[str]) -> Rows:
    """Read these columns. A line that ends before one of the `needed` roles is skipped."""
    rows = table.read(positions, 1 + max(positions[role] for role in needed if role in positions))
    for other in [role for role in positions if OR in role and " " not in role]:
        role, filling = other.partition(OR)[0], rows.cells.pop(other)
        rows.cells[role] = pc.if_else(pc.equal(rows.cells[role], ""), filling, rows.cells[role])
    return rows


def _note_unused(rows: Rows, file: LogRows) -> None:
    places = sorted(set(range(file.table.width)) - file.used_columns)
    unused = [quoted(name) if (name := file.table.heading(at)) else at + 1 for at in places]
    if unused:
        rows.note(
            f"did not use {counted(len(unused), 'column')} ({first_few(unused)}). "
            "If one says which rows count, give --where or --steps-where."
        )
