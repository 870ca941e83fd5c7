"""`WorldInfo` and `Query`: what a user-written world returns at its start, and for each request."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, kw_only=True)
class WorldInfo:
    """What a world's `start` may return, to say what the world has.

    Parameters
    ----------
    names
        The items' names, by item id.
    n_items
        How many items there are, if they have no names.
    n_users
        How many users there are. Unless the world has `arrivals`, each request comes from any.
    feature_names
        A name for each column of the features.
    grades
        The labels that can occur. By default those of the first 200 queries.
    true_weights
        The array w*, for measures. A drift must change it in place.

    Examples
    --------
    >>> WorldInfo(names=["tea", "coffee"], n_users=100).n_items
    2
    """

    names: Sequence[str] = ()
    n_items: int = 0
    n_users: int = 0
    feature_names: Sequence[str] = ()
    grades: Sequence[float] = ()
    true_weights: np.ndarray | None = None

    def __post_init__(self) -> None:
        for name in ("n_items", "n_users"):
            count = getattr(self, name)
            if not (isinstance(count, int | np.integer) and 0 <= count <= MAX_IDS):
                raise ValueError(
                    f"`{name}` must be a whole number up to {MAX_IDS:,}, not {count!r}"
                )
        if len(self.names) and self.n_items not in (0, len(self.names)):
            raise ValueError(f"there are {len(self.names)} names for {self.n_items} items")
        object.__setattr__(self, "n_items", int(self.n_items or len(self.names)))


MAX_IDS = 100_000_000


class _Candidates(NamedTuple):
    features: ArrayLike
    utilities: ArrayLike | None
    labels: ArrayLike | None


class Query(_Candidates):
    """What a world's `query` returns.

    Parameters
    ----------
    features
        A row for each candidate.
    utilities
        Each candidate's hidden utility, or None in a world without one or with `page_utility`.
    labels
        Each candidate's relevance, from 0 up.
    items
        The candidates' item ids. By default they are all items, in order.
    history
        The user's item ids, the latest last. By default, what she has clicked so far.
    target
        The position of what she came for. By default one of the best-labelled.
    page_utility
        A function that gives the utility of up to k positions, in the order shown.
    best_page
        The k positions of highest `page_utility`. By default they are picked greedily.
    id
        What the results call this query.

    Examples
    --------
    >>> Query([[0.0], [1.0]], labels=[0, 1], items=[7, 3]).items
    [7, 3]
    """

    items: ArrayLike | None
    history: ArrayLike | None
    target: int | None
    page_utility: Callable[[np.ndarray], float] | None
    best_page: ArrayLike | None
    id: Any

    def __new__(
        cls,
        features: ArrayLike,
        utilities: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        *,
        items: ArrayLike | None = None,
        history: ArrayLike | None = None,
        target: int | None = None,
        page_utility: Callable[[np.ndarray], float] | None = None,
        best_page: ArrayLike | None = None,
        id: Any = None,
    ) -> Self:
        query = super().__new__(cls, features, utilities, labels)
        query.items, query.history, query.target = items, history, target
        query.page_utility, query.best_page, query.id = page_utility, best_page, id
        return query

    @classmethod
    def _make(cls, iterable: Any) -> Self:  # type: ignore[override]
        return cls(*iterable)

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | vars(self) | changes)
