"""Linear searches on a page: the short list of candidates shown to the user."""

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Ints


@kernel
def holds(positions: Ints, candidate: int) -> bool:
    found = False
    for place in range(len(positions)):
        found |= positions[place] == candidate
    return found


@kernel
def depth_read(page: Ints, clicked: Ints) -> int:
    """How many places the user is assumed to have read: down to one past her last click."""
    depth = 0
    for candidate in clicked:
        place = 0
        while place < len(page) and page[place] != candidate:
            place += 1
        depth = max(depth, place + 2)
    return min(depth, len(page))
