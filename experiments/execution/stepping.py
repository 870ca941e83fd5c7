"""`SteppedRun`, which `regretlab.start` returns: one run that its caller advances step by step."""

import contextlib
import math
import numbers
import zlib
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import Run, expand
from regretlab.experiments.config.settings import MAX_STEPS, RunOptions
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.experiments.execution.run_context import RunContext
from regretlab.experiments.execution.running import env_config_of, start
from regretlab.experiments.execution.tasks import online_tasks
from regretlab.experiments.execution.threads import one_thread
from regretlab.experiments.plugins.compiling import saying_what_runs_plain, with_python_fallback
from regretlab.experiments.storage.recording import StepColumns, joined
from regretlab.simulator import loop
from regretlab.simulator.adapters.attempt import current_attempt
from regretlab.simulator.adapters.plain import PlainRequest
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.jit.compiling import is_compiled
from regretlab.simulator.protocols import Description, Feedback, Ints
from regretlab.simulator.steering import SteeredSimulation, feedback_in
from regretlab.simulator.trace import Trace

if TYPE_CHECKING:
    import pandas as pd

_GROUP = 2**15  # steps that are turned into columns at once, while they are still in the cache
FOR_EXPERIMENTS = (
    *RunOptions.model_fields,
    "seeds",
    "folds",
    "save_learners",
    "checkpoint",
    "fit_window",
    "versus",
)


def single_run(seed: int, settings: dict[str, Any]) -> Run:
    """The one run of these settings. Any that ask for more, or for stored results, are refused."""
    if not isinstance(seed, numbers.Integral) or isinstance(seed, bool) or seed < 0:
        raise InputError("`seed` must be one whole number from 0; give all else by keyword")
    for name in FOR_EXPERIMENTS:
        value = settings.pop(name, None)
        if value not in (None, False) and name != "progress" and (name, value) != ("jobs", 1):
            raise InputError(f"`start` plays one run, by `seed`, and stores nothing: drop `{name}`")
    if settings.get("learner") is None and settings.get("learners") is None:
        settings["learner"] = "perceptron"
    part, *others = expand(Definition.of("start", settings | {"seeds": [seed]}))
    if others or len(part.runs) > 1:
        swept = " and ".join(f"`{name}`" for name in ["parts"] * bool(others) or part.swept)
        raise InputError(f"`start` plays one run, so give {swept or '`learner`'} one value")
    return part.runs[0]


class SteppedRun:
    """A run that waits before its next request."""

    def __init__(self, run: Run) -> None:
        self._run, self._environment = run, online_tasks([run], None)[0].environment
        self._warm_up = run.configuration.settings.warm_up
        self._is_sound = True  # False during a call, and so after one that did not end
        self._moves: list[tuple[int, Ints | None]] = []  # to repeat if compiled plug-ins fail
        with saying_what_runs_plain():
            with_python_fallback(self._begin, run.configuration.compiles)

    def __repr__(self) -> str:
        learner, seed = self._run.configuration.learner.label, self._run.seed
        return f"<run of {learner} with seed {seed}, after {self._simulation.served:,} steps>"

    @property
    def world(self) -> Description:
        """What a learner is told about the world, such as `k` and `n_features`."""
        return self._simulation.description

    @property
    def learner(self) -> Any:
        """The learner itself, not a copy. It has had all feedback due by the next request."""
        learner = self._simulation.learner
        if self._context.plug_ins and hasattr(learner, "__dict__"):
            with self._context.entered():
                own = set(vars(learner))
                self._context.shared.hand_to(learner)
            self._handed |= {name: one for name, one in vars(learner).items() if name not in own}
        return learner

    @property
    def request(self) -> PlainRequest | None:
        """The next request as the learner will see it, or None if the run is over."""
        if not self._is_sound:
            raise _unsound()
        return self._simulation.request

    @property
    def test_ndcg(self) -> dict[int, float]:
        """With `test`: held-out NDCG@10 so far, by step."""
        return dict(self._simulation.test_ndcg)

    @property
    def notes(self) -> tuple[str, ...]:
        """What was skipped or assumed in reading the data."""
        return self._environment.notes

    def play(self, n: int | None = None) -> "pd.DataFrame":
        """Play `n` steps with the learner's pages, or all that are left, and return them.

        The columns are those of `Results.steps`. A step of the warm-up, or one that `sample` leaves
        out, counts but has no row.
        """
        if n is not None and (not isinstance(n, numbers.Integral) or n < 0):
            raise InputError(f"`play` takes a whole number of steps from 0, not {n!r}")
        return _as_frame(self._move(MAX_STEPS if n is None else min(int(n), MAX_STEPS), None))

    def show(self, page: ArrayLike) -> "ShownStep | None":
        """Play the next request with this page: positions in `request.candidates`, the best first.

        The learner's ranking fills the places below it. The learner learns from the answer, unless
        it explores and had made another page. Returns the step, or None if that has no row.
        """
        simulation = self._simulation
        if not self._is_sound:
            raise _unsound()
        if simulation.is_over:
            raise InputError(f"the run is over, after {simulation.served:,} steps")
        simulation.set_page(page)
        if self._needs_table:
            rows = self._move(1, np.array(page, np.int64)).to_pylist()
            return ShownStep(self, None, self._simulation.answer, rows[0]) if rows else None
        self._is_sound = False
        if self._needs_context:
            with self._in_context():
                row = simulation.advance_one()
        else:
            row = simulation.advance_one()
        self._is_sound = True
        has_row = row and row[loop.STEP] > self._warm_up
        return ShownStep(self, row, simulation.answer) if has_row else None

    def _begin(self) -> None:
        """Start the run, and repeat the moves so far."""
        run, self._attempt, self._checksum = self._run, current_attempt(), 0
        self._context, self._handed = RunContext(run.configuration), dict[str, Any]()
        trace = Trace() if run.configuration.execution.trace else None
        with self._context.entered(), one_thread(), safe_interrupts():
            episode = self._environment.new_episode(env_config_of(run))
            simulation = cast(SteeredSimulation, start(run, episode, trace, SteeredSimulation))
            self._simulation = simulation
            self._columns = StepColumns(run, episode, trace, pa.large_string())
            simulation.load_code()
        self._needs_context = not simulation.is_all_compiled or bool(
            self._context.plug_ins or run.configuration.execution.safe
        )
        # A trace and a plain world give a step's columns only at once, and a compiled plug-in may
        # have to be played again.
        self._needs_table = bool(trace or self._attempt.compiled) or not is_compiled(episode.world)
        self._places = {name: at for at, name in enumerate(self._columns.measures, loop.TIME + 1)}
        self._places["time"] = loop.TIME
        self._advance(0)
        for count, page in self._moves:
            self._advance(count, page)

    def _move(self, count: int, page: Ints | None) -> pa.Table:
        if not self._is_sound:
            raise _unsound()
        self._is_sound = False
        try:
            steps = self._advance(count, page)
        except RunError as error:
            if not self._attempt.compiled:
                raise
            steps = self._move_in_python(count, page, error)
        if self._attempt.compiled:
            self._moves.append((count, page))
        self._is_sound = True
        return steps

    def _move_in_python(self, count: int, page: Ints | None, error: RunError) -> pa.Table:
        """Play the whole run again, as `simulate` does when a compiled plug-in raises."""
        before = self._checksum

        def again() -> pa.Table | None:
            self._begin()
            return self._advance(count, page) if self._checksum == before else None

        with saying_what_runs_plain():
            steps = with_python_fallback(again, compiles=True)
        if steps is None or self._attempt.compiled:
            advice = "its steps cannot be repeated in Python, as after a change to the learner"
            raise RunError(f"{error}; {advice}, so start it without `compile`") from error
        return steps

    @contextlib.contextmanager
    def _in_context(self) -> Iterator[None]:
        while self._handed:  # they would hide later changes of the class
            name, value = self._handed.popitem()
            if vars(self._simulation.learner).get(name) is value:
                del vars(self._simulation.learner)[name]
        with self._context.entered(), one_thread():
            yield

    def _advance(self, count: int, page: Ints | None = None) -> pa.Table:
        with safe_interrupts(), self._in_context():
            if page is not None:
                self._simulation.set_page(page)
            groups, waiting, size = list[pa.RecordBatch](), [], 0
            for steps in self._simulation.advance(count):
                waiting.append(steps)
                if (size := size + len(steps)) >= _GROUP:
                    groups += self._in_groups(joined(waiting))
                    waiting, size = [steps[:0]], 0
            groups += self._in_groups(joined(waiting))
        return pa.Table.from_batches(groups)

    def _in_groups(self, steps: np.ndarray) -> Iterator[pa.RecordBatch]:
        """The steps with their stored columns, in one group or more."""
        if self._run.configuration.compiles:
            self._checksum = zlib.crc32(steps["dcg_regret"].tobytes(), self._checksum)
        steps = self._columns.after_warm_up(steps)
        for at in range(0, max(1, len(steps)), _GROUP):
            columns = self._columns.of(steps[at : at + _GROUP], steps[at + _GROUP :])
            yield self._columns.with_constants(columns)


class ShownStep(Mapping[str, Any]):
    """A row of `Results.steps`, read by column: `step["utility_regret"]`."""

    __slots__ = ("_answer", "_cells", "_row", "_run")

    def __init__(
        self, run: SteppedRun, row: list[float] | None, answer: Ints, cells: Any = None
    ) -> None:
        """From the loop's `row`, the other `cells` are worked out only if somebody asks."""
        self._run, self._row, self._answer, self._cells = run, row, answer, cells

    @property
    def feedback(self) -> Feedback:
        """The user's answer, even if the learner gets it late or never."""
        return feedback_in(self._answer)

    def __getitem__(self, column: str) -> Any:
        run = self._run
        if self._row and column in run._places:
            return self._row[run._places[column]]
        if self._row and column == "step":
            return int(self._row[loop.STEP])
        if self._row and self._cells is None:
            [self._cells] = next(run._in_groups(run._simulation.as_steps(self._row))).to_pylist()
        return math.nan if self._cells[column] is None else self._cells[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._run._columns.schema.names)

    def __len__(self) -> int:
        return len(self._run._columns.schema)

    def __repr__(self) -> str:
        return repr(dict(self))


def _as_frame(table: pa.Table) -> "pd.DataFrame":
    """Filling fresh memory takes most of the time, so empty columns share theirs until written."""
    numeric = (one.name for one in table.schema if pa.types.is_primitive(one.type))
    empty = [name for name in numeric if table[name].null_count == len(table) > _GROUP]
    frame = table.drop_columns(empty[1:]).to_pandas(use_threads=False)
    for name in empty[1:]:
        frame.insert(table.column_names.index(name), name, frame[empty[0]])
    return frame


def _unsound() -> RunError:
    return RunError("the run has failed or was interrupted in mid-step, and cannot go on")
