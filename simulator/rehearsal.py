"""Compiles the loop before any data has been read, so that an idle core can do it meanwhile.

The linked loop depends only on the types that its components return. Those are the same in every
world whose features are a matrix, so components without any methods can stand in for the real ones.
"""

from typing import NamedTuple

from regretlab.simulator.conditions import Conditions
from regretlab.simulator.episode import Episode
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import EnvironmentSpec
from regretlab.simulator.simulation import Simulation


@compiled
class _StandIn(NamedTuple):
    pass


def compile_loop_for_matrices() -> None:
    spec = EnvironmentSpec(
        k=1, n_features=1, n_users=1, n_items=1, max_candidates=1, utility_spread=1.0, grades=()
    )
    episode = Episode(
        spec=spec,
        world=_StandIn(),  # type: ignore[arg-type]
        arrivals=(),
        n_requests=0,
        columns=lambda request_ids: {},
    )
    Simulation(episode, _StandIn(), _StandIn(), Conditions()).load_code()
