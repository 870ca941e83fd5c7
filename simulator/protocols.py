"""The interfaces of a run's components, and the values that they hand one another.

A world issues requests, a learner scores their candidates, and a simulated user gives feedback.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from regretlab.simulator.errors import InputError

if TYPE_CHECKING:
    from regretlab.simulator.truth import Truth

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

# The user reorders what she saw ("ranking"), names any item ("search"), or clicks ("clicks").
FeedbackKind = Literal["ranking", "search", "clicks"]

# The capabilities that a world may have, each with its description for error messages.
OFFERS = {
    "utility": "a hidden utility, which cannot go with --no-utility",
    "page_utility": "a utility of the whole page",
    "fitted_utility": "a utility that was fitted to data",
    "earned_utility": "a page's utility that is what it earned: the DCG of the logged item",
    "items": "item ids that mean the same in every request",
    "catalogue": "a catalogue that every request ranks whole",
    "growing_catalogue": "items that are numbered as they join the catalogue",
    "users": "users who can be told apart",
    "histories": "the users' histories",
    "drift": "tastes that can drift",
    "logged_choices": "choices that no ranking changes",
    "click_model": "a click model that was fitted to an impression log",
    "fixed_requests": "the same requests for every seed",
}


@dataclass(frozen=True, kw_only=True)
class Description:
    """All that a learner is told about its world."""

    k: int
    n_features: int
    n_users: int
    n_items: int
    max_candidates: int
    names: tuple[str, ...] = ()  # by item id; empty where items have none
    feature_names: tuple[str, ...] = ()
    feedback: FeedbackKind = "ranking"
    offers: frozenset[str] = frozenset()  # of `OFFERS`
    noun: str = "item"  # what messages call an item: "name" in a log of names
    # As a log and its table of items write them, by item id or by user. Empty in other worlds.
    item_ids: tuple[str, ...] = field(default=(), repr=False)
    titles: tuple[str, ...] = field(default=(), repr=False)
    user_ids: tuple[str, ...] = field(default=(), repr=False)
    attributes: Mapping[str, tuple[Any, ...]] = field(
        default_factory=dict, compare=False, repr=False
    )
    # By column: its different texts, and each request's position among them.
    contexts: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    log_digest: str = field(default="", repr=False)  # of the impression log that the world is from
    first_request: int = 0  # its id, which is above 0 if the world goes on from an earlier log
    # How many requests the run will have; 0 for a real log, which a later one may continue.
    horizon: int = field(default=0, compare=False)

    def context(self, request: Any) -> dict[str, str]:
        """The cells of the request's row in the columns of --features."""
        return {name: texts[codes[request.id]] for name, (texts, codes) in self.contexts.items()}

    @property
    def page_size(self) -> int:
        return max(self.k, 10)

    def require(self, *offers: str, features: tuple[str, ...] = ()) -> None:
        """Refuse this world unless it has these offers, and features of these names."""
        for offer in set(offers) - OFFERS.keys():
            raise ValueError(f"no world offers {offer!r}; choose from {', '.join(OFFERS)}")
        lacking = [f"`{one}` ({OFFERS[one]})" for one in offers if one not in self.offers]
        if unnamed := [name for name in features if name not in self.feature_names]:
            lacking.append(f"the features {', '.join(unnamed)}")
        if lacking:
            raise InputError(f"the world does not offer {' or '.join(lacking)}")


@dataclass(frozen=True, kw_only=True)
class EnvironmentSpec(Description):
    """What a simulated user and a measure are told: the description, and what is hidden."""

    utility_spread: float  # of utilities about their request's mean; NaN without utility
    grades: tuple[float, ...]  # the labels that occur
    # The utility's current weights, which a drift changes in place; empty if the world gives none.
    true_weights: Floats = field(default_factory=lambda: np.empty(0), compare=False)
    click_model: Any = field(default=None, compare=False, repr=False)  # where the world offers one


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


class Feedback(NamedTuple):
    """A user's answer, as positions in the request's candidates."""

    shown: Ints  # the ranking as displayed, as far down as she looked and at least k long
    improved: Ints  # her top k
    clicked: Ints  # what she clicked, searched or moved up
    memo: Any = None  # what the learner's `present` returned with the page


class World(Protocol):
    """The environment: it issues requests, and knows their hidden truth.

    A world whose state depends on the user's answers also defines `on_answer(answer)`, which is
    about its latest request. One that offers `logged_choices` defines `logged(request)`: the
    position of the item that the user chose in the log.
    """

    def request(self, arrival: Arrival) -> Request:
        """The request as it stood at the arrival, however much later this is called."""

    def truth(self, request: Request) -> "Truth": ...

    def on_delivery(self, request: Request) -> None:
        """Take note that the request's feedback has been delivered."""


class User(Protocol):
    def answer(self, request: Request, ranking: Any, truth: "Truth") -> Feedback: ...


class Learner(Protocol):
    """A learner that explores also defines `present(request, scores)`, which returns a page and a
    memo. One that is saved as numbers defines `get_state` and `set_state`: see `state.py`."""

    def score(self, request: Request) -> Floats:
        """One score per candidate. Changes nothing."""

    def learn(self, request: Request, feedback: Feedback) -> None: ...


class Measure(Protocol):
    def measure(self, step: Any) -> float:
        """The number to record for a `measures.Step`."""


class Config(BaseModel):
    """Validated settings. Those of a component have a `start` that returns its state."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
