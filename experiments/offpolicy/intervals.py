"""95% confidence intervals for off-policy estimates of clicks, and for their differences.

A slot is one item shown. A unit is an independent sample: a user, or else a request.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from regretlab.environments.readers.impressions.dataset import Flags
from regretlab.experiments.statistics.estimates import LEVEL, Estimate, t_quantile
from regretlab.simulator.protocols import Floats

_TAIL = (1 - LEVEL) / 2


class Interval(NamedTuple):
    mean: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """1 if the interval lies above zero, −1 if below, and 0 if it contains zero."""
        return int(self.low > 0) - int(self.high < 0)


class Weights(NamedTuple):
    """A summary of the importance weights w that an estimator gives the slots."""

    ess: float  # effective sample size: (Σw)²/Σw²
    effective_clicks: float  # the same for the clicked slots alone
    typical: float  # what one more click would weigh: Σw²/Σw

    @classmethod
    def of(cls, weights: Floats, clicks: Flags) -> "Weights":
        ess = _effective_size(weights)
        return cls(ess, _effective_size(weights[clicks]), weights.sum() / ess if ess else math.inf)


class Value(NamedTuple):
    """An estimate of clicks per request."""

    mean: float
    influences: Floats  # each unit's share of the error, including that of fitted quantities
    weights: Weights
    one_click: float  # how much one more click would raise the mean
    most: float  # the most clicks per request that any ranker can get
    of_prior: Floats | float = 0.0  # by position, the error due to the position bias's prior
    # Possible bias: how far the truth may lie from the mean, due to what the log hardly showed.
    below: float = 0.0
    above: float = 0.0

    def interval(self) -> Interval:
        """Fay and Feuer's (1997) gamma interval for a weighted count, valid for few or no clicks.

        With many clicks it becomes the usual normal interval.
        """
        if math.isinf(self.one_click) or len(self.influences) < 2:
            return Interval(self.mean, 0.0, self.most)
        margin = _margin(self.mean, self.influences, self.of_prior)
        error = margin / t_quantile(math.inf)
        low = _gamma_quantile(self.mean, error, _TAIL) if self.mean > 0 else self.mean - margin
        raised = max(self.mean, 0) + self.one_click
        high = _gamma_quantile(raised, math.hypot(error, self.one_click), 1 - _TAIL)
        return Interval(self.mean, max(low - self.below, min(low, 0.0)), high + self.above)


def difference(first: Value, second: Value, comparisons: int = 1) -> Interval:
    """`first` minus `second`, paired by unit and corrected for this many `comparisons`.

    The interval is widened by as much as each value's own reaches above a normal interval.
    """
    mean = first.mean - second.mean
    if len(first.influences) < 2:
        return Interval(mean, -first.most, first.most)
    influences, of_prior = first.influences - second.influences, first.of_prior - second.of_prior
    margin = _margin(mean, influences, of_prior, comparisons)
    up, down = (
        max(
            one.above,
            one.interval().high - one.mean - _margin(one.mean, one.influences, one.of_prior),
        )
        for one in (first, second)
    )
    return Interval(mean, mean - margin - down - first.below, mean + margin + up + second.below)


def _margin(
    mean: float, influences: Floats, of_prior: Floats | float, comparisons: int = 1
) -> float:
    units = len(influences)
    variance = _squares(influences) * units / (units - 1) + _squares(np.atleast_1d(of_prior))
    return Estimate.of(mean, math.sqrt(variance), units - 1).margin(comparisons)


def _effective_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / squares) if (squares := _squares(weights)) else 0.0


def _squares(values: Floats) -> float:
    return float(np.einsum("i,i", values, values))


def _gamma_quantile(mean: float, error: float, share: float) -> float:
    if not error:
        return mean
    return float(special.gammaincinv((mean / error) ** 2, share) * error**2 / mean)
