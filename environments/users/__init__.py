"""The built-in users, by the names that `--user` takes."""

from regretlab.environments.users.alpha import Alpha, ExactAlpha
from regretlab.environments.users.clicks import Clicks
from regretlab.environments.users.fitted import Fitted
from regretlab.environments.users.labels import Labels
from regretlab.environments.users.logged import Logged
from regretlab.environments.users.stingy import Stingy
from regretlab.simulator.protocols import Config

USERS: dict[str, type[Config]] = {
    "alpha": Alpha,
    "exact-alpha": ExactAlpha,
    "stingy": Stingy,
    "labels": Labels,
    "logged": Logged,
    "clicks": Clicks,
    "fitted": Fitted,
}
