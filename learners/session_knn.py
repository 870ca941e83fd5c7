"""Session-based nearest neighbours (V-SKNN): recommends the items of similar past sessions."""

from typing import Annotated, Any, ClassVar, NamedTuple, get_args

import numpy as np
from pydantic import Field

from regretlab.learners.common.chains import NONE, Chains, empty_chains
from regretlab.learners.common.pages import holds
from regretlab.learners.common.points import ByPoints, rank_by_points
from regretlab.learners.common.rings import fill_ring, oldest_first
from regretlab.learners.common.session_votes import Decay, Reminders, Votes, start_votes
from regretlab.learners.common.sessions import no_latest_sessions, note_step
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Config, Description, Floats, Ints, Request
from regretlab.simulator.ranking import select_top
from regretlab.simulator.search_space import Choice, LogRange
from regretlab.simulator.state import ABSENT, State, by_history, item_ids

_NEWER = 1e-3  # at most this is added to a whole-numbered similarity, to break ties


class SessionKnn(Config):
    """Lets the past sessions that are most like the user's present one vote for their items.

    A session is a user's rows up to a `pause` between two steps. The present one is cut to its
    latest n ≤ `history` items, and always has her last. The d-th latest weighs (n + 1 − d)/n, and a
    past session's similarity is the weight of the items that it shares. Of the latest `sample`
    sessions with each of these items, the `neighbours` most similar vote, the newer first among
    equals. Each gives all its items similarity/d, where the d-th latest is the latest that it
    shares. Ties go by popularity. V-SKNN of Ludewig and Jannach, Evaluation of Session-based
    Recommendation Algorithms, 2018.

    Those two weights are the authors' `div`. Their others, none of which falls below 0, are:

        name        `weighting`           `score_weighting`
        same        1                     1
        linear      1 − (d − 1)/10        1 − d/10
        log         1/log₁₀(d + 0.7)      1/log₁₀(d + 1.7)
        quadratic   ((n + 1 − d)/n)²      1/d²

    An item's votes are multiplied by 1 + idf·ln(all sessions / those that hold it). The present
    session's own items are reminders: `drop` takes their votes away, and `push` multiplies them by
    one more than the times that the item is in it.
    """

    needs_ranking: ClassVar = False

    neighbours: Annotated[int, LogRange(20, 1500)] = Field(
        100, ge=1, le=10_000, description="The sessions that vote."
    )
    sample: Annotated[int, LogRange(100, 5000)] = Field(
        500, ge=1, le=10_000, description="The sessions read for each item."
    )
    history: Annotated[int, LogRange(1, 50)] = Field(
        10, ge=1, le=1000, description="The latest items that are compared."
    )
    pause: Annotated[float, LogRange(2, 3e6)] = Field(
        1800.0, gt=0, description="The seconds that end a session."
    )
    memory: int = Field(
        1_000_000, ge=1, le=20_000_000, description="The items of sessions that it keeps."
    )
    weighting: Annotated[Decay, Choice(*get_args(Decay))] = Field(
        "div", description="How an older item counts for less in similarity."
    )
    score_weighting: Annotated[Decay, Choice(*get_args(Decay))] = Field(
        "div", description="How a vote falls with the age of the latest shared item."
    )
    idf: Annotated[float, Choice(0, 0.1, 1, 10)] = Field(
        0.0, ge=0, le=1000, description="How much rare items are favoured."
    )
    reminders: Annotated[Reminders, Choice(*get_args(Reminders))] = Field(
        "keep", description="What becomes of the votes for the present session's own items."
    )

    def start(self, world: Description, rng: np.random.Generator) -> ByPoints:
        world.require("items", "histories")
        sessions = Sessions(
            np.zeros((self.memory, 2), np.int64),
            empty_chains(world.n_items, self.memory),
            empty_chains(self.memory, self.memory),
            np.zeros(1, np.int64),
            np.empty(max(world.n_items, self.sample), np.int64),
        )
        most = self.sample * self.history
        neighbours = Neighbours(
            sessions,
            no_latest_sessions(world.n_users),
            self.sample,
            self.history,
            self.pause,
            rows=np.zeros(self.memory, np.int64),
            found=np.zeros(most, np.int64),
            similarities=np.empty(most),
            distances=np.empty(most),
            nearest=np.empty(self.neighbours, np.int64),
            votes=start_votes(
                world.n_items, self.weighting, self.score_weighting, self.idf, self.reminders
            ),
        )
        return rank_by_points(world, neighbours)


@compiled
class Sessions(NamedTuple):
    """Past sessions as sets of items. A session's id is its first entry's; both expire together."""

    entries: Ints  # ring buffer of (session, item)
    by_item: Chains
    by_session: Chains  # keyed by the slot of the session's first entry
    told: Ints  # a counter of all entries ever added
    buffer: Ints

    def oldest(self) -> int:
        return max(0, self.told[0] - len(self.entries))

    def slots_of(self, session: int) -> Ints:
        key = session % len(self.entries)
        return self.by_session.recall(key, session, self.told[0], self.buffer)

    def add(self, session: int, item: int) -> int:
        """Add the item and return the session's id: a new one if it was `NONE` or had expired."""
        number, capacity = self.told[0], len(self.entries)
        if session < max(0, number + 1 - capacity):
            session, self.by_session.heads[number % capacity] = number, NONE
        for slot in self.slots_of(session):
            if self.entries[slot, 1] == item:
                return session
        self.entries[number % capacity, 0], self.entries[number % capacity, 1] = session, item
        self.by_item.add(item, number)
        self.by_session.add(session % capacity, number)
        self.told[0] += 1
        return session


@compiled
class Neighbours(NamedTuple):
    sessions: Sessions
    latest: Any  # each user's latest session
    sample: int
    span: int
    pause: float
    # Four buffers for the sessions that were found, and one for the nearest of them:
    rows: Ints  # by session slot: its index in the arrays below; valid only if `found` agrees
    found: Ints
    similarities: Floats
    distances: Floats
    nearest: Ints
    votes: Votes

    def add_points(self, request: Request, points: Floats) -> None:
        own, history = self.latest[request.user], request.history
        goes_on = request.time - own.time < self.pause
        start = min(own.start if goes_on else own.end, len(history) - 1)
        present = history[max(0, start, len(history) - self.span) :]
        size = _find(self, present, own.session if goes_on else NONE)
        nearest = self.nearest[:size]
        select_top(self.similarities[:size], 0, nearest)
        for row in nearest:
            vote = self.votes.of(int(self.similarities[row]), self.distances[row], len(present))
            for slot in self.sessions.slots_of(self.found[row]):
                points[self.sessions.entries[slot, 1]] += vote
        self.votes.adjust(present, points)

    def add(self, request: Request, item: int) -> None:
        own = self.latest[request.user]
        unseen, is_late = request.history[own.end :], request.time < own.time
        note_step(self.latest, request, self.pause)
        for earlier in unseen:
            own.session = self.remember(own.session, earlier)
        if not is_late:  # a late item was already added from a later step's history
            own.session = self.remember(own.session, item)

    def remember(self, session: int, item: int) -> int:
        number = self.sessions.told[0]
        session = self.sessions.add(session, item)
        if self.sessions.told[0] > number:
            self.votes.note_item(item, session == number)
        return session

    def get_state(self) -> State:
        told = self.sessions.told[0]
        sessions, items = oldest_first(self.sessions.entries, told).T
        latest = by_history(self.latest)
        return {
            "told": told,
            "sessions": sessions,
            "items": item_ids(items),
            "latest": latest,
        } | self.votes.get_state()

    def set_state(self, state: State) -> None:
        entries = np.column_stack([state["sessions"], state["items"]])
        fill_ring(self.sessions.entries, entries, state["told"])
        self.sessions.told[0] = state["told"]
        self.latest[:] = state["latest"]
        self.votes.set_state(state)
        self.sessions.by_item.heads[:] = self.sessions.by_session.heads[:] = NONE
        _link_all(self.sessions)


@kernel
def _link_all(sessions: Sessions) -> None:
    """Put each entry into the lists of its item and its session, unless its item is absent."""
    capacity = len(sessions.entries)
    for number in range(sessions.oldest(), sessions.told[0]):
        slot = number if number < capacity else number % capacity
        session, item = sessions.entries[slot, 0], sessions.entries[slot, 1]
        if item != ABSENT:
            sessions.by_item.add_without_leap(item, number, slot)
            sessions.by_session.add_without_leap(session % capacity, number, slot)


@kernel
def _find(state: Neighbours, present: Ints, own_session: int) -> int:
    """List the other sessions that share an item with `present`, with similarities. Count them."""
    sessions, size = state.sessions, 0
    oldest, capacity, buffer = sessions.oldest(), len(state.rows), sessions.buffer[: state.sample]
    for place in range(len(present) - 1, -1, -1):
        if holds(present[place + 1 :], present[place]):
            continue
        weight = state.votes.weight(len(present) - place, len(present))
        if weight == 0:
            break
        for slot in sessions.by_item.recall(present[place], oldest, sessions.told[0], buffer):
            session = sessions.entries[slot, 0]
            if session < oldest or session == own_session:
                continue
            row = state.rows[session % capacity]
            if row >= size or state.found[row] != session:
                row, size = size, size + 1
                state.rows[session % capacity], state.found[row] = row, session
                state.similarities[row] = _NEWER * (session - oldest) / capacity
                state.distances[row] = len(present) - place
            state.similarities[row] += weight
    return size
