"""A catalogue that grows: an item joins after its first row, or when it becomes available.

Items are numbered in the order in which they join. Ties and random draws go by those numbers, so
nothing that a learner does can depend on an item that is still to come.
"""

import dataclasses

import numpy as np

from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.text import normalise
from regretlab.simulator.protocols import Floats, Ints


def with_available_items(log: Log) -> Log:
    """Add the items that occur in no row, but have an `available` time in --items."""
    table = log.item_table
    if table is None or table.available is None:
        return log
    logged, is_dated = set(log.item_ids), ~np.isnan(table.available)
    ids = [id_ for id_, row in table.positions.items() if is_dated[row] and id_ not in logged]
    names = [normalise(table.titles[id_]) if id_ in table.titles else id_ for id_ in ids]
    titles = [table.titles.get(id_, id_) for id_ in ids] if log.titles else []
    return dataclasses.replace(
        log, names=log.names + names, ids=log.item_ids + ids, titles=log.titles + titles
    )


def joining_order(log: Log) -> tuple[Ints, Ints]:
    """The item ids in joining order, and how many items have joined before each step."""
    after_first_row, instants = np.full(len(log.names), len(log.items) + 1), log.instants
    present, first_rows = np.unique(log.items, return_index=True)
    after_first_row[present] = np.searchsorted(instants, instants[first_rows], "right")
    available, table_rows = _availability(log)
    when_available = np.where(available < np.inf, np.searchsorted(log.times, available), np.inf)
    is_announced = when_available < after_first_row
    joins = np.where(is_announced, when_available, after_first_row)
    order = np.lexsort((table_rows, available, is_announced, joins))
    return order, np.searchsorted(joins[order], np.flatnonzero(log.is_step), "right")


def n_joined_after(log: Log, n_rows: int) -> int:
    """The catalogue's size after `n_rows` rows. The log's items must be in joining order."""
    are_available = np.flatnonzero(_availability(log)[0] <= log.times[n_rows - 1])
    return 1 + int(max(log.items[:n_rows].max(), are_available.max(initial=-1)))


def rows_before_available(log: Log) -> int:
    available = _availability(log)[0][log.items]
    return int(np.count_nonzero((log.times < available) & (available < np.inf)))


def _availability(log: Log) -> tuple[Floats, Ints]:
    """Each item's `available` time (infinite if it has none), and its row in the item table."""
    table = log.item_table
    if table is None or table.available is None:
        return np.full(len(log.names), np.inf), np.zeros(len(log.names), np.int64)
    rows = np.array([table.positions.get(id_, -1) for id_ in log.item_ids])
    return np.append(np.nan_to_num(table.available, nan=np.inf), np.inf)[rows], rows
