"""Learning-curve figures, with steps on the x axis: mean, recent and cumulative regret, a log–log
plot with slopes and regret bounds, and held-out NDCG."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from regretlab.experiments.reporting.canvas import INK, Key, logarithmic
from regretlab.experiments.reporting.charts import Chart, Panel, line_chart
from regretlab.experiments.reporting.lines import (
    EDGES,
    SPAN,
    THEORY,
    Line,
    arrange,
    draw_curves,
    note_ends,
)
from regretlab.experiments.reporting.wording import axis_title, capitalised, subject_of, title_of
from regretlab.experiments.statistics.curves import Band, Curves, curves_of
from regretlab.experiments.statistics.held_out import held_out_curve
from regretlab.experiments.statistics.study import Study

BOUND_KEY: Key = ("the learner's bound", THEORY | {"color": INK})
_REFERENCE: dict[str, Any] = THEORY | {
    "color": "#999999",
    "linestyle": (0, (7, 2)),
    "linewidth": 0.8,
}
_DRIFT = "#d9d2c0"
_WIDE = 15  # values that stay further apart than this factor get a logarithmic axis
_SETTLING = 0.02  # the first share of a run, which is ignored when scaling the y axis


def step_charts(study: Study) -> Iterator[Chart]:
    arrangement = arrange(study)
    shown = [curves_of(line.entries[0]) for line in arrangement.lines]
    drift: list[Key] = [("tastes drift", {"color": _DRIFT, "linewidth": 6})]
    drift = drift if any(one.drift_steps() for one in shown) else []
    is_bounded = "utility_regret" in study.measures and any(one.is_bounded for one in shown)
    bound = [BOUND_KEY] if is_bounded else []
    bands = " Bands are 95% intervals." if study.has_intervals else ""
    if any(len(set(entry.each("steps"))) > 1 for entry in study.entries):
        bands += " Each line ends with its shortest run."

    def chart(
        words: tuple[str, str, str],
        prefix: str,
        paint: Callable[..., None],
        keys: list[Key],
        x: str = "step",
    ) -> Chart:
        block = [
            Panel(x, axis_title(study, prefix, name), functools.partial(paint, name))
            for name in study.measures
        ]
        return line_chart((*words[:2], words[2] + bands), arrangement, block, keys)

    subject = subject_of(study)
    caption = f"{capitalised(subject)} averaged over all steps so far."
    mean = chart(("mean-regret", f"Mean {subject}", caption), "mean", _paint_mean, drift)
    caption = f"{capitalised(subject)} averaged over short stretches of steps:"
    words = "recent-regret", f"Recent {subject}", f"{caption} how good the rankings are just then."
    recent = chart(words, "recent", _paint_recent, drift)
    yield from (recent, mean) if drift else (mean, recent)
    caption = f"{capitalised(subject)} summed over all steps so far."
    caption += " Regret flattens once a learner stops erring."
    words = "cumulative-regret", f"Cumulative {subject}", caption
    yield chart(words, "cumulative", _paint_cumulative, drift)
    caption = f"Mean {subject} on logarithmic axes, where a power law is a straight line."
    if study.plug_in_measures:
        caption += " A measure that falls below zero keeps a linear axis."
    caption += _on_slopes(study.fit_window, max(shown, key=lambda one: one.marks[-1]))
    if bound:
        caption += " Dotted: the learner's bound; the perceptron's is Σξ/(αT) + 2R‖w*‖/(α√T)."
    # The reference line goes with utility regret, for which theory gives that slope.
    with_slopes = [
        name
        for name in sorted(study.measures, key=lambda name: name != "utility_regret")
        if not any(math.isnan(one.decay(name, study.fit_window).mean) for one in shown)
    ]
    paint = functools.partial(_paint_logs, study.fit_window, with_slopes[:1])
    keys = [*bound, *[("slope −1/2", _REFERENCE)] * bool(with_slopes)]
    x = "step after the warm-up" if any(study.values("warm_up")) else "step"
    yield chart(("log-log", "Rate of decay", caption), "mean", paint, keys, x)
    if all(run["test_curve"] for run in study.runs):
        caption = "NDCG@10 on queries that the learner never learns from; higher is better."
        panel = Panel("step", title_of("test_ndcg", study.titles), _paint_held_out)
        yield line_chart(("held-out", "Held-out NDCG", caption + bands), arrangement, [panel])


def _on_slopes(window: tuple[int, ...], curves: Curves) -> str:
    first, last = curves.fitted_span(window)
    if first >= last:
        return f" No slope is fitted, since the runs end before step {first:,}."
    span = f"from step {first:,} to {last:,}" if window else "to the last nine tenths of the run"
    return f" The numbers are slopes, fitted {span}."


def _paint(axes: Axes, lines: list[Line], band_of: Callable[[Curves], Band]) -> list[Band]:
    curves = [curves_of(line.entries[0]) for line in lines]
    bands = [band_of(one) for one in curves]
    draw_curves(axes, bands, lines)
    drifts = {str(one.facts[0]["drift_seconds"]): one.drift_steps() for one in curves}
    for begins, ends in filter(None, drifts.values()):
        axes.axvspan(begins, ends, color=_DRIFT, linewidth=1, zorder=0.4, gid=SPAN)
    axes.margins(x=0.01)
    return bands


def _fit(axes: Axes, bands: list[Band]) -> None:
    """Scale the y axis to what follows the first steps, whose values would flatten the rest."""
    settled = [band.mean[band.x - band.x[0] >= _SETTLING * np.ptp(band.x)] for band in bands]
    values = np.concatenate(settled)
    values = values[np.isfinite(values)]
    later = np.concatenate([band.mean[band.x >= band.x[-1] / 4] for band in bands])
    if not len(values):
        return
    low, high = values.min(), values.max()
    if low > 0 and np.nanmax(later) > _WIDE * np.nanmin(later):
        logarithmic(axes.yaxis, (low / 1.3, high * 1.3))
    elif not math.isclose(low, high):
        bottom, top = low - 0.1 * (high - low), high + 0.1 * (high - low)
        axes.set_ylim(max(0, bottom) if low >= 0 else bottom, top)


def _paint_mean(measure: str, axes: Axes, lines: list[Line]) -> None:
    _fit(axes, _paint(axes, lines, lambda curves: curves.running(measure)))


def _paint_recent(measure: str, axes: Axes, lines: list[Line]) -> None:
    _fit(axes, _paint(axes, lines, lambda curves: curves.windowed(measure)))
    for drawn, line in zip(axes.lines[-len(lines) :], lines):
        curves = curves_of(line.entries[0])
        EDGES[drawn] = curves.step_of(curves.windows)


def _paint_cumulative(measure: str, axes: Axes, lines: list[Line]) -> None:
    bands = _paint(axes, lines, lambda curves: curves.cumulative(measure))
    if _is_positive(bands):
        axes.set_ylim(bottom=0)


def _is_positive(bands: list[Band]) -> bool:
    """Whether the means are never below zero, and somewhere above it."""
    means = np.concatenate([band.mean for band in bands])
    return bool((means > 0).any() and not (means < 0).any())


def _paint_logs(
    window: tuple[int, ...], with_reference: list[str], measure: str, axes: Axes, lines: list[Line]
) -> None:
    all_curves = [curves_of(line.entries[0]) for line in lines]
    # A power law in the steps that the mean covers is straight only on an axis that counts those.
    whole = [one.running(measure)._replace(x=one.steps - one.step_of(0)) for one in all_curves]
    bands = []
    is_positive = _is_positive(whole)
    for line, curves, band in zip(lines, all_curves, whole):
        # The first steps are mostly chance, and zero has no logarithm.
        kept = curves.marks >= min(10, curves.marks[-1] / 10)
        kept &= band.mean > 0 if is_positive else True
        bands.append(Band(*(values[kept] for values in band)))
        if measure == "utility_regret" and curves.is_bounded:
            axes.plot(band.x[kept], curves.bound().mean(axis=0)[kept], **line.style | THEORY)
    draw_curves(axes, bands, lines, log_x=True)
    drawn, rates = (
        axes.lines[-len(lines) :],
        [one.decay(measure, window).mean for one in all_curves],
    )
    fitted = [at for at, rate in enumerate(rates) if is_positive and not math.isnan(rate)]
    if fitted and measure in with_reference:
        lowest = min(fitted, key=lambda at: whole[at].mean[-1])
        _draw_reference(axes, all_curves[lowest], whole[lowest], window)
    logarithmic(axes.xaxis)
    if is_positive:
        logarithmic(axes.yaxis)
    note_ends(axes, {drawn[at]: f"{-rates[at]:z.2f}".replace("-", "−") for at in fitted})


def _draw_reference(axes: Axes, curves: Curves, band: Band, window: tuple[int, ...]) -> None:
    """A line of slope −1/2 over the fitted steps, which starts a little under the curve."""
    steps = np.array(curves.fitted_span(window))
    x = curves.step_of(steps) - curves.step_of(0)
    axes.plot(x, 0.7 * np.interp(x[0], band.x, band.mean) * np.sqrt(x[0] / x), **_REFERENCE)


def _paint_held_out(axes: Axes, lines: list[Line]) -> None:
    bands = [held_out_curve(line.entries[0]) for line in lines]
    is_log = all(0 < band.x[0] <= band.x[-1] / _WIDE for band in bands)
    draw_curves(axes, bands, lines, log_x=is_log)
    if is_log:
        logarithmic(axes.xaxis)
    axes.margins(y=0.15)
