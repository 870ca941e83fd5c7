"""Looking things up on a page, which is short enough to be searched from the top."""

from simulator.compiling import kernel
from simulator.protocols import Ints


@kernel
def holds(positions: Ints, candidate: int) -> bool:
    found = False
    for place in range(len(positions)):
        found |= positions[place] == candidate
    return found
