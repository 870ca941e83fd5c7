"""The built-in users, by the names that `--user` takes."""

from environments.users.alpha import Alpha
from environments.users.clicks import Clicks
from environments.users.labels import Labels
from environments.users.logged import Logged
from simulator.protocols import Config

USERS: dict[str, type[Config]] = {
    "alpha": Alpha,
    "labels": Labels,
    "logged": Logged,
    "clicks": Clicks,
}
