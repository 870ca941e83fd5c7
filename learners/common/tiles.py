"""A quantised copy of the item ("name") embeddings, in tiles of `TILE` items, to score all fast.

That product is most of a step, so the copy holds 16-bit multiples of `GRAIN`, which processors
multiply fastest. `copy_from` rounds the original too, so the two always agree. The context vector
is split into a coarse and a fine 16-bit part, which together are as precise as a float32 sum.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretlab.learners.common.adagrad import Float32s
from regretlab.simulator.jit.cache_lines import aligned_zeros
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.jit.primitives import TILE, multiply_tile
from regretlab.simulator.protocols import Floats, Ints

Int16s = NDArray[np.int16]

GRAIN = 2.0**-12
_MOST = 2**15 - 1  # of a 16-bit number


@compiled
class Tiles(NamedTuple):
    grains: Int16s  # by tile, pair of factors, name, and factor of the pair
    biases: Float32s
    parts: Int16s  # the context vector, as a coarse row and a fine one
    sums: NDArray[np.int32]  # one tile's products with each part

    def copy_from(self, vectors: Float32s, biases: Floats, names: Ints) -> None:
        """Round these names' vectors, and copy them and their biases."""
        for name in names:
            self.biases[name] = biases[name]
            tile, lane = name // TILE, name % TILE
            for factor in range(vectors.shape[1]):
                grains = min(max(np.rint(vectors[name, factor] / GRAIN), -_MOST), _MOST)
                vectors[name, factor] = grains * GRAIN
                self.grains[tile, factor // 2, lane, factor % 2] = grains

    def add_products(self, vector: Float32s, scores: Float32s, turn: int) -> None:
        """Add each name's bias, and its embedding's dot product with `vector`, to its score.

        Odd turns go backwards, and so begin with the tiles that are still in the cache.
        """
        units = _split(vector, self.parts)
        coarse, fine = np.float32(GRAIN * units[0]), np.float32(GRAIN * units[1])
        for i in range(len(self.grains)):
            tile = len(self.grains) - 1 - i if turn % 2 else i
            multiply_tile(self.grains[tile], self.parts, self.sums)
            own_biases, own_scores = self.biases[tile * TILE :], scores[tile * TILE :]
            for lane in range(TILE):
                high, low = np.float32(self.sums[0, lane]), np.float32(self.sums[1, lane])
                own_scores[lane] += own_biases[lane] + (coarse * high + fine * low)


def tiles_of(vectors: Float32s, biases: Floats) -> Tiles:
    names, factors = vectors.shape
    pairs = -(-factors // 2)
    tiles = Tiles(
        grains=aligned_zeros((-(-names // TILE), pairs, TILE, 2), np.int16),
        biases=score_buffer(names),
        parts=np.zeros((2, 2 * pairs), np.int16),
        sums=aligned_zeros((2, TILE), np.int32),
    )
    tiles.copy_from(vectors, biases, np.arange(names))
    return tiles


def score_buffer(names: int) -> Float32s:
    """A zeroed score array, padded to a whole number of tiles."""
    return aligned_zeros((names + -names % TILE,), np.float32)


@kernel
def _split(vector: Float32s, parts: Int16s) -> tuple[float, float]:
    """Write the vector as coarse · parts[0] + fine · parts[1], and return those two units.

    The entries of a part add up to less than 2^16 in size, so no sum of products passes 2^31.
    """
    size = np.float64(0)
    for factor in range(len(vector)):
        size += abs(vector[factor])
    coarse = size / _MOST if size else np.float64(1)
    fine = coarse * len(vector) / (2 * _MOST)
    for factor in range(len(vector)):
        parts[0, factor] = np.rint(vector[factor] / coarse)
        parts[1, factor] = np.rint((vector[factor] - coarse * parts[0, factor]) / fine)
    return coarse, fine
