"""One run: a scene, a user and a learner under the clock."""

import contextlib
import dataclasses
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from simulator import loop
from simulator.clock import run_clock
from simulator.episode import Scene
from simulator.errors import RunError
from simulator.held_out import checkpoints, held_out_ndcg
from simulator.jit.compiling import compile_timer, is_compiled
from simulator.patience import Patience
from simulator.plain import PlainLearner, PlainUser
from simulator.protocols import Briefing, Description
from simulator.ranking import Ranking
from simulator.rng import generator, key_for
from simulator.timeline import CHUNK, Delivery, Stretch, Timeline

# A stretch ranks about this many candidates, so that progress shows and Ctrl-C is heard.
_CANDIDATES_PER_STRETCH = 2**25


@dataclasses.dataclass(frozen=True)
class Conditions:
    seed: int = 0
    delivery: Delivery = Delivery()  # noqa: RUF009
    patience: int = 0
    expects: float = 0.25
    longest_stretch: int = CHUNK  # 1 runs event by event, with the same results


def start_learner(config: Any, description: Description, seed: int) -> Any:
    """The learner, ready to score: what `start` returns or, if it returns nothing, its owner."""
    state = config.start(description, generator(seed, "learner"))
    return config if state is None else state


def describe(briefing: Briefing, user: Any) -> Description:
    """The part of a briefing that a learner may know, and the kind of feedback that it will get."""
    known = {field.name: getattr(briefing, field.name) for field in dataclasses.fields(Description)}
    known["feedback"] = getattr(user, "feedback", "ranking")
    return Description(**known)


class Simulation:
    """Starts a user and a learner in a scene. `run` then plays it through, once."""

    def __init__(self, scene: Scene, user: Any, learner: Any, conditions: Conditions) -> None:
        self._scene, self._conditions = scene, conditions
        self._counts = np.zeros(2, np.int64)
        self.test_ndcg: dict[int, float] = {}  # by step
        self.seconds = 0.0
        description = describe(scene.briefing, user)
        with _failing_at(lambda: "at its start"):
            state = user.start(scene.briefing, generator(conditions.seed, "user"))
            user = user if state is None else state
            self.learner = start_learner(learner, description, conditions.seed)
        self._cast = loop.Cast(
            scene.world,
            user if is_compiled(user) else PlainUser(user, description.k),
            self.learner if is_compiled(self.learner) else PlainLearner(self.learner),
        )
        self._compiled = all(map(is_compiled, self._cast))
        compiled_loop = loop.play_compiled if description.names else loop.play_flat
        self._loop = compiled_loop if self._compiled else loop.play
        self._desk = self._lay_desk(description)

    def run(self, record: Callable[[np.ndarray], None]) -> None:
        """Hand `record` the steps as they are played, in arrays of `loop.STEP`."""
        scene, conditions = self._scene, self._conditions
        timeline = Timeline(conditions.delivery, conditions.seed)
        tests = checkpoints(scene.n_requests) if scene.held_out else []
        longest = _CANDIDATES_PER_STRETCH // scene.briefing.max_candidates
        longest = min(longest, conditions.longest_stretch)

        def room(issued: int) -> int:
            return min([longest] + [test - issued for test in tests if test > issued])

        def play(stretch: Stretch) -> None:
            steps = self._play(stretch)
            if len(steps):
                record(steps)
            if scene.held_out and (timeline.issued in tests or len(stretch.time) == 0):
                ties = key_for(conditions.seed, "test ties")
                with _failing_at(lambda: f"on the held-out queries after step {self.served}"):
                    ndcg = held_out_ndcg(scene.held_out, self._cast.learner, ties)
                self.test_ndcg[self.served] = ndcg

        with _failing_at(lambda: "at its start"):  # an empty stretch loads the code, untimed
            self._loop(self._cast, self._desk, timeline.rest(), np.empty(0, loop.STEP))
        began = time.perf_counter()
        with compile_timer() as compiling:
            run_clock(scene.arrivals, timeline, play, room, scene.processes)
        self.seconds = time.perf_counter() - began - compiling()

    @property
    def served(self) -> int:
        return int(self._counts[loop.SERVED])

    def _play(self, stretch: Stretch) -> np.ndarray:
        steps, before = np.empty(len(stretch.time), loop.STEP), self.served
        in_step = len(stretch.time) > 0
        with _failing_at(
            lambda: f"at step {self.served + 1}" if in_step else f"after step {before}"
        ):
            self._loop(self._cast, self._desk, stretch, steps)
        return steps[: self.served - before]

    def _lay_desk(self, description: Description) -> loop.Desk:
        conditions = self._conditions
        order, heap = np.empty((2, description.max_candidates), np.int64)
        ties = key_for(conditions.seed, "ties")
        poor_in_a_row = np.zeros(description.n_users, np.int64)
        return loop.Desk(
            k=description.k,
            depth=description.k if description.feedback == "ranking" else description.page_size,
            ranks_wanted=bool(description.names),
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
