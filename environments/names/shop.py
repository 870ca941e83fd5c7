"""Generates a synthetic shop's events and products, to try --where, --items and --segment on."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from regretlab.simulator.protocols import Config, Ints
from regretlab.simulator.rng import generator

MAX_ROWS = 20_000_000
_OPENING, _DAYS = np.datetime64("2024-01-01T00:00:00"), 56
_KINDS = ("mug", "lamp", "chair", "rug", "vase", "clock", "kettle", "towel")
_MATERIALS = ("oak", "steel", "glass", "wool", "clay", "linen")
_STYLES = ("plain", "rustic", "modern", "striped", "round", "tall", "small")
_DEVICES = ("phone", "laptop", "tablet")
_EVENTS = {"view": 0.5, "cart": 0.15, "purchase": 0.32, "return": 0.03}
_LOYALTY, _DEVICE_PULL = 0.6, 0.2  # shares of rows whose kind the user, or the device, decides
_ROWS_PER_USER = 12


class SyntheticShop(Config):
    """Each customer has a favourite kind of product. Half of the products arrive after opening."""

    products: int = Field(200, ge=2 * len(_KINDS), le=1_000_000)
    users: int | None = Field(None, ge=1)


class Shop(NamedTuple):
    events: pd.DataFrame
    products: pd.DataFrame


def draw_shop(config: SyntheticShop, rows: int, seed: int) -> Shop:
    rng, span, count = generator(seed, "shop"), _DAYS * 86_400, config.products
    kinds = np.arange(count) % len(_KINDS)
    arrivals = np.sort(rng.integers(span, size=count)) * (np.arange(count) >= count // 2)
    arrivals -= np.where(arrivals > 0, arrivals[count // 2], 0)
    words = zip(rng.choice(_STYLES, count), rng.choice(_MATERIALS, count), np.take(_KINDS, kinds))
    products = pd.DataFrame(
        {
            "sku": [f"P{number + 1:04}" for number in range(count)],
            "title": [" ".join(one).capitalize() for one in words],
            "category": np.take(_KINDS, kinds),
            "price": rng.integers(3, 30, count) * (1 + kinds % 3) - 0.01,
            "available": _OPENING + arrivals,
        }
    )
    n_users = config.users or max(1, rows // _ROWS_PER_USER)
    users, seconds = rng.integers(n_users, size=rows), np.sort(rng.integers(span, size=rows))
    devices, luck = rng.integers(len(_DEVICES), size=rows), rng.random(rows)
    wanted = np.select(
        [luck < _LOYALTY, luck < _LOYALTY + _DEVICE_PULL],
        [rng.integers(len(_KINDS), size=n_users)[users], devices],
        rng.integers(len(_KINDS), size=rows),
    )
    chosen = _choose(wanted, np.searchsorted(arrivals, seconds, "right"), count, rng)
    events = pd.DataFrame(
        {
            "customer_id": users + 1,
            "event_type": rng.choice(list(_EVENTS), rows, p=list(_EVENTS.values())),
            "sku": products["sku"].to_numpy()[chosen],
            "device": np.take(_DEVICES, devices),
            "timestamp": _OPENING + seconds,
        }
    )
    return Shop(events, products)


def _choose(kinds: Ints, on_offer: Ints, count: int, rng: np.random.Generator) -> Ints:
    """For each row a product of its kind among the first `on_offer`, by a long-tailed appeal."""
    appeal, chosen = 1 / (1 + rng.permutation(count) / 10), np.empty_like(kinds)
    for kind in range(len(_KINDS)):
        own, rows = np.arange(kind, count, len(_KINDS)), kinds == kind
        sums = np.cumsum(appeal[own])
        reach = sums[np.searchsorted(own, on_offer[rows]) - 1]
        chosen[rows] = own[np.searchsorted(sums, rng.random(len(reach)) * reach)]
    return chosen
