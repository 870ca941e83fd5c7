"""Adapts a plug-in world (a user-written class with `start` and `query`) to the step loop."""

import array
import collections
import copy
import itertools
import math
import operator
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from regretlab.environments.plugin.declarations import Query, WorldInfo
from regretlab.environments.plugin.reading import arrays_of, as_query, item_ids, truth_of
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.simulator.adapters.compiled_objects import compiled_world
from regretlab.simulator.adapters.plain import PlainRequest, plain_feedback
from regretlab.simulator.protocols import Arrival, Feedback, Ints, Request
from regretlab.simulator.rng import generator, key_for
from regretlab.simulator.timeline import Arrivals
from regretlab.simulator.truth import Truth


class PlainWorld:
    """Asks the plug-in for queries, checks them, and keeps each until the run is done with it.

    A request first awaits the user's answer. That then awaits its delivery to the learner, which
    may be late, and the step awaits being recorded.
    """

    def __init__(self, world: Any, env_config: EnvironmentConfig) -> None:
        self.own, self._env_config = copy.deepcopy(world), env_config
        info = self.own.start(generator(env_config.seed, "world"))
        self._serving = compiled_world(self.own)
        self.info = info if isinstance(info, WorldInfo) else WorldInfo()
        self.n_users = int(self.info.n_users) or env_config.n_users
        # Fixed by the first query. `traits` says which optional fields every query must have.
        self.n_features, self.traits = 0, dict[str, bool]()
        self._key = key_for(env_config.seed, "queries")
        self._latest: tuple[Request, Truth]
        self._awaiting_answer: Request | None = None  # a halted loop asks for it again
        self._awaiting_delivery: dict[int, tuple[Request, Feedback]] = {}
        self._clicked = collections.defaultdict[int, array.array](_no_items)  # by user
        self._awaiting_record: dict[int, tuple[str, int]] = {}  # query name and history length

    def has(self, method: str) -> bool:
        return callable(getattr(self.own, method, None))

    def arrivals(self) -> Iterable[Arrivals]:
        if self.has("arrivals"):
            return itertools.islice(self._own_arrivals(), self._env_config.steps)
        usual = self._env_config.arrivals()
        if self._env_config.population or not self.info.n_users:
            return usual
        rng = generator(self._env_config.seed, "users")
        return (Arrivals(time, rng.integers(self.n_users, size=len(time))) for time, _ in usual)

    def request(self, arrival: Arrival) -> Request:
        if arrival.id in self._awaiting_delivery:
            return self._awaiting_delivery[arrival.id][0]
        if self._awaiting_answer and self._awaiting_answer.id == arrival.id:
            return self._awaiting_answer
        given, rng = self._env_config, np.random.default_rng([self._key, arrival.id])
        query = as_query(self._serving.query(arrival.time, arrival.user, rng))
        features, utilities, labels = arrays_of(query)
        self._check_like_the_first(query, features.shape[1])
        items, history = self._items(query, len(labels)), self._history(query, arrival.user)
        request = Request(arrival.id, arrival.time, arrival.user, items, history, features)
        self._latest = request, truth_of(query, utilities, labels, given.k, given.gain, rng)
        self._awaiting_answer = request
        usual_name = arrival.user if self.is_catalogue else arrival.id
        self._awaiting_record[arrival.id] = (
            str(usual_name if query.id is None else query.id),
            len(history),
        )
        return request

    def truth(self, request: Request) -> Truth:
        return self._latest[1]

    def on_answer(self, answer: Feedback) -> None:
        """Pass on the user's answer to the latest request, and keep it until it is delivered."""
        request, feedback = self._latest[0], plain_feedback(answer)
        self._awaiting_delivery[request.id], self._awaiting_answer = (request, feedback), None
        if self.info.n_items:
            self._clicked[request.user].extend(request.candidates[feedback.clicked].tolist())
        if self.has("answered"):
            self._serving.answered(PlainRequest(request), feedback)

    def on_delivery(self, request: Request) -> None:
        _, feedback = self._awaiting_delivery.pop(request.id)
        if self.has("delivered"):
            self._serving.delivered(PlainRequest(request), feedback)

    def discard(self, request_id: int) -> None:
        del self._awaiting_delivery[request_id]

    @property
    def is_catalogue(self) -> bool:
        """Whether every query offers all items."""
        return bool(self.info.n_items) and not self.traits["items"]

    def columns(self, request_ids: Ints) -> dict[str, Any]:
        """The result columns of these requests. Each can be asked for only once, and in order."""
        rows = [self._awaiting_record[request_id] for request_id in request_ids.tolist()]
        if last := request_ids.max(initial=0):
            self._awaiting_record = {
                key: row for key, row in self._awaiting_record.items() if key > last
            }
        columns = {"query": pa.array([row[0] for row in rows], pa.string()).dictionary_encode()}
        if self.info.n_items:
            columns["history_length"] = np.array([row[1] for row in rows], np.int64)
        return columns

    def _own_arrivals(self) -> Iterator[Arrivals]:
        """Check and yield the plug-in's arrivals singly, so each can depend on the run so far."""
        before = 0.0
        for arrival in self.own.arrivals(generator(self._env_config.seed, "arrivals")):
            if np.shape(arrival) != (2,):
                raise ValueError(f"`arrivals` must yield a time and a user, not {arrival!r}")
            time, user = float(arrival[0]), operator.index(arrival[1])
            if not before <= time < math.inf:
                raise ValueError(f"`arrivals` goes from second {before:g} to second {time:g}")
            if not 0 <= user < self.n_users:
                raise ValueError(
                    f"`arrivals` yields user {user}, but users go from 0 to {self.n_users - 1}; "
                    "have `start` return WorldInfo(n_users=…)"
                )
            before = time
            yield Arrivals(np.array([time]), np.array([user]))

    def _check_like_the_first(self, query: Query, n_features: int) -> None:
        self.n_features = self.n_features or n_features
        if n_features != self.n_features:
            raise ValueError(f"every query needs the first one's {self.n_features} features")
        for name in ("utilities", "page_utility", "items"):
            is_given = getattr(query, name) is not None
            if self.traits.setdefault(name, is_given) != is_given:
                raise ValueError(f"either every query has `{name}`, or none")

    def _items(self, query: Query, size: int) -> Ints:
        if query.items is None:
            if self.info.n_items not in (0, size):
                raise ValueError(
                    f"a query of {size} of the {self.info.n_items} items needs `items`"
                )
            return np.arange(size)
        items = item_ids(query.items, "items", self.info.n_items)
        if not len(items) == len(set(items.tolist())) == size:
            raise ValueError("`items` needs a different id for each candidate")
        return items

    def _history(self, query: Query, user: int) -> Ints:
        if query.history is not None:
            return item_ids(query.history, "history", self.info.n_items)
        return np.array(self._clicked.get(user, ()), np.int64)


def _no_items() -> array.array:
    return array.array("q")
