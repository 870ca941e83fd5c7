"""Looking things up on a page, which is short enough to be searched from the top."""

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
    """How much of the page she is taken to have read: down to one place past her last click."""
    depth = 0
    for candidate in clicked:
        place = 0
        while place < len(page) and page[place] != candidate:
            place += 1
        depth = max(depth, place + 2)
    return min(depth, len(page))
