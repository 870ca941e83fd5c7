"""Say what was understood of a file."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from regretlab.environments.readers import columns as roles
from regretlab.environments.readers.datasets import ItemTable, Log, NameList, QueryTable
from regretlab.environments.readers.files import is_fold, parquet_files, text_blocks
from regretlab.environments.readers.impressions.inspection import (
    impression_facts,
    is_impression_log,
)
from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.environments.readers.item_tables import holds_attributes, read_items
from regretlab.environments.readers.log_columns import log_columns
from regretlab.environments.readers.log_guesses import holds_timestamps
from regretlab.environments.readers.log_rows import LogOptions
from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.names import holds_genders, read_name_list, read_titles
from regretlab.environments.readers.queries import read_queries
from regretlab.environments.readers.table_sources import TableSource, open_table
from regretlab.environments.readers.text import NUMBER, first_few, quoted
from regretlab.simulator.errors import InputError

Facts = list[tuple[str, str]]
_HEADINGS = roles.known_keys(roles.LOG, roles.NAME_LIST, roles.TITLES)
_RANKING_LINE = re.compile(rf"\s*{NUMBER}\s+(qid:|[0-9]+:[^\s:]+(\s+(qid|[0-9]+):|\s*#|\s*$))")


def inspect_file(
    path: Path | list[Path], *, names: NameList | None = None, **settings: Any
) -> Facts:
    """Read a file of any kind, or several that are one log, and describe it as (label, value) rows.

    The settings are those of `LogOptions`.
    """
    options = LogOptions(**settings)
    encoding = options.encoding
    if not isinstance(path, list) and _is_ranking_data(path := Path(path), encoding):
        return _query_facts(read_queries([path], None, encoding)[0])
    if not names and is_impression_log(path, options):
        shown = read_impressions(path, **settings)
        return [*impression_facts(shown), *_attribute_facts(shown.item_table), *_notes(shown.notes)]
    if isinstance(path, list):
        return _log_facts(read_log(path, names=names, **settings))
    if names or options != LogOptions(encoding=encoding) or path.is_dir():
        return _log_facts(read_log(path, names=names, **settings))
    table_source = open_table(path, encoding, _HEADINGS)
    if _is_item_table(table_source):
        return _item_facts(read_items(path, encoding), table_source)
    if _is_log(table_source):
        return _log_facts(read_log(path, **settings))
    if _is_titles(table_source):
        table = read_titles(path, encoding)
        counts = [("ids", f"{len(table.titles):,}")]
        return [("kind", "titles"), *table.layout, *counts, *_notes(table.notes)]
    return _name_list_facts(read_name_list(path, encoding))


def evident_setting(path: Path, encoding: str) -> str | None:
    """The setting that a file plainly belongs in: "data", "log", "items" or "names"."""
    with suppress(InputError):
        if _is_ranking_data(path, encoding):
            return "data" if path.is_file() else None
        table_source = open_table(path, encoding, _HEADINGS)
        if _is_item_table(table_source):
            return "items"
        if _is_log(table_source):
            return "log"
        if len(_headed_roles(table_source, roles.NAME_LIST)) > 1:
            return "names"
    return None


def _is_ranking_data(path: Path, encoding: str) -> bool:
    if path.is_dir():
        return is_fold(path) or any(map(is_fold, path.iterdir()))
    if parquet_files(path):
        return False
    _, block = next(text_blocks(path, encoding), (1, b""))
    return any(_RANKING_LINE.match(line[:200]) for line in block.decode().split("\n")[:200])


def _is_item_table(table_source: TableSource) -> bool:
    """It has a row for each id, and neither users nor the time of a choice."""
    is_logged = _headed_roles(table_source, roles.LOG) & {"user", "time", "date", "click"}
    found = roles.meetings(table_source.header, roles.ITEMS["id"])
    ids = table_source.sample(found[0]) if found else []
    is_listed = _headed_roles(table_source, roles.NAME_LIST) - {"name"}
    is_unique = 10 * len(set(ids)) > 9 * len(ids)
    return is_unique and holds_attributes(table_source) and not (is_logged or is_listed)


def _is_log(table_source: TableSource) -> bool:
    if _headed_roles(table_source, roles.LOG) & {"user", "time"}:
        return True
    if table_source.width > 2 and any(
        holds_timestamps(table_source, at) for at in range(table_source.width)
    ):
        return True
    try:
        # A name, a gender and a count would pass for a user, an item and a time.
        return not holds_genders(table_source, log_columns(table_source, {})["item"])
    except InputError:
        return False


def _is_titles(table_source: TableSource) -> bool:
    if not table_source.header:
        ids = table_source.sample(0)
        return (
            table_source.width > 1 and all(map(str.isdigit, ids)) and 2 * len(set(ids)) > len(ids)
        )
    has_details = _headed_roles(table_source, roles.NAME_LIST) - {"name"}
    return len(_headed_roles(table_source, roles.TITLES)) == 2 and not has_details


def _headed_roles(table_source: TableSource, headings: roles.Headings) -> set[str]:
    keys = set(map(roles.heading_key, table_source.header))
    return {role for role, groups in headings.items() if any(keys & set(g) for g in groups)}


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
        (f"{log.noun}s", f"{len(log.names):,} ({first_few([*map(quoted, shown[:4])])})"),
        *_attribute_facts(log.item_table),
        ("time span", f"{first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S} UTC"),
        *_notes(log.notes),
    ]


def _item_facts(table: ItemTable, table_source: TableSource) -> Facts:
    ids = first_few([*map(quoted, list(table.positions)[:4])])
    return [
        ("kind", "item attributes"),
        ("format", table_source.format),
        ("items", f"{len(table.positions):,} ({ids})"),
        *_attribute_facts(table),
        *_notes(table.notes),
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
        ("names", f"{len(names.names):,} ({first_few([*map(quoted, names.names[:4])])})"),
        ("sum of counts", f"{names.counts.sum():,.12g}"),
        ("genders", f"{female:,} female, {male:,} male"),
        *_notes(names.notes),
    ]


def _notes(notes: Iterable[str]) -> Facts:
    return [("note", note) for note in notes]
