"""Means with 95% t intervals and p-values, whose error comes from seeds, a bootstrap over users, or
both. A "margin" is half the width of an interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from regretlab.simulator.protocols import Floats

LEVEL = 0.95
_ROUNDING = 1e-11  # relative to a mean: what adding in another order can change
_LEAST_P = 1e-100


def t_quantile(degrees_of_freedom: Any, p: float = 1 - LEVEL) -> Any:
    """The two-sided critical value of Student's t at the significance level `p`."""
    return -special.stdtrit(degrees_of_freedom, p / 2)


class Source(NamedTuple):
    """One source of an estimate's error, such as the seeds or the users."""

    error: float
    degrees_of_freedom: float


class Estimate(NamedTuple):
    """A mean and the sources of its standard error."""

    mean: float
    sources: tuple[Source, ...] = ()  # independent of each other; none if nothing was repeated

    @classmethod
    def of(cls, mean: float, error: float, degrees_of_freedom: float) -> "Estimate":
        error = 0.0 if error <= _ROUNDING * abs(mean) else error
        return cls(float(mean), (Source(float(error), degrees_of_freedom),))

    @property
    def error(self) -> float:
        """The standard error."""
        return math.hypot(*(one.error for one in self.sources)) if self.sources else math.nan

    def margin(self, comparisons: int = 1) -> float:
        """Half the width of the 95% interval, Bonferroni-corrected for so many comparisons."""
        return self._margin_at((1 - LEVEL) / comparisons) if self.sources else math.nan

    def interval(self, comparisons: int = 1) -> tuple[float, float, float]:
        """The mean, and the low and high end."""
        margin = self.margin(comparisons)
        return self.mean, self.mean - margin, self.mean + margin

    def p_value(self, comparisons: int = 1) -> float:
        """The corrected two-sided p-value against zero. With no variance: NaN, or 1 for mean 0."""
        if not self.error > 0:
            return 1.0 if self.error == 0 == self.mean else math.nan
        # The level at which the interval reaches zero lies between those of the sources' t tests.
        t = abs(self.mean) / self.error
        tails = [special.stdtr(one.degrees_of_freedom, -t) for one in self.sources]
        low, high = (max(2 * float(pick(tails)), _LEAST_P) for pick in (min, max))
        while high > low * (1 + 1e-9):
            middle = math.sqrt(low * high)
            low, high = (
                (middle, high) if self._margin_at(middle) > abs(self.mean) else (low, middle)
            )
        return min(1.0, high * comparisons)

    def _margin_at(self, p: float) -> float:
        # Each source keeps its own t (Banerjee). Welch's pooled degrees of freedom would trust a
        # few seeds that happen to agree as much as they trust a thousand users.
        return math.hypot(*(error * t_quantile(df, p) for error, df in self.sources))


def estimate_mean(values: Sequence[float] | Floats) -> Estimate:
    """The mean and standard error of independent values, such as one from each seed."""
    values = np.asarray(values, float)
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else math.nan)
    error = values.std(ddof=1) / math.sqrt(len(values))
    return Estimate.of(values.mean(), error, len(values) - 1)


def combined(first: Estimate, second: Estimate) -> Estimate:
    """The mean of `first`, with the error sources of both estimates."""
    return Estimate(first.mean, first.sources + second.sources)


@dataclass(frozen=True)
class Sample:
    """What one configuration's runs gave for one measure."""

    means: dict[Any, float]  # by seed, or by fold and seed
    # Each run's mean under each resample of the users. Compared learners share the resamples.
    resampled: dict[int, Floats] = field(default_factory=dict)
    user_degrees_of_freedom: float = math.nan
    is_played_once: bool = False  # then its one run is paired with each seed of another sample

    def over_seeds(self) -> Estimate:
        return estimate_mean(list(self.means.values()))

    def estimate(self) -> Estimate:
        over_seeds = self.over_seeds()
        if not self.resampled:
            return over_seeds
        error = np.mean(list(self.resampled.values()), axis=0).std(ddof=1)
        over_users = Estimate.of(over_seeds.mean, error, self.user_degrees_of_freedom)
        return combined(over_seeds, over_users)

    def __sub__(self, other: "Sample") -> "Sample":
        """Differences paired by seed and resample. A seed that only one side has is left out."""
        first, second = self._for_seeds_of(other), other._for_seeds_of(self)
        seeds = [seed for seed in first.means if seed in second.means]
        resampled = seeds if first.resampled and second.resampled else []
        return Sample(
            {seed: float(_minus(first.means[seed], second.means[seed])) for seed in seeds},
            {seed: _minus(first.resampled[seed], second.resampled[seed]) for seed in resampled},
            self.user_degrees_of_freedom,
        )

    def _for_seeds_of(self, other: "Sample") -> "Sample":
        if not self.is_played_once:
            return self
        return Sample(
            {seed: mean for mean in self.means.values() for seed in other.means},
            {seed: draws for draws in self.resampled.values() for seed in other.means},
        )


def _minus(first: float | Floats, second: float | Floats) -> Floats:
    """`first - second`, but exactly zero where they differ by rounding alone."""
    return np.where(np.isclose(first, second, rtol=_ROUNDING, atol=0), 0.0, first - second)
