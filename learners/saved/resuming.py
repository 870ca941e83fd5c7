"""Loads a saved state into a newly started learner, moving its entries to the new world's ids."""

from typing import Any

from regretlab.learners.common.counting import with_own_counts
from regretlab.learners.saved.archive import Arrays
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.failures import in_one_line
from regretlab.simulator.protocols import Description
from regretlab.simulator.state import Moves, flattened, resized, unmarked


def resumed_built_in(
    untrained: Any, world: Description, arrays: Arrays, moves: Moves | None
) -> Any:
    """Load `arrays` into a built-in started in `world`. `moves` maps saved ids to that world's."""
    learner = with_own_counts(untrained, world)
    state = learner.get_state()
    if flattened(state).keys() != arrays.keys():
        raise InputError("it was trained in a world for which it has another kind of model")
    learner.set_state(resized(arrays, state, moves))
    return learner


def resumed_plug_in(
    untrained: Any, old: Description, new: Description, arrays: Arrays, moves: Moves
) -> Any:
    """Load `arrays` into a plug-in started in `new`, whose ids begin with those of `old`."""
    state = untrained.get_state()
    growth = {(old.n_users, new.n_users): "user", (old.n_items, new.n_items): "item"}
    for name, shape in unmarked(state).items():
        for was, now in zip(arrays[name].shape if name in arrays else (), shape):
            if was != now and (what := growth.get((was, now))):
                raise InputError(
                    f"its `{name}` has {was:,} entries, and this world has {now:,} {what}s. "
                    f"In `get_state`, wrap it in `regretlab.by_{what}`"
                )
    copies = {name: array.copy() for name, array in arrays.items()}  # it may keep and change them
    try:
        untrained.set_state(resized(copies, state, moves))
    except Exception as error:
        raise InputError(f"its `set_state` raised {in_one_line(error)}") from error
    return untrained
