"""Ring buffers, which keep the latest entries of a stream: entry n lives in slot n % capacity."""

import numpy as np


def oldest_first(ring: np.ndarray, n_added: int) -> np.ndarray:
    return ring[:n_added] if n_added <= len(ring) else np.roll(ring, -n_added, axis=0)


def fill_ring(ring: np.ndarray, entries: np.ndarray, n_added: int) -> None:
    """The reverse of `oldest_first`."""
    entries = np.ascontiguousarray(entries, ring.dtype)
    if n_added > len(ring):
        entries = np.roll(entries, n_added, axis=0)
    # As bytes, which NumPy copies many times as fast as records.
    ring[: min(n_added, len(ring))].view(np.uint8)[...] = entries.view(np.uint8)
