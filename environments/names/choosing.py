"""Samples synthetic users' searches exactly from softmax(utility), without a catalogue scan each.

The bonus for sharing a prefix with the user's last two names is constant between the ends of 12
ranges of sorted names. So a name is proposed by popularity and prefix from a running sum, and
then accepted or rejected by the user's personal taste.
"""

import math
from typing import NamedTuple

import numpy as np

from regretlab.environments.names.tally import count_below
from regretlab.environments.names.tastes import LONGEST, Tastes
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.name_features import LAGS, N_PREFIX_FEATURES, PREFIX_LENGTHS
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import fold_in, uniform


class Chooser(NamedTuple):
    key: int
    appeal_below: Floats  # the running sum of exp(prior + fashion), from 0
    prefix_ranges: Ints
    prefix_weights: Floats
    tastes: Tastes
    last_names: Ints  # by user and lag; −1 where there is none yet


@kernel
def choose_names(chooser: Chooser, first: int, users: Ints, names: Ints) -> None:
    """Fill `names` with the searches of `users`, the first of which is row `first` of the log."""
    edges, mass_below = (
        np.empty(2 * N_PREFIX_FEATURES + 2, np.int64),
        np.zeros(2 * N_PREFIX_FEATURES + 2),
    )
    for row in range(len(users)):
        last_names = chooser.last_names[users[row]]
        _cut_segments(chooser, last_names, edges)
        for segment in range(len(edges) - 1):
            start, end = edges[segment], edges[segment + 1]
            appeal = chooser.appeal_below[end] - chooser.appeal_below[start]
            bonus = _prefix_bonus(chooser, last_names, start)
            mass_below[segment + 1] = mass_below[segment] + appeal * math.exp(bonus)
        names[row] = _draw(
            chooser, users[row], edges, mass_below, fold_in(chooser.key, first + row)
        )
        last_names[1], last_names[0] = last_names[0], names[row]


@kernel
def _cut_segments(chooser: Chooser, last_names: Ints, edges: Ints) -> None:
    """Fill `edges` with 0, the sorted ends of the prefix ranges, and the catalogue's size."""
    edges[0], edges[-1] = 0, len(chooser.prefix_ranges)
    for i in range(2 * N_PREFIX_FEATURES):
        earlier, m = last_names[i // (2 * PREFIX_LENGTHS)], i // 2 % PREFIX_LENGTHS
        edge, place = chooser.prefix_ranges[earlier, m, i % 2] if earlier >= 0 else 0, i + 1
        while edges[place - 1] > edge:
            edges[place] = edges[place - 1]
            place -= 1
        edges[place] = edge


@kernel
def _prefix_bonus(chooser: Chooser, last_names: Ints, name: int) -> float:
    bonus, ranges = 0.0, chooser.prefix_ranges
    for lag in range(LAGS):
        earlier = last_names[lag]
        for m in range(PREFIX_LENGTHS if earlier >= 0 else 0):
            if ranges[earlier, m, 0] <= name < ranges[earlier, m, 1]:
                bonus += chooser.prefix_weights[lag * PREFIX_LENGTHS + m]
    return bonus


@kernel
def _draw(chooser: Chooser, user: int, edges: Ints, mass_below: Floats, key: int) -> int:
    liking, appeal = chooser.tastes.liking_of(user), chooser.appeal_below
    ceiling = (
        abs(liking.gender) + LONGEST * abs(liking.length) + liking.bonuses[0] + liking.bonuses[1]
    )
    while True:
        segment = count_below(mass_below, 1, len(edges) - 1, uniform(key, 0) * mass_below[-1])
        start, end = edges[segment], edges[segment + 1]
        point = appeal[start] + uniform(key, 1) * (appeal[end] - appeal[start])
        name = start + count_below(appeal, start + 1, end, point)
        if uniform(key, 2) < math.exp(chooser.tastes.personal(liking, name) - ceiling):
            return name
        key = fold_in(key, 3)
