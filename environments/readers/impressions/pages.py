"""Group an impression log's rows into pages, in time order and each from the top down.

A row is a *slot*: one item shown at one position. The slots of one *request* make one page.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from regretlab.environments.readers.impressions.cell_counts import numbered
from regretlab.environments.readers.impressions.dataset import Flags
from regretlab.environments.readers.rows import Rows, factorize
from regretlab.simulator.protocols import Ints
from regretlab.simulator.regret import MAX_K


class Pages(NamedTuple):
    order: Ints | slice  # the rows without repeats, page by page and from the top down
    starts: Ints  # page p has the entries starts[p]:starts[p + 1] of `order`
    clicks: Flags  # for each entry of `order`


def read_requests(rows: Rows, queries: Ints, users: Ints | None) -> Ints:
    """Each row's request, numbered by first appearance. An id is split by query and by user."""
    if "request" not in rows.cells:
        rows.note("has no request column, so each row is a request of its own.")
        return np.arange(len(rows))
    requests = factorize(rows.cells["request"])[1].astype(np.int64)
    for role, codes in (("query", queries), ("user", users)):
        if codes is not None and _varies(codes, requests):
            rows.note(f"some request ids come with more than one {role}, and were split by it.")
            both = requests * (codes.max() + 2) + codes + 1
            requests = factorize(pa.chunked_array([both]))[1].astype(np.int64)
    return requests


def in_time_order(requests: Ints, times: Ints) -> Ints:
    """Renumber the requests by the time of their earliest row."""
    earliest = np.full(requests.max() + 1, times.max())
    np.minimum.at(earliest, requests, times)
    return np.argsort(np.argsort(earliest, kind="stable"))[requests]


def places_in_file(rows: Rows, requests: Ints) -> Ints:
    """Each row's place among those of its request, from 0."""
    order, sizes = np.argsort(requests, kind="stable"), np.bincount(requests)
    places = np.empty(len(requests), np.int64)
    places[order] = np.arange(len(order)) - np.repeat(sizes.cumsum() - sizes, sizes)
    rows.refuse("item", places >= MAX_K, f"is past the {MAX_K:,} that a page may have")
    rows.note("has no positions, so the items of a request were taken to be in the order shown.")
    return places


def gather(rows: Rows, requests: Ints, positions: Ints, items: Ints, clicks: Flags) -> Pages:
    """Sort the rows by request and position, and merge those of the same slot."""
    slots = requests * MAX_K + positions
    order: Ints | slice = slice(None)
    if not (slots[1:] > slots[:-1]).all():
        order = np.argsort(slots, kind="stable")
        is_repeat = np.diff(slots[order], prepend=-1) == 0
        _check_repeats(rows, order, is_repeat, items)
        clicks = np.logical_or.reduceat(clicks[order], np.flatnonzero(~is_repeat))
        order = order[~is_repeat]
    return Pages(order, np.append(0, np.bincount(requests[order]).cumsum()), clicks)


def own_users(users: Ints) -> Ints:
    """Renumber the requests' users, giving each request of an unknown user (−1) a new one."""
    return numbered(np.where(users < 0, users.max() + 1 + np.arange(len(users)), users))[1]


def _varies(codes: Ints, requests: Ints) -> bool:
    """Whether some request has rows with different codes."""
    some = np.empty(requests.max() + 1, np.int64)
    some[requests] = codes
    return bool((some[requests] != codes).any())


def _check_repeats(rows: Rows, order: Ints, is_repeat: Flags, items: Ints) -> None:
    """Refuse two items in one slot. Note mere repeats, such as a view's row and its click's."""
    is_clash = np.zeros(len(rows), bool)
    is_clash[order] = is_repeat & (np.diff(items[order], prepend=-1) != 0)
    cause = (
        "comes twice in its request, with different items. If these are different pages, name a "
        "column that tells them apart with --columns request=..."
    )
    rows.refuse("position", is_clash, cause)
    reason = "repeating an earlier row's request, position and item"
    remedy = "The slot counts as clicked if any of its rows says so."
    rows.note_skipped(np.sort(rows.line_numbers[order[is_repeat]]), reason, remedy)
