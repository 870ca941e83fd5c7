"""Keyed randomness: a draw depends on its key and index alone, never on what was drawn before.

So all learners of one seed meet the same requests, ties and noise, in whatever batches they run.
"""

import math
import zlib

import numpy as np

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints

_STRIDE = 0x9E3779B97F4A7C15


def generator(seed: int, purpose: str) -> np.random.Generator:
    return np.random.default_rng([seed, zlib.crc32(purpose.encode())])


def new_key(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def key_for(seed: int, purpose: str) -> int:
    return new_key(generator(seed, purpose))


def skipped(key: int, draws: int) -> int:
    """The key whose draw 0 is this key's draw number `draws`."""
    return (key + draws * _STRIDE + 2**63) % 2**64 - 2**63


@kernel
def fold_in(key: int, index: int) -> int:
    """63 random bits (SplitMix64), which can serve as a key in their turn."""
    bits = np.uint64(key) + (np.uint64(index) + np.uint64(1)) * np.uint64(_STRIDE)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1))  # type: ignore[return-value]


@kernel
def uniform(key: int, index: int) -> float:
    """Uniform between 0 and 1, and never either."""
    return ((fold_in(key, index) >> 11) + 0.5) / 2.0**52


@kernel
def below(key: int, index: int, limit: int) -> int:
    """A uniform integer from 0 to `limit` − 1."""
    return int(uniform(key, index) * limit)


@kernel
def uniforms(key: int, indices: Ints) -> Floats:
    draws = np.empty(len(indices))
    for i in range(len(indices)):
        draws[i] = uniform(key, indices[i])
    return draws


def _ziggurat_edges(tail: float = 3.442619855899, area: float = 9.91256303526217e-3) -> Floats:
    """The widths of 128 layers of equal area under the bell curve (Marsaglia and Tsang 2000)."""
    edges = [area / math.exp(-(tail**2) / 2), tail]
    while len(edges) < 128:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat_edges()


@kernel
def normal(key: int, index: int) -> float:
    """Standard normal. The ziggurat spares 97% of the draws a logarithm."""
    bits = fold_in(key, index)
    while True:
        layer = bits & 127
        x = ((bits >> 10) / 2.0**52 - 1.0) * _EDGES[layer]
        if abs(x) < _EDGES[layer + 1]:
            return x
        if layer == 0:
            return math.copysign(_normal_tail(bits), x)
        low, high = math.exp(-0.5 * _EDGES[layer] ** 2), math.exp(-0.5 * _EDGES[layer + 1] ** 2)
        if low + uniform(bits, 0) * (high - low) < math.exp(-0.5 * x * x):
            return x
        bits = fold_in(bits, 1)


@kernel
def _normal_tail(key: int) -> float:
    while True:
        excess = -math.log(uniform(key, 0)) / _EDGES[1]
        if -2 * math.log(uniform(key, 1)) > excess * excess:
            return _EDGES[1] + excess
        key = fold_in(key, 2)
