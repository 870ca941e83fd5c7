"""The `plan` command: the sample size and error rate of an online test of two rankers.

It simulates an A/B test, and an interleaving, in which each page mixes both rankings.
"""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from regretlab.environments.impressions.world import FittedQueries
from regretlab.environments.users.fitted import Fitted
from regretlab.experiments.offpolicy.deciding import cannot_tell
from regretlab.experiments.offpolicy.fitted_gap import FittedGap
from regretlab.experiments.offpolicy.intervals import Interval
from regretlab.experiments.offpolicy.power import chance_of_wrong_pick, pages_for
from regretlab.experiments.offpolicy.rankers import Ranker
from regretlab.experiments.offpolicy.tables import Outcome
from regretlab.experiments.offpolicy.testbed import Testbed
from regretlab.experiments.statistics.columns import with_ends
from regretlab.experiments.statistics.estimates import estimate_mean
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats

_AB, _INTERLEAVING = "A/B test", "interleaving"
_VALUES = ["ranker", *with_ends("clicks_per_request")]


def plan_tests(
    testbed: Testbed, rankers: Sequence[Ranker], power: float, budget: int | None, pages: int
) -> Outcome:
    """Simulate `pages` pages for each ranker and for their interleaving, and size both tests."""
    first, second = scores = list(map(testbed.scores, rankers))
    clicks = [testbed.duel(one, one, pages).clicks for one in scores]
    wins, gains = np.sign(testbed.duel(first, second, pages).leads), clicks[1] - clicks[0]
    values = [Interval(*estimate_mean(one).interval()) for one in clicks]
    gain, lead = (Interval(*estimate_mean(one).interval()) for one in (gains, wins))
    signs = [gain.sign, lead.sign]
    if gap := _fitted_gap(testbed, rankers, scores):
        values, gain, signs = gap.values, gap.gain, [gap.sign, lead.sign * abs(gap.sign)]
    # Each arm of an A/B test gets half of the pages.
    spreads = math.sqrt(2 * (clicks[0].var() + clicks[1].var())), float(wins.std())
    labels = [one.label for one in rankers]
    tests = _tests(labels, [gain.mean, lead.mean], spreads, signs, power)
    tests["budget"] = budget or int(np.nan_to_num(tests["pages"].min(), nan=pages))
    wrong = chance_of_wrong_pick(tests["effect"], tests["budget"])
    tests["picks_wrong"] = wrong if signs[0] else math.nan
    table = pd.DataFrame([(label, *one) for label, one in zip(labels, values)], columns=_VALUES)
    tables = {"tests": tests, "rankers": table}
    findings = list(_findings(tests, min(one.mean for one in values), gain))
    if gap:
        table["warning"] = "; ".join(gap.warnings)
        tables |= {"segments": _segments(gap, labels)} if gap.by_segment else {}
        findings = findings if gap.sign else [cannot_tell(labels[1], labels[0], gap.why_not())]
        if gap.off_policy_gain.mean * gain.mean < 0:
            findings.insert(1, _other_way(gap, labels))
    configuration = testbed.configuration
    return Outcome(
        tables,
        f"{labels[0]} against {labels[1]}; {configuration.data_source.kind}; the "
        f"{configuration.user.label} user; power {power:g}; {pages:,} simulated pages each.",
        findings,
        [*testbed.notes, *_assumptions(testbed, rankers, gap)],
        configuration.data_source.digests,
        [*configuration.components.values(), *(one.learner for one in rankers if one.learner)],
    )


def check_plan_arguments(rankers: Sequence[Ranker], power: float) -> None:
    """Refuse anything but two rankers and a power in [0.5, 1)."""
    if len(rankers) != 2:
        raise InputError(f"a plan needs two rankers, each given with --ranker, not {len(rankers)}")
    if not 0.5 <= power < 1:
        raise InputError(f"power = {power}: must be at least 0.5, and less than 1")


def _tests(
    labels: list[str], means: list[float], spreads: Sequence[float], signs: list[int], power: float
) -> pd.DataFrame:
    """Size each test from the second ranker's mean lead per page, its spread and its clear sign."""
    toward_better, rows = 1 if means[0] >= 0 else -1, []
    for test, mean, spread, sign in zip((_AB, _INTERLEAVING), means, spreads, signs):
        # Without any spread, one ranker wins every page or none does.
        effect = float(toward_better * (mean / spread if spread else sign))
        favours = labels[sign > 0] if sign else "neither"
        rows.append((test, favours, pages_for(effect, power) if sign else math.nan, effect))
    return pd.DataFrame(rows, columns=["test", "favours", "pages", "effect"])


def _fitted_gap(
    testbed: Testbed, rankers: Sequence[Ranker], scores: list[Floats]
) -> FittedGap | None:
    """The comparison with the error of the fit, if the user is a click model fitted to a log."""
    fitted = testbed.environment
    if not (isinstance(fitted, FittedQueries) and testbed.configuration.user.maker is Fitted):
        return None
    other_half = functools.cache(lambda number: fitted.refit(number, other_half=True))

    def retrained(ranker: Ranker, number: int) -> Floats:
        return testbed.changed(user=other_half(number)).scores(ranker)

    retrain = [functools.partial(retrained, one) if one.learner else None for one in rankers]
    return FittedGap.of(fitted, scores, retrain, testbed.spec.page_size)


def _segments(gap: FittedGap, labels: list[str]) -> pd.DataFrame:
    rows = [
        (*segment, label, *value)
        for segment, values in gap.by_segment.items()
        for label, value in zip([*labels, f"{labels[1]} − {labels[0]}"], values)
    ]
    return pd.DataFrame(rows, columns=["segment", "value", "requests", *_VALUES])


def _other_way(gap: FittedGap, labels: list[str]) -> str:
    mean, low, high = gap.off_policy_gain
    return (
        f"The log's own estimate points the other way than the fitted user: {labels[1]} less "
        f"{labels[0]} is {mean:.2g} clicks per request ({low:.2g} to {high:.2g}), against "
        f"{gap.gain.mean:.2g}."
    )


def _findings(tests: pd.DataFrame, least: float, gain: Interval) -> Iterator[str]:
    """The plan in sentences. `least` is the worse ranker's clicks per request."""
    ab, interleaving = tests.itertuples()
    smallest, largest = sorted([abs(gain.low), abs(gain.high)])
    if ab.favours == "neither":
        yield (
            f"The two rankers' clicks differ by less than {largest:.2g} a request, too little to "
            "plan an A/B test for. More --pages may tell them apart."
        )
    else:
        fewest, most = (ab.pages * (gain.mean / one) ** 2 for one in (largest, smallest))
        share = f" ({abs(gain.mean) / least:.1%})" if least else ""
        yield (
            f"{ab.favours} gets {abs(gain.mean):.3g} more clicks per request{share}, with a 95% "
            f"interval of {smallest:.2g} to {largest:.2g}. An A/B test needs {ab.pages:,.0f} pages "
            f"to show that; the interval allows {fewest:,.0f} to {most:,.0f}."
        )
    needed = f"{interleaving.pages:,.0f}"
    if interleaving.favours == "neither":
        yield "Interleaving favours neither ranker."
    elif ab.favours in ("neither", interleaving.favours):
        yield f"Interleaving favours {interleaving.favours}, and needs {needed} pages."
    else:
        yield (
            f"Interleaving settles on the wrong ranker: after {needed} pages it "
            f"favours {interleaving.favours}, which gets fewer clicks."
        )
    if ab.favours != "neither":
        yield (
            f"After {ab.budget:,} pages, the A/B test has the wrong ranker ahead "
            f"{ab.picks_wrong:.1%} of the time, and interleaving {interleaving.picks_wrong:.1%}."
        )


def _assumptions(
    testbed: Testbed, rankers: Sequence[Ranker], gap: FittedGap | None
) -> Iterator[str]:
    if any(one.learner for one in rankers):
        steps = testbed.training_steps
        yield f"A learner learns from this user for {steps:,} steps, and is then frozen."
    if gap:
        yield "The intervals include the error of the fit, and what the log hardly showed."
    yield "The plan is for a test that assigns each page at random, not each person."
