"""The built-in worlds, by the names that `--world` takes."""

from regretlab.environments.impressions.world import ImpressionLog
from regretlab.environments.names.searchers import SyntheticSearchers
from regretlab.environments.queries.adversary import Adversary
from regretlab.environments.queries.synthetic import SyntheticQueries
from regretlab.simulator.protocols import Config

# With a file, its data stand in for the synthetic ones.
WORLDS: dict[str, type[Config]] = {
    "queries": SyntheticQueries,
    "adversary": Adversary,
    "names": SyntheticSearchers,
    "impressions": ImpressionLog,
}
