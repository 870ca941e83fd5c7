"""Offline BPR-FM training: gradient steps over a log's searches, in any order and for any epochs.

Each step raises the searched item ("name") above sampled negatives. Lag 0 is the user's last name.
"""

from typing import NamedTuple

from regretlab.learners.bpr_fm.pairs import Pairs, best_of_few, pair_gradients
from regretlab.learners.common.adagrad import Float32s, Weights, clear
from regretlab.learners.common.factors import Factors
from regretlab.simulator.jit.cache_lines import prefetch_row
from regretlab.simulator.jit.compiling import compiled, flat_kernel, kernel
from regretlab.simulator.jit.pinning import pin
from regretlab.simulator.name_features import PREFIX_LENGTHS
from regretlab.simulator.protocols import Floats, Ints, Request
from regretlab.simulator.rng import fold_in

_AHEAD = 2  # how many steps ahead memory is prefetched


class Searches(NamedTuple):
    """The training examples: each search of a log, with the history before it."""

    names: Ints  # of every row, sorted by user and then by time
    steps: Ints  # for each search: the user, the start and end of her history in `names`, its row


@compiled
class Prefixes(NamedTuple):
    """Which names of a sorted catalogue begin alike."""

    ranges: Ints  # names from [n, m − 1, 0] up to [n, m − 1, 1] share their first m letters with n
    lettered: Floats  # 0 for a bare number, which has no prefixes; otherwise 1

    def shared(self, earlier: int, name: int) -> int:
        """How many leading letters the two names share, up to 6."""
        m, ranges = 0, self.ranges
        while m < PREFIX_LENGTHS and ranges[earlier, m, 0] <= name < ranges[earlier, m, 1]:
            m += 1
        return m if m and self.lettered[name] else 0

    def add_scores(self, weights: Floats, history: Ints, scores: Float32s) -> None:
        """Add every name's prefix terms. `weights` has a row for each lag."""
        for lag in range(min(len(weights), len(history))):
            earlier = history[-1 - lag]
            for name in range(self.ranges[earlier, 0, 0], self.ranges[earlier, 0, 1]):
                for m in range(self.shared(earlier, name)):
                    scores[name] += weights[lag, m]


@compiled
class Trainer(NamedTuple):
    factors: Factors
    prefixes: Prefixes
    prefix_weights: Weights
    lags: int  # how many of the last names' prefixes count
    few: int  # a negative is the best of so many names
    everything: Ints  # all names' ids
    # Buffers for the searched name and its negatives:
    pairs: Pairs
    scores: Floats
    gradients: Floats
    prefix_gradients: Floats  # empty where the weights are not learned

    def step(self, request: Request, searched: int, key: int) -> None:
        self.factors.context.gather(request.user, request.history)
        names, size = self.pairs.items, 1
        names[0] = searched
        for draw in range(len(names) - 1):
            names[size] = best_of_few(self, request, self.few, fold_in(key, draw))
            size += names[size] != searched
        for i in range(size):
            self.scores[i] = self.affinity(request, names[i])
        pair_gradients(Pairs(names[:size], self.pairs.beats_from), self.scores, self.gradients)
        self.factors.step(request.user, request.history, names[:size], self.gradients)
        if self.lags:
            self.step_prefixes(request.history, names[:size])

    def prefetch_negatives(self, request: Request, key: int) -> None:
        """Prefetch a later step's negatives, if uniform: those depend only on the step's key."""
        for draw in range(len(self.pairs.items) - 1 if self.few == 1 else 0):
            _prefetch_name(self.factors, best_of_few(self, request, 1, fold_in(key, draw)))

    def affinity(self, request: Request, name: int) -> float:
        """A name's whole score. Negatives drawn without the prefixes would unbalance the parts."""
        score, history = self.factors.score_one(name), request.history
        for lag in range(min(self.lags, len(history))):
            for m in range(self.prefixes.shared(history[-1 - lag], name)):
                score += self.prefix_weights.values[lag * PREFIX_LENGTHS + m]
        return score

    def step_prefixes(self, history: Ints, names: Ints) -> None:
        if len(self.prefix_gradients) == 0:
            return
        clear(self.prefix_gradients)
        for lag in range(min(self.lags, len(history))):
            for i in range(len(names)):
                for m in range(self.prefixes.shared(history[-1 - lag], names[i])):
                    self.prefix_gradients[lag * PREFIX_LENGTHS + m] += self.gradients[i]
        for feature in range(len(self.prefix_gradients)):
            self.prefix_weights.step(feature, self.prefix_gradients[feature])


def take_steps(trainer: Trainer, searches: Searches, key: int) -> None:
    _take_steps(pin(trainer), searches, key)


@flat_kernel
def _take_steps(trainer: Trainer, searches: Searches, key: int) -> None:
    names, steps = searches
    for i in range(len(steps)):
        user, first, end, row = steps[i, 0], steps[i, 1], steps[i, 2], steps[i, 3]
        request = Request(i, 0.0, user, trainer.everything, names[first:end], None)
        if i + 2 * _AHEAD < len(steps):
            _prefetch_search(trainer.factors, searches, i)
            trainer.prefetch_negatives(request, fold_in(key, i + _AHEAD))
        trainer.step(request, names[row], fold_in(key, i))


@kernel
def _prefetch_search(factors: Factors, searches: Searches, i: int) -> None:
    """Prefetch what a later step reads. Steps come in random order, and would wait for memory."""
    names, steps = searches
    user, row = steps[i + _AHEAD, 0], steps[i + _AHEAD, 3]
    prefetch_row(factors.context.users.values, user)
    prefetch_row(factors.context.users.squares, user)
    _prefetch_name(factors, names[row])
    prefetch_row(names, steps[i + 2 * _AHEAD, 2])


@kernel
def _prefetch_name(factors: Factors, name: int) -> None:
    prefetch_row(factors.candidates.values, name)
    prefetch_row(factors.candidates.squares, name)
    prefetch_row(factors.biases.values, name)
    prefetch_row(factors.biases.squares, name)
