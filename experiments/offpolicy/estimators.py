"""Four importance-weighted estimators of a ranker's clicks per request, from another's log.

A slot is one item shown, and a cell is a query's item at one position. θ_k is the chance that
position k is examined. λ and ρ are the attention (expected θ) that the ranker and the logging
policy give an item. docs/impressions.md has the formulas.
"""

import numpy as np

from regretlab.experiments.offpolicy.intervals import Value, Weights
from regretlab.experiments.offpolicy.logging_policy import LoggingPolicy
from regretlab.experiments.offpolicy.placements import Overlap
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.protocols import Floats

ESTIMATORS = ("item-position", "self-normalised", "policy-aware", "doubly-robust")
LEADING = "doubly-robust"  # the estimator that decisions go by


def observed(logger: LoggingPolicy) -> Value:
    """The logging policy's own clicks."""
    clicks = logger.log.clicks
    return _mean(logger, _by_request(logger, clicks), Weights(len(clicks), clicks.sum(), 1.0))


def estimates(logger: LoggingPolicy, overlap: Overlap) -> dict[str, Value]:
    """Each estimator's value. Its bounds allow items never shown any appeal from none to high."""
    unseen, attraction = overlap.unseen(logger), logger.attraction.mean(axis=0)
    most, guessed, misplaced = (
        float(one.sum()) / logger.log.n_requests
        for one in (
            unseen * logger.high_attraction,
            unseen * attraction,
            (overlap.in_unseen_cells - unseen).clip(min=0) * attraction,
        )
    )
    plain, normalised = _by_cell(logger, overlap)
    aware, robust = _by_item(logger, overlap)
    values = (
        plain._replace(above=most + misplaced),
        normalised._replace(below=most + misplaced, above=most + misplaced),
        aware._replace(above=aware.above + most),
        robust._replace(below=robust.below + guessed, above=robust.above + max(0, most - guessed)),
    )
    return dict(zip(ESTIMATORS, values))


def _by_cell(logger: LoggingPolicy, overlap: Overlap) -> tuple[Value, Value]:
    """The item-position and self-normalised estimates; the latter's error by the delta method."""
    log, weights = logger.log, overlap.chances / logger.propensities
    are_shares = np.full(len(log.cell_counts.shown), log.propensities is None)
    terms, summary = _by_request(logger, weights * log.clicks), Weights.of(weights, log.clicks)
    plain = _mean(
        logger, terms, summary, _share_error(logger, weights, logger.expected, are_shares)
    )
    if not (scale := float(weights.mean())):
        return plain, plain
    of_scale = _by_request(logger, weights - scale) + _share_error(logger, weights, 1.0, are_shares)
    mean = plain.mean / scale
    influences = (plain.influences - mean * sums_by(log.units, of_scale) / len(weights)) / scale
    return plain, plain._replace(
        mean=mean, influences=influences, one_click=plain.one_click / scale
    )


def _by_item(logger: LoggingPolicy, overlap: Overlap) -> tuple[Value, Value]:
    """The policy-aware and doubly robust estimates, which weight a click by λ/ρ."""
    log, ratios = logger.log, overlap.exposure_ratios
    weights = log.cell_counts.weights * ratios
    summary, earned = Weights.of(weights, log.clicks), weights * log.clicks
    errors, of_prior = _examination_error(logger, overlap, earned)
    of_shares = _share_error(logger, ratios, logger.expected, logger.goes_by_shares)
    aware = _mean(logger, _by_request(logger, earned), summary, errors + of_shares)
    # How full a query's pages are is estimated too.
    fullness = _by_request(logger, logger.examination[log.positions])
    errors += overlap.modelled * (fullness / logger.attention.sum(axis=1)[log.queries] - 1)
    terms = _by_request(logger, ratios * logger.residuals) + overlap.modelled
    robust = _mean(logger, terms, summary, errors)

    def completed(value: Value, by_slot: Floats) -> Value:
        shift = float((by_slot * logger.own_influence).sum()) / log.n_requests
        return value._replace(of_prior=of_prior, below=max(0.0, -shift), above=max(0.0, shift))

    return completed(aware, earned), completed(robust, ratios * logger.residuals)


def _share_error(
    logger: LoggingPolicy, weights: Floats, expected: Floats | float, are_shares: np.ndarray
) -> Floats | float:
    """By request, the error that comes from using observed shares as propensities.

    Each slot raises its cell's share, and so lowers the weight of that cell's slots.
    `weights` and the `expected` clicks go by slot, and `are_shares` by cell.
    """
    if not are_shares.any():
        return 0.0
    cells = logger.log.cell_counts
    worth = (sums_by(cells.of_slot, weights) / cells.shown * are_shares)[cells.of_slot]
    worth *= expected * cells.weights
    usual = sums_by(cells.places, sums_by(cells.of_slot, worth))[cells.places] / cells.at_place
    return _by_request(logger, usual[cells.of_slot] - worth)


def _examination_error(
    logger: LoggingPolicy, overlap: Overlap, earned: Floats
) -> tuple[Floats, Floats | float]:
    """What the error of a fitted θ adds to each request, and what its prior adds by position.

    A larger θ_k raises λ where the ranker puts an item at k, and ρ where the logger did.
    """
    log, cells, fitted = logger.log, logger.log.cell_counts, logger.fitted_examination
    if not fitted:
        return np.zeros(log.n_requests), 0.0
    by_cell = sums_by(log.pairs, earned)[cells.pairs] * logger.cell_exposure
    by_cell /= logger.exposure[cells.pairs]
    response = fitted.response(overlap.credit - sums_by(cells.positions, by_cell, log.page_length))
    errors = logger.residuals * fitted.contrasts(response)[cells.of_slot]
    return _by_request(logger, errors), response / log.n_requests


def _mean(
    logger: LoggingPolicy, terms: Floats, weights: Weights, errors: Floats | float = 0.0
) -> Value:
    """Average the requests' `terms`. `errors` is what each adds through fitted quantities."""
    log, parts = logger.log, terms + errors
    influences = sums_by(log.units, parts - parts.mean()) / len(terms)
    one_click = weights.typical / len(terms)
    return Value(float(terms.mean()), influences, weights, one_click, log.page_length)


def _by_request(logger: LoggingPolicy, terms: np.ndarray) -> Floats:
    return np.add.reduceat(terms, logger.log.starts[:-1], dtype=np.float64)
