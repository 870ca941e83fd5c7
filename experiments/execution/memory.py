"""Estimates the memory that a run's delayed feedback will take, and refuses what cannot fit."""

import contextlib
import dataclasses
import itertools
import os
import tracemalloc
from pathlib import Path

import numpy as np
import psutil

from regretlab.environments.protocols import Environment
from regretlab.experiments.config.grid import Run
from regretlab.experiments.execution.run_context import run_context
from regretlab.experiments.execution.running import delivery_of, env_config_of, start
from regretlab.experiments.plugins.compiling import with_python_fallback
from regretlab.simulator import buffer, timeline
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.pending import MOST_DELIVERED
from regretlab.simulator.protocols import EnvironmentSpec
from regretlab.simulator.simulation import Simulation

_SMALLEST_RECORD = 32  # bytes, with its entries in the index
_IN_THE_TIMELINE = 33  # bytes an answer: three numbers, and a temporary copy of one and a mask
_DRAWN_DELAYS = 4096
_TRIAL_STEPS = (64, 256, 512)  # the steps after which a trial run measures its memory


class _TrialOverError(Exception):
    pass


def memory_for_feedback() -> int:
    """Bytes allowed: half of the machine's or container's memory, as resuming needs a copy."""
    memory = psutil.virtual_memory().total
    with contextlib.suppress(OSError, ValueError):  # there is no container, or it has no limit
        memory = min(memory, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return memory // 2


def feedback_memory(run: Run, environment: Environment, spec: EnvironmentSpec, steps: int) -> float:
    """The peak bytes of the run's undelivered feedback; 0 if that is surely small enough.

    An answer's size depends on how far the user reads and on what the learner keeps with it. So
    unless rough bounds decide whether it fits, the run's first steps are played to measure it.
    """
    waiting, room = _most_waiting(run, environment, spec, steps), memory_for_feedback()
    largest = 1000 + 8 * (spec.max_candidates + spec.n_features)  # with scores or weights as a memo
    if run.configuration.learner.code:  # a plug-in may keep all features, or anything else
        largest = 2**20 + 8 * spec.max_candidates * spec.n_features
    if waiting * largest * (os.cpu_count() or 1) < room:
        return 0.0
    # Delivered records linger for a while. The total is at most all answers that are not lost.
    held = min(waiting * (1 + MOST_DELIVERED), steps * (1 - run.configuration.settings.loss))

    def needed(record: float, in_python: float) -> float:
        return held * record * buffer.GROWTH + waiting * (_IN_THE_TIMELINE + in_python)

    size = needed(_SMALLEST_RECORD, 0)
    if size <= room:
        size = needed(
            *with_python_fallback(lambda: _trial(run, environment), run.configuration.compiles)
        )
    if size > room:
        raise InputError(
            f"about {waiting:,.0f} answers would be on their way at once, which takes at least "
            f"{size / 1e9:,.1f} GB. They may take {room / 1e9:,.1f} GB, half of this machine's "
            "memory; lower `steps`, `delay` or `refresh`"
        )
    return size


def _most_waiting(run: Run, environment: Environment, spec: EnvironmentSpec, steps: int) -> float:
    """The most answers pending at once: counted on a log, else estimated at 1 request a second."""
    delivery = delivery_of(run.configuration.settings)
    if not (delivery.delay or delivery.refresh):
        return 0
    if "fixed_requests" in spec.offers:
        arrivals = environment.new_episode(env_config_of(run)).arrivals
        times = np.concatenate([one.time for one in arrivals])
        due = delivery.due(run.seed, np.arange(len(times)), times)
        delivered = np.searchsorted(np.sort(due), times, "right")
        return int(np.max(np.cumsum(due < np.inf) - delivered))
    only_delays = dataclasses.replace(delivery, loss=0, refresh=0)
    delays = only_delays.due(run.seed, np.arange(_DRAWN_DELAYS), np.zeros(_DRAWN_DELAYS))
    return float(np.minimum(delays + delivery.refresh, steps).mean()) * (1 - delivery.loss)


def _trial(run: Run, environment: Environment) -> tuple[float, float]:
    """Measure an answer's bytes in a short run: in its record, and kept in Python by a plug-in."""
    record, stock = float(_SMALLEST_RECORD), list[tuple[int, int]]()

    def take_stock(simulation: Simulation, held: contextlib.ExitStack) -> None:
        nonlocal record
        if simulation.timeline.issued < _TRIAL_STEPS[len(stock)]:
            return
        if run.configuration.learner.code and not tracemalloc.is_tracing():
            tracemalloc.start(2)  # frames, since the timeline allocates through NumPy
            held.callback(tracemalloc.stop)
        record = max(_SMALLEST_RECORD, simulation.pending_store.bytes_per_answer)
        stock.append((len(simulation.timeline.waiting), _traced_bytes()))
        if len(stock) == len(_TRIAL_STEPS):
            raise _TrialOverError

    # A fault is for the runs to report.
    with contextlib.suppress(_TrialOverError, RunError), contextlib.ExitStack() as held:
        held.enter_context(run_context(run.configuration))
        simulation = start(run, environment.new_episode(env_config_of(run)))
        simulation.run(lambda steps: take_stock(simulation, held))
    # Take the smaller growth per answer, since loading code may have inflated the other.
    growths = [(b - a) / max(1, n - m) for (m, a), (n, b) in itertools.pairwise(stock)]
    return record, max(0, min(growths, default=0))


def _traced_bytes() -> int:
    """Without the records and the timeline, which are counted apart."""
    if not tracemalloc.is_tracing():
        return 0
    files = (buffer.__file__, timeline.__file__)
    others = [tracemalloc.Filter(False, file, all_frames=True) for file in files]
    return sum(one.size for one in tracemalloc.take_snapshot().filter_traces(others).traces)
