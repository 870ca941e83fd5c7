"""How often each item ("name") was searched lately, at several time scales.

A trend is a count c that fades by a constant factor with every search, by anyone. Its feature,
the level, is max(0, ln c + 1.5). That falls in a straight line, so only a search takes a logarithm.
"""

import math

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats

# By trend: the fall of its level per search. Two count all searches. `REPEATED` counts those for
# a name that their user had chosen before, and `OPENING` those of the others that begin a run.
FALLS = 1 / 3000, 1 / 20_000, 1 / 20_000, 1 / 20_000
SLOW, REPEATED, OPENING, N_TRENDS = range(1, 5)
_LEVEL_OF_ONE = 1.5


@kernel
def level_at(peak: float, trend: int, moment: int) -> float:
    """A name's level after `moment` searches. Its `peak` is that line's height at moment 0."""
    return max(0.0, peak - FALLS[trend] * moment)


@kernel
def count_of(level: float) -> float:
    return math.exp(level - _LEVEL_OF_ONE) if level > 0 else 0.0


@kernel
def one_more(level: float) -> float:
    return math.log1p(count_of(level)) + _LEVEL_OF_ONE


@kernel
def add_trend_scores(peaks: Floats, moment: int, weights: Floats, scores: Floats) -> None:
    for name in range(len(scores)):
        total = 0.0
        for trend in range(N_TRENDS):
            total += weights[trend] * level_at(peaks[trend, name], trend, moment)
        scores[name] += total
