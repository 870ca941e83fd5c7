"""Writes the report's sentences on the effects of feedback quality (α), noise, drifting tastes and
users who give up, on whether learners kept their regret bounds, and on the learners' speeds."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from regretlab.environments.readers.text import counted
from regretlab.experiments.reporting.sweeps import MOST_LEARNERS
from regretlab.experiments.reporting.wording import (
    condition_suffix,
    listed,
    number,
    title_of,
    with_margin,
)
from regretlab.experiments.statistics.comparisons import paired_test
from regretlab.experiments.statistics.curves import curves_of
from regretlab.experiments.statistics.estimates import estimate_mean
from regretlab.experiments.statistics.samples import alpha_exponent, realised_alpha, samples_of
from regretlab.experiments.statistics.study import Entry, Study, grouped

_NOTABLY_FASTER = 3
_BY_FEELING = " With noise, the nominal α holds only for what the user feels."


def effects(study: Study) -> Iterator[str]:
    yield from _alpha(study)
    if len(study.learners) <= MOST_LEARNERS:
        yield from _floor(study)
        yield from _drift(study)
        yield from _patience(study)
    yield from _bound(study)
    yield from _speed(study)


def _first_of_each_learner(entries: list[Entry]) -> list[Entry]:
    return [group[0] for group in grouped(entries, lambda entry: entry.learner)]


def _alpha(study: Study) -> Iterator[str]:
    """In sweeps of α: how regret scales, and what share of it the feedback really made good."""
    if not study.is_numeric("alpha"):
        return
    entries = sorted(study.only({"alpha": study.values("alpha")}).entries, key=_nominal)
    sweeps = grouped(entries, lambda entry: (entry.learner, condition_suffix(entry, "alpha")))
    sweeps = [one for one in sweeps if len(one) > 1 and one[0].has("utility_regret")]
    falling, rising = [], []
    for low, *_, high in sweeps:
        change = paired_test(samples_of(study), high, low, "utility_regret", len(sweeps))
        who = f"{low.learner}{condition_suffix(low, 'alpha')}"
        realised = " and ".join(
            f"{with_margin(realised_alpha(one))} at α = {_nominal(one):g}" for one in (low, high)
        )
        if change.is_clear and change.estimate.mean > 0:
            rising.append(
                f"{who} has more utility regret at α = {_nominal(high):g} than at"
                f" α = {_nominal(low):g}.{_BY_FEELING if low.settings['noise'] else ''} The share"
                f" of the regret that the answers truly make good, the realised α, is {realised}."
            )
        elif not math.isnan((exponent := alpha_exponent(study, low)).mean):
            falling.append(
                f"For {who}, utility regret goes as α to the power"
                f" {number(-exponent.mean, exponent.margin(), 2)}. The realised α is {realised}."
            )
    yield from (*falling[:MOST_LEARNERS], *rising[:MOST_LEARNERS])


def _nominal(entry: Entry) -> float:
    return entry.settings["alpha"]


def _floor(study: Study) -> Iterator[str]:
    """At the highest noise, set the late regret beside the noise (slack) term of the bound."""
    if not study.is_numeric("noise"):
        return
    for entry in _first_of_each_learner(study.only({"noise": max(study.values("noise"))}).entries):
        if (curves := curves_of(entry)).is_bounded:
            yield (
                f"{entry.learner}'s utility regret in the last quarter of the run"
                f"{condition_suffix(entry)} is"
                f" {with_margin(curves.last_quarter('utility_regret'))}; the bound's slack term is"
                f" {with_margin(estimate_mean(curves.slack_term()[:, -1]))}."
            )


def _drift(study: Study) -> Iterator[str]:
    drifting = [entry for entry in study.entries if curves_of(entry).drift_steps()]
    for measure, entry in itertools.product(
        study.headline_measures, _first_of_each_learner(drifting)
    ):
        curves = curves_of(entry)
        steps, means = curves.drift_steps(), curves.windowed(measure).mean
        ends = curves.step_of(curves.windows[1:])
        if steps is None or not ends[0] < steps[0] < ends[-2]:
            continue
        before, after = means[ends < steps[0]], means[ends >= steps[0]]
        worst = after.min() if study.is_higher_better(measure) else after.max()
        yield (
            f"{entry.learner}'s recent {title_of(measure, study.titles)}{condition_suffix(entry)}"
            f" is {number(before[-1])} before the drift, {number(worst)} at its worst after it,"
            f" and {number(after[-1])} at the end."
        )


def _patience(study: Study) -> Iterator[str]:
    samples, shares = samples_of(study), []
    for entry in _first_of_each_learner([one for one in study.entries if "served" in samples[one]]):
        served = samples[entry]["served"].estimate()
        share = number(100 * served.mean, 100 * served.margin(), 1)
        shares.append(f"{share}% for {entry.learner}{condition_suffix(entry)}")
    if shares:
        yield f"Users give up. The share of requests served is {listed(shares)}."


def _bound(study: Study) -> Iterator[str]:
    bounded = [entry for entry in study.entries if all(entry.each("bound_scale"))]
    for own in grouped(bounded, lambda entry: entry.learner):
        ratios = (c.sums["utility_regret"] / c.marks / c.bound() for c in map(curves_of, own))
        shares = np.concatenate([ratio.max(axis=1) for ratio in ratios])
        learner, runs, peak = own[0].learner, counted(len(shares), "run"), f"{shares.max():.0%}"
        if shares.max() > 1:
            yield f"{learner} exceeds its bound in {np.sum(shares > 1)} of {runs}."
        else:
            yield f"{learner} stays under its bound in {runs}, and peaks at {peak} of it."


def _speed(study: Study) -> Iterator[str]:
    rivals = study.conditions[0]
    slowest, fastest = (pick(rivals, key=lambda entry: entry.speed) for pick in (min, max))
    ratio = fastest.speed / slowest.speed
    if ratio >= _NOTABLY_FASTER:
        speeds = [number(float(f"{one.speed:.2g}")) for one in (fastest, slowest)]
        yield (
            f"{fastest.learner} is {ratio:,.0f} times as fast as {slowest.learner}"
            f"{condition_suffix(fastest)}: {speeds[0]} against {speeds[1]} steps a second."
        )
