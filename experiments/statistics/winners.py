"""Finds the best learner under each condition (one value of each swept setting), and tests whether
its lead over each other learner, or "rival", is significant. With `versus`, only the tests of
that one learner are made, whether or not it is the best."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from regretlab.experiments.statistics.comparisons import (
    PairedTest,
    difference,
    paired_test,
    tested_pairs,
)
from regretlab.experiments.statistics.estimates import Estimate
from regretlab.experiments.statistics.samples import new_user_samples, samples_of
from regretlab.experiments.statistics.study import Entry, Study


@dataclass(frozen=True)
class Verdict:
    """The best learner in one measure under one condition, and its test against each rival."""

    measure: str
    is_higher_better: bool
    best: str
    estimate: Estimate  # the best learner's mean
    rivals: dict[str, PairedTest]  # tests of rival minus best, the runner-up first
    condition: tuple[tuple[str, Any], ...] = ()
    is_one_minus_dcg: bool = False  # true for DCG regret where each step has one chosen item
    title: str = ""  # the measure's own display title, if it declares one
    versus: str = ""
    # By rival, whether `versus` is clearly "ahead" or "behind", or "level" or "untested".
    standing: dict[str, str] = field(default_factory=dict)

    @property
    def tests_the_best(self) -> bool:
        """Whether the best is tested against every rival. If not, only `standing` can be told."""
        return all(test.family for test in self.rivals.values())

    @property
    def runner_up(self) -> str:
        return next(iter(self.rivals))

    @property
    def unbeaten(self) -> list[str]:
        """The rivals that are not significantly worse than the best."""
        # Where runs are missing, the shared seeds can point the other way than all seeds do.
        return [
            rival
            for rival, test in self.rivals.items()
            if not (test.is_clear and (test.estimate.mean < 0) == self.is_higher_better)
        ]

    @property
    def tied(self) -> list[str]:
        """The rivals that are exactly as good."""
        return [rival for rival, test in self.rivals.items() if test.estimate.mean == 0]

    @property
    def needs_seeds(self) -> bool:
        return any(test.needs_seeds for test in self.rivals.values())

    @property
    def is_testable(self) -> bool:
        return not all(math.isnan(test.p_value) for test in self.rivals.values())


def best_first(study: Study, rivals: list[Entry], measure: str) -> list[Entry]:
    samples, sign = samples_of(study), study.sign(measure)
    return sorted(rivals, key=lambda entry: sign * samples[entry][measure].over_seeds().mean)


def verdict_on(study: Study, rivals: list[Entry], measure: str) -> Verdict:
    best, *others = best_first(study, rivals, measure)
    return Verdict(
        measure,
        study.is_higher_better(measure),
        best.learner,
        samples_of(study)[best][measure].estimate(),
        {rival.learner: difference(study, rival, best, measure) for rival in others},
        best.condition,
        measure == "dcg_regret" and best.offers("logged_choices"),
        study.declarations[measure].title,
        study.versus,
        _standing(
            [best, *others],
            study.versus,
            lambda first, second: difference(study, first, second, measure),
            study.sign(measure),
        ),
    )


def _standing(
    rivals: list[Entry], versus: str, test_of: Callable[[Entry, Entry], PairedTest], sign: int
) -> dict[str, str]:
    if not versus:
        return {}
    standing = {one.learner: "untested" for one in rivals if one.learner != versus}
    for rival, own in tested_pairs(rivals, versus):
        if (test := test_of(rival, own)).is_clear:
            standing[rival.learner] = "ahead" if sign * test.estimate.mean > 0 else "behind"
        elif not math.isnan(test.p_value):
            standing[rival.learner] = "level"
    return standing


def new_user_verdict(rivals: list[Entry], versus: str = "") -> Verdict | None:
    """The verdict in DCG regret on the steps whose user has no history; None without such steps."""
    measure = "dcg_regret"
    if not (samples := new_user_samples(rivals)):
        return None
    best, *others = sorted(rivals, key=lambda entry: samples[entry][measure].over_seeds().mean)
    pairs = set(map(frozenset, tested_pairs(rivals, versus)))

    def test_of(first: Entry, second: Entry) -> PairedTest:
        family = len(pairs) if {first, second} in pairs else 0
        return paired_test(samples, first, second, measure, family)

    tests = {one.learner: test_of(one, best) for one in others}
    standing = _standing([best, *others], versus, test_of, sign=1)
    estimate = samples[best][measure].estimate()
    return Verdict(
        measure,
        False,
        best.learner,
        estimate,
        tests,
        best.condition,
        versus=versus,
        standing=standing,
    )


def verdicts(study: Study, measure: str) -> list[Verdict]:
    return [verdict_on(study, one, measure) for one in study.conditions if one[0].has(measure)]
