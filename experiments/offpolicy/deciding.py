"""Decides from off-policy estimates if a ranker is better or worse, or the log cannot tell.

Each ranker is compared with the logging policy, which made the log, and with every other ranker.
"""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from regretlab.experiments.offpolicy import doubts
from regretlab.experiments.offpolicy.estimators import ESTIMATORS, LEADING, estimates, observed
from regretlab.experiments.offpolicy.intervals import Interval, Value, difference
from regretlab.experiments.offpolicy.logging_policy import LoggingPolicy
from regretlab.experiments.offpolicy.placements import Period, overlap_of
from regretlab.experiments.offpolicy.power import pages_for
from regretlab.experiments.statistics.estimates import t_quantile

LOGGER = "logging policy"
BETTER, WORSE, CANNOT_TELL = "better", "worse", "cannot tell"
_POWER = 0.8
_LEAST_GAP = 0.01  # the smallest difference worth a longer log, as a share of the logged clicks


def cannot_tell(ranker: str, rival: str, doubt: doubts.Doubt) -> str:
    return (
        f"Cannot tell from this log whether {ranker} is better or worse than {rival}: "
        f"{doubt.reason}. {doubt.remedy}"
    )


class Comparison(NamedTuple):
    """One ranker's clicks per request minus another's. The dicts are keyed by estimator."""

    differences: dict[str, Interval]
    warnings: dict[str, list[str]]

    @property
    def obstacles(self) -> list[str]:
        """The warnings that forbid a decision, the most basic first."""
        leading = self.differences[LEADING]
        trusted = (one for name, one in self.differences.items() if not self.warnings[name])
        found = set(self.warnings[LEADING])
        if any(one.low > leading.high or one.high < leading.low for one in trusted):
            found.add(doubts.CONTRADICTION)
        return [one for one in doubts.WARNINGS if one in found]

    def is_clear(self, estimator: str) -> bool:
        is_doubted = self.obstacles or self.warnings[estimator]
        return not is_doubted and bool(self.differences[estimator].sign)

    @property
    def decision(self) -> str:
        if not self.is_clear(LEADING):
            return CANNOT_TELL
        return BETTER if self.differences[LEADING].sign > 0 else WORSE

    def reversed(self) -> "Comparison":
        turned = {
            n: Interval(-mean, -high, -low) for n, (mean, low, high) in self.differences.items()
        }
        return self._replace(differences=turned)


class Estimates:
    """Every estimate, warning and pairwise comparison of some rankers on one log.

    `family` is how many logs (segments) are judged together, for the multiple-testing correction.
    """

    def __init__(
        self, logger: LoggingPolicy, rankers: Mapping[str, Iterable[Period]], family: int = 1
    ) -> None:
        self.logger, self.logged = logger, observed(logger)
        # By ranker and estimator:
        self.values: dict[str, dict[str, Value]] = {}
        self.warnings: dict[str, dict[str, list[str]]] = {}
        of_log = doubts.of_log(logger.log)
        for label, periods in rankers.items():
            overlap = overlap_of(periods, logger)
            self.values[label] = estimates(logger, overlap)
            own = doubts.of_values(self.values[label], overlap, logger)
            self.warnings[label] = {name: [*one, *of_log] for name, one in own.items()}
        pairs = [*((label, LOGGER) for label in rankers), *itertools.combinations(rankers, 2)]
        self.comparisons = {pair: self._compare(*pair, family * len(pairs)) for pair in pairs}

    def _compare(self, first: str, second: str, family: int) -> Comparison:
        differences, warnings = {}, {}
        for name in ESTIMATORS:
            rival = self.logged if second == LOGGER else self.values[second][name]
            differences[name] = difference(self.values[first][name], rival, family)
            theirs = [] if second == LOGGER else self.warnings[second][name]
            warnings[name] = list(dict.fromkeys([*self.warnings[first][name], *theirs]))
        return Comparison(differences, warnings)

    def sentences(self) -> list[str]:
        """Verdicts in words: the best ranker against all, then the others against the logger."""
        best, *others = sorted(
            self.values,
            key=lambda one: (
                self.comparisons[one, LOGGER].decision != BETTER,
                -self.values[one][LEADING].mean,
            ),
        )
        pairs = [
            (best, LOGGER),
            *((best, one) for one in others),
            *((one, LOGGER) for one in others),
        ]
        return [self._sentence(*pair) for pair in pairs]

    def _sentence(self, first: str, second: str) -> str:
        found = self.comparisons.get((first, second)) or self.comparisons[second, first].reversed()
        (mean, low, high), own = found.differences[LEADING], self.values[first][LEADING].mean
        rival = f"the {LOGGER}" if second == LOGGER else second
        if found.decision != CANNOT_TELL:
            least, most = sorted([abs(low), abs(high)])
            return (
                f"{found.decision.capitalize()}: {first} would get {own:.4g} clicks per request, "
                f"against {own - mean:.4g} for {rival}. That is {least:.2g} to {most:.2g} "
                f"{'more' if mean > 0 else 'fewer'}."
            )
        if found.obstacles:
            return cannot_tell(first, rival, doubts.WARNINGS[found.obstacles[0]])
        reason = f"the difference lies between {low:.2g} and {high:.2g} clicks per request"
        remedy = self._longer_log(first, second, found.differences[LEADING])
        return cannot_tell(first, rival, doubts.Doubt(reason, remedy))

    def _longer_log(self, first: str, second: str, found: Interval) -> str:
        """Say how long a log would settle an unclear difference, or that length would not help."""
        gap = max(abs(found.mean), _LEAST_GAP * self.logged.mean)
        both = [self.values[one][LEADING] for one in (first, second) if one != LOGGER]
        if sum(max(one.below, one.above) for one in both) >= gap:
            return doubts.WARNINGS[doubts.UNSEEN].remedy
        error = (found.high - found.low) / 2 / t_quantile(math.inf)
        needed = pages_for(gap / error / math.sqrt(self.logger.log.n_requests), _POWER)
        return (
            f"A log like this one with about {float(f'{needed:.2g}'):,.0f} requests would tell a "
            f"difference of {gap:.2g}."
        )
