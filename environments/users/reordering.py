"""What the users who reorder a ranking have in common."""

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Feedback, Floats, Ints


@kernel
def admit(best: Ints, seen: int, candidate: int, worth: Floats) -> bool:
    """Keep in `best` the worthiest of the `seen` candidates and one more, ties in the order seen.

    Returns whether the newcomer got in.
    """
    place = min(seen, len(best) - 1)
    if seen >= len(best) and worth[candidate] <= worth[best[place]]:
        return False
    while place > 0 and worth[candidate] > worth[best[place - 1]]:
        best[place] = best[place - 1]
        place -= 1
    best[place] = candidate
    return True


@kernel
def reordered(shown: Ints, improved: Ints, out: Ints) -> Feedback:
    """The feedback in which what she moved up counts as clicked."""
    moved_up = 0
    for place in range(len(improved)):
        was_as_high = False
        for earlier in range(place + 1):
            was_as_high |= shown[earlier] == improved[place]
        out[moved_up] = improved[place]
        moved_up += not was_as_high
    return Feedback(shown, improved, out[:moved_up], None)
