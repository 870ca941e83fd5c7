"""How rates are taken and compared."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple


class Comparison(NamedTuple):
    work: str
    unit: str  # of both rates, such as "steps/s"
    ours: float
    peer: str
    theirs: float
    target: float  # for the ratio

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


class Cost(NamedTuple):
    work: str
    unit: str
    amount: float
    limit: float | None = None


class Work(NamedTuple):
    do: Callable[[], object]
    amount: float


def rates(*works: Work, rounds: int = 3) -> list[float]:
    """The amount per second of each work at its fastest, so that compiling does not count.

    They take turns, so that a slow spell of the machine falls on all of them.
    """
    seconds = [
        [timeit.timeit(work.do, "gc.enable()", number=1) for work in works] for _ in range(rounds)
    ]
    return [work.amount / min(own) for work, own in zip(works, zip(*seconds))]


def stored(experiment: Callable[..., object], *arguments: Any, **settings: Any) -> None:
    """Run an experiment in full, from reading its data to its summary, but without the report."""
    with tempfile.TemporaryDirectory() as out:
        experiment(*arguments, out=out, report=False, progress=False, **settings)


class Usage(NamedTuple):
    seconds: float
    gigabytes: float  # the peak resident memory


def command(*arguments: object) -> Usage:
    """What regretlab takes for a command, as a new process in an empty folder."""
    return python("-m", "regretlab", *arguments)


def python(*arguments: object, variables: Mapping[str, object] = {}) -> Usage:
    line = [sys.executable, *map(str, arguments)]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    # A child's peak memory starts at its parent's, so the parent must be a fresh, small process.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        return fresh.submit(_usage, line, environment).result()


def _usage(line: list[str], environment: dict[str, str]) -> Usage:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        done = subprocess.run(
            line, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        seconds = time.perf_counter() - began
    if done.returncode:
        raise RuntimeError(done.stderr)
    unit = 1 if sys.platform == "darwin" else 1024
    return Usage(seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit / 1e9)
