"""Validates what a plug-in world's `query` returned, and derives the ground truth from it."""

import functools
import math
import reprlib
from typing import Any

import numpy as np

from regretlab.environments.plugin.declarations import Query
from regretlab.simulator.adapters.alignment import has_index
from regretlab.simulator.adapters.plain import positions
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.regret import Gain, best_sum, gains_of
from regretlab.simulator.truth import PageTruth, Truth, greedy_page

MAX_CANDIDATES = 100_000


def as_query(returned: Any) -> Query:
    if isinstance(returned, Query):
        return returned
    if not (isinstance(returned, tuple | list) and len(returned) == 3):
        raise ValueError(f"`query` must return a `Query`, not {reprlib.repr(returned)}")
    return Query(*returned)


def arrays_of(query: Query) -> tuple[Floats, Floats, Floats]:
    """Validated copies of the query's features, utilities (empty if it has none) and labels."""
    parts: list[Any] = [*query, query.items]
    indexes = [part.index for part in parts if has_index(part)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise ValueError("the pandas objects of a query have different indexes; align them first")
    features, labels = (np.array(a, np.float64, order="C") for a in (query.features, query.labels))
    utilities = np.array([] if query.utilities is None else query.utilities, np.float64)
    shapes = {
        features.shape[:1],
        labels.shape,
        *([] if query.utilities is None else [utilities.shape]),
    }
    if features.ndim != 2 or len(shapes) > 1:
        raise ValueError("a query needs a row of features, a utility and a label per candidate")
    if not 1 <= len(labels) <= MAX_CANDIDATES:
        raise ValueError(f"a query needs from 1 to {MAX_CANDIDATES:,} candidates")
    if not all(np.isfinite(part).all() for part in (features, utilities, labels)):
        raise ValueError("a query holds a value that is not finite")
    if labels.min() < 0:
        raise ValueError("a query holds a negative label")
    return features, utilities, labels


def item_ids(given: Any, what: str, n_items: int) -> Ints:
    ids = np.asarray(given)
    if not n_items:
        raise ValueError(f"`{what}` needs items: have `start` return WorldInfo(n_items=…)")
    is_valid = ids.ndim == 1 and (
        ids.size == 0 or (ids.dtype.kind in "iu" and 0 <= ids.min() <= ids.max() < n_items)
    )
    if not is_valid:
        raise ValueError(f"`{what}` must be a list of item ids from 0 to {n_items - 1}")
    return ids.astype(np.int64)


def truth_of(
    query: Query, utilities: Floats, labels: Floats, k: int, gain: Gain, rng: np.random.Generator
) -> Truth:
    """Work out what the learner must not see: gains, the best utility and DCG, and the target."""
    size, gains, buffer = len(labels), gains_of(labels, gain), np.empty(k, np.int64)
    if query.target is not None:
        target = int(positions([query.target], "`target`", size)[0])
    else:
        target = int(rng.choice(np.flatnonzero(labels == labels.max()))) if labels.any() else -1
    best_dcg = best_sum(gains, buffer)
    if query.page_utility is None:
        return Truth(utilities, labels, gains, best_sum(utilities, buffer), best_dcg, target)

    utility = functools.cache(functools.partial(_utility_of, query.page_utility))
    if query.best_page is None:
        best = greedy_page(utility, range(size), k)
    else:
        best = tuple(positions(query.best_page, "`best_page`", size)[:k].tolist())
    if len(best) < min(k, size):
        raise ValueError(f"`best_page` must hold k = {k} positions, not {len(best)}")
    if query.utilities is None:
        utilities = np.array([utility((position,)) for position in range(size)])
    truth = PageTruth(utilities, labels, gains, utility(best), best_dcg, target)
    truth.page_utility, truth.best_page = utility, best
    return truth


def _utility_of(page_utility: Any, page: tuple[int, ...]) -> float:
    value = float(page_utility(np.array(page, np.int64)))
    if not math.isfinite(value):
        raise ValueError(f"`page_utility` gives {value} for the page {list(page)}")
    return value
