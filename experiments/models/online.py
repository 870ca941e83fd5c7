"""Asks a saved learner for scores, as if one more request came at the end of its log."""

import dataclasses
import functools
import typing
from typing import Any, BinaryIO

import numpy as np

from regretlab.environments.names.features import NameFeatures
from regretlab.environments.names.index import Pairs
from regretlab.learners.bpr_fm.offline_ensemble import Ensemble
from regretlab.learners.bpr_fm.on_names import NameMachine
from regretlab.learners.hybrid.state import HybridState
from regretlab.learners.saved.archive import Arrays, refusing_damage
from regretlab.learners.saved.learner import FEATURES, SavedLearner
from regretlab.simulator.components import fit_learner
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.features import rule_out
from regretlab.simulator.jit.failures import in_one_line
from regretlab.simulator.loop import check_scores
from regretlab.simulator.protocols import Floats, Ints, Request


class OnlineContents:
    """It answers as `Contents` does."""

    def __init__(self, saved: SavedLearner) -> None:
        self._saved, world = saved, saved.header.world
        if not (arrays := saved.arrays(FEATURES)):
            raise InputError(f"{saved.label} was not trained on names, so it cannot recommend any")
        with refusing_damage(saved.label):
            self._features: NameFeatures = _rebuilt(NameFeatures, arrays, "")
        if len(self._features.contexts):
            raise InputError(
                f"{saved.label} was trained with `features`, which a history does not give"
            )
        self.names, self.user_ids = list(world.names), list(world.user_ids)
        self.ids = world.item_ids if world.item_ids != world.names else ()
        self.titles = world.titles if world.titles != world.item_ids else ()
        self.noun = world.noun
        self.searches = self._features.records.popularity.overall.counts
        self.summary = f"by {saved.header.learner}"
        # It has one more user, a newcomer, whose id is in no log.
        self._world = dataclasses.replace(
            world, n_users=world.n_users + 1, user_ids=(*world.user_ids, "")
        )

    def scores(self, user: int | None, history: Ints) -> Floats:
        """−∞ for a name that the world would not show."""
        header, user = self._saved.header, len(self.user_ids) if user is None else user
        seen, first_seen = np.unique(history, return_index=True)
        starts = np.where(np.arange(self._world.n_users + 1) > user, len(seen), 0)
        records = self._features.records._replace(seen=Pairs(starts, seen), first_seen=first_seen)
        features = self._features._replace(records=records, user=user, history=history)
        everything, learner = np.arange(len(self.names)), fit_learner(self._state, self._world)
        request = Request(header.requests, features.time, user, everything, history, features)
        try:
            scores = learner.score(request)
            check_scores(scores, len(everything))
        except Exception as error:
            raise RunError(f"{header.learner} raised {in_one_line(error)}") from error
        scores = scores.astype(np.float64)
        rule_out(request, scores)
        return scores

    @property
    def ensemble(self) -> Ensemble:
        """Its factors and prefix weights."""
        state = self._state
        if isinstance(state, NameMachine):
            return Ensemble.of(state.factors, state.prefixes)
        if isinstance(state, HybridState):
            weights = state.linear.factors.biases._replace(values=state.linear.newton.weights)
            return Ensemble.of(state.linear.factors, weights)
        learner = self._saved.header.learner
        raise InputError(f"{learner} has no factors or prefix weights; bpr-fm and hybrid have")

    def write(self, file: BinaryIO) -> None:
        file.write(self._saved.content)

    @functools.cached_property
    def _state(self) -> Any:
        return self._saved.as_trained(self._world)


def _rebuilt(cls: Any, arrays: Arrays, name: str) -> Any:
    """A named tuple from the arrays that are named by their paths in it."""
    if name in arrays:
        return arrays[name] if arrays[name].ndim else arrays[name].item()
    fields = typing.get_type_hints(cls).items()
    return cls(*(_rebuilt(kind, arrays, f"{name}.{one}".lstrip(".")) for one, kind in fields))
