"""Means with their uncertainty, from seeds, from resampled users, or from both."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from regretlab.simulator.protocols import Floats

LEVEL = 0.95


def t_quantile(degrees_of_freedom: Any, comparisons: int = 1) -> Any:
    """Standard errors to each side, for that many intervals to hold together (Bonferroni)."""
    return -special.stdtrit(degrees_of_freedom, (1 - LEVEL) / 2 / comparisons)


class Estimate(NamedTuple):
    mean: float
    error: float = math.nan  # the standard error; NaN where nothing was repeated
    degrees_of_freedom: float = math.nan

    def margin(self, comparisons: int = 1) -> float:
        return float(self.error * t_quantile(self.degrees_of_freedom, comparisons))

    def interval(self, comparisons: int = 1) -> tuple[float, float, float]:
        """The mean, and the low and high end."""
        margin = self.margin(comparisons)
        return self.mean, self.mean - margin, self.mean + margin

    def p_value(self, comparisons: int = 1) -> float:
        """Two-sided, against a true mean of zero."""
        if self.error == 0:
            return float(self.mean == 0)
        tail = special.stdtr(self.degrees_of_freedom, -abs(self.mean) / self.error)
        return float(np.minimum(1.0, 2 * tail * comparisons))


def estimate_mean(values: Sequence[float] | Floats) -> Estimate:
    """Of independent values, such as one from each seed."""
    values = np.asarray(values, float)
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan)
    error = values.std(ddof=1) / math.sqrt(len(values))
    return Estimate(float(values.mean()), float(error), len(values) - 1)


def mean_interval(values: Sequence[float] | Floats) -> tuple[float, float, float]:
    """The mean, and the ends of Student's 95% interval; these are NaN for a single value."""
    return estimate_mean(values).interval()


def combined(first: Estimate, second: Estimate) -> Estimate:
    """One mean with two independent sources of error (Welch–Satterthwaite)."""
    if not second.error > 0:
        return second if math.isnan(first.error) else first
    if not first.error > 0:
        return second
    variance = first.error**2 + second.error**2
    degrees_of_freedom = variance**2 / (
        first.error**4 / first.degrees_of_freedom + second.error**4 / second.degrees_of_freedom
    )
    return Estimate(first.mean, math.sqrt(variance), degrees_of_freedom)


@dataclass(frozen=True)
class Sample:
    """What one configuration's runs gave for one measure."""

    means: dict[int, float]  # by seed
    # Each run's mean under the resamples of a log's users, which all its rivals share.
    resampled: dict[int, Floats] = field(default_factory=dict)
    user_degrees_of_freedom: float = math.nan

    def estimate(self) -> Estimate:
        over_seeds = estimate_mean(list(self.means.values()))
        if not self.resampled:
            return over_seeds
        error = np.mean(list(self.resampled.values()), axis=0).std(ddof=1)
        return combined(
            over_seeds, Estimate(over_seeds.mean, float(error), self.user_degrees_of_freedom)
        )

    def __sub__(self, other: "Sample") -> "Sample":
        """Paired by seed and by resample. A seed that only one of them finished is left out."""
        seeds = [seed for seed in self.means if seed in other.means]
        return Sample(
            {seed: self.means[seed] - other.means[seed] for seed in seeds},
            {s: self.resampled[s] - other.resampled[s] for s in seeds if self.resampled},
            self.user_degrees_of_freedom,
        )
