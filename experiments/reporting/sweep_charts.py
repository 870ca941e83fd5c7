"""Figures of the measures against a swept numeric setting, the length of the user's history or the
item's popularity; and of the realised feedback quality α against the α that was set."""

import functools
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes

from regretlab.experiments.reporting.canvas import INK, logarithmic, name_places, tick_label
from regretlab.experiments.reporting.charts import REALISED_ALPHA, Chart, Panel, line_chart
from regretlab.experiments.reporting.lines import THEORY, Line, arrange, draw_curves, draw_points
from regretlab.experiments.reporting.step_charts import BOUND_KEY
from regretlab.experiments.reporting.wording import axis_title, capitalised, subject_of, title_of
from regretlab.experiments.statistics.breakdowns import EDGES, breakdowns, grouping_columns
from regretlab.experiments.statistics.curves import Band, curves_of
from regretlab.experiments.statistics.estimates import Estimate, estimate_mean
from regretlab.experiments.statistics.samples import realised_alpha, samples_of
from regretlab.experiments.statistics.study import Entry, Study

_UNITS = dict.fromkeys(("delay", "refresh", "think", "drift_at", "drift_over"), " (seconds)")
_UNITS["noise"] = " (σ)"
_GROUPS = {
    "history_length": ("items in the user's history", "new users against long-standing ones"),
    "name_count": ("steps with the item in the whole log", "rare items against popular ones"),
}

Measure = Callable[[Entry], Estimate]


class _Sweep:
    """The x axis of one numeric setting. Values that span decades are spaced evenly."""

    def __init__(self, study: Study, setting: str, may_space_evenly: bool = True) -> None:
        self._setting, self._values = setting, sorted(study.values(setting))
        gaps = np.diff(self._values)
        self._evenly = may_space_evenly and len(gaps) > 1 and gaps.max() > 12 * gaps.min()
        self.title = title_of(setting) + _UNITS.get(setting, "")

    def band(self, line: Line, measure: Measure) -> Band:
        entries = sorted(line.entries, key=lambda entry: entry.settings[self._setting])
        values = np.array([entry.settings[self._setting] for entry in entries])
        x = np.searchsorted(self._values, values) if self._evenly else values
        return Band.of(x, list(map(measure, entries)))

    def panel(self, y: str, measure: Measure, theory: Measure | None = None) -> Panel:
        def paint(axes: Axes, lines: list[Line]) -> None:
            for line in lines:
                draw_points(axes, self.band(line, measure), line.style)
                if theory and any(curves_of(entry).is_bounded for entry in line.entries):
                    axes.plot(*self.band(line, theory)[:2], **line.style | THEORY)
            if self._evenly:
                name_places(axes, range(len(self._values)), map(tick_label, self._values), most=8)
            if theory is _bound:
                logarithmic(axes.yaxis)

        return Panel(self.title, y, paint)


def sweep_charts(study: Study) -> Iterator[Chart]:
    for setting in filter(study.is_numeric, study.swept):
        yield _against(study, setting)


def _against(study: Study, setting: str) -> Chart:
    """Chart the whole-run means against one setting, with the learners' bounds where they apply."""
    sweep, samples = _Sweep(study, setting), samples_of(study)
    has_utility, subject = "utility_regret" in study.measures, subject_of(study)
    bounded = has_utility and any(run["bound_scale"] is not None for run in study.runs)

    def mean(measure: str) -> Measure:
        return lambda entry: samples[entry][measure].estimate()

    columns = [
        sweep.panel(
            axis_title(study, "mean", name),
            mean(name),
            _bound if (setting, name) == ("alpha", "utility_regret") and bounded else None,
        )
        for name in study.measures
    ]
    caption, keys = f"Mean {subject} over the whole run.", []
    if setting == "alpha" and bounded:
        caption += " Dotted: the learner's bound after the last step."
        keys = [BOUND_KEY]
    if setting == "noise" and has_utility:
        columns.insert(0, sweep.panel("late utility regret", _late, _slack_term))
        caption = f"First: the floor, taken as the last quarter's regret. Others: {caption.lower()}"
        if bounded:
            keys = [("the bound's slack term, Σξ/(αT)", THEORY | {"color": INK})]
    if any("served" in one for one in samples.values()):
        everyone = Estimate(1.0)
        served = sweep.panel(
            "share of requests served",
            lambda entry: mean("served")(entry) if "served" in samples[entry] else everyone,
        )
        columns.append(served)
    name, title = setting.replace("_", "-"), f"{capitalised(subject)} against {title_of(setting)}"
    caption += " Bars are 95% intervals." if study.has_intervals else ""
    words = f"against-{name}", title, caption
    return line_chart(words, arrange(study, setting), columns, keys)


def _at_the_end(entry: Entry, term: Callable[..., np.ndarray]) -> Estimate:
    curves = curves_of(entry)
    return estimate_mean(term(curves)[:, -1]) if curves.is_bounded else Estimate(np.nan)


def _bound(entry: Entry) -> Estimate:
    return _at_the_end(entry, lambda curves: curves.bound())


def _slack_term(entry: Entry) -> Estimate:
    return _at_the_end(entry, lambda curves: curves.slack_term())


def _late(entry: Entry) -> Estimate:
    return curves_of(entry).last_quarter("utility_regret")


def alpha_charts(study: Study) -> Iterator[Chart]:
    if not study.is_numeric("alpha"):
        return
    points = _Sweep(study, "alpha", may_space_evenly=False)

    def paint(noisy: bool, axes: Axes, lines: list[Line]) -> None:
        axes.plot([0, 1], [0, 1], color=INK, **THEORY)
        for line in lines:
            if bool(line.entries[0].settings["noise"]) == noisy:
                draw_points(axes, points.band(line, realised_alpha), line.style)

    # Noise can take the ratio far below zero, which would flatten the other lines.
    titles = {False: "realised α without noise", True: "realised α with noise"}
    kinds = sorted({bool(noise) for noise in study.values("noise")} or {False})
    columns = [
        Panel("nominal α", titles[noisy], functools.partial(paint, noisy)) for noisy in kinds
    ]

    keys = [("realised = nominal", THEORY | {"color": INK})]
    yield line_chart(REALISED_ALPHA, arrange(study, "alpha"), columns, keys)


def breakdown_charts(study: Study) -> Iterator[Chart]:
    columns = min(map(grouping_columns, study.entries), key=len)
    if not columns:
        return
    block = [
        Panel(
            _GROUPS[column][0],
            axis_title(study, "mean", name),
            functools.partial(_paint_groups, column, name),
        )
        for name in study.measures
        for column in columns
    ]
    shown = ", and ".join(_GROUPS[column][1] for column in columns)
    caption = f"Steps in groups, each from its tick up to the next: {shown}."
    words = "breakdown", f"{capitalised(subject_of(study))} by group of steps", caption
    shape = (len(study.measures), len(columns)) if len(columns) > 1 else None
    yield line_chart(words, arrange(study), block, shape=shape)


def _paint_groups(column: str, measure: str, axes: Axes, lines: list[Line]) -> None:
    bands = [breakdowns(line.entries[0])[column, measure] for line in lines]
    draw_curves(axes, bands, lines)
    groups = np.unique(np.concatenate([band.x for band in bands])).astype(int)
    name_places(axes, groups, map(tick_label, EDGES[groups]))
    # A measure's panels share one scale, so that a flat one looks flat.
    for line in lines:
        for (_, name), band in breakdowns(line.entries[0]).items():
            if name == measure:
                axes.update_datalim(np.c_[band.x, band.mean], updatex=False)
    axes.margins(y=0.1)
