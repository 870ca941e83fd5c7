"""Who is best under each condition, and whether that is more than chance."""

import math
from dataclasses import dataclass

from regretlab.experiments.statistics.estimates import Estimate
from regretlab.experiments.statistics.layout import REGRETS, Entry, Study
from regretlab.experiments.statistics.samples import samples_of
from regretlab.experiments.statistics.summaries import Difference, differences


@dataclass(frozen=True)
class Verdict:
    measure: str
    best: Entry
    estimate: Estimate  # the best's
    rivals: list[Entry]  # the runner-up first
    _differences: dict[tuple[Entry, Entry, str], Difference]

    def difference(self, rival: Entry, measure: str | None = None) -> Difference:
        """The rival's minus the best's."""
        return self._differences[rival, self.best, measure or self.measure]

    @property
    def unbeaten(self) -> list[Entry]:
        """The rivals that are not clearly worse."""
        return [rival for rival in self.rivals if not self._beats(rival)]

    @property
    def level(self) -> list[Entry]:
        """The rivals that are exactly as good."""
        return [rival for rival in self.rivals if self.difference(rival).estimate.mean == 0]

    @property
    def is_testable(self) -> bool:
        return not all(math.isnan(self.difference(one).estimate.error) for one in self.rivals)

    def _beats(self, rival: Entry) -> bool:
        # Where runs are missing, the shared seeds can point the other way than all seeds do.
        difference = self.difference(rival)
        return difference.is_clear and _badness(self.measure, difference.estimate) > 0


def verdicts(study: Study, measure: str) -> list[Verdict]:
    samples, found = samples_of(study), []
    both_ways = [way for one in differences(study) for way in (one, one.turned())]
    paired = {(one.first, one.second, one.measure): one for one in both_ways}
    for rivals in study.conditions:
        estimates = {entry: samples[entry][measure].estimate() for entry in rivals}
        best, *others = sorted(rivals, key=lambda entry: _badness(measure, estimates[entry]))
        if not math.isnan(estimates[best].mean):
            found.append(Verdict(measure, best, estimates[best], others, paired))
    return found


def _badness(measure: str, estimate: Estimate) -> float:
    return estimate.mean if measure in REGRETS else -estimate.mean
