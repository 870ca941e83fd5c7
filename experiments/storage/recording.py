"""Streams the steps of one run into a Parquet file."""

import json
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.experiments.config.grid import Configuration, Run
from regretlab.experiments.config.measures import step_measures
from regretlab.experiments.storage.running_means import RunningMeans
from regretlab.experiments.storage.store import RUN_FACTS, Store
from regretlab.simulator.bound import alpha_of_bound, slack_of
from regretlab.simulator.episode import SEGMENT, Episode
from regretlab.simulator.errors import InputError
from regretlab.simulator.measures import MEASURES
from regretlab.simulator.trace import TRACED, Trace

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
_ON_ITEMS = ("rank", "history_length", "name_count", "past_steps")
_ITEM_TEXTS = ("item", "title")
_COLUMNS = (
    _CONSTANTS
    | {"step": pa.int64(), "time": pa.float64(), "query": _TEXT}
    | dict.fromkeys(MEASURES, pa.float64())
    | dict.fromkeys(_ON_ITEMS, pa.int64())
    | dict.fromkeys(_ITEM_TEXTS, _TEXT)
)
_TRACED_NAMES = [f"{name}_{kind}" for kind in ("names", "ids") for name in TRACED]
_TRACE = dict.fromkeys(TRACED, pa.list_(pa.int64())) | dict.fromkeys(
    _TRACED_NAMES, pa.list_(pa.string())
)
TRACE_FIELD = "trace"  # the field of a step that holds its offset into the trace's buffer
_ROW_GROUP = 2**16
_TRACED_CANDIDATES = 2**26  # the most per row group, even if the user looks at every candidate

Columns = dict[str, Any]  # a row group's columns, except those that are constant over the run


def schema_of(configuration: Configuration) -> pa.Schema:
    own = [measure.label for measure in configuration.measures]
    for name in {*own} & {*_COLUMNS, *_TRACE, "request", TRACE_FIELD}:
        raise InputError(f"steps have a column {name} already; give the measure another `label`")
    columns = (
        _COLUMNS
        | {one.label: pa.float64() for one in step_measures(configuration.measures)}
        | (_TRACE if configuration.execution.trace else {})
    )
    # A column that cannot be empty is written faster.
    optional = ("alpha", "noise", *_ON_ITEMS, *_ITEM_TEXTS, *_TRACED_NAMES)
    return pa.schema(pa.field(name, kind, name in optional) for name, kind in columns.items())


class StepColumns:
    """Turns the loop's rows into the columns that are stored for each step."""

    def __init__(self, run: Run, episode: Episode, trace: Trace | None, text: Any = _TEXT) -> None:
        """`text` is Arrow's type for the columns of text."""
        self._episode, self._trace = episode, trace
        self._warm_up = run.configuration.settings.warm_up
        self._filled: dict[str, pa.Array] = {}
        self.constants = run.configuration.columns | {"run": run.id, "seed": run.seed}
        added = step_measures(run.configuration.measures)
        self.measures = [*MEASURES, *(one.label for one in added)]
        own = episode.columns(np.zeros(0, np.int64))  # also loads its code before the run is timed
        self.segments = [name for name in own if name.startswith(SEGMENT)]
        segments = (pa.field(name, _TEXT) for name in self.segments)
        fields = (*schema_of(run.configuration), *segments)
        self.schema = pa.schema(one.with_type(text) if one.type == _TEXT else one for one in fields)

    def after_warm_up(self, steps: np.ndarray) -> np.ndarray:
        return steps[np.searchsorted(steps["step"], self._warm_up, "right") :]

    def of(self, steps: np.ndarray, later: np.ndarray) -> Columns:
        """The columns of the next steps, once. `later` are those that have been played since."""
        return self._traced(steps, later) | self._columns(steps)

    def with_constants(self, columns: Columns) -> pa.RecordBatch:
        length = len(columns["time"])
        arrays = [
            columns[field.name] if field.name in columns else self._constant(field, length)
            for field in self.schema
        ]
        return pa.record_batch(arrays, schema=self.schema)

    def _columns(self, steps: np.ndarray) -> Columns:
        names = [
            "step",
            "time",
            *self.measures,
            *(["rank"] * ("catalogue" in self._episode.spec.offers)),
        ]
        columns: Columns = {name: np.ascontiguousarray(steps[name]) for name in names}
        if "rank" in columns and not columns["rank"].all():
            columns["rank"] = pa.array(columns["rank"], mask=columns["rank"] == 0)
        return columns | self._episode.columns(np.ascontiguousarray(steps["request"]))

    def _traced(self, steps: np.ndarray, later: np.ndarray) -> Columns:
        """Take these steps' shown, clicked and improved lists from the trace; rebase `later`."""
        if not self._trace:
            return {}
        end = int(later[TRACE_FIELD][0]) if len(later) else len(self._trace.buffer.values)
        lists, spec, columns = self._trace.take(steps[TRACE_FIELD], end), self._episode.spec, {}
        later[TRACE_FIELD] -= end
        for name, (offsets, items) in lists.items():
            columns[name] = pa.ListArray.from_arrays(offsets, items)
            for kind, texts in (("names", spec.titles or spec.names), ("ids", spec.item_ids)):
                if texts:
                    named = pa.array(texts, pa.string()).take(items)
                    columns[f"{name}_{kind}"] = pa.ListArray.from_arrays(offsets, named)
        return columns

    def _constant(self, field: pa.Field, length: int) -> pa.Array:
        """A column that repeats one of the run's constants, sliced from a cached array."""
        if field.name not in self._filled or len(self._filled[field.name]) < length:
            self._filled[field.name] = _repeated(self.constants.get(field.name), field.type, length)
        return self._filled[field.name][:length]


class Recorder:
    """Buffers the steps after the warm-up, writes them in row groups, and sums each measure."""

    def __init__(
        self, run: Run, episode: Episode, sink: BinaryIO, trace: Trace | None, store: Store | None
    ) -> None:
        """The means so far go to `store`, if it is given."""
        self._trace, self._columns = trace, StepColumns(run, episode, trace)
        self._n_waiting = self.recorded = 0
        traced = max(1, _TRACED_CANDIDATES // episode.spec.max_candidates)
        # Row groups have a fixed size, so that sums are added in one order however steps arrive.
        self._group_size = min(_ROW_GROUP, traced) if trace else _ROW_GROUP
        self.on_group: Callable[[Columns], None] = lambda columns: None
        self._waiting: list[np.ndarray] = []
        self.sums, self.last_time = dict.fromkeys(self._columns.measures, 0.0), 0.0
        self.slack, self.alpha = 0.0, alpha_of_bound(run.configuration.settings.alpha)
        self.so_far = RunningMeans(self._columns.measures, store, run.id)
        self._writer = pq.ParquetWriter(
            sink,
            self._columns.schema,
            store_schema=False,  # so that text reads back as text, not as categories
            write_statistics=False,
            compression="none",
            use_dictionary=[
                *_CONSTANTS,
                "query",
                *_ON_ITEMS,
                *_ITEM_TEXTS,
                *self._columns.segments,
                *(f"{name}.list.element" for name in _TRACE),
            ],
            column_encoding={"step": "DELTA_BINARY_PACKED"},
        )

    def record(self, steps: np.ndarray) -> None:
        self._waiting.append(self._columns.after_warm_up(steps))
        self.so_far.add(self._waiting[-1])
        self._n_waiting += len(self._waiting[-1])
        if not self._n_waiting or self._n_waiting >= self._group_size:
            self.flush(is_last=False)

    def flush(self, is_last: bool = True) -> None:
        """Write all full row groups and, if `is_last`, the remaining steps too."""
        if not self._waiting:
            return
        steps = joined(self._waiting)
        while is_last or len(steps) == 0 or len(steps) >= self._group_size:
            group, steps = steps[: self._group_size], steps[self._group_size :]
            columns = self._columns.of(group, steps)  # which also drops the warm-up's trace
            if len(group):
                self.on_group(columns)
                self.write(columns)
            if len(steps) == 0:
                break
        self._waiting, self._n_waiting = [steps], len(steps)

    def write(self, columns: Columns) -> None:
        length = len(columns["time"])
        self._writer.write_batch(self._columns.with_constants(columns))
        for name in self.sums:
            self.sums[name] += float(columns[name].sum())
        self.slack += float(slack_of(columns, self.alpha).sum())
        self.recorded, self.last_time = self.recorded + length, float(columns["time"][-1])

    @property
    def unwritten(self) -> tuple[Any, ...]:
        """The buffered steps, trace and means, which a checkpoint saves and restores."""
        traced = self._trace and self._trace.buffer.values
        return self._n_waiting, self._waiting, traced, self.so_far.points

    @unwritten.setter
    def unwritten(self, unwritten: tuple[Any, ...]) -> None:
        self._n_waiting, self._waiting, traced, self.so_far.points = unwritten
        if self._trace:
            self._trace.buffer.values = traced

    def finish(self, facts: dict[str, Any]) -> None:
        self._writer.add_key_value_metadata(
            {RUN_FACTS: json.dumps(self._columns.constants | facts)}
        )

    def close(self) -> None:
        self._writer.close()


def joined(pieces: list[np.ndarray]) -> np.ndarray:
    if len(filled := [one for one in pieces if len(one)]) == 1:
        return filled[0]
    # As bytes, which numpy copies many times as fast as rows with fields.
    return np.concatenate([one.view(np.uint8) for one in pieces]).view(pieces[0].dtype)


def _repeated(value: Any, kind: pa.DataType, length: int) -> pa.Array:
    if kind == _TEXT and value is None:
        return pa.nulls(length, kind)
    if kind == _TEXT:
        return pa.DictionaryArray.from_arrays(np.zeros(length, np.int32), [value], safe=False)
    return pa.repeat(pa.scalar(value, kind), length)
