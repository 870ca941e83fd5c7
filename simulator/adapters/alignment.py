"""Puts scores returned as a pandas Series into the candidates' order, by the Series' index."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretlab.simulator.protocols import Ints


def has_index(values: Any) -> bool:
    return hasattr(values, "iloc")


def in_candidate_order(series: Any, candidates: Ints, names: Sequence[str]) -> np.ndarray:
    """The values in candidate order. The index may hold positions, item ids or item names."""
    index, values = series.index, series.to_numpy(np.float64)
    labellings = [np.arange(len(candidates)), candidates]
    if names and index.inferred_type == "string":
        labellings = [np.array([names[item] for item in candidates], object)]
    orders = [index.get_indexer(labels) for labels in labellings] if index.is_unique else []
    orders = [order for order in orders if order.min() >= 0]
    is_unmoved = any((np.diff(order) > 0).all() for order in orders)
    if is_unmoved or (not orders and index.is_monotonic_increasing):
        return values
    if not orders or not np.array_equal(orders[0], orders[-1]):
        raise ValueError(
            "`score` returned a Series whose index does not tell whose each score is; "
            "return an array in the order of the candidates"
        )
    return values[orders[0]]
