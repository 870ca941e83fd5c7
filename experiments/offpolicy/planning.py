"""How long an A/B test and an interleaving of two rankers would take, and how often each errs."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from regretlab.experiments.offpolicy.power import chance_of_wrong_pick, pages_for
from regretlab.experiments.offpolicy.rankers import Ranker
from regretlab.experiments.offpolicy.tables import Outcome
from regretlab.experiments.offpolicy.testbed import Testbed
from regretlab.experiments.statistics.estimates import estimate_mean
from regretlab.experiments.statistics.summaries import with_interval
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats

_AB, _INTERLEAVING = "A/B test", "interleaving"


def plan_tests(
    testbed: Testbed, rankers: Sequence[Ranker], power: float, budget: int | None, pages: int
) -> Outcome:
    """`pages` are simulated for each ranker and for their interleaving."""
    first, second = map(testbed.scores, rankers)
    clicks = [testbed.duel(one, one, pages).clicks for one in (first, second)]
    wins, gains = np.sign(testbed.duel(first, second, pages).leads), clicks[1] - clicks[0]
    # Each arm of an A/B test gets half of the pages.
    spreads = math.sqrt(2 * (clicks[0].var() + clicks[1].var())), float(wins.std())
    toward_better = 1 if gains.mean() >= 0 else -1
    rows = []
    for test, outcomes, spread in zip((_AB, _INTERLEAVING), (gains, wins), spreads):
        effect = float(toward_better * outcomes.mean() / spread) if spread else 0.0
        is_clear = _is_clear(outcomes)
        favours = rankers[int(outcomes.mean() > 0)].label if is_clear else "neither"
        if not spread and is_clear:  # one ranker wins every page
            effect = math.copysign(1.0, toward_better * outcomes.mean())
        rows.append((test, favours, pages_for(effect, power) if is_clear else math.nan, effect))
    tests = pd.DataFrame(rows, columns=["test", "favours", "pages", "effect"])
    tests["budget"] = budget or int(np.nan_to_num(tests["pages"].min(), nan=pages))
    wrong = chance_of_wrong_pick(tests["effect"], tests["budget"])
    tests["picks_wrong"] = wrong if _is_clear(gains) else math.nan
    values = pd.DataFrame(
        {"ranker": one.label} | with_interval("clicks_per_request", estimate_mean(own))
        for one, own in zip(rankers, clicks)
    )
    configuration = testbed.configuration
    return Outcome(
        {"tests": tests, "rankers": values},
        f"{rankers[0].label} against {rankers[1].label}; {configuration.data_source.kind}; the "
        f"{configuration.user.label} user; power {power:g}; {pages:,} simulated pages each.",
        list(_findings(tests, values, gains)),
        [*testbed.notes, *_assumptions(testbed, rankers)],
        configuration.data_source.digests,
        [*configuration.components.values(), *(one.learner for one in rankers if one.learner)],
    )


def check_order(rankers: Sequence[Ranker], power: float) -> None:
    if len(rankers) != 2:
        raise InputError(f"a plan needs two rankers, each given with --ranker, not {len(rankers)}")
    if not 0.5 <= power < 1:
        raise InputError(f"power = {power}: must be at least 0.5, and less than 1")


def _is_clear(outcomes: Floats) -> bool:
    estimate = estimate_mean(outcomes)
    return abs(estimate.mean) > estimate.margin()


def _findings(tests: pd.DataFrame, values: pd.DataFrame, gains: Floats) -> Iterator[str]:
    ab, interleaving = tests.itertuples()
    gain, least = estimate_mean(gains), values["clicks_per_request"].min()
    if ab.favours == "neither":
        yield (
            f"The two rankers' clicks differ by less than {abs(gain.mean) + gain.margin():.2g} a "
            "request, too little to plan an A/B test for. More --pages may tell them apart."
        )
    else:
        fewest, most = (
            ab.pages * (1 + way * gain.margin() / abs(gain.mean)) ** -2 for way in (1, -1)
        )
        share = f" ({abs(gain.mean) / least:.1%})" if least else ""
        yield (
            f"{ab.favours} gets {abs(gain.mean):.3g} more clicks per request{share}. An A/B test "
            f"needs {ab.pages:,.0f} pages to show that; the simulation's own error allows "
            f"{fewest:,.0f} to {most:,.0f}."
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


def _assumptions(testbed: Testbed, rankers: Sequence[Ranker]) -> Iterator[str]:
    if any(one.learner for one in rankers):
        yield f"A learner learns from this user for {testbed.warm_up:,} steps, and is then frozen."
    yield (
        "The user is simulated, and her pages are independent. A live test that splits by person "
        "needs more pages. Under about 100 pages, the counts are rough."
    )
