"""How code is compiled: safe mode (bounds checks), numba's version, and the target processor."""

import contextlib
import contextvars
import platform
from collections.abc import Iterator

import numba
from llvmlite import binding

# Whether our compiler pipeline was tested with this numba version. If not, numba's own is used.
IS_TRIED = numba.version_info.short in {(0, 68)}
_SAFE = contextvars.ContextVar("safe", default=False)


@contextlib.contextmanager
def safe_mode(on: bool = True) -> Iterator[None]:
    """If `on`, run this thread's kernels on numba's stock pipeline, with bounds checks."""
    token = _SAFE.set(on or is_safe())
    try:
        yield
    finally:
        _SAFE.reset(token)


def is_safe() -> bool:
    return _SAFE.get()


def is_compiling() -> bool:
    """False under NUMBA_DISABLE_JIT."""
    return not numba.config.DISABLE_JIT


def processor() -> str:
    """Such as "x86_64 znver4", or "x86_64 znver4, compiled for haswell"."""
    host, target = f"{platform.machine()} {binding.get_host_cpu_name()}", numba.config.CPU_NAME
    return f"{host}, compiled for {target}" if target else host
