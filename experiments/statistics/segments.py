"""Mean measures by segment, with intervals. A segment is a subset of a run's steps: those of new or
returning users, of new or established items, of one period, or with one value in a log's column."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.environments.readers.columns import heading_key
from regretlab.environments.readers.times import PERIODS
from regretlab.experiments.statistics.columns import RANK_MEASURES, with_ends
from regretlab.experiments.statistics.curves import Band, user_margins
from regretlab.experiments.statistics.fit_errors import fit_margins
from regretlab.experiments.statistics.row_groups import IdNumbering, read_steps
from regretlab.experiments.statistics.samples import rank_measures
from regretlab.experiments.statistics.study import Entry, Facts, Study, cached
from regretlab.experiments.statistics.summaries import setting_columns, table_of
from regretlab.simulator.episode import SEGMENT
from regretlab.simulator.protocols import Floats, Ints

FEW_STEPS = 5  # an item is new until it has been chosen in this many steps
DAY = 86_400
_DAYS = {"day": 1, "week": 7, "month": 30, "year": 365}
_MOST_PERIODS = 60  # unless a period was asked for
_COUNTER = 1e8  # a time below this (1973) is taken for a counter, not a Unix time
_YEAR_9999 = 2.5e11


class Division(NamedTuple):
    """A way to divide steps into segments."""

    name: str
    column: str  # the column of the steps that `divide` is given
    divide: Callable[[np.ndarray], tuple[Ints, list[str]]]  # each step's segment, and their labels
    is_period: bool = False


class Segments(NamedTuple):
    """The results for one division's segments. Only segments that every run has are kept."""

    labels: list[str]
    steps: Floats  # each segment's step count, averaged over the runs
    bands: dict[str, Band]  # by measure
    is_period: bool
    is_column: bool  # whether its labels are cells of the log
    is_by_user: bool  # whether each segment is known to be one user's


@cached
def segments_of(entry: Entry) -> dict[str, Segments]:
    """The entry's results by segment, keyed by the name of the division."""
    divisions = (
        list(_divisions(entry)) if entry.offers("catalogue") or entry.settings["segment"] else []
    )
    by_run = [_sums(run, divisions, entry) for run in entry.runs if divisions]
    found = {}
    for division, sums in zip(divisions, zip(*by_run)):
        labels = [label for label in sums[0] if all(label in one for one in sums)]
        if is_column := division.column.startswith(SEGMENT):
            labels.sort(key=lambda label: (-sums[0][label][0].sum(), label))
        else:
            labels.sort(key=lambda label: (label != "new", label))
        if labels:
            cells = [[one[label] for label in labels] for one in sums]
            steps, bands = _bands(cells, entry, division.name, labels)
            is_by_user = entry.resamples_users and all(one.shape[1] == 1 for one in cells[0])
            found[division.name] = Segments(
                labels, steps, bands, division.is_period, is_column, is_by_user
            )
    return found


def segment_table(studies: list[Study]) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for entry in (entry for study in studies for entry in study.entries):
        for name, segments in segments_of(entry).items():
            for at, label in enumerate(segments.labels):
                row = {"segment": name, "value": label, "steps": segments.steps[at]}
                for measure, (_, means, margins) in segments.bands.items():
                    mean, margin = means[at], margins[at]
                    row |= dict(zip(with_ends(measure), (mean, mean - margin, mean + margin)))
                rows.append(entry.settings | row)
    settings = [name for name in setting_columns(studies) if name != "steps"]
    measures = with_ends(*studies[0].step_measures, *RANK_MEASURES)
    table = table_of(rows, [*settings, "segment", "value", "steps", *measures])
    if (table["steps"] % 1 == 0).all():
        table["steps"] = table["steps"].astype(int)
    return table


def _divisions(entry: Entry) -> Iterator[Division]:
    """The divisions that apply: the log's chosen columns, periods, new users and new items."""
    with pq.ParquetFile(entry.runs[0]["file"]) as file:
        columns, ends = file.schema_arrow.names, (0, file.num_row_groups - 1)
        first, last = (file.read_row_group(group, ["time"])["time"] for group in ends)
    own = [name.removeprefix(SEGMENT) for name in columns if name.startswith(SEGMENT)]
    yield from (Division(name, SEGMENT + name, _by_text) for name in own)
    if not entry.offers("catalogue"):
        return
    periods = [heading_key(one) for one in entry.settings["segment"] if one not in own]
    if entry.offers("fixed_requests") and not periods:
        periods = _fitting_period(first[0].as_py(), last[-1].as_py())
    yield from (Division(one, "time", _by_period(one), True) for one in periods if one not in own)
    if "users" not in own:
        yield Division("users", "history_length", _by_threshold(1, "returning"))
    if entry.offers("logged_choices") and "past_steps" in columns and "items" not in own:
        yield Division("items", "past_steps", _by_threshold(FEW_STEPS, "established"))


def _fitting_period(first: float, last: float) -> list[str]:
    days = (last - first) / DAY
    fitting = [one for one in PERIODS if days <= _MOST_PERIODS * _DAYS[one]]
    return fitting[:1] if days >= 1 and is_date(last) else []


def is_date(seconds: float) -> bool:
    return _COUNTER < seconds < _YEAR_9999


def _by_text(texts: np.ndarray) -> tuple[Ints, list[str]]:
    codes, labels = pd.factorize(texts)
    return codes, [label or "(empty)" for label in labels]


def _by_threshold(least: int, label: str) -> Callable[[np.ndarray], tuple[Ints, list[str]]]:
    return lambda counts: ((counts >= least).astype(np.int64), ["new", label])


def _by_period(period: str) -> Callable[[np.ndarray], tuple[Ints, list[str]]]:
    def divide(seconds: np.ndarray) -> tuple[Ints, list[str]]:
        days = (seconds // DAY).astype(np.int64)
        days -= (days + 3) % 7 * (period == "week")  # to Monday; 1970-01-01 was a Thursday
        unit = {"month": "M", "year": "Y"}.get(period, "D")
        starts = days.astype("datetime64[D]").astype(f"datetime64[{unit}]")
        present, codes = np.unique(starts, return_inverse=True)
        return codes, list(map(str, present))

    return divide


def _sums(run: Facts, divisions: list[Division], entry: Entry) -> list[dict[str, Floats]]:
    """By division and label, an array with a column per user: her step count, then her sums."""
    users = IdNumbering() if entry.resamples_users else None
    numbers = [IdNumbering() for _ in divisions]
    parts: list[list[pa.Table]] = [[] for _ in divisions]
    columns = list(dict.fromkeys([*(one.column for one in divisions), *entry.measures, "rank"]))
    for steps in read_steps(run["file"], columns, users):
        values = [steps[name] for name in entry.measures] + rank_measures(steps["rank"], run["k"])
        table = {str(at): one for at, one in enumerate([np.ones(len(values[0])), *values])}
        who = steps.get("user", np.zeros(len(values[0]), np.int64))
        for division, numbering, own in zip(divisions, numbers, parts):
            codes, labels = division.divide(steps[division.column])
            keys = numbering.number(labels)[codes] << 32 | who
            own.append(_summed(pa.table({"key": keys} | table)))
    sums = []
    for numbering, own in zip(numbers, parts):
        keys, *rows = (
            one.to_numpy() for one in _summed(pa.concat_tables(own)).sort_by("key").columns
        )
        present, starts = np.unique(keys >> 32, return_index=True)
        cells, labels = np.split(np.array(rows), starts[1:], axis=1), list(numbering)
        sums.append({labels[code]: cell for code, cell in zip(present, cells)})
    return sums


def _summed(table: pa.Table) -> pa.Table:
    """Sum the rows of each key. One thread keeps the order of the additions fixed."""
    names = table.column_names[1:]
    sums = table.group_by("key", use_threads=False).aggregate([(name, "sum") for name in names])
    return pa.table({"key": sums["key"]} | {name: sums[f"{name}_sum"] for name in names})


def _bands(
    cells: list[list[Floats]], entry: Entry, name: str, labels: list[str]
) -> tuple[Floats, dict[str, Band]]:
    """Mean step counts and a `Band` per measure, from the arrays of `_sums` by run and segment."""
    totals = np.array([[cell.sum(axis=1) for cell in run] for run in cells])
    means = totals[..., 1:] / totals[..., :1]
    margins = np.array([[user_margins(cell) for cell in run] for run in cells])
    places, bands = np.arange(len(cells[0])), {}
    for at, measure in enumerate((*entry.measures, *RANK_MEASURES * entry.offers("catalogue"))):
        of_fit = fit_margins(entry, name, labels, measure)
        over_users = margins[..., at] if entry.resamples_users else of_fit
        bands[measure] = Band.over_runs(places, means[..., at], over_users)
    return totals[..., 0].mean(axis=0), bands
