"""The hybrid's memory: a ring buffer of recent searches, each with the items that preceded it.

A search is a user's choice of an item ("name"). `Runs` tracks each user's session ("run").
"""

from typing import Any, NamedTuple

import numpy as np

from regretlab.learners.common.chains import NONE, Chains, empty_chains
from regretlab.learners.common.rings import fill_ring, oldest_first
from regretlab.learners.hybrid.trends import FALLS, N_TRENDS, REPEATED, SLOW, level_at, one_more
from regretlab.simulator.jit.cache_lines import prefetch_row
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import Description, Floats, Ints, Request
from regretlab.simulator.state import (
    ABSENT,
    State,
    by_history,
    by_item,
    by_user,
    copy_state,
    id_fields,
)

WINDOW = 8  # names of the history that are kept with a search
EXPECTED = 8  # and names from the top of its ranking
NEVER = 2**62
PAUSE = 1800.0  # seconds that end a run
_KNOWN = 1000  # a name is new to a user if it is not among this many of her latest

_SEARCH = np.dtype(
    [
        ("next", np.int64),  # the number of the same user's next search
        ("name", np.int32),
        ("user", np.int32),
        ("depth", np.int32),  # how many steps of its run came before
        ("opener", np.int32),  # the last name before its run began
        ("earlier", np.int32, WINDOW),  # the user's history, latest first
    ]
)
# What is seldom read of a search stands apart, so that more searches fit the processor's cache.
DETAIL = np.dtype(
    [
        ("time", np.float64),
        ("levels", np.float32, N_TRENDS),  # of its name's trends, which count it
        ("expected", np.int32, EXPECTED),  # the names that were ranked first for it
    ]
)


class Situation(NamedTuple):
    """The learner's position when it ranked a request, kept so late feedback can rebuild it."""

    moment: int  # how many searches had been added to the memory
    depth: int  # how many steps of the same run came before
    own: int  # the number of the user's latest search


@compiled
class Runs(NamedTuple):
    """Each user's depth in her run: steps with no long pause and no other log row between them.

    Her simultaneous steps all have the same depth.
    """

    # Of each user's latest request:
    depths: Ints
    rows: Ints  # how many of her log rows precede the request's
    known: Ints  # how many of those were in its history
    times: Floats

    def is_simultaneous(self, request: Request) -> bool:
        user = request.user
        return request.time == self.times[user] and len(request.history) == self.known[user]

    def depth_of(self, request: Request) -> int:
        user = request.user
        if self.is_simultaneous(request):
            return self.depths[user]
        follows = len(request.history) == self.rows[user] + 1
        return self.depths[user] + 1 if follows and request.time - self.times[user] < PAUSE else 0

    def note(self, request: Request) -> None:
        user, length = request.user, len(request.history)
        self.depths[user] = self.depth_of(request)
        self.rows[user] = self.rows[user] + 1 if self.is_simultaneous(request) else length
        self.known[user], self.times[user] = length, request.time

    def get_state(self) -> State:
        return {
            "depths": by_history(self.depths),
            "rows": by_history(self.rows),
            "known": by_history(self.known),
            "times": by_history(self.times),
        }

    def set_state(self, state: State) -> None:
        copy_state(state, self.get_state())


def empty_runs(users: int) -> Runs:
    depths, rows = np.zeros((2, users), np.int64)
    return Runs(depths, rows, np.full(users, NONE), np.full(users, -np.inf))


@compiled
class Memory(NamedTuple):
    searches: Any  # a ring buffer of `_SEARCH`
    details: Any  # and one of `DETAIL`
    by_name: Chains
    by_last_name: Chains
    firsts: Ints  # by name: the number of its first search, or `NEVER`
    latest: Ints  # by user: the number of her latest search
    told: Ints  # one entry: the count of searches ever added, which is the next one's number
    # These follow from the searches:
    previous: Ints  # by slot: the number of the same user's search before
    peaks: Floats  # by trend and name
    found: Ints  # a buffer for one slot

    def add(self, request: Request, depth: int, name: int, expected: Floats) -> None:
        number, history = self.told[0], request.history
        if self.latest[request.user] >= self.oldest():
            self.search(self.latest[request.user]).next = number
        slot = self.slot_of(number)
        search, detail = self.searches[slot], self.details[slot]
        self.previous[slot] = self.latest[request.user]
        if number > slot and self.by_name.heads[search.name] == self.oldest():
            for trend in range(N_TRENDS):  # all of that name's searches are now forgotten
                self.peaks[trend, search.name] = 0.0
        search.next, search.name, search.user, search.depth = NONE, name, request.user, depth
        search.opener = history[-1 - depth] if depth < len(history) else NONE
        for lag in range(WINDOW):
            search.earlier[lag] = history[-1 - lag] if lag < len(history) else NONE
        for place in range(EXPECTED):
            detail.expected[place] = int(expected[place]) if place < len(expected) else NONE
        detail.time, is_new, known = request.time, True, history[-_KNOWN:]
        for i in range(len(known)):
            is_new &= known[i] != name
        for trend in range(N_TRENDS):
            level = level_at(self.peaks[trend, name], trend, number)
            counts = trend <= SLOW or (not is_new if trend == REPEATED else is_new and depth == 0)
            detail.levels[trend] = one_more(level) if counts else level
        _note_peaks(self, number)
        self.by_name.add(name, number)
        if len(history):
            self.by_last_name.add(history[-1], number)
        self.firsts[name] = min(self.firsts[name], number)
        self.latest[request.user], self.told[0] = number, number + 1

    def slot_of(self, number: int) -> int:
        return number if number < len(self.searches) else number % len(self.searches)

    def search(self, number: int) -> Any:
        return self.searches[self.slot_of(number)]

    def before(self, number: int) -> int:
        return self.previous[self.slot_of(number)]

    def trends_of(self, name: int, moment: int, levels: Floats) -> None:
        """Write the levels of the name's trends, as they stood at `moment`."""
        is_present = self.by_name.heads[name] < moment
        for trend in range(N_TRENDS):
            levels[trend] = level_at(self.peaks[trend, name], trend, moment) * is_present
        if not is_present:
            for slot in self.searches_for(name, moment, self.found):
                number = moment - 1 - (moment - 1 - slot) % len(self.searches)
                for trend in range(N_TRENDS):
                    peak = self.details[slot].levels[trend] + FALLS[trend] * number
                    levels[trend] = level_at(peak, trend, moment)

    def oldest(self) -> int:
        return max(0, self.told[0] - len(self.searches))

    def searches_for(self, name: int, moment: int, buffer: Ints) -> Ints:
        return self.prefetched(self.by_name.recall(name, self.oldest(), moment, buffer))

    def searches_after(self, name: int, moment: int, buffer: Ints) -> Ints:
        return self.prefetched(self.by_last_name.recall(name, self.oldest(), moment, buffer))

    def prefetched(self, slots: Ints) -> Ints:
        """Start to load these searches all at once, since they lie all over the ring."""
        for slot in slots:
            prefetch_row(self.searches, slot)
        return slots

    def get_state(self) -> State:
        searches = oldest_first(self.searches, self.told[0])
        return {
            "told": self.told[0],
            "searches": id_fields(
                searches, name="items", opener="items", earlier="items", user="users"
            ),
            "details": id_fields(oldest_first(self.details, self.told[0]), expected="items"),
            "firsts": by_item(self.firsts),
            "latest": by_user(self.latest),
        }

    def set_state(self, state: State) -> None:
        state = _without_absent_names(state)
        fill_ring(self.searches, state["searches"], state["told"])
        fill_ring(self.details, state["details"], state["told"])
        self.told[0], self.firsts[:], self.latest[:] = (
            state[name] for name in ("told", "firsts", "latest")
        )
        self.by_name.heads[:] = self.by_last_name.heads[:] = NONE
        self.peaks[:] = 0.0
        _link_all(self)


def _without_absent_names(state: State) -> State:
    """Drop the searches for names that this world lacks. If any go, renumber the rest from 0."""
    is_kept = state["searches"]["name"] != ABSENT
    if is_kept.all():
        return state
    oldest = state["told"] - len(is_kept)
    numbers = np.append(np.where(is_kept, is_kept.cumsum() - 1, NONE), NONE)
    searches = state["searches"][is_kept]
    searches["next"], latest = (
        numbers[np.maximum(one - oldest, NONE)] for one in (searches["next"], state["latest"])
    )
    return {
        "told": len(searches),
        "searches": searches,
        "details": state["details"][is_kept],
        "firsts": state["firsts"] - oldest,
        "latest": latest,
    }


@kernel
def _note_peaks(memory: Memory, number: int) -> None:
    name, levels = memory.search(number).name, memory.details[memory.slot_of(number)].levels
    for trend in range(N_TRENDS):
        memory.peaks[trend, name] = levels[trend] + FALLS[trend] * number


@kernel
def _link_all(memory: Memory) -> None:
    for slot in range(memory.told[0] - memory.oldest()):
        memory.previous[slot] = NONE
    for number in range(memory.oldest(), memory.told[0]):
        slot = memory.slot_of(number)
        search = memory.searches[slot]
        _note_peaks(memory, number)
        if search.next != NONE:
            memory.previous[memory.slot_of(search.next)] = number
        memory.by_name.add_without_leap(search.name, number, slot)
        if search.earlier[0] != NONE:
            memory.by_last_name.add_without_leap(search.earlier[0], number, slot)


def empty_memory(world: Description, capacity: int) -> Memory:
    return Memory(
        np.zeros(capacity, (np.record, _SEARCH)),
        np.zeros(capacity, (np.record, DETAIL)),
        empty_chains(world.n_items, capacity),
        empty_chains(world.n_items, capacity),
        np.full(world.n_items, NEVER),
        np.full(world.n_users, NONE),
        np.zeros(1, np.int64),
        np.zeros(capacity, np.int64),
        np.zeros((N_TRENDS, world.n_items)),
        np.zeros(1, np.int64),
    )
