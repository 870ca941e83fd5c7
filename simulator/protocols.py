"""What worlds, users and learners hand one another, and what each of them must do."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# "ranking": she reorders what she saw. "search": she names an item, seen or not. "clicks".
FeedbackKind = Literal["ranking", "search", "clicks"]


@dataclass(frozen=True, kw_only=True)
class Description:
    """All that a learner is told about its world."""

    k: int
    n_features: int
    n_users: int
    n_items: int
    max_candidates: int
    names: tuple[str, ...] = ()  # the catalogue by item id; empty where candidates vary
    feature_names: tuple[str, ...] = ()
    feedback: FeedbackKind = "ranking"

    @property
    def page_size(self) -> int:
        return max(self.k, 10)


@dataclass(frozen=True, kw_only=True)
class EnvironmentSpec(Description):
    """What a simulated user is told: the description, and the scales of what is hidden."""

    utility_spread: float  # of u about its request's mean; NaN in a world without utility
    grades: tuple[float, ...]  # the labels that occur


class Arrival(NamedTuple):
    """A moment at which somebody asks. A world turns the same arrival into the same request."""

    id: int
    time: float
    user: int
    delivered: int  # how much feedback had been delivered by then


class Request(NamedTuple):
    """What a learner may see of one step."""

    id: int
    time: float
    user: int
    candidates: Ints  # item ids
    history: Ints  # the user's item ids, the latest last
    features: Any  # a row per candidate; compiled code reads it through simulator.features


class Truth(NamedTuple):
    """What is hidden from the learner. The arrays have an entry per candidate."""

    utilities: Floats  # empty in a world without utility
    labels: Floats
    gains: Floats  # what each label is worth in DCG
    best_utility: float
    best_dcg: float
    wanted: int  # the position of what she came for, or −1


class Feedback(NamedTuple):
    """A user's answer, as positions in the request's candidates."""

    shown: Ints  # the ranking as displayed, as far down as she looked and at least k long
    improved: Ints  # her top k
    clicked: Ints  # what she clicked, searched or moved up
    memo: Any = None  # what the learner's `present` returned with the page


class World(Protocol):
    def request(self, arrival: Arrival) -> Request:
        """The request as it stood at the arrival, however much later this is called."""

    def truth(self, request: Request) -> Truth: ...

    def settle(self, request: Request) -> None:
        """Take note that the request's feedback has been delivered."""


class User(Protocol):
    def answer(self, request: Request, ranking: Any, truth: Truth) -> Feedback: ...


class Learner(Protocol):
    """One that explores adds `present(request, scores)`, which returns a page and a memo."""

    def score(self, request: Request) -> Floats:
        """One score per candidate. Changes nothing."""

    def learn(self, request: Request, feedback: Feedback) -> None: ...


class Config(BaseModel):
    """Validated settings. Those of a learner or user have a `start` that returns its state."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
