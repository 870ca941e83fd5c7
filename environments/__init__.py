"""Worlds, users and the readers of their files."""

from environments.names.searchers import SyntheticSearchers
from environments.plugin.world import Query
from environments.queries.synthetic import SyntheticQueries
from simulator.protocols import Config

__all__ = ["Query"]

# By the names that `--world` takes. With a file, its data stand in for the synthetic ones.
WORLDS: dict[str, type[Config]] = {
    "queries": SyntheticQueries,
    "names": SyntheticSearchers,
}
