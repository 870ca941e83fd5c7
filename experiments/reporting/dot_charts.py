"""Dot plots with a row for each learner: final regret, paired differences, speed, and realised α
(the share of utility regret that the user's feedback made good)."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from regretlab.environments.readers.text import counted
from regretlab.experiments.reporting.canvas import (
    INK,
    first_axes,
    given_axes,
    grid_shape,
    label_of,
    logarithmic,
    name_axes,
    panels,
)
from regretlab.experiments.reporting.charts import REALISED_ALPHA, Chart, left_off
from regretlab.experiments.reporting.lines import INTERVAL, MARGINS, VERSUS, learner_style
from regretlab.experiments.reporting.wording import axis_title, condition_of, subject_of, title_of
from regretlab.experiments.statistics.comparisons import difference, differences, n_tested
from regretlab.experiments.statistics.samples import realised_alpha, samples_of
from regretlab.experiments.statistics.study import Entry, Study, grouped
from regretlab.experiments.statistics.winners import best_first

_MOST_ROWS = 40


class Dot(NamedTuple):
    value: float
    margin: float = np.nan
    filled: bool = True
    below: float | None = None  # the lower margin, if the interval is asymmetric


class Row(NamedTuple):
    label: str
    style: dict[str, Any]  # the line style of the row's learner
    dots: dict[str, list[Dot]]  # by panel
    versus: str = ""  # the learner that is subtracted, if the dots are differences


def final_charts(study: Study) -> Iterator[Chart]:
    """Plot whole-run means, unless a number is swept. Needs 3 entries, or users who give up."""
    samples, lead, impatient = (
        samples_of(study),
        study.measures[0],
        "served" in study.compared_measures,
    )
    if any(map(study.is_numeric, study.swept)) or (len(study.entries) < 3 and not impatient):
        return
    measures = {name: axis_title(study, "mean", name) for name in study.measures}
    if impatient:
        measures["served"] = "share of requests served"
    rows = []
    for rivals in study.conditions:
        for entry in best_first(study, rivals, lead):
            estimates = {x: samples[entry][name].estimate() for name, x in measures.items()}
            dots = {x: [Dot(one.mean, one.margin())] for x, one in estimates.items()}
            rows.append(_row(study, entry, entry.learner, dots))
    caption = f"Means over the whole run, the best in {title_of(lead, study.titles)} first."
    caption += " Bars are 95% intervals." if study.has_intervals else ""
    yield dot_chart(("final-regret", f"Final {subject_of(study)}", caption), rows)


def difference_charts(study: Study) -> Iterator[Chart]:
    rows = []
    for rivals in study.conditions:
        ranked = best_first(study, rivals, study.measures[0])
        best, *others = sorted(ranked, key=lambda entry: entry.learner != study.versus)
        for rival in others if best.has(study.measures[0]) else ():
            dots = {}
            for name in study.measures:
                tests = [difference(study, rival, best, name)] if rival.has(name) else []
                dots[axis_title(study, "extra", name)] = [
                    Dot(test.estimate.mean, test.margin, test.is_clear) for test in tests
                ]
            row = _row(study, rival, f"{rival.learner} − {best.learner}", dots)
            rows.append(row._replace(versus=best.learner))
    if rows:
        family = counted(n_tested(study, differences(study)), "comparison")
        lead = title_of(study.measures[0], study.titles)
        caption = (
            f"Each learner minus {study.versus or f'the best in {lead}'}, on the same requests."
        )
        if study.has_intervals:
            caption += f" Bars are 95% intervals, widened to hold for {family} at once;"
            caption += " a filled dot differs from zero."
        yield dot_chart(("differences", "Paired differences", caption), rows, line_at=0)


def one_alpha_charts(study: Study) -> Iterator[Chart]:
    """Plot each learner's realised α, if the study sets just one α."""
    if len(alphas := study.values("alpha")) != 1:
        return
    x, rows = f"realised α (the line is the nominal {alphas[0]:g})", []
    for entry in study.only({"alpha": alphas}).entries:
        realised = realised_alpha(entry)
        rows.append(_row(study, entry, entry.learner, {x: [Dot(realised.mean, realised.margin())]}))
    yield dot_chart(REALISED_ALPHA, rows, line_at=alphas[0])


def speed_charts(study: Study) -> Iterator[Chart]:
    rows = [
        Row(name, learner_style(study, name), {"steps a second": [Dot(one.speed) for one in own]})
        for name, own in zip(study.learners, grouped(study.entries, lambda entry: entry.learner))
    ]
    rows.sort(key=lambda row: -max(dot.value for dot in row.dots["steps a second"]))
    caption = "By the wall clock, with the world, the user and recording, but without compiling."
    caption += " A dot for each condition." if study.swept else ""
    yield dot_chart(("speed", "Speed", caption), rows, logs=True)


def _row(study: Study, entry: Entry, label: str, dots: dict[str, list[Dot]]) -> Row:
    condition = condition_of((name, entry.settings[name]) for name in study.swept)
    label = f"{condition}: {label}" if condition else label
    return Row(label, learner_style(study, entry.learner), dots)


def dot_chart(words: tuple[str, str, str], rows: list[Row], **scale: Any) -> Chart:
    name, title, caption = words
    draw = functools.partial(_draw, rows[:_MOST_ROWS], **scale)
    return Chart(name, title, caption + left_off(len(rows[_MOST_ROWS:]), "row"), draw)


def _draw(
    rows: list[Row], line_at: float | None = None, logs: bool = False, onto: Sequence[Axes] = ()
) -> Any:
    names, titles = [label_of(row.label, 48) for row in rows], list(rows[0].dots)
    if onto:
        grid = [given_axes(onto, len(titles))]
    else:
        pitch = 0.08 + 0.12 * max(name.count("\n") + 1 for name in names)
        _, grid = panels(grid_shape(len(titles)), height=pitch * (len(rows) + 0.4), names=names)
    leftmost = [row[0] for row in grid]
    for axes, title in zip(first_axes(grid, len(titles)), titles):
        for place, row in enumerate(rows):
            _paint(axes, place, row, title)
        axes.set_yticks(range(len(rows)), names if axes in leftmost else [""] * len(rows))
        axes.set_ylim(len(rows) - 0.3, -0.7)
        axes.margins(x=0.08)
        if line_at is not None:
            axes.axvline(line_at, color=INK, linewidth=0.8)
        if logs:
            logarithmic(axes.xaxis)
        name_axes(axes, title)
    return leftmost[0].figure


def _paint(axes: Axes, place: int, row: Row, panel: str) -> None:
    colour = row.style["color"]
    for value, margin, filled, below in row.dots[panel]:
        ends = [value - (margin if below is None else below), value + margin]
        axes.plot(ends, [place, place], color=colour, linewidth=1.2, gid=INTERVAL)
        [dot] = axes.plot(value, place, **row.style)
        dot.set_label(row.label)
        dot.set(markersize=4.5, linestyle="", markerfacecolor=colour if filled else "white")
        VERSUS[dot] = row.versus
        MARGINS[dot] = np.array([margin] if below is None else [[below], [margin]])
