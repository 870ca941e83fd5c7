"""For the command `inspect`: detect a data file's kind, read it, and list what was understood."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from regretlab.environments.readers import columns
from regretlab.environments.readers.datasets import ItemTable, Log, NameList, QueryTable
from regretlab.environments.readers.files import first_block, is_fold, parquet_files
from regretlab.environments.readers.impressions.inspection import (
    impression_facts,
    is_impression_log,
)
from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.environments.readers.item_tables import holds_attributes, read_items
from regretlab.environments.readers.log_columns import (
    HOW_TO_NAME_COLUMNS,
    TIMESTAMP,
    headerless_roles,
)
from regretlab.environments.readers.log_rows import LogOptions
from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.names import holds_genders, read_name_list, read_titles
from regretlab.environments.readers.queries import read_queries
from regretlab.environments.readers.roles import with_known_export
from regretlab.environments.readers.tables import Table, open_table
from regretlab.environments.readers.text import NUMBER, examples, mostly
from regretlab.simulator.errors import InputError

Facts = list[tuple[str, str]]
_HEADINGS = columns.known_keys(columns.LOG, columns.NAME_LIST, columns.TITLES)
_RANKING_LINE = re.compile(rf"\s*{NUMBER}\s+(qid:|[0-9]+:[^\s:]+(\s+(qid|[0-9]+):|\s*#|\s*$))")
_SPACED_ROW = rf".*\d\S* .*\d|.* ({TIMESTAMP})"  # unlike a name of several words


def inspect_file(
    path: Path | list[Path], *, names: NameList | None = None, **settings: Any
) -> Facts:
    """Read a file of any kind, or several that are one log, and describe it as (label, value) rows.

    The settings are those of `LogOptions`. Any but the encoding say that the file is a log.
    """
    options = LogOptions(**settings)
    encoding = options.encoding
    if not isinstance(path, list) and _is_ranking_data(path := Path(path), encoding):
        return _query_facts(read_queries([path], None, encoding)[0])
    if not names and is_impression_log(path, options):
        shown = read_impressions(path, **settings)
        return [*impression_facts(shown), *_attribute_facts(shown.item_table), *_notes(shown.notes)]
    if isinstance(path, list) or path.is_dir() or names or options != LogOptions(encoding=encoding):
        return _log_facts(read_log(path, names=names, **settings))
    table = open_table(path, encoding, _HEADINGS)
    if table.width == 1 and mostly(table.sample(0), _SPACED_ROW):
        table = open_table(path, encoding, _HEADINGS, split_at_spaces=True)
    match _kind_of(table):
        case "log":
            return _log_facts(read_log(path, **settings))
        case "items":
            return _item_facts(read_items(path, encoding), table)
        case "titles":
            titles = read_titles(path, encoding)
            count = ("ids", f"{len(titles.titles):,}")
            return [("kind", "titles"), *titles.layout, count, *_notes(titles.notes)]
        case "names":
            return _name_list_facts(read_name_list(path, encoding))
    raise table.refusal(
        "no heading says what kind of table this is",
        f"A log needs a user, an item and a time. {HOW_TO_NAME_COLUMNS}\n"
        "A table of items needs the heading id, and a name list the heading name.",
    )


def evident_setting(path: Path, encoding: str) -> str | None:
    """The setting that a file plainly belongs in: "data", "log", "items" or "names"."""
    with suppress(InputError):
        if _is_ranking_data(path, encoding):
            return "data" if path.is_file() else None
        table = open_table(path, encoding, _HEADINGS)
        kind = _kind_of(table)
        if kind in ("log", "items") or len(_headed_roles(table, columns.NAME_LIST)) > 1:
            return kind
    return None


def _is_ranking_data(path: Path, encoding: str) -> bool:
    if path.is_dir():
        return is_fold(path) or any(map(is_fold, path.iterdir()))
    lines = [] if parquet_files(path) else first_block(path, encoding).split("\n")
    return any(_RANKING_LINE.match(line[:200]) for line in lines[:200])


def _kind_of(table: Table) -> str | None:
    """The table's kind: "log", "items", "titles" or "names". None if nothing points to one."""
    if not table.header:
        return _headerless_kind(table)
    logged = _headed_roles(table, columns.LOG)
    listed = _headed_roles(table, columns.NAME_LIST)
    is_export = bool(with_known_export(table, columns.LOG, {}))
    if logged & {"user", "time", "click"} or logged >= {"date", "item"} or is_export:
        return "log"
    if "name" in listed and len(listed) > 1:
        return "names"
    if found := columns.matching_columns(table.header, columns.ITEMS["id"]):
        ids = table.sample(found[0])
        if holds_attributes(table):
            return "items" if 10 * len(set(ids)) > 9 * len(ids) else None
        if table.width > 1:
            return "titles"
    return "names" if table.width == 1 or ("name" in listed and not _has_times(table)) else None


def _headerless_kind(table: Table) -> str | None:
    if _has_times(table):
        return "log"
    if table.width == 1 or any(holds_genders(table, at) for at in range(table.width)):
        return "names"
    if headerless_roles(table):
        return "log"
    first, second = table.sample(0), table.sample(1)
    if 2 * len(set(first)) <= len(first):  # a list has each name or id once
        return None
    if table.width == 2 and mostly(first, r"\D+$") and mostly(second, r"\d"):
        return "names"
    return "titles" if all(map(str.isdigit, first)) and mostly(second, r"\D") else None


def _has_times(table: Table) -> bool:
    return table.width > 2 and any(mostly(table.sample(at), TIMESTAMP) for at in range(table.width))


def _headed_roles(table: Table, headings: columns.Headings) -> set[str]:
    return {r for r, groups in headings.items() if columns.matching_columns(table.header, groups)}


def _query_facts(table: QueryTable) -> Facts:
    sizes = np.diff(table.starts)
    grades, counts = np.unique(table.labels, return_counts=True)
    labels = ", ".join(f"{grade:g} ({count:,})" for grade, count in zip(grades[:10], counts))
    irrelevant = np.count_nonzero(np.maximum.reduceat(table.labels, table.starts[:-1]) == 0)
    return [
        ("kind", "ranking data"),
        *table.layout,
        ("queries", f"{len(sizes):,}, of which {irrelevant:,} without a relevant document"),
        ("documents", f"{sizes.sum():,}, from {sizes.min():,} to {sizes.max():,} a query"),
        ("labels", labels if len(grades) <= 10 else f"from {grades[0]:g} to {grades[-1]:g}"),
        *_notes(table.notes),
    ]


def _log_facts(log: Log) -> Facts:
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    first, last = (epoch + timedelta(seconds=time) for time in log.times[[0, -1]])
    shown = log.titles or log.item_ids
    return [
        ("kind", "log"),
        *log.layout,
        ("rows", f"{len(log.times):,}"),
        ("steps", f"{log.is_step.sum():,}"),
        ("users", f"{len(log.user_ids):,}"),
        (f"{log.noun}s", f"{len(log.names):,} ({examples(shown)})"),
        *_attribute_facts(log.item_table),
        ("time span", f"{first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S} UTC"),
        *_notes(log.notes),
    ]


def _item_facts(items: ItemTable, table: Table) -> Facts:
    return [
        ("kind", "item attributes"),
        ("format", table.format),
        ("items", f"{len(items.positions):,} ({examples(list(items.positions))})"),
        *_attribute_facts(items),
        *_notes(items.notes),
    ]


def _attribute_facts(table: ItemTable | None) -> Facts:
    if not table:
        return []
    kinds = [f"{name} ({one.kind})" for name, one in table.attributes.items()]
    return [("attributes", ", ".join(kinds + ["available (time)"] * (table.available is not None)))]


def _name_list_facts(names: NameList) -> Facts:
    female, male = names.genders.count("f"), names.genders.count("m")
    return [
        ("kind", "name list"),
        *names.layout,
        ("names", f"{len(names.names):,} ({examples(names.names)})"),
        ("sum of counts", f"{names.counts.sum():,.12g}"),
        ("genders", f"{female:,} female, {male:,} male"),
        *_notes(names.notes),
    ]


def _notes(notes: Iterable[str]) -> Facts:
    return [("note", note) for note in notes]
