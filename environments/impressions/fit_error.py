"""Estimates the error in the value of pages (by default their expected clicks) that comes from
fitting the click model to a finite log. It combines refits on random halves with bias terms."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from regretlab.environments.impressions.click_model import ClickModel, examined_on, predict
from regretlab.environments.impressions.priors import PairCounts
from regretlab.environments.impressions.situations import Situations
from regretlab.environments.readers.impressions.dataset import Flags, Impressions
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import generator

REFITS = 12
_HIGH = 0.95

# Maps a click model and pages (padded with −1) to the weight of each shown item's attraction.
Attention = Callable[[ClickModel, Ints], Floats]


def high_attraction(attraction: Floats, trials: Floats) -> float:
    """The cap on an unseen item's attraction: the 95th percentile, weighted by `trials`."""
    order = np.argsort(attraction, kind="stable")
    below = trials[order].cumsum()
    return float(attraction[order][np.searchsorted(below, _HIGH * below[-1])])


class PageValues(NamedTuple):
    """The value of each page under the fitted model, and the terms of its error."""

    value: Floats
    refitted: Floats  # a row per refit: the page's value under that refit, less `value`
    shrinkage: Floats  # what the page would gain if no attraction were shrunk towards the prior
    correction: Floats  # to add to `value`: the `shrinkage` of the pairs that are not rare
    pages: Ints
    attention: Floats  # the weight of each entry of `pages`


@dataclass(frozen=True)
class FitError:
    """A fitted click model with its uncertainty. All arrays go by row of `situations`."""

    situations: Situations
    user: ClickModel
    refits: Sequence[ClickModel]  # fits to random halves, whose spread estimates `user`'s error
    shrinkage: Floats  # the attraction by the pair's own clicks alone, less the fitted one
    noise: Floats  # the standard error of `shrinkage`
    is_rare: Flags  # whether the pair was shown too little to expect even one click
    # For a pair that was never shown, how far its attraction may lie below and above the fitted.
    room_below: Floats
    room_above: Floats

    @classmethod
    def of(
        cls, log: Impressions, situations: Situations, user: ClickModel, refits: list[ClickModel]
    ) -> Self:
        rows = situations.rows_of_slots(log)
        chances = predict(user, log, rows).click_given_above
        examined, weights = chances / user.attraction[rows], log.cell_counts.weights
        pair_counts = PairCounts.of(log.pairs, log.n_pairs, log.clicks, examined, weights)
        is_seen, trials = pair_counts.trials > 0, pair_counts.trials.clip(min=1e-9)
        expected = sums_by(log.pairs, weights * chances, log.n_pairs)
        shrinkage = (pair_counts.successes - expected) / trials
        high = high_attraction(user.attraction, sums_by(rows, examined, len(user.attraction)))
        usual = pair_counts.successes.sum() / pair_counts.trials.sum()
        is_rare = trials * usual < 1  # such a pair may be of any kind, whatever its clicks suggest
        unknown = np.minimum(np.sqrt(usual * pair_counts.linear) / trials, high) * is_rare
        noise = np.maximum(unknown, np.abs(shrinkage))
        is_unseen, pairs = ~is_seen[situations.pairs], situations.pairs
        below, above = user.attraction * is_unseen, (high - user.attraction).clip(min=0) * is_unseen
        own = shrinkage[pairs], noise[pairs], is_rare[pairs]
        return cls(situations, user, refits, *own, below, above)

    def page_values(
        self, pages: Ints, attention: Attention = examined_on, others: Sequence[Ints] = ()
    ) -> PageValues:
        """Value the pages, by default in clicks. With `others`, each refit has its own pages."""
        situations, weights = self.situations, attention(self.user, pages)
        value = (weights * self.user.attraction[pages]).sum(axis=1)
        refitted = np.array(
            [
                (attention(user, own) * user.attraction[own]).sum(axis=1) - value
                for user, own in zip(self.refits, others or [pages] * len(self.refits))
            ]
        )
        # Two more errors, each with a sign drawn for each refit: the noise in the shrinkage, and
        # the chance in how often each query was asked.
        asked, rng = situations.of_row[pages[:, 0]], generator(0, "fit error")
        counts = situations.request_counts[asked].clip(min=len(situations.of_request) / len(pages))
        noise, unusual = weights * self.noise[pages], (value - value.mean()) / np.sqrt(counts)
        for deviations in refitted:
            by_pair, by_situation = (
                rng.choice([-1.0, 1.0], size)
                for size in (situations.pairs.max() + 1, len(situations.queries))
            )
            deviations += (noise * by_pair[situations.pairs[pages]]).sum(axis=1)
            deviations += unusual * by_situation[asked]
        shrinkage = weights * self.shrinkage[pages]
        sums = shrinkage.sum(axis=1), (shrinkage * ~self.is_rare[pages]).sum(axis=1)
        return PageValues(value, refitted, *sums, pages, weights)

    def parts(self, pages: Ints, attention: Attention = examined_on) -> Floats:
        """Split the error of the pages' mean value into parts: a row per part, a column per page.

        The squares of the row means add up to the squared error. A bias counts half, so that a 95%
        interval reaches past it.
        """
        valued = self.page_values(pages, attention)
        rooms = [
            (valued.attention * one[pages]).sum(axis=1)
            for one in (self.room_below, self.room_above)
        ]
        biases = np.array([valued.shrinkage, *rooms]) / 2
        return np.vstack([valued.refitted / math.sqrt(len(self.refits)), biases])
