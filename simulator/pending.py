"""Feedback that is on its way, packed into flat arrays, since millions of answers may be."""

from typing import NamedTuple

import numpy as np

from regretlab.simulator.buffer import Appender, Buffer
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Arrival, Feedback, Floats, Ints

# A record holds these, and then shown, improved, clicked and the memo.
_TIME, _USER, _DELIVERED, _SHOWN, _IMPROVED, _CLICKED, _MEMO, _HEADER = range(8)


@compiled
class Pending(NamedTuple):
    ids: Appender  # of the requests, rising
    starts: Appender  # of their records
    records: Appender
    positions: Ints  # a buffer for those of the latest record that was read

    def hold(self, arrival: Arrival, feedback: Feedback) -> None:
        shown, improved, clicked, memo = feedback
        self.ids.extend(1)[0] = arrival.id
        self.starts.extend(1)[0] = self.records.length()
        record = self.records.extend(
            _HEADER + len(shown) + len(improved) + len(clicked) + len(memo)
        )
        record[_TIME], record[_USER] = arrival.time, arrival.user
        record[_DELIVERED] = arrival.delivered
        record[_SHOWN], record[_IMPROVED] = len(shown), len(improved)
        record[_CLICKED], record[_MEMO] = len(clicked), len(memo)
        _put(
            memo,
            record,
            _put(clicked, record, _put(improved, record, _put(shown, record, _HEADER))),
        )

    def find(self, request_id: int) -> int:
        """Where the request's record starts, or −1."""
        ids = self.ids.values()
        low, high = 0, len(ids)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if ids[middle] < request_id else (low, middle)
        return int(self.starts.values()[low]) if low < len(ids) and ids[low] == request_id else -1

    def read(self, request_id: int, start: int) -> tuple[Arrival, Feedback]:
        record = self.records.values()[start:]
        shown = int(record[_SHOWN])
        improved = shown + int(record[_IMPROVED])
        clicked = improved + int(record[_CLICKED])
        positions = self.positions[:clicked]
        for i in range(clicked):
            positions[i] = record[_HEADER + i]
        memo = record[_HEADER + clicked : _HEADER + clicked + int(record[_MEMO])]
        return (
            Arrival(request_id, record[_TIME], int(record[_USER]), int(record[_DELIVERED])),
            Feedback(positions[:shown], positions[shown:improved], positions[improved:], memo),
        )


@kernel
def _put(values: np.ndarray, record: Floats, start: int) -> int:
    for i in range(len(values)):
        record[start + i] = values[i]
    return start + len(values)


class PendingStore:
    """Owns the memory of a `Pending`."""

    def __init__(self, max_candidates: int) -> None:
        self.buffers = Buffer(), Buffer(), Buffer()
        ids, starts, records = (buffer.appender for buffer in self.buffers)
        self.pending = Pending(ids, starts, records, np.empty(3 * max_candidates, np.int64))

    def keep_only(self, waiting: Ints) -> None:
        """Drop the other requests' records, once they are enough to be worth the copying."""
        ids, starts, records = self.buffers
        if len(ids.values) > 2 * len(waiting) + 1000:
            is_kept = np.isin(ids.values.astype(np.int64), waiting)
            sizes = np.diff(starts.values, append=len(records.values)).astype(np.int64)
            records.values = records.values[np.repeat(is_kept, sizes)]
            ids.values, sizes = ids.values[is_kept], sizes[is_kept]
            starts.values = np.cumsum(sizes, dtype=np.float64) - sizes
