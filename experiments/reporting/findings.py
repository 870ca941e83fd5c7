"""Writes the sentences that say which learner wins, by how much and how surely. A condition is one
value of each swept setting; no sentence averages over different conditions."""

from collections import Counter
from collections.abc import Callable, Iterator

from regretlab.environments.readers.text import counted
from regretlab.experiments.reporting.versus import standing_sentence
from regretlab.experiments.reporting.wording import (
    condition_of,
    listed,
    measure_title,
    number,
    title_of,
    with_margin,
)
from regretlab.experiments.statistics.comparisons import seed_advice
from regretlab.experiments.statistics.study import Study, grouped
from regretlab.experiments.statistics.winners import Verdict, verdicts

_MOST_NAMES, _MOST_TIES = 4, 3


def who_wins(study: Study, measures: list[str] | None = None) -> Iterator[str]:
    """Yield the headline, then who wins in each measure; by default in all that name a winner."""
    measures = measures or list(dict.fromkeys(study.verdict_measures + study.tested_measures))
    if not measures:
        return
    lead, *others = measures
    sentences = _on_measure(study, lead)
    if dissent := _held_out_dissent(study, lead):
        sentences[0] += f" {dissent}"
    yield from sentences
    for measure in others:
        if sentences := _on_measure(study, measure):
            yield " ".join(sentences)


def _on_measure(study: Study, measure: str) -> list[str]:
    """The sentences on who wins in one measure, under one condition or across several."""
    found = verdicts(study, measure)
    contests = [verdict for verdict in found if verdict.rivals]
    if len(found) == 1:
        return verdict_sentences(found[0])
    if not all(verdict.tests_the_best for verdict in contests):
        return [standing_sentence(contests, lambda own: _where(own, len(contests)))]
    if contests:
        tests = [test for verdict in contests for test in verdict.rivals.values()]
        return list(filter(None, [_across_conditions(contests), seed_advice(tests)]))
    return [_span(found)] if found and not any(map(study.is_numeric, study.swept)) else []


def _held_out_dissent(study: Study, lead: str) -> str:
    """A sentence if whoever leads while learning is clearly beaten on held-out queries."""
    if "test_ndcg" not in study.compared_measures or lead == "test_ndcg":
        return ""
    learning = {one.condition: one for one in verdicts(study, lead)}
    upsets = [
        (learning[held_out.condition].best, held_out)
        for held_out in verdicts(study, "test_ndcg")
        if held_out.condition in learning
        and learning[held_out.condition].best not in (held_out.best, *held_out.unbeaten)
    ]
    if not upsets:
        return ""
    beaten = _few(list(dict.fromkeys(name for name, _ in upsets)))
    better = _few(list(dict.fromkeys(held_out.best for _, held_out in upsets)))
    where = f" {_where([one for _, one in upsets], len(learning))}" if len(learning) > 1 else ""
    return (
        f"But in {title_of('test_ndcg', study.titles)}, {beaten} is clearly behind {better}{where}."
    )


def _best(verdict: Verdict) -> str:
    return f"the {'highest' if verdict.is_higher_better else 'least'} {measure_title(verdict)}"


def _too_few_seeds(verdict: Verdict) -> str:
    return f"No winner in {measure_title(verdict)} can be named from so few seeds."


def _why_untested(contests: list[Verdict]) -> str:
    if all(test.lacks_spread for verdict in contests for test in verdict.rivals.values()):
        return "but the lead never varies, which leaves no spread to test it against"
    return "but without more seeds or users that may be chance"


def verdict_sentences(verdict: Verdict) -> list[str]:
    """A sentence that names the winner or says that there is none, and perhaps one with details."""
    best, value = verdict.best, with_margin(verdict.estimate)
    if not verdict.rivals:
        return [f"{best} has a mean {measure_title(verdict)} of {value}."]
    claim = f"{best} has {_best(verdict)}, {value}"
    if not verdict.tests_the_best:
        return [standing_sentence([verdict]), f"{claim}."]
    if verdict.tied:
        equals = listed([best, *verdict.tied])
        return [f"No clear winner: {equals} tie for {_best(verdict)}, {value}."]
    if verdict.needs_seeds:
        return [_too_few_seeds(verdict), seed_advice(verdict.rivals.values())]
    if not verdict.is_testable:
        return [f"No clear winner: {claim}, {_why_untested([verdict])}."]
    if verdict.unbeaten:
        return [
            f"No clear winner: {claim}, but cannot be told apart from {_few(verdict.unbeaten)}."
        ]
    test, rival = verdict.rivals[verdict.runner_up], verdict.runner_up
    rival = f"the runner-up, {rival}," if len(verdict.rivals) > 1 else rival
    leads, p = f"It leads {rival} by {number(_lead(verdict), test.margin)}", p_text(test.p_value)
    if ratio := _dcg_ratio(verdict):
        dcgs = (number(1 - verdict.estimate.mean - behind) for behind in (0, _lead(verdict)))
        times = f"with {_times(ratio)} times the DCG: {' against '.join(dcgs)}"
        return [f"{claim}.", f"{leads} ({p}), {times}."]
    share = _relative_lead(verdict)
    return [f"{claim}.", f"{leads} ({f'{_percent(share)}; ' if share else ''}{p})."]


def leaders(verdict: Verdict) -> str:
    """Name the best learner and those not significantly worse, in alphabetical order."""
    return _few(sorted([verdict.best, *verdict.unbeaten]))


def _few(names: list[str]) -> str:
    kept = _MOST_NAMES - 1
    return listed(
        names if len(names) <= _MOST_NAMES else [*names[:kept], f"{len(names) - kept} others"]
    )


def _span(found: list[Verdict]) -> str:
    """A sentence on the least and greatest mean, for conditions that each have only one learner."""
    ends = (pick(found, key=lambda verdict: verdict.estimate.mean) for pick in (min, max))
    low, high = (
        f"{with_margin(one.estimate)} ({one.best}, {condition_of(one.condition)})" for one in ends
    )
    return f"The mean {measure_title(found[0])} ranges from {low} to {high}."


def _across_conditions(contests: list[Verdict]) -> str:
    """One sentence on who clearly wins under which conditions, and where the lead is shared."""
    best, total = _best(contests[0]), len(contests)
    if all(verdict.needs_seeds for verdict in contests):
        return _too_few_seeds(contests[0])
    if not any(verdict.is_testable for verdict in contests):
        firsts = Counter(
            f"a tie of {_few(sorted([one.best, *one.tied]))}" if one.tied else one.best
            for one in contests
        )
        counts = listed(f"{learner} in {count}" for learner, count in firsts.most_common())
        return f"Of {total} conditions, {best} goes to {counts}, {_why_untested(contests)}."
    won, open_ones = (
        sorted(grouped(some, leaders), key=len, reverse=True)
        for some in ([v for v in contests if not v.unbeaten], [v for v in contests if v.unbeaten])
    )
    clauses = [
        f"{own[0].best} {'does' if place else f'clearly has {best}'} {_where(own, total)},"
        f" {_range_of_leads(own)}"
        for place, own in enumerate(won)
    ]
    ties = [f"{leaders(own[0])} cannot be told apart {_where(own, total)}" for own in open_ones]
    if rest := sum(map(len, open_ones[_MOST_TIES:])):
        ties[_MOST_TIES:] = [f"others share the lead in {counted(rest, 'condition')}"]
    opening = "" if won else f"No learner clearly has {best} in any of the {total} conditions: "
    return f"{opening}{'; '.join(clauses + ties)}."


def _where(own: list[Verdict], total: int) -> str:
    if len(own) == total:
        return f"in all {total} conditions"
    if len(own) > 2:
        return f"in {len(own)} of {total} conditions"
    return "at " + " and at ".join(condition_of(one.condition) for one in own)


def _range_of_leads(won: list[Verdict]) -> str:
    def span(values: list[float], write: Callable[[float], str]) -> str:
        return " to ".join(dict.fromkeys(write(pick(values)) for pick in (min, max)))

    if all(ratios := list(map(_dcg_ratio, won))):
        return f"with {span(ratios, _times)} times the runner-up's DCG"
    if all(shares := list(map(_relative_lead, won))):
        return f"by {span(shares, _percent)}"
    return f"by {span(list(map(_lead, won)), number)}"


def _lead(verdict: Verdict) -> float:
    return abs(verdict.rivals[verdict.runner_up].estimate.mean)


def _dcg_ratio(verdict: Verdict) -> float:
    """The best's DCG over the runner-up's; 0 where that is unknown or means nothing."""
    ours = 1 - verdict.estimate.mean
    theirs = ours - _lead(verdict)
    return ours / theirs if verdict.is_one_minus_dcg and theirs > 1e-9 else 0


def _relative_lead(verdict: Verdict) -> float:
    """The winner's lead as a share of the runner-up's value; 0 where that means nothing."""
    ours = verdict.estimate.mean
    theirs = ours + verdict.rivals[verdict.runner_up].estimate.mean
    return _lead(verdict) / theirs if theirs > 0 and ours >= 0 else 0


def _times(ratio: float) -> str:
    return number(ratio, decimals=3 if ratio < 1.02 else None)


def _percent(share: float) -> str:
    return f"{share:.{0 if 0.095 <= share < 0.995 else 1}%}"


def p_text(value: float) -> str:
    return "corrected p < 0.001" if value < 0.001 else f"corrected p = {value:.2g}"
