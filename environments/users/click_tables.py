"""The probabilities of a click, and of stopping after it, by relevance label."""

from typing import Literal, NamedTuple

ClickModel = Literal["perfect", "navigational", "informational", "position"]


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


def position_table(grades: int) -> ClickTable:
    """The table of the position-based user: the click chance of an examined item, and no stops."""
    click = (0.1 + 0.9 * (2**label - 1) / (2 ** (grades - 1) - 1) for label in range(grades))
    return ClickTable(tuple(click), (0.0,) * grades)
