"""The probabilities of a click, and of stopping after it, by relevance label and rank."""

from typing import Literal, NamedTuple

import numpy as np

from regretlab.simulator.protocols import Floats

ClickModel = Literal["perfect", "navigational", "informational", "position", "trust"]


class ClickTable(NamedTuple):
    click: tuple[float, ...]
    stop: tuple[float, ...]


# Each cascade model's tables, by the number of relevance grades.
CASCADES: dict[ClickModel, dict[int, ClickTable]] = {
    "perfect": {
        2: ClickTable((0.0, 1.0), (0.0,) * 2),
        3: ClickTable((0.0, 0.5, 1.0), (0.0,) * 3),
        5: ClickTable((0.0, 0.2, 0.4, 0.8, 1.0), (0.0,) * 5),
    },
    "navigational": {
        2: ClickTable((0.05, 0.95), (0.2, 0.9)),
        3: ClickTable((0.05, 0.5, 0.95), (0.2, 0.5, 0.9)),
        5: ClickTable((0.05, 0.3, 0.5, 0.7, 0.95), (0.2, 0.3, 0.5, 0.7, 0.9)),
    },
    "informational": {
        2: ClickTable((0.4, 0.9), (0.1, 0.5)),
        3: ClickTable((0.4, 0.7, 0.9), (0.1, 0.3, 0.5)),
        5: ClickTable((0.4, 0.6, 0.7, 0.8, 0.9), (0.1, 0.2, 0.3, 0.4, 0.5)),
    },
}


def position_table(model: ClickModel, grades: int) -> ClickTable:
    """The table of a user who examines by position: an item's attraction, and no stops."""
    least, rest = (0.0, 1.0) if model == "trust" else (0.1, 0.9)
    click = (least + rest * (2**label - 1) / (2 ** (grades - 1) - 1) for label in range(grades))
    return ClickTable(tuple(click), (0.0,) * grades)


def click_chances(model: ClickModel, click: Floats, eta: float, n_ranks: int) -> Floats:
    """The chance of a click by rank and label, for a user who has not stopped."""
    ranks = np.arange(1.0, n_ranks + 1)[:, None]
    if model == "trust":
        if_relevant, if_not = 1 - (np.minimum(ranks, 20) + 1) / 100, 0.65 / np.minimum(ranks, 10)
        click = if_relevant * click + if_not * (1 - click)
    return ranks ** -(0.0 if model in CASCADES else eta) * click
