import numpy as np
import pytest

from regretlab.learners.common.tiles import GRAIN, score_buffer, tiles_of


@pytest.mark.parametrize("factors", [1, 5, 64, 1024])
@pytest.mark.parametrize("spread", [0.1, 100])  # the second fills all 16 bits
def test_products_are_as_precise_as_float32(factors, spread):
    rng = np.random.default_rng(factors)
    vectors = rng.normal(0, spread, (150, factors)).astype(np.float32)
    biases = rng.normal(size=150)
    tiles = tiles_of(vectors, biases)
    assert np.array_equal(vectors, np.rint(vectors / GRAIN) * GRAIN)
    for turn, vector in enumerate([rng.normal(size=factors), vectors[0], np.zeros(factors)]):
        vector, scores = vector.astype(np.float32), score_buffer(150) + 1
        tiles.add_products(vector, scores, turn)
        exact = 1 + biases + vectors.astype(float) @ vector
        size = np.abs(vectors).max() * np.abs(vector).sum()
        assert (
            np.abs(scores[:150] - exact).max()
            <= 1e-6 + (1 + factors) * np.finfo(np.float32).eps * size
        )
