"""One run: an episode, a user and a learner under the clock."""

import contextlib
import dataclasses
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from regretlab.simulator import loop
from regretlab.simulator.clock import run_clock
from regretlab.simulator.episode import Episode
from regretlab.simulator.errors import RunError
from regretlab.simulator.held_out import checkpoints, held_out_ndcg
from regretlab.simulator.jit.compiling import compile_timer, is_compiled
from regretlab.simulator.patience import Patience
from regretlab.simulator.plain import PlainLearner, PlainUser
from regretlab.simulator.protocols import Description, EnvironmentSpec
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.rng import generator, key_for
from regretlab.simulator.timeline import CHUNK, Delivery, EventBatch, Timeline

# A batch ranks about this many candidates, so that progress shows and Ctrl-C is heard.
_CANDIDATES_PER_BATCH = 2**25


@dataclasses.dataclass(frozen=True)
class Conditions:
    seed: int = 0
    delivery: Delivery = Delivery()  # noqa: RUF009
    patience: int = 0
    expects: float = 0.25
    longest_batch: int = CHUNK  # 1 runs event by event, with the same results


def start_learner(config: Any, description: Description, seed: int) -> Any:
    """The learner, ready to score: what `start` returns or, if it returns nothing, its owner."""
    state = config.start(description, generator(seed, "learner"))
    return config if state is None else state


def describe(spec: EnvironmentSpec, user: Any) -> Description:
    """The part of a spec that a learner may know, and the kind of feedback that it will get."""
    known = {field.name: getattr(spec, field.name) for field in dataclasses.fields(Description)}
    known["feedback"] = getattr(user, "feedback", "ranking")
    return Description(**known)


class Simulation:
    """Starts a user and a learner in an episode. `run` then plays it through, once."""

    def __init__(self, episode: Episode, user: Any, learner: Any, conditions: Conditions) -> None:
        self._episode, self._conditions = episode, conditions
        self._counts = np.zeros(2, np.int64)
        self.test_ndcg: dict[int, float] = {}  # by step
        self.seconds = 0.0
        description = describe(episode.spec, user)
        with _failing_at(lambda: "at its start"):
            state = user.start(episode.spec, generator(conditions.seed, "user"))
            user = user if state is None else state
            self.learner = start_learner(learner, description, conditions.seed)
        self._components = loop.Components(
            episode.world,
            user if is_compiled(user) else PlainUser(user, description.k),
            self.learner if is_compiled(self.learner) else PlainLearner(self.learner),
        )
        self._compiled = all(map(is_compiled, self._components))
        compiled_loop = loop.play_compiled if description.names else loop.play_flat
        self._loop = compiled_loop if self._compiled else loop.play
        self._state = self._initial_state(description)

    def run(self, record: Callable[[np.ndarray], None]) -> None:
        """Hand `record` the steps as they are played, in arrays of `loop.STEP`."""
        episode, conditions = self._episode, self._conditions
        timeline = Timeline(conditions.delivery, conditions.seed)
        tests = checkpoints(episode.n_requests) if episode.held_out else []
        longest = _CANDIDATES_PER_BATCH // episode.spec.max_candidates
        longest = min(longest, conditions.longest_batch)

        def batch_limit(issued: int) -> int:
            return min([longest] + [test - issued for test in tests if test > issued])

        def play(batch: EventBatch) -> None:
            steps = self._play(batch)
            if len(steps):
                record(steps)
            if episode.held_out and (timeline.issued in tests or len(batch.time) == 0):
                ties = key_for(conditions.seed, "test ties")
                with _failing_at(lambda: f"on the held-out queries after step {self.served}"):
                    ndcg = held_out_ndcg(episode.held_out, self._components.learner, ties)
                self.test_ndcg[self.served] = ndcg

        with _failing_at(lambda: "at its start"):  # an empty batch loads the code, untimed
            self._loop(self._components, self._state, timeline.rest(), np.empty(0, loop.STEP))
        began = time.perf_counter()
        with compile_timer() as compiling:
            run_clock(episode.arrivals, timeline, play, batch_limit, episode.processes)
        self.seconds = time.perf_counter() - began - compiling()

    @property
    def served(self) -> int:
        return int(self._counts[loop.SERVED])

    def _play(self, batch: EventBatch) -> np.ndarray:
        steps, before = np.empty(len(batch.time), loop.STEP), self.served
        in_step = len(batch.time) > 0
        with _failing_at(
            lambda: f"at step {self.served + 1}" if in_step else f"after step {before}"
        ):
            self._loop(self._components, self._state, batch, steps)
        return steps[: self.served - before]

    def _initial_state(self, description: Description) -> loop.LoopState:
        conditions = self._conditions
        order, heap = np.empty((2, description.max_candidates), np.int64)
        ties = key_for(conditions.seed, "ties")
        poor_in_a_row = np.zeros(description.n_users, np.int64)
        return loop.LoopState(
            k=description.k,
            depth=description.k if description.feedback == "ranking" else description.page_size,
            records_rank=bool(description.names),
            ranking=Ranking(np.empty(0), ties, order, heap, np.zeros(2, np.int64)),
            patience=Patience(conditions.patience, float(conditions.expects), poor_in_a_row),
            counts=self._counts,
            pending=loop.compiled_pending() if self._compiled else {},
        )


@contextlib.contextmanager
def _failing_at(place: Callable[[], str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise RunError(f"failed {place()}: {type(error).__name__}: {error}") from error
