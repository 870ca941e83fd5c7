"""Small synthetic impression logs with a known truth, made without any of regretlab's code."""

import numpy as np
import pandas as pd

EXAMINATION = 1 / np.arange(1, 5)


def attractions(rng, queries, items):
    return rng.beta(1.2, 3, (queries, items))


def clicked(rng, attraction, asked, pages, first=0):
    """A position-based user's clicks on a page for each query in `asked`."""
    count, length = pages.shape
    clicks = rng.random(pages.shape) < attraction[asked[:, None], pages] * EXAMINATION[:length]
    return pd.DataFrame(
        {
            "request": np.repeat(first + np.arange(count), length),
            "query": np.repeat(asked, length),
            "item": pages.ravel(),
            "position": np.tile(np.arange(1, length + 1), count),
            "click": clicks.ravel().astype(int),
        }
    )


def sampled(rng, attraction, logits, count, first=0):
    """Pages from Plackett–Luce."""
    asked = rng.integers(len(logits), size=count)
    noisy = logits[asked] + rng.gumbel(size=(count, logits.shape[1]))
    return clicked(rng, attraction, asked, np.argsort(-noisy)[:, : len(EXAMINATION)], first)


def swapped(rng, attraction, count, share):
    """The items in their own order, with two neighbours swapped on this share of the pages."""
    pages = np.tile(np.arange(len(EXAMINATION)), (count, 1))
    rows = np.flatnonzero(rng.random(count) < share)
    upper = rng.integers(len(EXAMINATION) - 1, size=len(rows))
    pages[rows, upper], pages[rows, upper + 1] = upper + 1, upper
    return clicked(rng, attraction, rng.integers(len(attraction), size=count), pages)


def ranker(scores):
    queries, items = np.indices(scores.shape)
    return pd.DataFrame({"query": queries.ravel(), "item": items.ravel(), "score": scores.ravel()})


def truth(attraction, scores):
    shown = np.take_along_axis(attraction, np.argsort(-scores)[:, : len(EXAMINATION)], axis=1)
    return (shown * EXAMINATION).sum(axis=1).mean()
