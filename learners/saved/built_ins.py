"""What each built-in learner has learned, as plain arrays, and how a fresh one is taught it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from regretlab.learners.bpr_fm.on_queries import Quadratic
from regretlab.learners.cascade_ucb import CascadeUcbState
from regretlab.learners.choice_newton.changes import Watch
from regretlab.learners.choice_newton.choice_model import ChoiceModel
from regretlab.learners.common.adagrad import Vectors, Weights
from regretlab.learners.common.counting import ClickCounts
from regretlab.learners.common.factors import Factors
from regretlab.learners.common.layers import Layers
from regretlab.learners.common.points import ByPoints
from regretlab.learners.dbgd import DbgdState
from regretlab.learners.hybrid.linear import Newton
from regretlab.learners.hybrid.memory import Runs
from regretlab.learners.hybrid.network import Network
from regretlab.learners.pdgd import PdgdState
from regretlab.learners.perceptron import PerceptronState
from regretlab.learners.perturbed_perceptron import PerturbedPerceptronState
from regretlab.learners.ranking_svm import RankingSvmState
from regretlab.learners.saved.archive import Arrays
from regretlab.learners.saved.ids import ABSENT, Moves
from regretlab.learners.saved.lists import LISTS
from regretlab.learners.second_order import SecondOrderState
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Description, Floats, Ints
from regretlab.simulator.snapshot import members_of

# All other fields are buffers, or follow from the parameters, the world and the seed.
_LEARNED: dict[type, tuple[str, ...]] = {
    ByPoints: ("counts",),
    CascadeUcbState: ("counts",),
    ChoiceModel: ("parameters", "root"),
    DbgdState: ("weights",),
    Layers: ("weights",),
    Network: ("weights", "averaged", "squares"),
    Newton: ("weights", "root", "steps"),
    PdgdState: ("weights",),
    PerceptronState: ("weights", "gathered", "answers"),
    PerturbedPerceptronState: ("weights",),
    Quadratic: ("lengths",),
    Runs: ("depths", "rows", "times"),
    SecondOrderState: ("weights", "root"),
    Vectors: ("values", "squares"),
    Watch: ("tally",),
    Weights: ("values", "squares"),
}
# The fields whose arrays have a row for each item, and for each user.
_BY_ITEM = {"biases", "candidates", "counts", "last_names", "past_names"}
_BY_USER = {"users", "runs"}


def learned(state: Any) -> Arrays:
    if isinstance(state, RankingSvmState):
        return state.learned()
    if isinstance(state, ClickCounts):
        pairs = [(a, b, n) for a, counts in state.transitions.items() for b, n in counts.items()]
        return {
            "counts": state.counts,
            "transitions": np.array(pairs, np.int64).reshape(-1, 3),
            "weights": np.array(state._weights),
        }
    arrays = {name: array for name, array, _ in _arrays_of(state)}
    for _, member in members_of(state):
        if type(member) in LISTS:
            arrays |= LISTS[type(member)].listed(member)
    return arrays


def taught(fresh: Any, arrays: Arrays, moves: Moves, world: Description) -> Any:
    """A learner that has just started in `world`, with what it learned in the world of `arrays`."""
    if "transitions" in arrays:
        return counter(world.n_items, moves.items, **arrays)
    if learned(fresh).keys() != arrays.keys() and arrays:
        raise InputError("it was trained in a world for which it has another kind of model")
    if isinstance(fresh, RankingSvmState):
        fresh.resume(**arrays)
        return fresh
    for name, array, owner in _arrays_of(fresh):
        fields, saved = set(name.split(".")), arrays[name]
        if fields & (_BY_ITEM | _BY_USER):
            _move_rows(saved, moves.items if fields & _BY_ITEM else moves.users, array)
        elif isinstance(owner, ChoiceModel) and saved.shape != array.shape:
            _keep_features(saved, world.n_features, array)
        else:
            array[...] = saved.reshape(array.shape)
    for _, member in members_of(fresh):
        if type(member) in LISTS:
            LISTS[type(member)].fill(member, arrays, moves)
        elif isinstance(member, Factors):
            names = np.arange(world.n_items)
            member.tiles.publish(member.candidates.values, member.biases.values, names)
    return fresh


def counter(
    n_items: int, moves: Ints, counts: np.ndarray, transitions: Ints, weights: Floats
) -> ClickCounts:
    """`transitions` has rows of an item, one that followed it, and how often."""
    state = ClickCounts(n_items, *weights.tolist())
    _move_rows(counts, moves, state.counts)
    for (before, after), count in zip(
        moves[transitions[:, :2]].tolist(), transitions[:, 2].tolist()
    ):
        if ABSENT not in (before, after):
            state.transitions[before][after] = count
    return state


def _arrays_of(state: Any) -> Iterator[tuple[str, np.ndarray, Any]]:
    """Each learned array, with its name and its owner."""
    for path, member in members_of(state):
        for field in _LEARNED.get(type(member), ()):
            yield ".".join((*path, field)), getattr(member, field), member


def _move_rows(saved: np.ndarray, moves: Ints, array: np.ndarray) -> None:
    array[moves[moves != ABSENT]] = saved[moves != ABSENT]


def _keep_features(saved: Floats, n: int, array: Floats) -> None:
    """Only one of the two users is swayed by places, whose weights follow the features'."""
    if saved.ndim == 1:
        array[:n] = saved[:n]
    else:
        array[:n, :n] = np.linalg.qr(saved[:n].T).R.T  # a root of the same corner of S·Sᵀ
