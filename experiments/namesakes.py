"""Lets regretlab be imported from a folder that holds a plug-in file called, say, learners.py."""

import importlib
import importlib.util
import sys
from pathlib import Path


def import_our_packages_first() -> None:
    root = Path(__file__).parent.parent
    for name in ("simulator", "learners", "environments"):
        spec = importlib.util.find_spec(name)
        if spec is None or spec.submodule_search_locations is not None:
            continue
        if name in sys.modules:
            raise ImportError(
                f"{spec.origin} was imported in place of regretlab's own `{name}`. "
                f'Rename it, or give it by its path, as in "{name}.py:Mine".'
            )
        sys.path.insert(0, str(root))
        try:
            importlib.import_module(name)
        finally:
            sys.path.remove(str(root))
