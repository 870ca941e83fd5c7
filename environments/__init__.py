"""Worlds, users and the readers of their files."""

from typing import TYPE_CHECKING

from regretlab.old_names import forward
from regretlab.simulator.lazy import lazy_exports

if TYPE_CHECKING:
    from regretlab.environments.plugin.world import Query

__all__ = ["Query"]

__getattr__ = lazy_exports(__name__, {"Query": "regretlab.environments.plugin.world"})

forward(__name__)
