"""Streams the steps of one run into a Parquet file."""

import json
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.experiments.config.grid import Run
from regretlab.experiments.storage.store import RUN_FACTS
from regretlab.simulator.episode import Episode

MEASURES = ("utility_regret", "dcg_regret", "feedback_gain")
_TEXT = pa.dictionary(pa.int32(), pa.string())
# The same in every file, so that a folder reads as one table.
_CONSTANTS = {
    "run": _TEXT,
    "part": _TEXT,
    "learner": _TEXT,
    "user": _TEXT,
    "seed": pa.int64(),
    "alpha": pa.float64(),
    "noise": pa.float64(),
    "delay": pa.float64(),
}
_ON_NAMES = ("rank", "history_length", "name_count")
_COLUMNS = (
    _CONSTANTS
    | {"step": pa.int64(), "time": pa.float64(), "query": _TEXT}
    | dict.fromkeys(MEASURES, pa.float64())
    | dict.fromkeys(_ON_NAMES, pa.int64())
)
# A column that cannot be empty is written faster.
_SCHEMA = pa.schema(
    pa.field(name, kind, nullable=name in ("alpha", "noise", *_ON_NAMES))
    for name, kind in _COLUMNS.items()
)
_ROW_GROUP = 2**16


class Recorder:
    def __init__(self, run: Run, episode: Episode, sink: BinaryIO) -> None:
        self._episode = episode
        self._constants = run.configuration.columns | {"run": run.id, "seed": run.seed}
        self._warm_up = run.configuration.settings.warm_up
        self._played = self.recorded = 0
        self._waiting: list[np.ndarray] = []
        self._filled: dict[str, pa.Array] = {}
        self.sums = dict.fromkeys(MEASURES, 0.0)
        self.last_time = 0.0
        episode.columns(np.zeros(1, np.int64))  # loads its code before the run is timed
        self._writer = pq.ParquetWriter(
            sink,
            _SCHEMA,
            store_schema=False,  # so that text reads back as text, not as categories
            write_statistics=False,
            compression="none",
            use_dictionary=[*_CONSTANTS, "query", *_ON_NAMES],
            column_encoding={"step": "DELTA_BINARY_PACKED"},
        )

    def record(self, steps: np.ndarray) -> None:
        self._waiting.append(steps[max(0, self._warm_up - self._played) :])
        self._played += len(steps)
        if self._played - self._warm_up - self.recorded >= _ROW_GROUP:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        if not any(map(len, waiting)):
            return
        steps = waiting[0] if len(waiting) == 1 else np.concatenate(waiting)
        first = self._warm_up + self.recorded + 1
        columns = {name: np.ascontiguousarray(steps[name]) for name in ("time", *MEASURES)}
        for name in MEASURES:
            self.sums[name] += float(columns[name].sum())
        columns |= self._episode.columns(np.ascontiguousarray(steps["request"]))
        columns["step"] = np.arange(first, first + len(steps))
        if self._episode.spec.names:
            columns["rank"] = steps["rank"]
        arrays = [
            columns[field.name] if field.name in columns else self._constant(field, len(steps))
            for field in _SCHEMA
        ]
        self._writer.write_batch(pa.record_batch(arrays, schema=_SCHEMA))
        self.recorded += len(steps)
        self.last_time = float(steps["time"][-1])

    def finish(self, facts: dict[str, Any]) -> None:
        self._writer.add_key_value_metadata({RUN_FACTS: json.dumps(self._constants | facts)})

    def close(self) -> None:
        self._writer.close()

    def _constant(self, field: pa.Field, length: int) -> pa.Array:
        """The longest so far is kept, and cut to size."""
        if len(self._filled.get(field.name, ())) < length:
            self._filled[field.name] = _repeated(
                self._constants.get(field.name), field.type, length
            )
        return self._filled[field.name][:length]


def _repeated(value: Any, kind: pa.DataType, length: int) -> pa.Array:
    if kind == _TEXT:
        return pa.DictionaryArray.from_arrays(np.zeros(length, np.int32), [value], safe=False)
    return pa.repeat(pa.scalar(value, kind), length)
