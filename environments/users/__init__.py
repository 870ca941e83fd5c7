"""The built-in users, by the names that `--user` takes."""

from regretlab.environments.users.alpha import Alpha
from regretlab.environments.users.clicks import Clicks
from regretlab.environments.users.fitted import Fitted
from regretlab.environments.users.labels import Labels
from regretlab.environments.users.logged import Logged
from regretlab.simulator.protocols import Config

USERS: dict[str, type[Config]] = {
    "alpha": Alpha,
    "labels": Labels,
    "logged": Logged,
    "clicks": Clicks,
    "fitted": Fitted,
}


def goes_by(user: object) -> str:
    """What the user judges a ranking by: "labels", "utility" or "clicks"."""
    return getattr(user, "goes_by", "utility")
