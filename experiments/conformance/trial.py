"""`Trial`: a fresh learner and world, in which a check orders requests and feedback by hand."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any

import numpy as np

from regretlab.experiments.config.components import Component
from regretlab.experiments.conformance.synthetic_worlds import SyntheticWorld
from regretlab.experiments.conformance.watching import RUNS, Fault, Watched
from regretlab.experiments.plugins.failures import explain
from regretlab.simulator.conditions import Conditions
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.jit.compiling import is_compiled
from regretlab.simulator.measures import Step
from regretlab.simulator.protocols import Arrival, Description, Feedback, Floats, Ints, Request
from regretlab.simulator.simulation import Simulation
from regretlab.simulator.timeline import Arrivals, EventBatch

_LATER = np.finfo(np.float64).max


class Trial:
    """Drives the real step loop one event at a time, validating each call to the learner.

    The loop calls this object as its learner, and as a measure that captures each step's outcome.
    """

    def __init__(
        self, learner: Component, synthetic: SyntheticWorld, seconds: float | None = None
    ) -> None:
        self._episode = synthetic.environment.new_episode(synthetic.env_config)
        self.arrivals = Arrivals(*map(np.concatenate, zip(*self._episode.arrivals)))
        self._changes: dict[int, dict[str, Any]] = {}  # fields to replace in requests, by step
        self._outcome, self._now, self._delivered = np.empty(0), 0.0, 0
        self.known_users: set[int] = set()  # users whose feedback the learner has had
        # Whether the learner's generators are reseeded from the request's id before each call.
        self.rewinds = False

        def stand_in(state: Any, world: Description) -> Trial:
            self._learner = Watched(state, world.names, seconds)
            return self

        with _as_faults(is_start=True):
            self._simulation = Simulation(
                self._episode, synthetic.user, learner.make(), Conditions(), {"it": self}, stand_in
            )

    def request(self, step: int) -> Request:
        time, user = float(self.arrivals.time[step]), int(self.arrivals.user[step])
        return self._episode.world.request(Arrival(step, time, user, self._delivered))

    def serve(self, step: int, due: float = _LATER, **changes: Any) -> Floats:
        """Serve a request with these changed fields. Returns scores, then the ranking shown."""
        self._changes[step] = changes
        time, user = self.arrivals.time[step : step + 1], self.arrivals.user[step : step + 1]
        self._now, none, basket = time[0], np.zeros(2, np.int64), np.array([step])
        self._play(EventBatch(step, time, user, basket, np.array([due]), none[:0], time[:0], none))
        return self._outcome

    def deliver(self, step: int) -> None:
        ids, times, one = np.array([step]), np.array([self._now]), np.ones(1, np.int64)
        self._play(EventBatch(0, times[:0], ids[:0], ids[:0], times[:0], ids, times, one))

    def step(self, step: int, **changes: Any) -> Floats:
        """Serve a request and deliver its feedback at once."""
        return self.serve(step, self.arrivals.time[step], **changes)

    def score(self, request: Request) -> Floats:
        with self._at(request) as changed:
            return self._learner.score(changed).copy()

    def present(self, request: Request, scores: Floats) -> tuple[Ints, Floats]:
        with self._at(request) as changed:
            return self._learner.present(changed, scores)

    def learn(self, request: Request, feedback: Feedback) -> None:
        with self._at(request) as changed:
            self._learner.learn(changed, feedback)
        self._delivered += 1
        self.known_users.add(request.user)

    def measure(self, step: Step) -> float:
        self._outcome = np.concatenate([step.scores, step.feedback.shown])
        return 0.0

    def _play(self, batch: EventBatch) -> None:
        with _as_faults():
            self._simulation.play(batch)

    @contextlib.contextmanager
    def _at(self, request: Request) -> Iterator[Request]:
        """Yield the request with its changes, and add the step and user to any `Fault`."""
        if self.rewinds:
            state = self._simulation.learner
            attributes = {} if is_compiled(state) else getattr(state, "__dict__", {})
            for member in (self._simulation.generators["learner"], *attributes.values()):
                _reseed(member, request.id)
        changes = self._changes.get(request.id)
        try:
            yield request._replace(**changes) if changes else request
        except Fault as fault:
            sizes = f"history {len(request.history)}, candidates {len(request.candidates)}"
            place = f"at step {request.id + 1} (user {request.user}, {sizes})"
            raise Fault(fault.check, f"{place}: {fault}") from fault.__cause__


@contextlib.contextmanager
def _as_faults(is_start: bool = False) -> Iterator[None]:
    try:
        yield
    except RunError as error:
        cause = error.__cause__
        if isinstance(cause, Fault) or (is_start and isinstance(cause, InputError)):
            raise cause from cause.__cause__
        raise Fault(RUNS, explain(error)) from cause


def _reseed(member: Any, seed: int) -> None:
    if isinstance(member, np.random.Generator):
        member.bit_generator.state = type(member.bit_generator)(seed).state
    elif isinstance(member, np.random.RandomState | random.Random):
        member.seed(seed)
