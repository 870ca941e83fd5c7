"""Sort a log's rows into the order in which they are replayed, and drop duplicates.

Rows go by time. By default a hash orders rows of equal time, since a file's own order can give
answers away.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.datasets import Column, Log
from regretlab.environments.readers.log_rows import LogOptions
from regretlab.environments.readers.log_steps import is_nameling
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.text import normalise
from regretlab.environments.readers.times import SECOND

Ints = NDArray[np.int64]
Hashes = NDArray[np.uint64]


def played_rows(rows: Rows, log: Log, times: Ints, options: LogOptions) -> Ints:
    """The rows that are played, in order. `times` are in nanoseconds."""
    order = np.argsort(times, kind="stable")
    if log.items.min() < 0:
        order = order[log.items[order] >= 0]
    activities = [Column(*rows.distinct("activity"))] if "activity" in rows.cells else []
    tied = _equal_to_a_neighbour(times[order])
    if not len(tied):
        return order
    if log.ties_together:
        order[tied] = _by_hash(order[tied], log, times, activities)
    rows.note(
        f"{len(tied):,} rows ({len(tied) / len(order):.1%}) share their time with another."
        + " They count as simultaneous." * log.ties_together
    )
    if options.repeats == "keep" or (is_nameling(rows) and not options.repeats):
        return order
    keys = [log.users, log.items, log.is_step, *(one.codes for one in activities)]
    is_repeat = _repeats(times, order, keys)
    reason = f"repeating an earlier row's user, {log.noun} and time"
    rows.note_skipped(
        np.sort(rows.line_numbers[order[is_repeat]]), reason, "--repeats keep keeps them."
    )
    return order[~is_repeat]


def as_seconds(times: Ints) -> NDArray[np.float64]:
    """Convert sorted nanoseconds to float seconds, nudging apart times that would round alike."""
    seconds = times // SECOND + times % SECOND / SECOND
    start = np.searchsorted(times, 0)
    bits, ranks = seconds[start:].view(np.int64), np.diff(times[start:], prepend=-1) > 0
    if (ranks[1:] & (np.diff(bits) == 0)).any():
        ranks = np.cumsum(ranks)
        bits[:] = np.maximum.accumulate(bits - ranks) + ranks  # the next float has the next bits
    return seconds


def _repeats(times: Ints, order: Ints, keys: list[np.ndarray]) -> NDArray[np.bool_]:
    """For each of the rows in `order`, whether an earlier one has the same time and `keys`."""
    is_later = np.diff(times[order]) != 0
    tied = np.flatnonzero(~(np.append(True, is_later) & np.append(is_later, True)))
    codes = np.append(0, np.cumsum(is_later))[tied]
    for key in keys:
        size = int(key.max()) + 1
        if (int(codes.max(initial=0)) + 1) * size >= 2**63:
            codes = np.unique(codes, return_inverse=True)[1]
        codes = codes * size + key[order[tied]]
    by_code = np.argsort(codes, kind="stable")
    is_repeat = np.zeros(len(order), bool)
    is_repeat[tied[by_code[1:]]] = np.diff(codes[by_code]) == 0
    return is_repeat


def _by_hash(tied: Ints, log: Log, times: Ints, activities: list[Column]) -> Ints:
    """Sort the `tied` rows by time, and then by a hash of each row's own content.

    A user's rows stay next to each other, so that they can share one ranking.
    """
    from pandas.util import hash_array

    def hashes(columns: Sequence[Column]) -> Iterator[Hashes]:
        """Hash each row's time with its first column, then with its first two, and so on."""
        mixed = hash_array(times[tied])
        for texts, codes in columns:
            own = hash_array(np.array(texts, object), categorize=False)[codes[tied]]
            yield (mixed := hash_array(mixed ^ own))

    items = Column(list(map(normalise, log.item_ids)), log.items)
    of_user, *_, of_row = hashes([Column(log.user_ids, log.users), items, *activities])
    # Rows that agree in all this may differ in their other columns, or in the case of an id.
    details = [*hashes([*log.context.values(), *log.segments.values()])][-1:]
    keys = *details, log.is_step[tied], log.items[tied], of_row, of_user, times[tied]
    # Sorting by one number is far quicker, and leaves little but each user's basket to be sorted.
    instants = np.cumsum(np.diff(times[tied], prepend=times[tied[0]]) != 0, dtype=np.uint64)
    rough = instants << np.uint64(32) | of_user >> np.uint64(32)
    order = np.argsort(rough, kind="stable")
    level = _equal_to_a_neighbour(rough[order])
    order[level] = order[level][np.lexsort([key[order[level]] for key in keys])]
    return tied[order]


def _equal_to_a_neighbour(values: np.ndarray) -> Ints:
    is_equal = np.diff(values) == 0
    return np.flatnonzero(np.append(is_equal, False) | np.append(False, is_equal))
