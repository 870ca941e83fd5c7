"""`Simulation` plays one run: it starts the user, learner and measures, and drives the step loop.

The requests come from an *episode*, which is a world with its arrival times. They are played in
batches, between which held-out tests are taken and the state can be saved.
"""

import contextlib
import dataclasses
import functools
import pickle
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from regretlab.simulator import loop
from regretlab.simulator.adapters.compiled_objects import CompiledObjects
from regretlab.simulator.adapters.linked import LinkedLoop
from regretlab.simulator.clock import Scheduler, process_of
from regretlab.simulator.components import (
    describe,
    goes_by,
    needs_ranking,
    started,
    wrap_components,
    wrap_learner,
)
from regretlab.simulator.conditions import Conditions, initial_state
from regretlab.simulator.controls import PLACE
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import RunError
from regretlab.simulator.held_out import held_out_ndcg, test_steps
from regretlab.simulator.jit.caching import is_built_in
from regretlab.simulator.jit.compiling import compile_timer, is_compiled
from regretlab.simulator.jit.failures import in_one_line
from regretlab.simulator.jit.side_by_side import side_by_side
from regretlab.simulator.measures import MEASURES
from regretlab.simulator.online_ndcg import TOTAL
from regretlab.simulator.pending import PendingStore
from regretlab.simulator.protocols import Description, Floats, Request, World
from regretlab.simulator.rng import generator, key_for
from regretlab.simulator.snapshot import Snapshots
from regretlab.simulator.timeline import Arrivals, EventBatch, Timeline

# A batch takes about this long, so that progress shows and Ctrl-C is heard.
_SECONDS_PER_BATCH = 0.2
_FIRST_BATCH, _FASTEST_GROWTH = 8, 8
_LONG_RUN = 50_000  # steps


class Simulation:
    """Starts the components in an episode. `run` then plays it through, once."""

    _is_steered = False  # whether its controls need room for a page

    def __init__(
        self,
        episode: Episode,
        user: Any,
        learner: Any,
        conditions: Conditions,
        measures: Mapping[str, Any] | None = None,
        fit: Callable[[Any, Description], Any] = wrap_learner,
    ) -> None:
        """`measures` come by column, on top of the built-in ones. `fit` wraps the learner."""
        self._episode, self._conditions = episode, conditions
        self._counts, self._active = np.zeros(3, np.int64), np.zeros(1, np.int64)
        self._scheduler, self.pending_store = (
            Scheduler(episode.start_time),
            PendingStore(episode.spec.max_candidates),
        )
        self.timeline = Timeline(conditions.delivery, conditions.seed)
        self.test_ndcg: dict[int, float] = {}  # by step
        self.seconds = 0.0  # in playing and recording, and not in compiling
        self._limit = min(_FIRST_BATCH, conditions.longest_batch)

        self._added = dict(measures or {})
        measures = {column: cls() for column, cls in MEASURES.items()} | self._added
        self._roles = ["world", "user", "learner", *(f"measure {column}" for column in measures)]
        self._row = np.dtype(
            [("step", np.int64), ("request", np.int64), ("rank", np.int64), ("time", np.float64)]
            + [(column, np.float64) for column in measures]
        )
        self._processes = {"world's process": episode.process}
        self.generators: dict[str, np.random.Generator] = {}  # by role
        self._unused = _random_states(generator(conditions.seed, "learner"))
        user_state = self.user = self._start("user", user, episode.spec)
        description = self.description = describe(episode.spec, user)
        self.learner = self._start("learner", learner, description)
        spec = dataclasses.replace(episode.spec, feedback=description.feedback)
        states = [self._start(f"measure {name}", one, spec) for name, one in measures.items()]
        self.measures = dict(zip(measures, states))
        with self._failing("at its start"):
            self._scheduler.start(self._processes)
        given = loop.Components(episode.world, user_state, self.learner, tuple(states))
        self._objects = CompiledObjects(given, description)
        self._scheduler.while_awake = functools.partial(self._objects.lent, False)
        forms = self._objects.components
        self._components, self._can_compile = wrap_components(
            forms._replace(learner=fit(forms.learner, description)), self.learner, description.k
        )
        self.ranks_all = (
            conditions.sample == 1
            or needs_ranking(user_state, user)
            or needs_ranking(self.learner, learner)
        )
        self._state = initial_state(
            conditions,
            description,
            by_labels=goes_by(user) == "labels",
            ranks_all=self.ranks_all,
            is_steered=self._is_steered,
            pending=self.pending_store.pending,
            clock=self._scheduler.clock,
            counts=self._counts,
            active=self._active,
        )
        self._compiled = tuple(
            filter(is_compiled, (episode.world, user_state, self.learner, *states))
        )

    @property
    def served(self) -> int:
        return int(self._counts[loop.SERVED])

    @property
    def online_ndcg(self) -> float:
        return float(self._state.online.sums[TOTAL])

    @property
    def is_random(self) -> bool:
        """Whether the learner has drawn from its generator or, if a plug-in, from a global one."""
        watched = 1 if is_built_in(type(self.learner)) else None  # other threads may draw too
        return _random_states(self.generators["learner"])[:watched] != self._unused[:watched]

    def load_code(self) -> None:
        """Compile the loop, or load it from the cache, without playing a step."""
        self.play(self.timeline.deliveries(0))

    def run(self, record: Callable[[np.ndarray], None]) -> None:
        """Hand `record` the steps as they are played, in arrays with a field for each column.

        It may `save` the simulation.
        """
        self.load_code()
        began = time.perf_counter() - self.seconds
        with compile_timer() as compiling:
            for steps in self._pieces():
                self.seconds = time.perf_counter() - began
                record(steps)
        self.seconds = time.perf_counter() - began - compiling()

    def _pieces(self) -> Iterator[np.ndarray]:
        """Play the run, and yield its steps after each batch and whenever the controls halt it."""
        chosen = self._conditions.test_steps or test_steps(self._episode.n_requests)
        tests = list(chosen) if self._episode.held_out else []
        with self._failing("at its start"):
            self._scheduler.start({"drift": self._episode.drift})
        if 0 in tests and not self.timeline.issued:
            self._test()
        for batch in self._batches(tests):
            began = time.perf_counter()
            steps = self.play(batch)
            while self._is_halted:
                yield steps
                steps = self._go_on() if self._is_halted else steps[:0]
            self._size_next_batch(time.perf_counter() - began)
            self.pending_store.drop_delivered(len(self.timeline.waiting))
            if len(batch.time) and self.timeline.issued in tests:
                self._test()
            yield steps
        if self._episode.held_out:
            self._test()

    def scores_for(self, request: Request) -> Floats:
        """The learner's scores as it stands, for a request that is no step."""
        self._active[0] = loop.LEARNER
        with self._failing(f"after step {self.served}"), self._objects.lent():
            scores = self._components.learner.score(request)
            loop.check_scores(scores, len(request.candidates))
        return scores

    def snapshots(self, named: Sequence[Any], other_world: World | None) -> Snapshots:
        """What saves and restores this run. `other_world`, of another episode, shares only data."""
        held_out = self._episode.held_out.requests if self._episode.held_out else ()
        own = (self._state, self._episode.spec.true_weights, *self.generators.values())
        constant = (other_world, *held_out)
        in_place = (*self._compiled, *own, *held_out)
        return Snapshots(self.learner, in_place, [*self._plain, *named], constant)

    @property
    def state(self) -> dict[str, Any]:
        """All that changes in a run, apart from the arrays of compiled components."""
        live = [owner for owner, process in self._processes.items() if process]
        live += ["world's arrivals"] * self._episode.has_live_arrivals
        if live:
            raise TypeError(f"the {live[0]} is a running generator")
        return {
            "plain": [one.__getstate__() or {} for one in self._plain],
            "pending": [buffer.values for buffer in self.pending_store.buffers],
            "now": self._scheduler.now,
            "global generators": (np.random.get_state(), random.getstate()),  # noqa: NPY002
            "is_random": self.is_random,
            "own": {
                name: vars(self)[name]
                for name in ("learner", "measures", "timeline", "test_ndcg", "seconds")
            },
        }

    @state.setter
    def state(self, state: dict[str, Any]) -> None:
        for one, attributes in zip(self._plain, state["plain"]):
            vars(one).update(attributes)
        for buffer, values in zip(self.pending_store.buffers, state["pending"]):
            buffer.values = values
        self._scheduler.now = state["now"]
        np.random.set_state(state["global generators"][0])  # noqa: NPY002
        random.setstate(state["global generators"][1])
        self._unused = [] if state["is_random"] else _random_states(self.generators["learner"])
        vars(self).update(state["own"])

    @property
    def _plain(self) -> list[Any]:
        world, user, learner, measures = self._components
        parts = (world, user, learner, *measures, *self._objects.adapters)
        return [one for one in parts if not is_compiled(one)]

    def play(self, batch: EventBatch) -> np.ndarray:
        """The steps of one batch."""
        bind = self._loop
        with self._failing("at its start"):
            self._batch, self._play_into = batch, bind(batch)
        return self._go_on()

    @property
    def _is_halted(self) -> bool:
        return bool(self._state.controls.slots[PLACE] >= 0)

    def _go_on(self) -> np.ndarray:
        """Play the present batch from where it stands."""
        steps, before = np.empty(len(self._batch.time), self._row), self._counts[loop.RECORDED]
        rows = steps.view(np.float64).reshape(len(steps), self._row.itemsize // 8)
        with (
            self._failing(None if len(steps) else f"after step {self.served}"),
            self._objects.lent(),
        ):
            self._play_into(rows)
        steps = steps[: self._counts[loop.RECORDED] - before]
        steps["step"], steps["request"], steps["rank"] = rows[: len(steps), : loop.TIME].T
        steps["request"] -= self._episode.spec.first_request
        self._check_finite(steps)
        return steps

    def _check_finite(self, steps: np.ndarray) -> None:
        for column in self._added:
            for faulty in np.flatnonzero(~np.isfinite(steps[column]))[:1]:
                raise RunError(
                    f"failed at step {steps['step'][faulty]}: "
                    f"the measure {column} returned {steps[column][faulty]}, which is not finite"
                )

    @functools.cached_property
    def _loop(self) -> Callable[[EventBatch], Callable[[np.ndarray], None]]:
        """Given a batch, it returns a function that plays it."""
        if not self._can_compile:
            bind = functools.partial
            return bind(bind, loop.play, self._components, self._state)
        is_long = self._episode.n_requests >= _LONG_RUN
        delivery = self._conditions.delivery
        is_ever_late = bool(delivery.delay or delivery.refresh or self._episode.baskets is not None)
        given = self._components, self._state, is_ever_late, is_long, self._active.fill
        with self._failing("at its start"):
            return side_by_side(functools.partial(LinkedLoop, *given, self.timeline.deliveries(0)))

    def _batches(self, tests: list[int]) -> Iterator[EventBatch]:
        """All requests, and then the feedback that is still on its way."""
        timeline, arrivals = self.timeline, iter(self._episode.arrivals)
        played = timeline.issued  # before it was saved
        while True:
            self._active[0] = loop.WORLD
            with self._failing():
                times, users = next(arrivals, (None, None))
            if times is None or users is None:
                break
            times, users, played = times[played:], users[played:], max(0, played - len(times))
            while len(times):
                ahead = [test - timeline.issued for test in tests if test > timeline.issued]
                count = min(ahead, default=len(times))
                coming = Arrivals(times[:count], users[:count])
                batch = timeline.batch(coming, self._limit, self._episode.baskets)
                yield batch
                times, users = times[len(batch.time) :], users[len(batch.time) :]
        self._scheduler.stop()
        while len(timeline.waiting):
            yield timeline.deliveries(self._limit)

    def _size_next_batch(self, seconds: float) -> None:
        """Go by the time that the present batch took."""
        rate = (len(self._batch.time) + len(self._batch.deliveries)) / seconds
        longest = min(self._limit * _FASTEST_GROWTH, self._conditions.longest_batch)
        self._limit = max(1, min(longest, int(rate * _SECONDS_PER_BATCH)))

    def _test(self) -> None:
        assert self._episode.held_out
        ties, self._active[0] = key_for(self._conditions.seed, "test ties"), loop.LEARNER
        with (
            self._failing(f"on the held-out queries after step {self.served}"),
            self._objects.lent(),
        ):
            ndcg = held_out_ndcg(self._episode.held_out, self._components.learner, ties)
        self.test_ndcg[self.served] = ndcg

    def _start(self, role: str, config: Any, world: Description) -> Any:
        self._active[0] = self._roles.index(role)
        rng = self.generators[role] = generator(self._conditions.seed, role)
        with self._failing("at its start"):
            state = started(config, world, rng)
        self._processes[f"{role}'s process"] = process_of(state) or process_of(config)
        return state

    @contextlib.contextmanager
    def _failing(self, place: str | None = None) -> Iterator[None]:
        """Say who failed, and where: by default, at the step that is being served."""
        try:
            yield
        except Exception as error:
            active, step = self._active[0], f"step {self.served + 1}"
            role = self._scheduler.active or (self._roles[active] if active >= 0 else None)
            when = (
                f"second {self._scheduler.now:.12g}, before {step}"
                if self._scheduler.active
                else step
            )
            place = (place or f"at {when}") if role else "at its start"
            cause = in_one_line(error)
            raise RunError(
                f"failed {place}: {f'the {role} raised ' if role else ''}{cause}"
            ) from error


def _random_states(rng: np.random.Generator) -> list[bytes]:
    return list(map(pickle.dumps, (rng, np.random.get_state(), random.getstate())))  # noqa: NPY002
