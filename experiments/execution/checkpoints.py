"""Checkpoints: saves a run's state at intervals, so that a killed run can resume from there.

A Parquet file is unreadable until it is closed, so its row groups are also appended to a second
file, the journal.
"""

import contextlib
import hmac
import os
import pickle
import sys
import time
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from regretlab.experiments.config.grid import Run
from regretlab.experiments.execution.run_context import RunContext
from regretlab.experiments.plugins.opened_files import have_changed, unwatched
from regretlab.experiments.plugins.trust import signer
from regretlab.experiments.storage.recording import Columns, Recorder
from regretlab.experiments.storage.store import Store
from regretlab.simulator.adapters.attempt import current_attempt
from regretlab.simulator.atomic import writing
from regretlab.simulator.simulation import Simulation
from regretlab.simulator.snapshot import Snapshots

_GROUPS_IN_MEMORY = 8


class Checkpoints:
    """Saves and restores the checkpoints of one run. Without a store it does nothing."""

    def __init__(
        self,
        store: Store | None,
        run: Run,
        simulation: Simulation,
        recorder: Recorder,
        context: RunContext,
        snapshots: Callable[[], Snapshots],
    ) -> None:
        self._simulation, self._recorder, self._context = simulation, recorder, context
        self._snapshots, self._seconds = snapshots, run.configuration.execution.checkpoint
        self._groups: list[Columns] = []  # not yet in the journal
        self._entries: list[tuple[int, int]] = []  # size and checksum of each group in the journal
        self._is_on, self._due = bool(store and self._seconds), self._seconds
        if store:
            self._file, self._journal = store.checkpoint_files(run.id)
            self._scratch = store.scratch
        recorder.on_group = lambda columns: self._groups.append(columns) if self._is_on else None

    def resume(self) -> None:
        """Restore the last checkpoint, if it is signed by this user, intact and up to date."""
        if not (self._is_on and self._file.exists() and self._journal.exists()):
            return
        with unwatched(), self._file.open("rb") as file, self._journal.open("rb") as journal:
            if not _is_own(file):
                return
            entries, inputs, compiled = pickle.load(file)
            if compiled != current_attempt().names:  # saved with other plug-ins compiled than now
                return
            if have_changed(inputs) or any(_sum_of(journal.read(n)) != s for n, s in entries):
                return
            state = self._snapshots().restore(file)
            journal.seek(0)
            for size, _ in entries:
                self._recorder.write(_unpacked(journal.read(size)))
        self._simulation.state, self._recorder.unwritten, self._context.shared.values = state
        self._context.opened.update(inputs)
        self._entries, self._due = entries, self._simulation.seconds + self._seconds

    def after_batch(self, share_played: float) -> None:
        """Save a checkpoint if one is due. After an error the run goes on without any."""
        seconds = self._simulation.seconds
        try:
            if self._is_on and seconds >= self._due:
                began = time.perf_counter()
                self._save()
                # A state that takes over a second to save is saved less often.
                taken = time.perf_counter() - began
                self._due = seconds + taken + self._seconds * max(1.0, taken)
            elif len(self._groups) >= _GROUPS_IN_MEMORY:
                if self._entries or seconds / share_played > self._seconds / 2:
                    self._extend_journal()
                else:  # the run will end long before a checkpoint is due
                    self._is_on, self._groups = False, []
        except Exception as error:
            self._is_on, self._groups = False, []
            self._say_once(error)

    def _save(self) -> None:
        state = self._simulation.state, self._recorder.unwritten, self._context.shared.values
        self._extend_journal(to_disk=True)
        with unwatched(), writing(self._file, self._scratch) as file:
            signing = _Signing(file)
            pickle.dump(
                (self._entries, self._context.opened.digests, current_attempt().names), signing
            )
            self._snapshots().save(state, signing)
            file.write(signing.signer.digest())

    def _extend_journal(self, to_disk: bool = False) -> None:
        self._journal.parent.mkdir(exist_ok=True)
        with unwatched(), self._journal.open("ab") as journal:
            journal.truncate(sum(size for size, _ in self._entries))
            for group in map(_packed, self._groups):
                journal.write(group)
                self._entries.append((len(group), _sum_of(group)))
            if to_disk:
                journal.flush()
                os.fsync(journal.fileno())
        self._groups = []

    def _say_once(self, error: Exception) -> None:
        """Warn that checkpoints are off, once for all the runs and workers of a command."""
        message = f"A run goes on without checkpoints, since its state cannot be saved: {error}"
        with unwatched(), contextlib.suppress(OSError):
            (self._scratch / f"said {type(error).__name__}").touch(exist_ok=False)
            print(message, file=sys.stderr)


def _sum_of(data: bytes) -> int:
    """A checksum that keeps up with the fastest runs, which a CRC does not."""
    return int(np.frombuffer(data, np.uint64, len(data) // 8).sum()) + sum(bytes(data[-8:]))


class _Signing:
    """A file that signs what is written to it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.signer = file, signer()

    def write(self, data: Any) -> None:
        data = pickle.PickleBuffer(data).raw()
        self._file.write(data)
        self.signer.update(data)


def _is_own(file: BinaryIO) -> bool:
    """Whether the file has this user's valid signature. Another's pickle could run any code."""
    signing = signer()
    end = max(0, os.fstat(file.fileno()).st_size - signing.digest_size)
    while piece := file.read(min(2**20, end - file.tell())):
        signing.update(piece)
    is_own = hmac.compare_digest(file.read(), signing.digest())
    file.seek(0)
    return is_own


def _packed(group: Columns) -> bytes:
    """Serialize a row group in Arrow's format, which holds no code and so needs no signature."""
    batch, sink = pa.record_batch(group), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    return sink.getvalue()


def _unpacked(entry: bytes) -> Columns:
    [batch] = pa.ipc.open_stream(entry)
    return {
        name: column.to_numpy() if pa.types.is_floating(column.type) else column
        for name, column in zip(batch.schema.names, batch.columns)
    }
