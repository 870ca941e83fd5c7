"""A fresh learner in a fresh world, stepped by hand."""

import contextlib
import random
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from regretlab.experiments.config.components import Component
from regretlab.experiments.conformance.synthetic_worlds import SyntheticWorld
from regretlab.experiments.conformance.watching import Fault, Watched, calling
from regretlab.simulator.jit.compiling import is_compiled
from regretlab.simulator.protocols import Arrival, Feedback, Floats, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.rng import generator
from regretlab.simulator.simulation import describe
from regretlab.simulator.timeline import Arrivals


class Served(NamedTuple):
    request: Request
    scores: Floats
    feedback: Feedback

    @property
    def outcome(self) -> np.ndarray:
        return np.concatenate([self.scores, self.feedback.shown])


class Trial:
    def __init__(
        self, learner: Component, synthetic: SyntheticWorld, seconds: float | None = None
    ) -> None:
        episode = synthetic.environment.new_episode(synthetic.env_config)
        self.description = describe(episode.spec, synthetic.user)
        self._world, self._user = (
            episode.world,
            synthetic.user.start(episode.spec, generator(0, "user")),
        )
        self._arrivals = Arrivals(*map(np.concatenate, zip(*episode.arrivals)))
        self._rng, config = generator(0, "learner"), learner.make()
        with calling("start"):
            state = config.start(self.description, self._rng)
        self.state = config if state is None else state
        self._learner = Watched(self.state, seconds)
        self._delivered = 0
        self.known_users: set[int] = set()  # those from whom it has learnt
        # Whether a draw from its generators depends on the request alone, and not on earlier draws.
        self.rewinds = False

    def request(self, step: int) -> Request:
        time, user = float(self._arrivals.time[step]), int(self._arrivals.user[step])
        return self._world.request(Arrival(step, time, user, self._delivered))

    def score(self, request: Request) -> Floats:
        with self._at(request):
            return self._learner.score(request).copy()

    def serve(self, request: Request) -> Served:
        scores = self.score(request)
        with self._at(request):
            page, memo = self._learner.present(request, scores)
        order, heap = np.empty((2, len(scores)), np.int64)
        ranking = Ranking(scores, request.id, order, heap, np.zeros(2, np.int64))
        ranking.start(page, self.description.page_size)
        answer = self._user.answer(request, ranking, self._world.truth(request))
        shown, improved, clicked = (array.copy() for array in answer[:3])
        return Served(request, scores, Feedback(shown, improved, clicked, memo))

    def teach(self, served: Served) -> None:
        with self._at(served.request):
            self._learner.learn(served.request, served.feedback)

    def deliver(self, served: Served) -> None:
        self.teach(served)
        self._world.settle(served.request)
        self._delivered += 1
        self.known_users.add(served.request.user)

    def step(self, step: int) -> np.ndarray:
        """Serve a request and deliver its feedback at once."""
        served = self.serve(self.request(step))
        self.deliver(served)
        return served.outcome

    @contextlib.contextmanager
    def _at(self, request: Request) -> Iterator[None]:
        """Say of any fault in which circumstances it came."""
        if self.rewinds:
            attributes = {} if is_compiled(self.state) else getattr(self.state, "__dict__", {})
            for member in (self._rng, *attributes.values()):
                _reseed(member, request.id)
        try:
            yield
        except Fault as fault:
            sizes = f"history {len(request.history)}, candidates {len(request.candidates)}"
            place = f"at step {request.id + 1} (user {request.user}, {sizes})"
            raise Fault(fault.check, f"{place}: {fault}") from fault.__cause__


def _reseed(member: Any, seed: int) -> None:
    if isinstance(member, np.random.Generator):
        member.bit_generator.state = type(member.bit_generator)(seed).state
    elif isinstance(member, np.random.RandomState | random.Random):
        member.seed(seed)
