import numpy as np
import pytest

from learners.bpr_fm.tiles import GRAIN, tiles_of


@pytest.mark.parametrize("factors", [1, 5, 64, 1024])
@pytest.mark.parametrize("spread", [0.1, 100])  # the second fills all 16 bits
def test_products_are_as_precise_as_float32(factors, spread):
    rng = np.random.default_rng(factors)
    vectors = rng.normal(0, spread, (150, factors)).astype(np.float32)
    tiles, biases = tiles_of(vectors), rng.normal(size=150)
    assert np.array_equal(vectors, np.rint(vectors / GRAIN) * GRAIN)
    for turn, vector in enumerate([rng.normal(size=factors), vectors[0], np.zeros(factors)]):
        vector, scores = vector.astype(np.float32), np.ones(150)
        tiles.add_products(vector, biases, scores, turn)
        exact = 1 + biases + vectors.astype(float) @ vector
        size = np.abs(vectors).max() * np.abs(vector).sum()
        assert np.abs(scores - exact).max() <= 1e-12 + factors * np.finfo(np.float32).eps * size
