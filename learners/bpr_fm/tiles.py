"""A copy of the candidates' vectors, laid out for multiplying all of them by one vector.

That product is bound by memory, so the copy holds 16-bit multiples of `GRAIN`, a factor at a time
for a tile of names. Publishing a vector rounds the original too, so the two always agree.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from learners.bpr_fm.adagrad import Singles, clear
from simulator.compiling import compiled, summing_kernel
from simulator.protocols import Floats, Ints

GRAIN = 2.0**-12
_MOST_GRAINS = 2**15 - 1
_TILE = 512  # names
_BAND = 8  # factors that are multiplied in one pass over a tile


@compiled
class Tiles(NamedTuple):
    grains: NDArray[np.int16]  # by tile, factor and name
    vector: Singles  # the other side of the product, padded to whole bands
    sums: Singles  # of one tile

    def publish(self, vectors: Singles, names: Ints) -> None:
        """Round these names' vectors, and copy them."""
        for name in names:
            tile, lane = name // _TILE, name % _TILE
            for factor in range(vectors.shape[1]):
                grains = np.rint(vectors[name, factor] / GRAIN)
                grains = min(max(grains, -_MOST_GRAINS), _MOST_GRAINS)
                vectors[name, factor] = grains * GRAIN
                self.grains[tile, factor, lane] = grains

    def add_products(self, vector: Singles, biases: Floats, scores: Floats, turn: int) -> None:
        """Add each name's bias and product to its score.

        Odd turns go backwards, and so begin with the tiles that are still in the cache.
        """
        for factor in range(len(vector)):
            self.vector[factor] = vector[factor] * GRAIN
        for i in range(len(self.grains)):
            tile = len(self.grains) - 1 - i if turn % 2 else i
            _multiply(self.grains[tile], self.vector, self.sums)
            _add_sums(self.sums, biases[tile * _TILE :], scores[tile * _TILE :])


def tiles_of(vectors: Singles) -> Tiles:
    names, factors = vectors.shape
    padded = -(-factors // _BAND) * _BAND
    grains = np.zeros((-(-names // _TILE), padded, _TILE), np.int16)
    tiles = Tiles(grains, np.zeros(padded, np.float32), np.empty(_TILE, np.float32))
    tiles.publish(vectors, np.arange(names))
    return tiles


@summing_kernel
def _multiply(tile: NDArray[np.int16], vector: Singles, sums: Singles) -> None:
    clear(sums)
    for first in range(0, len(vector), _BAND):
        band, weights = tile[first:], vector[first:]
        for lane in range(_TILE):
            total = sums[lane]
            for factor in range(_BAND):
                total += weights[factor] * np.float32(band[factor, lane])
            sums[lane] = total


@summing_kernel
def _add_sums(sums: Singles, biases: Floats, scores: Floats) -> None:
    for lane in range(min(_TILE, len(scores))):
        scores[lane] += biases[lane] + sums[lane]
