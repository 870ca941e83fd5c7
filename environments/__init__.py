"""Worlds, users and the readers of their files."""

from typing import TYPE_CHECKING

from regretlab.simulator.lazy import lazy_exports

if TYPE_CHECKING:
    from regretlab.environments.plugin.declarations import Query, WorldInfo

__all__ = ["Query", "WorldInfo"]

__getattr__ = lazy_exports(
    __name__, dict.fromkeys(__all__, "regretlab.environments.plugin.declarations")
)
