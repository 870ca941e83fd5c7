"""Paired significance tests between learners that ran under the same settings: every two, or each
against the learner of `versus`. Runs are paired by seed and by bootstrap resample, and p-values are
Bonferroni-corrected."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import pandas as pd

from regretlab.experiments.config.seeds import FOR_RANDOM_LEARNERS
from regretlab.experiments.statistics.columns import with_ends
from regretlab.experiments.statistics.estimates import LEVEL, Estimate, estimate_mean
from regretlab.experiments.statistics.samples import Samples, samples_of
from regretlab.experiments.statistics.study import Entry, Study, cached
from regretlab.experiments.statistics.summaries import setting_columns, table_of

TEST_COLUMNS = (*with_ends("difference"), "p_value", "different", "warning")
_NO_SPREAD = "The differences are all equal, which leaves no spread to test them against."
# Fewer seeds than this agree too often by chance: a sign test gives them p > 0.05.
_ENOUGH_EQUAL_SEEDS = 6


class PairedTest(NamedTuple):
    """A two-sided test of whether the paired difference of two means is zero."""

    estimate: Estimate
    family: int  # how many comparisons it is corrected for; 0 if `versus` rules out this test
    seeds: int
    unmeasured: list[str]  # randomised learners whose variance these seeds fail to show

    @classmethod
    def of(
        cls, estimate: Estimate, by_seed: dict[int, float], family: int, random: Iterable[str]
    ) -> "PairedTest":
        """Build a test. `by_seed` has each seed's difference; `random` names random learners."""
        seeds = len(by_seed)
        is_measured = estimate_mean([*by_seed.values()]).error > 0 or seeds >= _ENOUGH_EQUAL_SEEDS
        return cls(estimate, family, seeds, [] if is_measured else list(random))

    @property
    def p_value(self) -> float:
        """The corrected p-value. NaN if seeds are too few, or there is no variance to test with."""
        is_untested = self.needs_seeds or not self.family
        return math.nan if is_untested else self.estimate.p_value(self.family)

    @property
    def is_clear(self) -> bool:
        return self.p_value < 1 - LEVEL

    @property
    def margin(self) -> float:
        is_untested = self.lacks_spread or self.needs_seeds or not self.family
        return math.nan if is_untested else self.estimate.margin(self.family)

    @property
    def lacks_spread(self) -> bool:
        return self.estimate.error == 0 and self.estimate.mean != 0

    @property
    def needs_seeds(self) -> bool:
        """Whether seeds are too few to test. Several that all show no difference are enough."""
        return bool(self.unmeasured) and (self.seeds == 1 or self.estimate.mean != 0)

    def reversed(self) -> "PairedTest":
        return self._replace(estimate=self.estimate._replace(mean=-self.estimate.mean))

    def columns(self) -> dict[str, Any]:
        """This test's values for the `TEST_COLUMNS` of a table."""
        mean, margin = self.estimate.mean, self.margin
        warning = f"{_NO_SPREAD * self.lacks_spread} {seed_advice([self])}".strip()
        values = mean, mean - margin, mean + margin, self.p_value, self.is_clear, warning
        return dict(zip(TEST_COLUMNS, values))


def seed_advice(tests: Iterable[PairedTest]) -> str:
    """A sentence on how many seeds the tests that lack seeds would need; empty if none does."""
    tests = [test for test in tests if test.needs_seeds]
    if not tests:
        return ""
    learners = list(dict.fromkeys(learner for test in tests for learner in test.unmeasured))
    who = " and ".join(learners) if len(learners) <= 2 else f"{len(learners)} of the learners"
    draw = "draws" if len(learners) == 1 else "draw"
    seeds = min(test.seeds for test in tests)
    which = "one seed" if seeds == 1 else f"{seeds} seeds that agree exactly"
    needed = FOR_RANDOM_LEARNERS if seeds == 1 else _ENOUGH_EQUAL_SEEDS
    return f"Since {who} {draw} random numbers, {which} may be luck: it takes {needed} or more."


def paired_test(
    samples: Mapping[Entry, Samples], first: Entry, second: Entry, measure: str, family: int
) -> PairedTest:
    """Test `first`'s mean minus `second`'s, corrected for `family` comparisons."""
    paired = samples[first][measure] - samples[second][measure]
    random = (entry.learner for entry in (first, second) if entry.is_random)
    return PairedTest.of(paired.estimate(), paired.means, family, random)


def tested_pairs(rivals: list[Entry], versus: str) -> list[tuple[Entry, Entry]]:
    """Every two of the rivals or, with `versus`, each of the others and that learner."""
    if not versus:
        return list(itertools.combinations(rivals, 2))
    pairs = itertools.permutations(rivals, 2)
    return [(first, second) for first, second in pairs if second.learner == versus]


@cached
def differences(study: Study) -> dict[tuple[Entry, Entry, str], PairedTest]:
    """Test the `tested_pairs` per condition and measure, with one correction for the study."""
    keys = [
        (first, second, measure)
        for rivals in study.conditions
        for first, second in tested_pairs(rivals, study.versus)
        for measure in study.compared_measures
        if first.has(measure)
    ]
    family = n_tested(study, keys)
    return {key: paired_test(samples_of(study), *key, family) for key in keys}


def n_tested(study: Study, comparisons: Iterable[tuple[Entry, Entry, str]]) -> int:
    """How many of these comparisons the correction is made for."""
    tested = study.tested_measures
    return max(1, sum(measure in tested for *_, measure in comparisons))


def difference(study: Study, first: Entry, second: Entry, measure: str) -> PairedTest:
    """One of the study's `differences`, in either order. Any other pair is left untested."""
    tests = differences(study)
    if (first, second, measure) in tests:
        return tests[first, second, measure]
    if (second, first, measure) in tests:
        return tests[second, first, measure].reversed()
    return paired_test(samples_of(study), first, second, measure, family=0)


def comparison_table(studies: list[Study]) -> pd.DataFrame:
    rows = [
        first.settings
        | {"versus": second.learner, "measure": measure, "seeds": test.seeds}
        | test.columns()
        for study in studies
        for (first, second, measure), test in differences(study).items()
        if not math.isnan(test.estimate.mean)
    ]
    columns = setting_columns(studies)
    columns.insert(columns.index("learner") + 1, "versus")
    return table_of(rows, [*columns, "measure", "seeds", *TEST_COLUMNS])
