"""Attach the table of --items to an impression log, and add its items to the queries' candidates.

A *candidate* is an item that may be ranked for a query, whether or not the log ever shows it.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from regretlab.environments.readers.datasets import ItemTable
from regretlab.environments.readers.impressions.dataset import Ids, Impressions
from regretlab.environments.readers.item_tables import QUERY_MARK, note_coverage
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.text import counted
from regretlab.simulator.protocols import Ints


def with_items(log: Impressions, table: ItemTable, path: Path, rows: Rows) -> Impressions:
    """The log with the table of --items, whose items become candidates even if never shown.

    An item is added to the query in its row of the table, or else to the log's only query.
    """
    rows.notes += table.notes
    note_coverage(rows, path, table_keys(log, table), table.positions, "attributes")
    if table.is_by_query:
        queries, _, items = map(list, zip(*(key.partition(QUERY_MARK) for key in table.positions)))
        listed_queries = log.query_ids.find(queries)
    else:
        items = list(table.positions)
        listed_queries = np.full(len(items), 0 if len(log.query_ids) == 1 else -1)
    is_asked = listed_queries >= 0
    items = [item for item, is_kept in zip(items, is_asked) if is_kept]
    wider = with_candidates(log, listed_queries[is_asked], items)
    if added := wider.n_pairs - log.n_pairs:
        rows.note(f"never shows {counted(added, 'candidate')} that {path.name} lists.")
    return replace(wider, item_table=table)


def with_candidates(log: Impressions, queries: Ints, items: list[str]) -> Impressions:
    """The log with `items[i]` added as a candidate for `queries[i]`."""
    item_ids = Ids(sorted({*log.item_ids.texts, *items}), log.item_ids.key)
    logged = log.pair_queries * len(item_ids) + item_ids.find(log.item_ids.texts)[log.pair_items]
    codes = np.union1d(logged, queries * len(item_ids) + item_ids.find(items))
    return replace(
        log,
        pairs=np.searchsorted(codes, logged)[log.pairs],
        pair_queries=codes // len(item_ids),
        pair_items=codes % len(item_ids),
        item_ids=item_ids,
    )


def table_keys(log: Impressions, table: ItemTable) -> list[str]:
    """For each pair of a query and an item, the id under which the table would list it."""
    items = [log.item_ids.texts[item] for item in log.pair_items.tolist()]
    if not table.is_by_query:
        return items
    queries = (log.query_ids.texts[query] for query in log.pair_queries.tolist())
    return [query + QUERY_MARK + item for query, item in zip(queries, items)]
