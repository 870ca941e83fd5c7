"""Read a ranker that is given as a table of query, item and score, or as a TREC run."""

import csv
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from regretlab.environments.readers.columns import QUERIES, by_heading, known_keys, listing
from regretlab.environments.readers.files import parquet_files, text_blocks
from regretlab.environments.readers.impressions.dataset import Ids
from regretlab.environments.readers.impressions.roles import IMPRESSIONS
from regretlab.environments.readers.numbers import read_numbers
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.table_sources import FrameSource, TableSource, open_table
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
    """For all the pairs, and then for whatever else the ranker lists for their queries."""

    queries: Ints
    values: Floats  # −∞ for a pair that is not listed
    notes: list[str]
    others: list[str]  # the items that follow the pairs


def read_scores(source: Any, pairs: Pairs, encoding: str = "utf-8") -> Scores:
    """Without a query column, an item has its score in every query that it is a candidate of."""
    is_run = isinstance(source, Path) and is_trec_run(source, encoding)
    table_source = (
        _open_run(source, encoding)
        if is_run
        else open_table(source, encoding, known_keys(_HEADINGS))
    )
    roles = by_heading(table_source, _HEADINGS, _NEEDED)
    if "item" not in roles or not roles.keys() & {"score", "rank"}:
        raise InputError(f"{table_source.source}: has {listing(table_source)}. {_NEEDED}")
    rows = table_source.read(roles, least_cells=max(roles.values()) + 1)
    by = "score" if "score" in roles else "rank"
    rows.skip_empty("item", "with no item")
    rows.skip_empty(by, f"with no {by}")
    # A log without queries has one, whose id is empty.
    is_by_query = "query" in roles and pairs.query_ids.texts != [""]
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
    _, block = next(text_blocks(path, encoding), (1, b""))
    return bool(re.match(_TREC_LINE, block.decode().lstrip().partition("\n")[0][:1000]))


def _open_run(path: Path, encoding: str) -> TableSource:
    """As in trec_eval, the scores count and the ranks do not."""
    text = io.BytesIO(b"".join(block for _, block in text_blocks(path, encoding)))
    names = ["query", "iteration", "item", "place", "score", "run"]
    try:
        run = pd.read_csv(
            text, sep=r"\s+", names=names, dtype=str, na_filter=False, quoting=csv.QUOTE_NONE
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{path}: a TREC run has six words a line. {error}".strip()) from None
    table_source = FrameSource(run, ())
    table_source.source = str(path)
    return table_source


def _found(rows: Rows, role: str, ids: Ids) -> Ints:
    texts, of_row = rows.distinct(role)
    return ids.find(texts)[of_row]


def _item_codes(rows: Rows, ids: Ids) -> Ints:
    """Unknown items are numbered after the known ones."""
    texts, of_row = rows.distinct("item")
    codes = ids.find(texts)
    return np.where(codes < 0, len(ids) + np.arange(len(texts)), codes)[of_row]
