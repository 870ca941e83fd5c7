"""Estimates a probability, such as that of a click, for each query-item pair of a click log.
The pair's own counts are shrunk towards a Beta prior that is fitted to the whole log."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.simulator import arithmetic
from regretlab.simulator.arithmetic import gram, solve, sums_by
from regretlab.simulator.protocols import Floats, Ints

_UPDATES, _LONGEST_STEP = 8, 2.0
_COVARIATES = 3  # a constant, the exposure and the query's requests; the features follow
_LEAST_SPREAD, _MOST_SPREAD = 1e-6, 0.5
_EDGE = 1e-4  # by which a probability stays away from 0 and from 1


def rate(successes: Any, trials: Any) -> Floats:
    """Laplace's estimate, for the few parameters that all items share."""
    return (1 + successes) / (2 + trials)


def logit(chances: Floats) -> Floats:
    chances = chances.clip(_EDGE**2, 1 - _EDGE**2)
    return arithmetic.log(chances / (1 - chances))


def logistic(logits: Floats) -> Floats:
    return 1 / (1 + arithmetic.exp(-logits))


class PairCounts(NamedTuple):
    """Sums by pair over the times it was shown, each with a weight v and a chance e that it was
    a trial (for clicks: that it was examined)."""

    successes: Floats  # Σ v·success
    trials: Floats  # Σ v·e
    # At a probability a, the successes have the variance a·linear − a²·quadratic.
    linear: Floats  # Σ v²·e
    quadratic: Floats  # Σ v²·e²

    @classmethod
    def of(cls, pairs: Ints, size: int, successes: Any, chances: Any, weights: Floats) -> Self:
        """Sum up arrays that have an entry per item shown, for `size` pairs."""
        trials = weights * chances
        terms = (weights * successes, trials, weights * trials, trials * trials)
        return cls(*(sums_by(pairs, one, size) for one in terms))


class Beta(NamedTuple):
    means: Floats | float  # by pair
    strength: Floats | float  # how many trials the prior is worth

    def posterior(self, successes: Floats, trials: Floats) -> Floats:
        """The posterior mean, capped below 1: a rarely examined pair's clicks can exceed trials."""
        means = (self.strength * self.means + successes) / (self.strength + trials)
        return np.minimum(means, 1 - _EDGE / (1 + trials))


@dataclass(frozen=True)
class Prior:
    """What is believed of each pair before its own clicks are counted.

    Unless it is `fixed`, its mean is a logistic regression on how much the logger showed the pair,
    on how often its query is asked and on its features. Its strength comes from how far the pairs
    lie from that regression, beyond chance (empirical Bayes).
    """

    design: Floats  # a row for each pair
    fixed: tuple[float, ...] = ()  # the A and B of a Beta distribution
    seed: int | None = None  # if set, the guess at the position bias is perturbed at random

    @classmethod
    def of(cls, log: Impressions, features: Floats | None, fixed: tuple[float, ...] = ()) -> Self:
        cells = log.cell_counts
        exposure = sums_by(cells.pairs, cells.shown / (cells.positions + 1), log.n_pairs)
        counts = [
            arithmetic.log(np.add(one, 1.0))
            for one in (exposure, log.request_counts[log.pair_queries])
        ]
        columns = [np.ones((log.n_pairs, 1)), np.column_stack(counts)]
        if features is not None:
            spreads = features.std(axis=0)
            columns.append(features[:, spreads > 1e-12] / spreads[spreads > 1e-12])
        return cls(np.hstack(columns), fixed)

    def given(self, attraction: Floats) -> Self:
        """The prior for satisfaction, regressed on exposure and attraction (×4, a logit's span)."""
        return replace(self, design=np.column_stack([self.design[:, :2], 4 * attraction]))

    def estimate(self, pair_counts: PairCounts) -> Floats:
        return self.beta(pair_counts).posterior(pair_counts.successes, pair_counts.trials)

    def beta(self, pair_counts: PairCounts, around: Floats | None = None) -> Beta:
        """Fit each pair's Beta prior. The regression shifts `around`, or else the overall rate."""
        if self.fixed and around is None:
            return Beta(self.fixed[0] / sum(self.fixed), sum(self.fixed))
        if around is None:
            overall = (pair_counts.successes.sum() + 0.5) / (pair_counts.trials.sum() + 1)
            around = np.full(len(self.design), overall)
        is_tried = pair_counts.trials > 1e-9
        if not is_tried.any():
            return Beta(around, 1.0)
        logits, design = logit(around), self._centred(is_tried)
        tried = PairCounts(*(one[is_tried] for one in pair_counts))
        slopes, spread = _regression(design[is_tried], logits[is_tried], tried)
        # Uneven weights make trials worth less, and so the prior worth more of them.
        unevenness = np.ones(len(around))
        unevenness[is_tried] = tried.linear / tried.trials
        return Beta(_means(logits, design, slopes), (1 / spread - 1) * unevenness)

    def _centred(self, is_tried: np.ndarray) -> Floats:
        """The centred design, clipped to the tried pairs' range so that nothing is extrapolated."""
        known = self.design[is_tried]
        design = self.design.clip(known.min(axis=0), known.max(axis=0))
        design[:, 1:] -= known[:, 1:].mean(axis=0)
        return design


def _regression(design: Floats, logits: Floats, pair_counts: PairCounts) -> tuple[Floats, float]:
    """Fit slopes and spread by ridge logistic regression with overdispersion (Williams 1982).

    The spread is a pair's variance as a share of mean·(1 − mean). The features' penalty follows
    MacKay's rule, so that features which explain nothing drop out.
    """
    (size, width), shares = design.shape, pair_counts.successes / pair_counts.trials
    linear, quadratic = (one / pair_counts.trials**2 for one in pair_counts[2:])
    repeated = (1 - quadratic).clip(min=0)  # 0 for one trial, which says nothing of the spread
    slopes, penalties, spread = np.zeros(width), np.ones(width), 0.1
    penalties[_COVARIATES:], features = width, slice(_COVARIATES, None)
    means = _means(logits, design, slopes)
    for _ in range(_UPDATES):
        noise = ((linear - means * quadratic) / (1 - means)).clip(min=linear / 2)
        weights = 1 / (noise + spread * repeated)
        products = gram(design * np.sqrt(weights * means * (1 - means))[:, None])
        gradient = np.einsum("i,ij->j", weights * (shares - means), design) - penalties * slopes
        step = solve(products + np.diag(penalties), gradient)
        slopes += step / max(1, np.abs(np.einsum("ij,j->i", design, step)).max() / _LONGEST_STEP)
        means = _means(logits, design, slopes)

        determined = products.diagonal() / (products.diagonal() + penalties)
        penalties[features] = min(
            1e9, (determined[features].sum() + 1e-9) / ((slopes[features] ** 2).sum() + 1e-18)
        )
        squares = (shares - means) ** 2 * size / max(size - determined.sum(), size / 2)
        by_chance = shares * linear - means * (2 * shares - means) * quadratic
        telling = weights**2 * repeated
        surplus = (telling * (squares - by_chance) / (means * (1 - means))).sum()
        if information := (telling * repeated).sum():
            spread = min(max(surplus / information, _LEAST_SPREAD), _MOST_SPREAD)
    return slopes, spread


def _means(logits: Floats, design: Floats, slopes: Floats) -> Floats:
    limit = -math.log(_EDGE)
    return logistic((logits + np.einsum("ij,j->i", design, slopes)).clip(-2 * limit, limit))
