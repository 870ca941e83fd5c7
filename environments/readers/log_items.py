"""Build a log's item catalogue: merge spellings, number the items, and attach their titles.

An item's *name* is its normalised title if it has one, and otherwise its id.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.cells import merge_by_key, note_spellings
from regretlab.environments.readers.columns import holds_ids, holds_names, holds_words
from regretlab.environments.readers.datasets import ItemTable, NameList
from regretlab.environments.readers.item_tables import note_coverage, read_items
from regretlab.environments.readers.log_rows import LogOptions, LogRows
from regretlab.environments.readers.log_steps import is_nameling
from regretlab.environments.readers.names import read_titles
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.text import LIST_MARK, counted, mostly, normalise, normalise_id

_CODE = r"[\w.:/=+-]*\d[\w.:/=+-]*$"  # one word with a digit in it


class Items(NamedTuple):
    of_row: NDArray[np.int32]  # −1 for a name that is not in the name list
    before_listing: NDArray[np.int32]  # each row's item among the log's own, ignoring the name list
    names: list[str]
    ids: list[str]
    titles: list[str]  # empty if no table gives any
    table: ItemTable | None
    is_folded: bool  # whether items that differ only in case were merged


def noun_of(read: LogRows, names: NameList | None) -> str:
    """What messages and reports call the things that are chosen."""
    are_names = names or holds_names(read.heading("item")) or is_nameling(read.rows)
    return "name" if are_names else "item"


def read_log_items(read: LogRows, options: LogOptions, names: NameList | None) -> Items:
    """Number each row's item. The catalogue is `names` if given, or else the log's own items."""
    rows = read.rows
    texts, of_row = rows.distinct("item")
    folds = options.case == "fold" or not (options.case or _are_ids(read, options, names))
    key = normalise if folds else normalise_id
    described = None
    if isinstance(options.items, ItemTable):
        described = options.items.with_ids(key)
    elif options.items:
        heading = read.heading("item")
        described = read_items(Path(options.items), options.encoding, heading, key, options.dates)
    titles = _titles(rows, options, described, key, texts)

    def name_of(id_: str) -> str:
        return normalise(titles[id_]) if id_ in titles else id_

    keys, items = merge_by_key(
        texts, of_row, lambda text: (normalise(name_of(key(text))), key(text))
    )
    ids = [id_ for _, id_ in keys]
    note_spellings(rows, texts, ids, noun_of(read, names))
    if described and not isinstance(options.items, ItemTable):
        note_coverage(rows, Path(str(options.items)), ids, described.positions, "attributes")
        if unlogged := len(described.positions.keys() - set(ids)):
            count, file = counted(unlogged, "item"), Path(str(options.items)).name
            rows.note(f"has no row for {count} of {file}.")
    listed = items
    if names is not None:
        logged = [name for name, _ in keys]
        id_of = dict(zip(logged, ids))
        listed, ids = _listed(rows, logged, items, names), [id_of.get(n, n) for n in names.names]
    catalogue = list(names.names) if names is not None else list(map(name_of, ids))
    shown = [titles.get(id_, id_) for id_ in ids] if titles else []
    found = Items(listed, items, catalogue, ids, shown, described, folds)
    is_respelled = folds and noun_of(read, names) == "item"
    return _as_written(found, {key(t): t for t in reversed(texts)}) if is_respelled else found


def _as_written(items: Items, spellings: dict[str, str]) -> Items:
    """The items with the log's first spelling of each id in place of the folded one."""
    table = items.table and items.table.with_ids(lambda id_: spellings.get(id_, id_))
    return items._replace(ids=[spellings[id_] for id_ in items.ids], table=table)


def _are_ids(read: LogRows, options: LogOptions, names: NameList | None) -> bool:
    """Whether the items are ids, which keep their case. The heading says so, or the first cells."""
    heading = read.heading("item")
    if options.titles:
        return True
    if names or is_nameling(read.rows) or holds_words(heading):
        return False
    cells = [cell.partition(LIST_MARK)[0] for cell in read.table.sample(read.positions["item"])]
    are_mixed = mostly(cells, r"\S*[a-z]\S*[A-Z]\S*$") and not any(" " in cell for cell in cells)
    return holds_ids(heading) or mostly(cells, _CODE) or are_mixed


def _titles(
    rows: Rows,
    options: LogOptions,
    described: ItemTable | None,
    key: Callable[[str], str],
    texts: list[str],
) -> dict[str, str]:
    """The title of each id, from --titles or else from --items."""
    if described:
        rows.notes += described.notes
    if not options.titles:
        return described.titles if described else {}
    table = read_titles(Path(options.titles), options.encoding)
    rows.notes += table.notes
    titles = {key(id_): title for id_, title in table.titles.items()}
    note_coverage(rows, Path(options.titles), list(map(key, texts)), titles, "a title")
    return titles


def _listed(
    rows: Rows, logged: list[str], items: NDArray[np.int32], names: NameList
) -> NDArray[np.int32]:
    """Each row's position in the name list, or -1."""
    positions = {name: at for at, name in enumerate(names.names)}
    found = [positions[name] for name in logged if name in positions]
    if joined := len(found) - len(set(found)):
        rows.note(f"{counted(joined, 'id')} joined another of the same title in the name list.")
    listed = np.array([positions.get(name, -1) for name in logged], np.int32)[items]
    rows.note_skipped(rows.line_numbers[listed < 0], "whose name is not in the name list")
    return listed
