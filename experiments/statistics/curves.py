"""Learning curves: running, windowed and cumulative measures with 95% intervals, sampled at no more
than a few hundred step counts ("marks"). Also a learner's regret bound along the steps."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretlab.experiments.statistics.bootstrap import user_degrees_of_freedom, user_error
from regretlab.experiments.statistics.estimates import Estimate, estimate_mean, t_quantile
from regretlab.experiments.statistics.row_groups import IdNumbering, padded, read_steps
from regretlab.experiments.statistics.study import Entry, Facts, cached, recorded_by, step_of
from regretlab.simulator.bound import Bound, alpha_of_bound, slack_of
from regretlab.simulator.protocols import Floats, Ints

_LOG_MARKS = 80
_WINDOWS, _WINDOWS_IN_A_DRIFT = 40, 100
_SHORTEST_FIT = 20  # steps


class Band(NamedTuple):
    """A curve, with the half-width of a 95% interval at each point."""

    x: np.ndarray
    mean: Floats
    margin: Floats  # of a 95% interval at each point; NaN where there is none

    @classmethod
    def over_runs(cls, x: np.ndarray, values: Floats, user_margins: Floats | None = None) -> "Band":
        """Average `values` over runs (rows). `user_margins`, also by run, widen the interval."""
        runs, margin = len(values), np.full(len(x), math.nan)
        if runs > 1:
            margin = t_quantile(runs - 1) * values.std(axis=0, ddof=1) / math.sqrt(runs)
        if user_margins is not None:
            margin = np.hypot(np.nan_to_num(margin), user_margins.mean(axis=0))
        return cls(x, values.mean(axis=0), margin)

    @classmethod
    def of(cls, x: np.ndarray, estimates: list[Estimate]) -> "Band":
        means, margins = np.array([(one.mean, one.margin()) for one in estimates]).T
        return cls(x, means, margins)


@dataclass(frozen=True)
class Curves:
    """A configuration's measures along its steps, up to the end of its shortest run.

    Arrays have a row for each run.
    """

    facts: list[Facts]
    marks: Ints  # the counts of recorded steps at which the curves are sampled
    windows: Ints  # the edges of equally long windows: 0 and some of the marks
    sums: dict[str, Floats]  # of each measure, up to each mark
    slack: Floats  # Σξ up to each mark, where ξ = max(0, α·utility_regret − feedback_gain)
    times: Floats  # the simulated time at each mark
    running_margins: dict[str, Floats]  # from the bootstrap over users; empty without one
    window_margins: dict[str, Floats]

    @property
    def steps(self) -> Ints:
        return self.step_of(self.marks)

    def step_of(self, recorded: Any) -> np.ndarray:
        """Convert counts of recorded steps to step numbers. With `sample`, these are expected."""
        return step_of(self.facts[0], recorded)

    def running(self, measure: str) -> Band:
        """The mean of all steps so far."""
        means = self.sums[measure] / self.marks
        return Band.over_runs(self.steps, means, self.running_margins.get(measure))

    def cumulative(self, measure: str) -> Band:
        steps, mean, margin = self.running(measure)
        counted = steps - step_of(self.facts[0], 0)
        return Band(steps, mean * counted, margin * counted)

    def windowed(self, measure: str) -> Band:
        """The mean within each window of steps."""
        means = np.diff(self._sums_at(measure, self.windows)) / np.diff(self.windows)
        middles = self.step_of((self.windows[:-1] + 1 + self.windows[1:]) / 2)
        return Band.over_runs(middles, means, self.window_margins.get(measure))

    def last_quarter(self, measure: str) -> Estimate:
        """The mean over the last quarter of the run, which shows where the measure levels off."""
        ends = self.windows[[(len(self.windows) - 1) * 3 // 4, -1]]
        return estimate_mean(np.diff(self._sums_at(measure, ends))[:, 0] / np.diff(ends))

    def fitted_span(self, window: tuple[int, ...]) -> tuple[float, float]:
        """The part of the window that the run covers. By default its last nine tenths."""
        last = int(self.marks[-1])
        return (window[0], min(window[1], last)) if window else (last / 10, last)

    def decay(self, measure: str, window: tuple[int, ...] = ()) -> Estimate:
        """The r in mean ∝ T^−r, fitted on log–log axes within a window of recorded steps."""
        first, last = self.fitted_span(window)
        if self.marks[-1] < _SHORTEST_FIT or first >= last:
            return Estimate(math.nan)
        at = np.geomspace(first, last, 20).round()
        return falling_exponent(at, self._sums_at(measure, at) / at)

    @property
    def is_bounded(self) -> bool:
        return all(run["bound_scale"] is not None for run in self.facts)

    def slack_term(self) -> Floats:
        """The bound's term Σξ/(αT), by run and mark."""
        return self.slack / (alpha_of_bound(self.facts[0]["alpha"]) * self.marks)

    def bound(self) -> Floats:
        """The learner's bound on mean utility regret, by run and mark."""
        bounds = (Bound(run["bound_scale"], run["bound_offset"]) for run in self.facts)
        alpha = alpha_of_bound(self.facts[0]["alpha"])
        return np.array(
            [one.on_mean_regret(slack, alpha, self.marks) for one, slack in zip(bounds, self.slack)]
        )

    def drift_steps(self) -> tuple[float, float] | None:
        """The earliest step at which the drift starts in any run, and the latest of its ends."""
        seconds = self.facts[0]["drift_seconds"]
        if not seconds or seconds[1] <= self.times.min() or seconds[0] >= self.times.max():
            return None
        steps = np.array([np.interp(seconds, times, self.steps) for times in self.times])
        return float(steps.min()), float(steps.max())

    def _sums_at(self, name: str, counts: np.ndarray) -> Floats:
        marks = np.r_[0, self.marks]
        return np.array([np.interp(counts, marks, np.r_[0, row]) for row in self.sums[name]])


def falling_exponent(x: np.ndarray, values: Floats) -> Estimate:
    """The r in value ∝ x^−r, fitted to each run (a row). There is none unless all are above 0."""
    if not (values.size and (values > 0).all()):
        return Estimate(math.nan)
    return estimate_mean(-np.polyfit(np.log(x), np.log(values).T, 1)[0])


@cached
def curves_of(entry: Entry) -> Curves:
    """Read the steps of the entry's runs, and sum each measure up to each mark."""
    length = int(min(entry.each("steps")))
    count = _WINDOWS_IN_A_DRIFT if entry.settings["drift"] else _WINDOWS
    windows = np.unique(np.linspace(0, length, count + 1).round().astype(int))
    marks = np.union1d(windows[1:], np.geomspace(1, length, _LOG_MARKS).round().astype(int))
    marks = np.union1d(marks, _round_marks(entry.runs[0], length))
    totals = np.array([_totals_at(run, entry.measures, marks) for run in entry.runs])
    times, slack, *sums = totals.transpose(1, 0, 2)
    margins: tuple[dict[str, Floats], ...] = ({}, {})
    if entry.resamples_users:
        by_run = [_user_margins(run, entry.measures, marks, windows) for run in entry.runs]
        margins = tuple(
            dict(zip(entry.measures, np.transpose(kind, (2, 0, 1)))) for kind in zip(*by_run)
        )
    by_measure = dict(zip(entry.measures, sums))
    return Curves(entry.runs, marks, windows, by_measure, slack, times, *margins)


def _round_marks(run: Facts, length: int) -> Ints:
    """The marks at the round step numbers where a linear or a logarithmic axis may have a tick."""
    first, last = step_of(run, 0), step_of(run, length)
    unit = 10 ** math.floor(math.log10(max(1, (last - first) / 6)))
    linear = np.arange(first // unit, last // unit + 1) * unit
    logarithmic = np.outer(10.0 ** np.arange(math.log10(last) + 1), (1, 1.5, 2, 3, 5, 7))
    marks = recorded_by(run, np.append(linear, logarithmic)).round().astype(int)
    return marks[(marks > 0) & (marks <= length)]


def _totals_at(run: Facts, measures: list[str], marks: Ints) -> Floats:
    """A column for each mark: the time, the slack so far, and each measure's sum so far."""
    totals, before, done = np.empty((2 + len(measures), len(marks))), np.zeros(1 + len(measures)), 0
    for steps in read_steps(run["file"], ["time", *measures, "feedback_gain"]):
        slack = slack_of(steps, alpha_of_bound(run["alpha"]))
        here = (marks > done) & (marks <= done + len(slack))
        rows = marks[here] - done - 1
        totals[0, here] = steps["time"][rows]
        for place, values in enumerate([slack, *(steps[name] for name in measures)]):
            running = before[place] + np.cumsum(values)
            totals[1 + place, here], before[place] = running[rows], running[-1]
        done += len(slack)
    return totals


def _user_margins(
    run: Facts, measures: list[str], marks: Ints, windows: Ints
) -> tuple[list[Floats], list[Floats]]:
    """Interval half-widths over users, for the means up to each mark and within each window."""
    users, done = IdNumbering(), 0
    totals = before_window = np.zeros((1 + len(measures), 0))
    running, windowed = [], []
    for steps in read_steps(run["file"], measures, users):
        length = len(steps["user"])
        totals, before_window = padded(totals, len(users)), padded(before_window, len(users))
        rows = np.array([np.ones(length), *(steps[name] for name in measures)])
        ends = np.union1d(marks[(marks > done) & (marks < done + length)] - done, length)
        for start, end in zip(np.r_[0, ends], ends):
            who = steps["user"][start:end]
            totals += [np.bincount(who, row[start:end], len(users)) for row in rows]
            if done + end in marks:
                running.append(user_margins(totals))
            if done + end in windows:
                windowed.append(user_margins(totals - before_window))
                before_window = totals.copy()
        done += length
    return running, windowed


def user_margins(totals: Floats) -> Floats:
    """95% half-widths by measure. `totals` has a column per user: her steps, then her sums."""
    steps, *measures = totals
    return t_quantile(user_degrees_of_freedom(steps)) * np.array(
        [user_error(one, steps) for one in measures]
    )
