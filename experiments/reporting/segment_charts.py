"""Figures and tables of the mean measures by segment. A segment is a subset of the steps: those of
one period, with one value in a log's column, or of new or known users or items."""

import functools
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from regretlab.experiments.reporting.canvas import label_of, name_places
from regretlab.experiments.reporting.charts import Chart, Panel, line_chart
from regretlab.experiments.reporting.lines import Line, arrange, draw_curves, draw_points
from regretlab.experiments.reporting.overview import brief_segments
from regretlab.experiments.reporting.wording import axis_title, capitalised, subject_of
from regretlab.experiments.statistics.curves import Band
from regretlab.experiments.statistics.segments import FEW_STEPS, Segments, segments_of
from regretlab.experiments.statistics.study import Study

_MOST_VALUES, _MOST_TICKS, _MOST_ROWS = 8, 5, 400
_CAPTIONS = {
    "users": "A user is new while her history is empty.",
    "items": f"An item is new while it has had fewer than {FEW_STEPS} steps.",
    "week": "A week starts on Monday, in UTC.",
}


def segment_charts(study: Study) -> Iterator[Chart]:
    for chart_name, (name, segments) in _by_chart(study).items():
        labels = segments.labels if segments.is_period else segments.labels[:_MOST_VALUES]
        block = [
            Panel(
                name,
                axis_title(study, "mean", measure),
                functools.partial(_paint, name, labels, measure),
            )
            for measure in study.measures
        ]
        caption = _CAPTIONS.get(name, f"The steps of each {name}.")
        if len(labels) < len(segments.labels):
            caption += f" The {len(labels)} largest of {len(segments.labels):,} are drawn."
        caption += " Intervals are 95%, each on its own." if study.has_intervals else ""
        title = f"{capitalised(subject_of(study))} by {name}"
        shape = (len(block), 1) if len(labels) > 2 else None
        yield line_chart((chart_name, title, caption), arrange(study), block, shape=shape)


def segment_details(study: Study) -> dict[str, pd.DataFrame]:
    """The table of numbers behind each segment figure, by the figure's name."""
    named = _by_chart(study).items()
    return {chart: brief_segments(study, name).head(_MOST_ROWS) for chart, (name, _) in named}


def _by_chart(study: Study) -> dict[str, tuple[str, Segments]]:
    found: dict[str, tuple[str, Segments]] = {}
    for name, segments in segments_of(study.entries[0]).items():
        if name in study.withheld:
            continue
        chart = "by-" + (re.sub(r"[^a-z0-9]+", "-", name.lower())[:40].strip("-") or "segment")
        found[f"{chart}-{len(found) + 1}" if chart in found else chart] = name, segments
    return found


def _paint(name: str, labels: list[str], measure: str, axes: Axes, lines: list[Line]) -> None:
    found = [(segments_of(line.entries[0]).get(name), line) for line in lines]
    drawn = [(segments, line) for segments, line in found if segments]
    if drawn and drawn[0][0].is_period:
        bands = [one.bands[measure]._replace(x=_days(one.labels)) for one, _ in drawn]
        draw_curves(axes, bands, [line for _, line in drawn])
        name_places(axes, _days(labels), labels, _MOST_TICKS)
        return
    for place, (segments, line) in enumerate(drawn):
        shown = [at for at, label in enumerate(segments.labels) if label in labels]
        _, means, margins = (values[shown] for values in segments.bands[measure])
        x = np.array([labels.index(segments.labels[at]) for at in shown])
        aside = 0.6 * ((place + 0.5) / len(drawn) - 0.5)
        draw_points(axes, Band(x + aside, means, margins), line.style | {"linestyle": ""})
    name_places(axes, range(len(labels)), [label_of(label, 14) for label in labels])
    axes.set_xlim(-0.5, len(labels) - 0.5)


def _days(labels: list[str]) -> np.ndarray:
    return np.array(labels, "datetime64[D]").astype(np.int64)
