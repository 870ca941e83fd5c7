"""Says how the answer changes along a swept number: who wins, and which way a measure goes."""

import itertools
from collections.abc import Iterator

from regretlab.experiments.reporting.findings import leaders
from regretlab.experiments.reporting.wording import (
    condition_of,
    listed,
    stated,
    title_of,
    value_of,
    where,
)
from regretlab.experiments.statistics.comparisons import PairedTest, paired_test, seed_warning
from regretlab.experiments.statistics.layout import Entry, Study, grouped
from regretlab.experiments.statistics.samples import samples_of
from regretlab.experiments.statistics.winners import Verdict, verdicts

MOST_LEARNERS = 3  # with more, the figures tell it better than a list would
_MOST_SENTENCES = 4  # of each kind

Path = tuple[str, list[Entry]]  # a setting, and one learner's entries from its least value up


def changes_of_winner(study: Study) -> Iterator[str]:
    found = [
        sentence
        for measure in study.headline_measures
        for setting in filter(study.is_numeric, study.swept)
        for sentence in _changes(verdicts(study, measure), setting)
    ]
    return _first_few(found, "The winner changes")


def _changes(contests: list[Verdict], setting: str) -> Iterator[str]:
    def value(verdict: Verdict) -> float:
        return dict(verdict.condition)[setting]

    def others(verdict: Verdict) -> str:
        return condition_of(one for one in verdict.condition if one[0] != setting)

    contests = [one for one in contests if one.rivals and value(one) is not None]
    for along in grouped(sorted(contests, key=value), others):
        if _has_reversal(along):
            clauses = [
                f"{who} at {listed(value_of(value(one)) for one in own)}"
                for who, own in itertools.groupby(along, _outcome)
            ]
            fixed = f" ({others(along[0])})" if others(along[0]) else ""
            yield (
                f"The winner in {title_of(along[0].measure)} changes with {title_of(setting)}"
                f"{fixed}: {'; '.join(clauses)}."
            )


def _has_reversal(along: list[Verdict]) -> bool:
    """Whether somebody who clearly wins at one value is clearly beaten at another."""
    winners = {one.best for one in along if not one.unbeaten}
    return any(name in winners for one in along for name in one.rivals.keys() - set(one.unbeaten))


def _outcome(verdict: Verdict) -> str:
    return f"{leaders(verdict)} {'cannot be told apart' if verdict.unbeaten else 'leads'}"


def trends(study: Study) -> Iterator[str]:
    """Each turn in a measure's course, and then the ends of the courses that have none."""
    paths = [(name, one) for name in study.headline_measures for one in _paths(study, name)]
    # Any value between the ends could have been the one to stand out, against any on each side.
    family = sum(len(entries) * (len(entries) - 1) // 2 for _, (_, entries) in paths)
    turns = [_turn(study, measure, path, family) for measure, path in paths]
    yield from _first_few(list(filter(None, turns)), "The direction changes")
    firsts = grouped(list(zip(paths, turns)), lambda one: _about(*one[0]))
    straight = [path for (path, turn), *_ in firsts if not turn]
    for measure, path in straight if len(study.learners) <= MOST_LEARNERS else ():
        yield from _ends(study, measure, path, len(straight))


def _about(measure: str, path: Path) -> tuple[str, str, str]:
    return measure, path[0], path[1][0].learner


def _paths(study: Study, measure: str) -> Iterator[Path]:
    for setting in filter(study.is_numeric, study.swept):
        yield from ((setting, one) for one in _along(study, measure, setting) if len(one) > 1)


def _along(study: Study, measure: str, setting: str) -> Iterator[list[Entry]]:
    entries = [e for e in study.entries if e.settings[setting] is not None and e.has(measure)]
    for own in grouped(entries, lambda entry: (entry.learner, where(entry, setting))):
        yield sorted(own, key=lambda entry: entry.settings[setting])


def _turn(study: Study, measure: str, path: Path, family: int) -> str:
    """A sentence if some value is clearly above, or below, both an earlier and a later one."""
    setting, entries = path
    estimates = [samples_of(study)[entry][measure].estimate() for entry in entries]
    for sign, verbs in ((1, ("rises", "falls")), (-1, ("falls", "rises"))):
        heights = [sign * one.mean for one in estimates]
        for top in sorted(range(1, len(entries) - 1), key=heights.__getitem__, reverse=True):
            sides = range(top), range(top + 1, len(entries))
            before, after = (min(side, key=heights.__getitem__) for side in sides)
            tests = [
                paired_test(study, entries[top], entries[at], measure, family)
                for at in (before, after)
            ]
            if all(test.is_clear and sign * test.estimate.mean > 0 for test in tests):
                first, middle, last = (
                    f"{stated(estimates[at])} at {value_of(entries[at].settings[setting])}"
                    for at in (before, top, after)
                )
                warning = seed_warning(tests, study.command)
                return (
                    f"The direction changes along {title_of(setting)}{where(entries[0], setting)}:"
                    f" {entries[0].learner}'s {title_of(measure)} {verbs[0]} from {first} to"
                    f" {middle}, and then {verbs[1]} to {last}. {warning}"
                ).strip()
    return ""


def _ends(study: Study, measure: str, path: Path, family: int) -> Iterator[str]:
    setting, (low, *_, high) = path
    before, after = (stated(samples_of(study)[one][measure].estimate()) for one in (low, high))
    change = paired_test(study, high, low, measure, family)
    if not (change.is_clear or measure == study.measures[0]):
        return  # or the findings would be mostly of what did not change
    verb = ("rises" if change.estimate.mean > 0 else "falls") if change.is_clear else "goes"
    doubt = f". {seed_warning([change], study.command)}" if change.is_clear else _doubt(change)
    ends = (value_of(entry.settings[setting]) for entry in (low, high))
    yield (
        f"As {title_of(setting)} goes from {' to '.join(ends)}{where(low, setting)},"
        f" {low.learner}'s {title_of(measure)} {verb} from {before} to {after}{doubt}"
    ).strip()


def _doubt(change: PairedTest) -> str:
    return "." if change.estimate.mean == 0 else ", which may be chance."


def _first_few(sentences: list[str], claim: str) -> Iterator[str]:
    yield from sentences[:_MOST_SENTENCES]
    if more := len(sentences[_MOST_SENTENCES:]):
        yield f"{claim} in {more} more of the sweeps; see the figures."
