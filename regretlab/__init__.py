"""Regret experiments for online learners that rank. All public names are here."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

# In a checkout the four packages are links, which git on Windows may not have made.
if not Path(__path__[0], "simulator").is_dir():
    __path__.append(str(Path(__path__[0]).parent))

from regretlab import environments, experiments, simulator

if TYPE_CHECKING:
    from regretlab.environments import *  # noqa: F403
    from regretlab.experiments import *  # noqa: F403
    from regretlab.simulator import *  # noqa: F403
else:
    _PACKAGES = {
        name: one for one in (simulator, environments, experiments) for name in one.__all__
    }
    __all__ = sorted(_PACKAGES)

    def __getattr__(name: str) -> Any:
        if name not in _PACKAGES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(_PACKAGES[name], name)

    def __dir__() -> list[str]:
        return __all__
