"""All that touches numba's internals. A kernel is a compiled function: see `compiling.py`."""
