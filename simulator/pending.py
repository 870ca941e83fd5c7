"""Stores delayed feedback until its delivery, packed tightly, since millions of answers may wait.

An answer's record is a run of 8-byte words, which holds:

- the request's time;
- the user, the count of deliveries and four lengths, as varints: seven bits to a byte;
- the positions that were shown, improved and clicked, each in as few bytes as the candidates allow;
- the learner's memo, as varints if it holds only whole numbers, and otherwise as it is.
"""

import math
from typing import NamedTuple

import numpy as np

from regretlab.simulator.buffer import Appender, Buffer
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Arrival, Feedback, Floats, Ints

_WORD = 8  # bytes; also the most that a varint below 2^53 takes
_HEADER_WORDS = 8  # at most, with the padding after it
# Delivered records are dropped once they are this share of those that still wait.
MOST_DELIVERED = 0.25


@compiled
class Pending(NamedTuple):
    ids: Appender  # of the requests, rising
    starts: Appender  # of their records; −1 − start once the record has been read
    records: Appender
    positions: Ints  # a buffer for those of the latest record that was read
    memo: Appender  # and one for its memo
    width: int  # the bytes of a position

    def hold(self, arrival: Arrival, feedback: Feedback) -> None:
        shown, improved, clicked, memo = feedback
        start, is_whole = self.records.length(), _are_whole(memo)
        self.ids.extend(1)[0] = arrival.id
        self.starts.extend(1)[0] = start
        most = _HEADER_WORDS + len(shown) + len(improved) + len(clicked) + len(memo)
        record = self.records.extend(most)
        record[0], data = arrival.time, record.view(np.uint8)
        at = _put(data, _WORD, arrival.user)
        at = _put(data, at, arrival.delivered)
        at = _put(data, at, len(shown))
        at = _put(data, at, len(improved))
        at = _put(data, at, len(clicked))
        at = _put(data, at, 2 * len(memo) + is_whole)
        slot = (at + self.width - 1) // self.width
        if self.width == 1:
            slot = _copy_lists(feedback, record.view(np.int8), slot)
        elif self.width == 2:
            slot = _copy_lists(feedback, record.view(np.int16), slot)
        else:
            slot = _copy_lists(feedback, record.view(np.int32), slot)
        at = slot * self.width
        if is_whole:
            for value in memo:
                at = _put(data, at, int(value))
        size = _words(at) if is_whole else _copy(memo, record, _words(at))
        self.records.resized(start + size)

    def find(self, request_id: int) -> int:
        """The number of the request's record, or −1."""
        ids = self.ids.values()
        if len(ids) == 0:
            return -1
        # Ids rise by 1 or more, so where few have been dropped these bounds are close.
        low = max(0, len(ids) - 1 - (int(ids[-1]) - request_id))
        high = min(len(ids), request_id - int(ids[0]))
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if ids[middle] < request_id else (low, middle)
        return low if low < len(ids) and ids[low] == request_id else -1

    def read(self, request_id: int, number: int) -> tuple[Arrival, Feedback]:
        """Unpack a record, and mark it as read so that it may be dropped."""
        start = int(self.starts.values()[number])
        self.starts.values()[number] = -1 - start
        record = self.records.values()[start:]
        data = record.view(np.uint8)
        user, at = _take(data, _WORD)
        delivered, at = _take(data, at)
        n_shown, at = _take(data, at)
        n_improved, at = _take(data, at)
        n_clicked, at = _take(data, at)
        memo_form, at = _take(data, at)
        positions = self.positions[: n_shown + n_improved + n_clicked]
        slot = (at + self.width - 1) // self.width
        end = slot + len(positions)
        if self.width == 1:
            _copy(record.view(np.int8)[slot:end], positions, 0)
        elif self.width == 2:
            _copy(record.view(np.int16)[slot:end], positions, 0)
        else:
            _copy(record.view(np.int32)[slot:end], positions, 0)
        at = end * self.width
        if memo_form % 2:
            memo = self.memo.resized(memo_form // 2)
            for i in range(len(memo)):
                memo[i], at = _take(data, at)
        else:
            memo = record[_words(at) : _words(at) + memo_form // 2]
        shown, others = positions[:n_shown], positions[n_shown:]
        return (
            Arrival(request_id, record[0], user, delivered),
            Feedback(shown, others[:n_improved], others[n_improved:], memo),
        )


@kernel
def _words(n_bytes: int) -> int:
    return (n_bytes + _WORD - 1) // _WORD


@kernel
def _are_whole(values: Floats) -> bool:
    """Whether varints would give them back to the last bit, which rules out −0."""
    for value in values:
        if not (math.copysign(1.0, value) > 0 and value < 2.0**53 and value == int(value)):
            return False
    return True


@kernel
def _put(data: np.ndarray, at: int, number: int) -> int:
    """Write a number from −1 on, seven bits to a byte, and return where it ends."""
    rest = number + 1
    while rest >= 128:
        data[at] = 128 + (rest & 127)
        at, rest = at + 1, rest >> 7
    data[at] = rest
    return at + 1


@kernel
def _take(data: np.ndarray, at: int) -> tuple[int, int]:
    """The number that `_put` wrote there, and where it ends."""
    number, shift = -1, 0
    while data[at] >= 128:
        number += int(np.int64(data[at]) - 128) << shift
        at, shift = at + 1, shift + 7
    return number + (int(np.int64(data[at])) << shift), at + 1


@kernel
def _copy(values: np.ndarray, target: np.ndarray, start: int) -> int:
    """Copy `values` into `target` from `start` on, and return where they end."""
    place = target[start:]
    for i in range(len(values)):
        place[i] = values[i]
    return start + len(values)


@kernel
def _copy_lists(feedback: Feedback, target: np.ndarray, start: int) -> int:
    start = _copy(feedback.shown, target, start)
    start = _copy(feedback.improved, target, start)
    return _copy(feedback.clicked, target, start)


@kernel
def _drop_read(ids: Floats, starts: Floats, records: Floats) -> tuple[int, int]:
    """Move the unread records to the front. Returns how many they are, and their words."""
    kept, words, end = 0, 0, 0
    for number in range(len(ids)):
        start, end = end, len(records)
        if number + 1 < len(ids):
            end = int(max(starts[number + 1], -1 - starts[number + 1]))
        if starts[number] >= 0:
            ids[kept], starts[kept] = ids[number], words
            for i in range(end - start):
                records[words + i] = records[start + i]
            kept, words = kept + 1, words + end - start
    return kept, words


class PendingStore:
    """Owns the memory of a `Pending`."""

    def __init__(self, max_candidates: int) -> None:
        self.buffers, self._memo = (Buffer(), Buffer(), Buffer()), Buffer()
        ids, starts, records = (buffer.appender for buffer in self.buffers)
        positions = np.empty(3 * max_candidates, np.int64)
        width = np.min_scalar_type(-max(1, max_candidates)).itemsize
        self.pending = Pending(ids, starts, records, positions, self._memo.appender, width)

    @property
    def bytes_per_answer(self) -> float:
        """The mean size of the stored answers."""
        return sum(one.values.nbytes for one in self.buffers) / max(1, len(self.buffers[0].values))

    def drop_delivered(self, n_waiting: int) -> None:
        """Remove delivered records in place, once there are enough to be worth the copying."""
        ids, starts, records = self.buffers
        if len(ids.values) > (1 + MOST_DELIVERED) * n_waiting + 1000:
            kept, words = _drop_read(ids.values, starts.values, records.values)
            for buffer, length in zip(self.buffers, (kept, kept, words)):
                buffer.shorten(length)
