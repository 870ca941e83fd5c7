"""Runs the simpy processes of a run's components in between its requests and deliveries.

The loop tells the clock the time of each event, and calls Python only when a process is due first.
So a process wakes when all that was due by then has happened, and a run without one loses no time.
"""

import contextlib
import inspect
import math
from collections.abc import Callable, Generator, Mapping
from typing import Any, NamedTuple

import numpy as np
import simpy

from regretlab.simulator.jit.callbacks import call_python
from regretlab.simulator.jit.compiling import python_or_compiled
from regretlab.simulator.jit.dispatch import python_function
from regretlab.simulator.protocols import Floats

Events = Generator[simpy.Event, Any, None]
Process = Callable[[simpy.Environment], Events]

MAX_EVENTS_AT_ONCE = 2_000_000
_NOW, _NEXT_WAKE, _NEXT_EVENT = range(3)


class Clock(NamedTuple):
    times: Floats
    wake: int  # the address of `Scheduler._wake`


@python_or_compiled
def advance(clock: Clock, time: float) -> None:
    """Wake the processes that are due before this time."""
    if clock.times[_NEXT_WAKE] < time:
        clock.times[_NEXT_EVENT] = time
        call_python(clock.wake)
    clock.times[_NOW] = time


def process_of(component: Any) -> Process | None:
    """The component's simpy process: its method `process(env)`, or None if it has no such one."""
    function = python_function(getattr(type(component), "process", None))
    if not inspect.isfunction(function):
        return None
    takes_env = list(inspect.signature(function).parameters)[1:] in (["env"], ["environment"])
    takes_one = len(inspect.signature(function).parameters) == 2
    is_process = takes_env or (takes_one and inspect.isgeneratorfunction(function))
    return function.__get__(component) if is_process else None


class _Environment(simpy.Environment):
    """Its time is the loop's, so `score` and `learn` can read it and trigger events too."""

    def __init__(self, times: Floats) -> None:
        self._times, self.is_stopped = times, False
        super().__init__(float(times[_NOW]))

    @property
    def _now(self) -> float:
        return float(self._times[_NOW])

    @_now.setter
    def _now(self, time: float) -> None:
        self._times[_NOW] = time

    def schedule(self, event: simpy.Event, *arguments: Any, **keywords: Any) -> None:
        super().schedule(event, *arguments, **keywords)
        if not self.is_stopped:
            self._times[_NEXT_WAKE] = min(self._times[_NEXT_WAKE], self.peek())

    def run(self, until: Any = None) -> None:
        raise RuntimeError("regretlab runs the environment; a process only yields events")


class Scheduler:
    """Runs each component's process in a simpy environment of its own, to tell which one failed."""

    def __init__(self, start_time: float) -> None:
        self._times, self._callback = np.array([start_time, math.inf, math.inf]), self._wake
        self.clock = Clock(self._times, id(self._callback))
        self._environments: dict[str, _Environment] = {}
        self.active: str | None = None  # the owner of the process that runs, or that has failed
        self.while_awake: Callable[[], contextlib.AbstractContextManager[Any]] = (
            contextlib.nullcontext
        )

    @property
    def now(self) -> float:
        return float(self._times[_NOW])

    @now.setter
    def now(self, time: float) -> None:
        self._times[_NOW] = time

    def start(self, processes: Mapping[str, Process | None]) -> None:
        """Run each owner's process up to its first `yield`."""
        for owner, process in processes.items():
            if process is None:
                continue
            self.active = owner
            environment = self._environments[owner] = _Environment(self._times)
            events = process(environment)
            if not isinstance(events, Generator):
                raise TypeError("`process` must be a generator, with a `yield env.timeout(…)`")
            environment.process(events)
            self._step(owner)

    def stop(self) -> None:
        self._times[_NEXT_WAKE] = math.inf
        for environment in self._environments.values():
            environment.is_stopped = True

    def _wake(self) -> None:
        with self.while_awake():
            self._step_those_due()

    def _step_those_due(self) -> None:
        at_once = 0
        while True:
            owner = min(self._environments, key=lambda one: self._environments[one].peek())
            self._times[_NEXT_WAKE] = time = self._environments[owner].peek()
            if time >= self._times[_NEXT_EVENT]:
                return
            at_once = at_once + 1 if time == self.now else 0
            if at_once > MAX_EVENTS_AT_ONCE:
                self.active = owner
                raise RuntimeError(f"it lets no time pass in {MAX_EVENTS_AT_ONCE:,} events")
            self._step(owner)

    def _step(self, owner: str) -> None:
        self.active = owner
        try:
            self._environments[owner].step()
        except Exception as error:
            # simpy raises a copy, and only the original knows its line.
            while type(error.__cause__) is type(error):
                error = error.__cause__
            raise error from error.__cause__
        self.active = None
