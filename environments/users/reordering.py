"""Helpers for users who answer with an improved ranking: a running top k, and their feedback."""

from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Feedback, Floats, Ints


@kernel
def admit(best: Ints, seen: int, candidate: int, worth: Floats) -> bool:
    """Insert `candidate` into `best`, the top k by `worth` of the `seen` candidates so far.

    Ties keep the order in which they were seen. Returns whether the candidate got in.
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
def keep_best(best: Ints, seen: Ints, worth: Floats) -> None:
    """Fill `best` with the top k of the candidates `seen`, by `worth`."""
    for place in range(len(seen)):
        admit(best, place, seen[place], worth)


@kernel
def reordered(shown: Ints, improved: Ints, out: Ints) -> Feedback:
    """Build the feedback for `improved`. Items placed higher than in `shown` count as clicked."""
    moved_up = 0
    for place in range(len(improved)):
        was_as_high = False
        for earlier in range(place + 1):
            was_as_high |= shown[earlier] == improved[place]
        out[moved_up] = improved[place]
        moved_up += not was_as_high
    return Feedback(shown, improved, out[:moved_up], None)
