"""An episode: a world (the source of requests) set up for one run, with its arrival times."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from regretlab.simulator.clock import Process
from regretlab.simulator.protocols import Description, EnvironmentSpec, Floats, Ints, Request, World
from regretlab.simulator.timeline import Arrivals

SEGMENT = "segment_"  # starts the name of a result column by which results are divided


@dataclass(frozen=True)
class HeldOut:
    """Queries that the learner is tested on and never learns from."""

    requests: list[Request]
    gains: list[Floats]


@dataclass(frozen=True, kw_only=True)
class Episode:
    spec: EnvironmentSpec
    world: World
    arrivals: Iterable[Arrivals]
    n_requests: int
    # Result columns that the world knows from the request ids alone; `query` is one of them.
    columns: Callable[[Ints], dict[str, Any]]
    # If requests of equal time are simultaneous: for each, the id of the first of its basket, which
    # is a user's consecutive requests with the same time and features. They share one ranking.
    baskets: Ints | None = None
    rows: tuple[int, int] | None = None  # of a log: how many are played, and how many it has
    has_live_arrivals: bool = False  # whether they depend on the run so far
    start_time: float = 0.0
    process: Process | None = None  # the world's own
    drift: Process | None = None
    held_out: HeldOut | None = None
    # After the run, and given the learner's world: what a later log needs to go on from this one.
    past: Callable[[Description], Any] | None = None
    # Whether the utility is w*·x for the spec's `true_weights`, as regret bounds need. Unless the
    # world also gives their `radius` R (see `bound.py`), a run that needs it checks both.
    is_linear: bool = False
    radius: Callable[[], float] | None = None
