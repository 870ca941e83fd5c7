"""Says who wins, by how much and how surely. No sentence pools different conditions."""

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
from regretlab.experiments.statistics.comparisons import seed_warning
from regretlab.experiments.statistics.layout import Study
from regretlab.experiments.statistics.winners import Verdict, verdicts


def rankings(study: Study, measures: list[str] | None = None) -> Iterator[str]:
    """A verdict on each of these measures; by default on all, the leading one first."""
    for measure in measures or study.compared:
        found = verdicts(study, measure)
        contests = [verdict for verdict in found if verdict.rivals]
        tests = [test for verdict in contests for test in verdict.rivals.values()]
        if len(found) == 1 or contests:
            text = _single(found[0]) if len(found) == 1 else _across_conditions(contests)
            yield f"{text} {seed_warning(tests, study.command)}".strip()
        elif found and not any(map(study.is_numeric, study.swept)):
            yield _span(found)


def _best(verdict: Verdict) -> str:
    is_higher_better = verdict.study.is_higher_better(verdict.measure)
    return f"the {'highest' if is_higher_better else 'least'} {title_of(verdict.measure)}"


def _why_untested(contests: list[Verdict]) -> str:
    if all(test.lacks_spread for verdict in contests for test in verdict.rivals.values()):
        return "but the lead never varies, which leaves no spread to test it against"
    return "but without more seeds or users that may be chance"


def _single(verdict: Verdict) -> str:
    best, value = verdict.best.learner, stated(verdict.estimate)
    if not verdict.rivals:
        return f"{best} has a mean {title_of(verdict.measure)} of {value}."
    claim = f"{best} has {_best(verdict)}, {value}"
    if verdict.tied:
        tied = listed([best, *(rival.learner for rival in verdict.tied)])
        return f"No clear winner: {tied} tie for {_best(verdict)}, {value}."
    if not verdict.is_testable:
        return f"{claim}, {_why_untested([verdict])}."
    if verdict.unbeaten:
        names = [rival.learner for rival in verdict.unbeaten]
        others = listed(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} others"])
        return f"No clear winner: {claim}, but cannot be told apart from {others}."
    test, rival = verdict.rivals[verdict.runner_up], verdict.runner_up.learner
    rival = f"the runner-up, {rival}," if len(verdict.rivals) > 1 else rival
    details = [_percent(share)] if (share := _relative_lead(verdict)) else []
    details.append(_p(test.p_value))
    lead = number(_lead(verdict), test.margin)
    return f"{claim}. It leads {rival} by {lead} ({'; '.join(details)})."


def _span(found: list[Verdict]) -> str:
    """Where there is nobody to compare with, and no setting to follow from low to high."""
    ends = (pick(found, key=lambda verdict: verdict.estimate.mean) for pick in (min, max))
    low, high = (
        f"{stated(one.estimate)} ({one.best.learner}, {condition_of(one.best.condition)})"
        for one in ends
    )
    return f"The mean {title_of(found[0].measure)} ranges from {low} to {high}."


def _across_conditions(contests: list[Verdict]) -> str:
    best, total = _best(contests[0]), len(contests)
    if not any(verdict.is_testable for verdict in contests):
        firsts = Counter(
            "a tie" if one.tied else one.best.learner for one in contests
        ).most_common()
        counts = listed(f"{learner} in {count}" for learner, count in firsts)
        return f"Of {total} conditions, {best} goes to {counts}, {_why_untested(contests)}."
    won = [verdict for verdict in contests if not verdict.unbeaten]
    if not won:
        return f"No learner clearly has {best} in any of the {total} conditions."
    clauses: list[str] = []
    for learner, count in Counter(verdict.best.learner for verdict in won).most_common():
        own = [verdict for verdict in won if verdict.best.learner == learner]
        where = (
            f"in all {total} conditions" if count == total else f"in {count} of {total} conditions"
        )
        if count <= 2 and count < total:
            where = "at " + " and at ".join(condition_of(one.best.condition) for one in own)
        claim = "does" if clauses else f"clearly has {best}"
        clauses.append(f"{learner} {claim} {where}, by {_range_of_leads(own)}")
    if len(won) < total:
        clauses.append(f"there is no clear winner in {counted(total - len(won), 'condition')}")
    return f"{'; '.join(clauses)}."


def _range_of_leads(won: list[Verdict]) -> str:
    shares = [share for share in map(_relative_lead, won) if share]
    if len(shares) == len(won):
        ends = [_percent(pick(shares)) for pick in (min, max)]
    else:
        ends = [number(pick(map(_lead, won))) for pick in (min, max)]
    return " to ".join(dict.fromkeys(ends))


def _lead(verdict: Verdict) -> float:
    return abs(verdict.rivals[verdict.runner_up].estimate.mean)


def _relative_lead(verdict: Verdict) -> float | None:
    """As a share of the runner-up's value, which means nothing at or below zero."""
    ours = verdict.estimate.mean
    theirs = ours + verdict.rivals[verdict.runner_up].estimate.mean
    return _lead(verdict) / theirs if theirs > 0 and ours >= 0 else None


def _percent(share: float) -> str:
    return f"{share:.{0 if 0.095 <= share < 0.995 else 1}%}"


def _p(value: float) -> str:
    return "corrected p < 0.001" if value < 0.001 else f"corrected p = {value:.2g}"
