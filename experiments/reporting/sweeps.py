"""Writes the sentences on how results change along a swept numeric setting: where the winner
changes, and whether a learner's measure rises, falls or turns."""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from regretlab.experiments.reporting.findings import leaders
from regretlab.experiments.reporting.wording import (
    condition_of,
    condition_suffix,
    listed,
    measure_title,
    title_of,
    value_of,
    with_margin,
)
from regretlab.experiments.statistics.comparisons import PairedTest, paired_test
from regretlab.experiments.statistics.samples import samples_of
from regretlab.experiments.statistics.study import Entry, Study, grouped
from regretlab.experiments.statistics.winners import Verdict, verdicts

MOST_LEARNERS = 3  # with more, the figures tell it better than a list would
_MOST_SENTENCES = 4  # of each kind


class Trend(NamedTuple):
    """One learner's measure along one setting, with the other settings fixed."""

    measure: str
    setting: str
    entries: list[Entry]  # sorted by the setting's value


def changes_of_winner(study: Study) -> Iterator[str]:
    found = [
        sentence
        for measure in study.verdict_measures
        for setting in filter(study.is_numeric, study.swept)
        for sentence in _changes(verdicts(study, measure), setting)
    ]
    return _first_few(found, "The winner changes")


def _changes(contests: list[Verdict], setting: str) -> Iterator[str]:
    def value(verdict: Verdict) -> float:
        return dict(verdict.condition)[setting]

    def others(verdict: Verdict) -> str:
        return condition_of(one for one in verdict.condition if one[0] != setting)

    if not all(one.tests_the_best for one in contests):
        return
    contests = [one for one in contests if one.rivals and value(one) is not None]
    for along in grouped(sorted(contests, key=value), others):
        if _has_reversal(along):
            clauses = [
                f"{who} at {listed(value_of(value(one)) for one in own)}"
                for who, own in itertools.groupby(along, _outcome)
            ]
            fixed = f" ({others(along[0])})" if others(along[0]) else ""
            yield (
                f"The winner in {measure_title(along[0])} changes with {title_of(setting)}"
                f"{fixed}: {'; '.join(clauses)}."
            )


def _has_reversal(along: list[Verdict]) -> bool:
    """Whether a learner that clearly wins at one value is clearly beaten at another."""
    winners = {one.best for one in along if not one.unbeaten}
    return any(name in winners for one in along for name in one.rivals.keys() - set(one.unbeaten))


def _outcome(verdict: Verdict) -> str:
    return f"{leaders(verdict)} {'cannot be told apart' if verdict.unbeaten else 'leads'}"


def trends(study: Study) -> Iterator[str]:
    """Yield a sentence for each course that turns, then sentences on the others' net change."""
    courses = [course for measure in study.verdict_measures for course in _courses(study, measure)]
    # Correct for all pairs of values, since any of them could have been picked as the turn.
    family = sum(math.comb(len(course.entries), 2) for course in courses)
    turns = [_turn(study, course, family) for course in courses]
    yield from _first_few(list(filter(None, turns)), "The direction changes")
    straight = [course for course, turn in zip(courses, turns) if not turn]
    if len(study.learners) <= MOST_LEARNERS:
        for alike in grouped(straight, lambda one: (*one[:2], one.entries[0].learner)):
            yield from _ends(study, alike, len(straight))


def _courses(study: Study, measure: str) -> Iterator[Trend]:
    for setting in filter(study.is_numeric, study.swept):
        yield from (one for one in _along(study, measure, setting) if len(one.entries) > 1)


def _along(study: Study, measure: str, setting: str) -> Iterator[Trend]:
    entries = [e for e in study.entries if e.settings[setting] is not None and e.has(measure)]
    for own in grouped(entries, lambda entry: (entry.learner, condition_suffix(entry, setting))):
        yield Trend(measure, setting, sorted(own, key=lambda entry: entry.settings[setting]))


def _turn(study: Study, course: Trend, family: int) -> str:
    """A sentence if some value is clearly above, or below, both an earlier and a later one."""
    measure, setting, entries = course
    estimates = [samples_of(study)[entry][measure].estimate() for entry in entries]
    for sign, verbs in ((1, ("rises", "falls")), (-1, ("falls", "rises"))):
        heights = [sign * one.mean for one in estimates]
        for top in sorted(range(1, len(entries) - 1), key=heights.__getitem__, reverse=True):
            sides = range(top), range(top + 1, len(entries))
            before, after = (min(side, key=heights.__getitem__) for side in sides)
            tests = [
                paired_test(samples_of(study), entries[top], entries[at], measure, family)
                for at in (before, after)
            ]
            if all(test.is_clear and sign * test.estimate.mean > 0 for test in tests):
                first, middle, last = (
                    f"{with_margin(estimates[at])} at {value_of(entries[at].settings[setting])}"
                    for at in (before, top, after)
                )
                return (
                    f"The direction changes along {title_of(setting)}"
                    f"{condition_suffix(entries[0], setting)}:"
                    f" {entries[0].learner}'s {title_of(measure, study.titles)} {verbs[0]}"
                    f" from {first} to {middle}, and then {verbs[1]} to {last}."
                )
    return ""


def _ends(study: Study, alike: list[Trend], family: int) -> Iterator[str]:
    """Say how the first course changes from end to end, and whether another goes another way."""
    measure, setting, (low, *_, high) = alike[0]
    tests = [paired_test(samples_of(study), one[-1], one[0], measure, family) for *_, one in alike]
    verbs = [_verb(test) for test in tests]
    if verbs[0] == "goes" and measure != study.measures[0]:
        return  # or the findings would be mostly of what did not change

    def told_of(at: int) -> str:
        ends = (samples_of(study)[alike[at].entries[end]][measure].estimate() for end in (0, -1))
        return f"{verbs[at]} from {' to '.join(map(with_margin, ends))}"

    span = " to ".join(value_of(entry.settings[setting]) for entry in (low, high))
    text = (
        f"As {title_of(setting)} goes from {span}{condition_suffix(low, setting)}, {low.learner}'s"
    )
    text += f" {title_of(measure, study.titles)} {told_of(0)}"
    text += ", which may be chance." if verbs[0] == "goes" and tests[0].estimate.mean else "."
    told = [
        0,
        *(verbs.index(one) for one in ("rises", "falls") if one in verbs and one != verbs[0]),
    ]
    for at in told[1:]:
        others = condition_of(one for one in alike[at].entries[0].condition if one[0] != setting)
        text += f" But at {others} it {told_of(at)}."
    yield text


def _verb(change: PairedTest) -> str:
    return ("rises" if change.estimate.mean > 0 else "falls") if change.is_clear else "goes"


def _first_few(sentences: list[str], claim: str) -> Iterator[str]:
    yield from sentences[:_MOST_SENTENCES]
    if more := len(sentences[_MOST_SENTENCES:]):
        yield f"{claim} in {more} more of the sweeps; see the figures."
