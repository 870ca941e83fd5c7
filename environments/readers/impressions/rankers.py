"""Read a ranker's precomputed scores, from a table of query, item and score or from a TREC run.

The scores are aligned with the data's *pairs*: each query with each of its candidate items.
"""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretlab.environments.readers.columns import QUERIES, known_keys
from regretlab.environments.readers.files import first_block, parquet_files
from regretlab.environments.readers.impressions.dataset import Ids
from regretlab.environments.readers.impressions.roles import IMPRESSIONS
from regretlab.environments.readers.numbers import read_numbers
from regretlab.environments.readers.roles import find_roles
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.tables import open_table
from regretlab.environments.readers.tables.delimited import DelimitedTable
from regretlab.environments.readers.tables.layout import find_layout
from regretlab.environments.readers.text import NUMBER, counted
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats, Ints

_HEADINGS = {
    "query": QUERIES,
    "item": IMPRESSIONS["item"][:3],
    "score": [["score", "scores"], ["prediction", "pred", "relevance", "value"]],
    "rank": [["rank", "position"]],
}
_NEEDED = "A ranker's table needs the columns query, item and score."
_TREC_LINE = rf"\s*\S+\s+(Q0|q0|0)\s+\S+\s+\d+\s+{NUMBER}\s+\S+\s*$"


class Pairs(NamedTuple):
    """The candidates of each query, sorted by query."""

    query_ids: Ids
    item_ids: Ids
    queries: Ints
    items: Ints

    def table(self) -> pd.DataFrame:
        query, item = (np.array(one.texts, object) for one in (self.query_ids, self.item_ids))
        return pd.DataFrame({"query": query[self.queries], "item": item[self.items]})


class Scores(NamedTuple):
    """A ranker's scores: one for each pair, then one for each listed item that is no candidate."""

    queries: Ints
    values: Floats  # −∞ for a pair that is not listed
    notes: list[str]
    others: list[str]  # the ids of those listed items that are no candidates


def read_scores(source: Any, pairs: Pairs, encoding: str = "utf-8") -> Scores:
    """Read a ranker's scores for these pairs of a query and an item.

    Without a query column, an item has its score in every query that it is a candidate of.
    """
    rows = _read_table(source, encoding)
    by = "score" if "score" in rows.cells else "rank"
    rows.skip_empty("item", "with no item")
    rows.skip_empty(by, f"with no {by}")
    # A log without queries has one, whose id is empty.
    is_by_query = "query" in rows.cells and pairs.query_ids.texts != [""]
    if is_by_query:
        rows.skip(_found(rows, "query", pairs.query_ids) < 0, "whose query is not in the data")
    queries = _found(rows, "query", pairs.query_ids) if is_by_query else np.zeros(len(rows), int)
    items, values = _item_codes(rows, pairs.item_ids), read_numbers(rows, by)
    width = max(len(pairs.item_ids), items.max() + 1)
    codes, first, of_row = np.unique(queries * width + items, True, True)
    rows.refuse("item", values != values[first][of_row], f"is listed before with another {by}")
    values = values[first] * (1 if by == "score" else -1)

    wanted = pairs.queries * width * is_by_query + pairs.items
    at = np.searchsorted(codes, wanted).clip(max=len(codes) - 1)
    is_listed, is_other = codes[at] == wanted, ~np.isin(codes, wanted)
    if not is_listed.any():
        raise InputError(
            f"{rows.source}: scores none of the data's candidates, which are items such as "
            f"{pairs.item_ids.texts[pairs.items[0]]!r}."
        )
    if unlisted := int((~is_listed).sum()):
        rows.note(f"has no score for {counted(unlisted, 'candidate')}, which it ranks last.")
    if not is_by_query and len(pairs.query_ids) > 1 and is_other.any():
        rows.note(f"{counted(int(is_other.sum()), 'item')} are no query's candidates.")
        is_other[:] = False
    return Scores(
        np.append(pairs.queries, codes[is_other] // width),
        np.append(np.where(is_listed, values[at], -np.inf), values[is_other]),
        rows.notes,
        list(map(pairs.item_ids.key, rows.cells["item"].take(first[is_other]).to_pylist())),
    )


def is_trec_run(path: Path, encoding: str = "utf-8") -> bool:
    """Whether it starts with a line like `7 Q0 doc12 1 9.5 bm25`."""
    if not path.is_file() or parquet_files(path):
        return False
    return bool(
        re.match(_TREC_LINE, first_block(path, encoding).lstrip().partition("\n")[0][:1000])
    )


def _read_table(source: Any, encoding: str) -> Rows:
    if isinstance(source, Path) and is_trec_run(source, encoding):
        run = DelimitedTable(source, encoding, find_layout(source, encoding, set(), " "))
        return run.read({"query": 0, "item": 2, "score": 4}, 5)  # as trec_eval, ignore the ranks
    table = open_table(source, encoding, known_keys(_HEADINGS))
    roles = find_roles(table, _HEADINGS, _NEEDED)
    if "item" not in roles or not roles.keys() & {"score", "rank"}:
        raise table.refusal("no columns are known to hold the items and their scores", _NEEDED)
    return table.read(roles, max(roles.values()) + 1)


def _found(rows: Rows, role: str, ids: Ids) -> Ints:
    texts, of_row = rows.distinct(role)
    return ids.find(texts)[of_row]


def _item_codes(rows: Rows, ids: Ids) -> Ints:
    """Each row's item as a position in `ids`. Unknown items are numbered after the known ones."""
    texts, of_row = rows.distinct("item")
    codes = ids.find(texts)
    return np.where(codes < 0, len(ids) + np.arange(len(texts)), codes)[of_row]
