"""The four estimators of a ranker's clicks per request, and their intervals."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from regretlab.experiments.offpolicy.logging_policy import LoggingPolicy
from regretlab.experiments.offpolicy.placements import Overlap
from regretlab.experiments.statistics.estimates import LEVEL, Estimate, t_quantile
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.protocols import Floats

ESTIMATORS = ("item-position", "self-normalised", "policy-aware", "doubly-robust")
_TAIL = (1 - LEVEL) / 2


class Weights(NamedTuple):
    """What the weights of the slots say about an estimate."""

    ess: float
    effective_clicks: float  # the same for the clicked slots alone
    typical: float  # what one more click would weigh: Σw²/Σw

    @classmethod
    def of(cls, weights: Floats, clicked: Floats) -> "Weights":
        ess = _effective_size(weights)
        return cls(ess, _effective_size(clicked), weights.sum() / ess if ess else math.inf)


class Value(NamedTuple):
    """An estimate of clicks per request."""

    mean: float
    influences: Floats  # each unit's part in its error
    weights: Weights
    one_click: float  # by how much one more click would raise it
    most: float  # that any ranker can get

    def interval(self) -> tuple[float, float]:
        """Fay and Feuer's for a weighted count (1997), which holds for few clicks and for none.

        With many clicks it becomes the usual normal interval.
        """
        if math.isinf(self.one_click) or len(self.influences) < 2:
            return 0.0, self.most
        margin = _estimate(self.mean, self.influences).margin()
        error = margin / t_quantile(math.inf)
        low = _gamma_quantile(self.mean, error, _TAIL) if self.mean > 0 else self.mean - margin
        raised = max(self.mean, 0) + self.one_click
        return low, _gamma_quantile(raised, math.hypot(error, self.one_click), 1 - _TAIL)


def observed(logger: LoggingPolicy) -> Value:
    """The logging policy's own clicks."""
    clicks = logger.log.clicks
    return _mean(logger, _by_request(logger, clicks), Weights(len(clicks), clicks.sum(), 1.0))


def estimates(logger: LoggingPolicy, overlap: Overlap) -> dict[str, Value]:
    weights, ratios = overlap.chances / logger.propensities, overlap.exposure_ratios
    clicked = np.flatnonzero(logger.log.clicks)
    requests, n_requests = logger.log.requests[clicked], logger.log.n_requests
    of_cells, of_items = (Weights.of(one, one[clicked]) for one in (weights, ratios))
    item_position = _mean(logger, sums_by(requests, weights[clicked], n_requests), of_cells)
    values = (
        item_position,
        _self_normalised(logger, item_position, weights),
        _mean(logger, sums_by(requests, ratios[clicked], n_requests), of_items),
        _mean(logger, _by_request(logger, ratios * logger.residuals) + overlap.modelled, of_items),
    )
    return dict(zip(ESTIMATORS, values))


def difference(first: Value, second: Value, comparisons: int = 1) -> tuple[float, float, float]:
    """Paired by unit, with an interval of which that many hold together.

    It is widened by as much as each value's own interval reaches above the normal one.
    """
    mean = first.mean - second.mean
    if len(first.influences) < 2:
        return mean, -first.most, first.most
    margin = _estimate(mean, first.influences - second.influences).margin(comparisons)
    up, down = (
        max(0, one.interval()[1] - one.mean - _estimate(one.mean, one.influences).margin())
        for one in (first, second)
    )
    return mean, mean - margin - down, mean + margin + up


def _mean(logger: LoggingPolicy, terms: Floats, weights: Weights) -> Value:
    mean, size = terms.mean(), len(terms)
    influences = sums_by(logger.units, terms - mean) / size
    return Value(float(mean), influences, weights, weights.typical / size, logger.log.page_length)


def _self_normalised(logger: LoggingPolicy, plain: Value, weights: Floats) -> Value:
    """The error of a ratio, by the delta method."""
    if not (scale := float(weights.mean())):
        return plain
    of_scale = sums_by(logger.units, _by_request(logger, weights - scale)) / len(weights)
    mean = plain.mean / scale
    influences = (plain.influences - mean * of_scale) / scale
    return plain._replace(mean=mean, influences=influences, one_click=plain.one_click / scale)


def _by_request(logger: LoggingPolicy, terms: np.ndarray) -> Floats:
    return sums_by(logger.log.requests, terms)


def _estimate(mean: float, influences: Floats) -> Estimate:
    units = len(influences)
    return Estimate.of(mean, math.sqrt(_squares(influences) * units / (units - 1)), units - 1)


def _effective_size(weights: Floats) -> float:
    return float(weights.sum() ** 2 / squares) if (squares := _squares(weights)) else 0.0


def _squares(values: Floats) -> float:
    return float(np.einsum("i,i", values, values))


def _gamma_quantile(mean: float, error: float, share: float) -> float:
    if not error:
        return mean
    return float(special.gammaincinv((mean / error) ** 2, share) * error**2 / mean)
