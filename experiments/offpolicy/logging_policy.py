"""What the estimators need to know of a log, whichever ranker they judge."""

import functools
from dataclasses import dataclass

import numpy as np

from regretlab.environments.impressions.priors import rate_of_pairs
from regretlab.environments.readers.impressions.dataset import Impressions, numbered
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats, Ints

_MOST_PLACES = 200_000_000  # queries × positions
_ROUNDING = 1e-3
_MOST_UPDATES, _SETTLED = 200, 1e-6


class Cells:
    """The log added up by cell, which is a pair at a position."""

    def __init__(self, log: Impressions) -> None:
        codes, self.of_slot = numbered(log.pairs * log.page_length + log.positions)
        self.pairs, self.positions = np.divmod(codes, log.page_length)
        self.queries = log.pair_queries[self.pairs]
        self.shown = np.bincount(self.of_slot)
        self.clicked = np.bincount(self.of_slot[log.clicks], minlength=len(codes))

    def fit_examination(self, page_length: int) -> Floats:
        """The θ for which θ_k·a(d) gives each position and each pair the clicks that it got.

        Half a click keeps a position without any above zero.
        """
        by_pair = sums_by(self.pairs, self.clicked)
        by_position = sums_by(self.positions, self.clicked, page_length).clip(min=0.5)
        is_telling = by_pair[self.pairs] > 0
        pairs, positions, shown = (
            one[is_telling] for one in (self.pairs, self.positions, self.shown)
        )
        examination = by_position / sums_by(self.positions, self.shown, page_length).clip(min=1)
        for _ in range(_MOST_UPDATES):
            before = examination / examination.max()
            attraction = by_pair[pairs] / sums_by(pairs, shown * before[positions])[pairs]
            expected = sums_by(positions, shown * attraction, page_length)
            examination = np.divide(by_position, expected, before.copy(), where=expected > 0)
            if np.abs(examination / before - 1).max() < _SETTLED:
                break
        return examination / examination.max()


@dataclass(frozen=True)
class LoggingPolicy:
    log: Impressions
    given_examination: Floats | None = None
    features: Floats | None = None  # by pair

    @functools.cached_property
    def cells(self) -> Cells:
        return Cells(self.log)

    @functools.cached_property
    def examination(self) -> Floats:
        """θ, by position. No estimator depends on its scale."""
        if self.given_examination is None:
            return self.cells.fit_examination(self.log.page_length)
        return self.given_examination / self.given_examination.max()

    @functools.cached_property
    def asked(self) -> Ints:
        """How many requests each query has."""
        return np.bincount(self.log.queries)

    @functools.cached_property
    def filled(self) -> Floats:
        """By query and position, the share of the requests with a slot there.

        A ranker fills the same slots, so that it gains nothing from a log of short pages.
        """
        size, cells = (len(self.asked), self.log.page_length), self.cells
        if size[0] * size[1] > _MOST_PLACES:
            raise InputError(
                f"{self.log.source}: queries × positions may be at most {_MOST_PLACES:,}. "
                "Keep the top of each page, as with --where 'position<=20'."
            )
        slots = sums_by(self._places, cells.shown, size[0] * size[1])
        return slots.reshape(size) / self.asked[:, None]

    @functools.cached_property
    def shares(self) -> Floats:
        """By cell, its share of the slots that its query has at its position."""
        return self.cells.shown / (self.filled * self.asked[:, None]).ravel()[self._places]

    @functools.cached_property
    def propensities(self) -> Floats:
        """P(d, k), by slot."""
        given = self.log.propensities
        return self.shares[self.cells.of_slot] if given is None else given

    @functools.cached_property
    def exposure(self) -> Floats:
        """ρ(d), by pair; 0 for one that was never shown."""
        cells = self.cells
        worth = (self.filled * self.examination).ravel()[self._places]
        return sums_by(cells.pairs, self._cell_propensities * worth, self.log.n_pairs)

    @functools.cached_property
    def _cell_propensities(self) -> Floats:
        """A log holds propensities only for the cells that occurred.

        ρ would come out too small without the others, so a query that lacks any goes by its shares.
        """
        cells, given = self.cells, self.log.propensities
        if given is None:
            return self.shares
        # Of a logger that changes, the harmonic mean over a cell's slots is the mean over time.
        logged = cells.shown / sums_by(cells.of_slot, 1 / given)
        is_short = np.abs(sums_by(self._places, logged)[self._places] - 1) > _ROUNDING
        return np.where(sums_by(cells.queries, is_short)[cells.queries], self.shares, logged)

    @functools.cached_property
    def units(self) -> Ints:
        """By request, what an interval goes by: its user, or else itself."""
        users = self.log.users
        return np.arange(self.log.n_requests) if users is None or not users.any() else users

    @functools.cached_property
    def attraction(self) -> Floats:
        """â for the even and for the odd units, by pair. Each is fitted to the other half."""
        log, cells = self.log, self.cells
        odd = cells.of_slot[np.flatnonzero(self.is_odd_slot)]
        odd_clicks = cells.of_slot[self.is_odd_slot & log.clicks]
        shown, clicked = (np.bincount(one, minlength=len(cells.shown)) for one in (odd, odd_clicks))
        features = np.empty((log.n_pairs, 0)) if self.features is None else self.features
        halves = []
        for slots, clicks in ((shown, clicked), (cells.shown - shown, cells.clicked - clicked)):
            trials = sums_by(cells.pairs, slots * self.examination[cells.positions], log.n_pairs)
            successes = sums_by(cells.pairs, clicks, log.n_pairs)
            halves.append(rate_of_pairs(trials, features)(successes))
        return np.array(halves)

    @functools.cached_property
    def is_odd_slot(self) -> np.ndarray:
        return np.repeat(self.units % 2 == 1, np.diff(self.log.starts))

    @functools.cached_property
    def residuals(self) -> Floats:
        """c − θ·â, by slot."""
        cells = self.cells
        expected = self.attraction[:, cells.pairs] * self.examination[cells.positions]
        return self.log.clicks - expected.T.ravel()[2 * cells.of_slot + self.is_odd_slot]

    @functools.cached_property
    def _places(self) -> Ints:
        return self.cells.queries * self.log.page_length + self.cells.positions
