"""Keeps BLAS and OpenMP to one thread in a run, since more would round differently."""

import functools
import sys
from typing import Any

from threadpoolctl import ThreadpoolController


def one_thread() -> Any:
    """Limit the libraries to one thread at once. If used in a `with`, the limit ends with it."""
    return _controller(len(sys.modules)).limit(limits=1)


@functools.lru_cache(maxsize=1)
def _controller(n_modules: int) -> ThreadpoolController:
    """Cached by the number of modules: finding libraries is slow, and only imports add any."""
    return ThreadpoolController()
