"""Keeps BLAS and OpenMP to one thread in a run, since more would round differently."""

import functools
import sys
from typing import Any

from threadpoolctl import ThreadpoolController


def one_thread() -> Any:
    """Takes effect at once, and is undone at the end of a `with`."""
    return _controller(len(sys.modules)).limit(limits=1)


@functools.lru_cache(maxsize=1)
def _controller(n_modules: int) -> ThreadpoolController:
    """Finding the libraries is slow, and only an import brings a new one."""
    return ThreadpoolController()
