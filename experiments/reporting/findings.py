"""Says who wins, by how much and how surely. No sentence pools different conditions."""

import math
from collections import Counter
from collections.abc import Iterator

from regretlab.experiments.reporting.wording import (
    condition_of,
    counted,
    listed,
    number,
    stated,
    title_of,
)
from regretlab.experiments.statistics.layout import REGRETS, Study
from regretlab.experiments.statistics.winners import Verdict, verdicts

_UNTESTED = "but without more seeds or users that may be chance"


def rankings(study: Study) -> Iterator[str]:
    """A sentence or two for each measure, the leading one first."""
    for measure in study.compared:
        found = verdicts(study, measure)
        contests = [verdict for verdict in found if verdict.rivals]
        if len(found) == 1:
            yield _single(found[0])
        elif contests:
            yield _tally(contests)
        elif found and not any(map(study.is_numeric, study.swept)):
            yield _span(found)


def _best(measure: str) -> str:
    return f"the {'least' if measure in REGRETS else 'highest'} {title_of(measure)}"


def _single(verdict: Verdict) -> str:
    best, value = verdict.best.learner, stated(verdict.estimate)
    if not verdict.rivals:
        return f"{best} has a mean {title_of(verdict.measure)} of {value}."
    claim = f"{best} has {_best(verdict.measure)}, {value}"
    if verdict.level:
        tied = listed([best, *(rival.learner for rival in verdict.level)])
        return f"No clear winner: {tied} tie for {_best(verdict.measure)}, {value}."
    if not verdict.is_testable:
        return f"{claim}, {_UNTESTED}."
    if verdict.unbeaten:
        names = [rival.learner for rival in verdict.unbeaten]
        others = listed(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} others"])
        return f"No clear winner: {claim}, but cannot be told apart from {others}."
    runner_up = verdict.difference(verdict.rivals[0])
    lead = number(abs(runner_up.estimate.mean), runner_up.estimate.margin(runner_up.family))
    rival = runner_up.first.learner
    rival = f"the runner-up, {rival}," if len(verdict.rivals) > 1 else rival
    surely = _p(runner_up.estimate.p_value(runner_up.family))
    return f"{claim}. It leads {rival} by {lead} ({_percent(_lead(verdict))}; {surely})."


def _span(found: list[Verdict]) -> str:
    """Where there is nobody to compare with, and no setting to follow from low to high."""
    ends = (pick(found, key=lambda verdict: verdict.estimate.mean) for pick in (min, max))
    low, high = (
        f"{stated(one.estimate)} ({one.best.learner}, {condition_of(one.best.condition)})"
        for one in ends
    )
    return f"The mean {title_of(found[0].measure)} ranges from {low} to {high}."


def _tally(contests: list[Verdict]) -> str:
    best, total = _best(contests[0].measure), len(contests)
    if not any(verdict.is_testable for verdict in contests):
        firsts = Counter(
            "a tie" if one.level else one.best.learner for one in contests
        ).most_common()
        counts = listed(f"{learner} in {count}" for learner, count in firsts)
        return f"Of {total} conditions, {best} goes to {counts}, {_UNTESTED}."
    won = [verdict for verdict in contests if not verdict.unbeaten]
    if not won:
        return f"No learner clearly has {best} in any of the {total} conditions."
    clauses: list[str] = []
    for learner, count in Counter(verdict.best.learner for verdict in won).most_common():
        own = [verdict for verdict in won if verdict.best.learner == learner]
        leads = sorted(map(_lead, own))
        by = " to ".join(dict.fromkeys(map(_percent, (leads[0], leads[-1]))))
        where = (
            f"in all {total} conditions" if count == total else f"in {count} of {total} conditions"
        )
        if count <= 2 and count < total:
            where = "at " + " and at ".join(condition_of(one.best.condition) for one in own)
        claim = "does" if clauses else f"clearly has {best}"
        clauses.append(f"{learner} {claim} {where}, by {by}")
    if len(won) < total:
        clauses.append(f"there is no clear winner in {counted(total - len(won), 'condition')}")
    return f"{'; '.join(clauses)}."


def _lead(verdict: Verdict) -> float:
    """Over the runner-up, as a share of the runner-up's value."""
    gap = verdict.difference(verdict.rivals[0]).estimate.mean
    theirs = verdict.estimate.mean + gap
    return abs(gap / theirs) if theirs else math.inf


def _percent(share: float) -> str:
    return f"{share:.{0 if 0.095 <= share < 0.995 else 1}%}"


def _p(value: float) -> str:
    return "corrected p < 0.001" if value < 0.001 else f"corrected p = {value:.2g}"
