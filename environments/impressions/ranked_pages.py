"""Ranks the candidates of many queries at once by fixed scores, and returns each top page."""

import numpy as np

from regretlab.simulator.protocols import Floats, Ints

_AT_ONCE = 2_000_000  # candidates sorted in one batch


def ranked_pages(
    starts: Ints, scores: Floats, asked: Ints, length: int, rng: np.random.Generator | None = None
) -> Ints:
    """A page for each query in `asked`: its best rows, filled up with −1. Ties fall at random.

    Query q has the rows starts[q]:starts[q + 1]. With `rng`, pages are drawn from Plackett–Luce.
    """
    sizes, pages = np.diff(starts)[asked], np.full((len(asked), length), -1)
    draw = rng.gumbel if rng else np.random.default_rng(0).uniform
    keys = scores if rng else np.unique(scores, return_inverse=True)[1]
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        for some in np.array_split(alike, 1 + len(alike) * size // _AT_ONCE):
            first = starts[asked[some], None]
            noisy = keys[first + np.arange(size)] + draw(size=(len(some), size))
            pages[some, :size] = first + np.argsort(-noisy, axis=1)[:, :length]
    return pages
