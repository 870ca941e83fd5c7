"""Keeps `import experiments` and its like working, without hiding a user's code of that name.

What answers to an old name calls `forward`: a module from .packaging/ in an installed regretlab,
and the package's own `__init__.py` in a checkout.
"""

import importlib
import importlib.util
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

OLD_NAMES = ("simulator", "learners", "environments", "experiments")


class _Forwarder(ModuleType):
    """Stands for one of regretlab's packages, and for the user's folders of the same name."""

    def __getattr__(self, name: str) -> Any:
        return getattr(importlib.import_module(f"regretlab.{self.__name__}"), name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.__all__]


def forward(name: str) -> None:
    """Replace the package that is being imported, if that happens under its old name."""
    if name not in OLD_NAMES:
        return
    forwarder, own = _Forwarder(name, sys.modules[name].__doc__), _users_own(name)
    if own and own.loader:
        module = sys.modules[name] = importlib.util.module_from_spec(own)
        # A plug-in file called environments.py may say `from environments import Query`.
        vars(module)["__getattr__"] = lambda key: _exported(forwarder, key)
        own.loader.exec_module(module)
        return
    forwarder.__spec__ = ModuleSpec(name, None, is_package=True)
    forwarder.__path__, forwarder.__package__, forwarder.__file__ = _folders(own), name, None
    sys.modules[name] = forwarder
    if _Submodules not in sys.meta_path:
        sys.meta_path.insert(0, _Submodules)


def forget_forwarders() -> None:
    """Have the next import look again for a module of the user's own."""
    for name in OLD_NAMES:
        if isinstance(sys.modules.get(name), _Forwarder):
            del sys.modules[name]


class _Submodules:
    """Finds `experiments.mine` among the user's files, and `experiments.cli` among ours."""

    @classmethod
    def find_spec(cls, name: str, *_: Any) -> ModuleSpec | None:
        package, _dot, rest = name.partition(".")
        if not isinstance(sys.modules.get(package), _Forwarder):
            return None
        own = PathFinder.find_spec(f"{package}.{rest.split('.')[0]}", _folders(_users_own(package)))
        if own:
            return None if "." in rest else own
        ours = importlib.util.find_spec(f"regretlab.{name}")
        if ours and rest == "__main__":
            return ours
        return ours and ModuleSpec(name, cls)  # type: ignore[arg-type]

    @staticmethod
    def create_module(spec: ModuleSpec) -> None:
        return None

    @staticmethod
    def exec_module(module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(f"regretlab.{module.__name__}")


def _exported(forwarder: _Forwarder, name: str) -> Any:
    if name not in forwarder.__all__:
        raise AttributeError(f"module {forwarder.__name__!r} has no attribute {name!r}")
    return getattr(forwarder, name)


def _users_own(name: str) -> ModuleSpec | None:
    """What Python would import under this name if regretlab were not there."""
    folders = [folder for folder in sys.path if not _calls_forward(Path(folder, name))]
    return PathFinder.find_spec(name, folders)


def _calls_forward(module: Path) -> bool:
    files = module / "__init__.py", module.with_suffix(".py")
    return any(file.is_file() and __name__.encode() in file.read_bytes() for file in files)


def _folders(spec: ModuleSpec | None) -> list[str]:
    return list((spec and spec.submodule_search_locations) or ())
