"""Fits the position bias θ (the chance that a position is examined) in P(click) = θ·attraction,
from the query-item pairs that a click log shows at more than one position."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.simulator.arithmetic import exp, log, sums_by
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import generator

_MOST_UPDATES, _SETTLED = 50, 1e-7
_MOST_SEARCHES = 300


class Examination:
    """Fits θ for each place, as `chances`, to best explain where each pair got its clicks.

    A place is a position, or anything else that decides whether an item is examined. Given a pair's
    total of clicks, their split over places does not depend on its attraction, so no belief about
    attractions can bias θ. Where the log is silent, ln θ has a standard normal prior about a guess.
    """

    def __init__(
        self, pairs: Ints, places: Ints, shown: Any, clicked: Floats, guess: Floats
    ) -> None:
        """`guess` is by place. The other arrays have an entry per cell: one pair at one place."""
        self._pairs, self._places, self._shown = pairs, places, shown
        self._of_pair = sums_by(pairs, clicked)[pairs]
        centre, by_place = log(guess), sums_by(places, clicked, len(guess))
        logs = centre.copy()
        for _ in range(_MOST_UPDATES):  # of Newton's method
            self.shares = self._shares_of_pair(exp(logs))
            step = self.response(by_place - self._by_place(1.0, len(logs)) - (logs - centre))
            logs += step / max(1.0, np.abs(step).max())
            if np.abs(step).max() < _SETTLED:
                break
        # Only ratios of θ are identified. Set the largest θ among the well-clicked places to 1.
        self.chances = exp(logs - logs[by_place >= by_place.max() / 4].max())

    @classmethod
    def by_position(cls, log: Impressions, seed: int | None = None) -> "Examination":
        """Fit θ by position, guessing its click rate. A `seed` perturbs the guess by the prior."""
        cells, size = log.cell_counts, log.page_length
        clicked = sums_by(cells.of_slot, cells.weights * log.clicks)
        overall = (clicked.sum() + 0.5) / len(log.pairs)
        guess = sums_by(cells.positions, clicked, size) + 0.5
        guess /= sums_by(cells.positions, cells.shown, size) + 0.5 / overall
        if seed is not None:
            guess *= exp(generator(seed, "position bias").standard_normal(size))
        return cls(cells.pairs, cells.positions, cells.shown, clicked, guess)

    def response(self, gradient: Floats) -> Floats:
        """H⁻¹·gradient, with H the curvature of the log posterior in ln θ."""
        size = len(gradient)
        diagonal = self._by_place(1 - self.shares, size) + 1
        return _conjugate_gradients(
            lambda vector: self._by_place(self.contrasts(vector), size) + vector, gradient, diagonal
        )

    def contrasts(self, values: Floats) -> Floats:
        """By cell: the value of its place, less the mean over where its pair's clicks fall."""
        own = values[self._places]
        return own - sums_by(self._pairs, self.shares * own)[self._pairs]

    def _shares_of_pair(self, chances: Floats) -> Floats:
        exposure = self._shown * chances[self._places]
        return exposure / sums_by(self._pairs, exposure)[self._pairs]

    def _by_place(self, values: Floats | float, size: int) -> Floats:
        """For each place, the sum over its cells of `values` times the cell's expected clicks."""
        return sums_by(self._places, self._of_pair * self.shares * values, size)


def _conjugate_gradients(
    times: Callable[[Floats], Floats], target: Floats, diagonal: Floats
) -> Floats:
    """The x with `times(x) = target`. SciPy's solver rounds differently on each processor."""
    solution, rest = np.zeros(len(target)), target.copy()
    direction = rest / diagonal
    first = left = (rest * direction).sum()
    for _ in range(_MOST_SEARCHES):
        if left <= 1e-12 * first:
            break
        change = times(direction)
        length = left / (direction * change).sum()
        solution += length * direction
        rest -= length * change
        left, before = (rest * rest / diagonal).sum(), left
        direction = rest / diagonal + left / before * direction
    return solution
