"""Who is best under each condition, and whether that is more than chance."""

import math
from dataclasses import dataclass

from regretlab.experiments.statistics.comparisons import PairedTest, difference
from regretlab.experiments.statistics.estimates import Estimate
from regretlab.experiments.statistics.layout import Entry, Study
from regretlab.experiments.statistics.samples import samples_of


@dataclass(frozen=True)
class Verdict:
    study: Study
    measure: str
    best: Entry
    estimate: Estimate  # the best's
    rivals: dict[Entry, PairedTest]  # each minus the best, the runner-up first

    @property
    def runner_up(self) -> Entry:
        return next(iter(self.rivals))

    @property
    def unbeaten(self) -> list[Entry]:
        """The rivals that are not clearly worse."""
        # Where runs are missing, the shared seeds can point the other way than all seeds do.
        return [
            rival
            for rival, test in self.rivals.items()
            if not (test.is_clear and self.study.sign(self.measure) * test.estimate.mean > 0)
        ]

    @property
    def tied(self) -> list[Entry]:
        """The rivals that are exactly as good."""
        return [rival for rival, test in self.rivals.items() if test.estimate.mean == 0]

    @property
    def is_testable(self) -> bool:
        return not all(math.isnan(test.p_value) for test in self.rivals.values())


def best_first(study: Study, rivals: list[Entry], measure: str) -> list[Entry]:
    samples, sign = samples_of(study), study.sign(measure)
    return sorted(rivals, key=lambda entry: sign * samples[entry][measure].over_seeds().mean)


def verdicts(study: Study, measure: str) -> list[Verdict]:
    found = []
    for rivals in study.conditions:
        best, *others = best_first(study, rivals, measure)
        if best.has(measure):
            tests = {rival: difference(study, rival, best, measure) for rival in others}
            estimate = samples_of(study)[best][measure].estimate()
            found.append(Verdict(study, measure, best, estimate, tests))
    return found
