"""The settings of BPR-FM, and the untrained models that they describe."""

from typing import Annotated

import numpy as np
from pydantic import Field

from learners.bpr_fm.adagrad import Vectors, Weights
from learners.bpr_fm.factors import Context, Factors
from learners.bpr_fm.on_names import NameMachine
from learners.bpr_fm.on_queries import QueryMachine, quadratic_of
from learners.bpr_fm.pairs import Pairing, pairing_for
from learners.bpr_fm.tiles import tiles_of
from simulator.chance import new_key
from simulator.name_features import N_PREFIX_FEATURES, NAME_FEATURES
from simulator.protocols import Config, Description

T = dict(init=.1, ru=.3, rl=1., rh=.5, rc=1., rb=.3, rp=.1, du=1., dl=1., dh=1., dc=1., db=1., page=5, few=8, il=0., qi=.03, qv=.1, ql=.3, qd=1.)

FixedPrefixes = Annotated[
    tuple[Annotated[float, Field(ge=-1000, le=1000)], ...],
    Field(min_length=N_PREFIX_FEATURES, max_length=N_PREFIX_FEATURES),
]


class BprFm(Config):
    factors: int = Field(32, ge=1, le=1024, description="the length of each vector")
    rate: float = Field(1.0, gt=0, le=100, description="the size of the first AdaGrad steps")
    regularisation: float = Field(0.001, ge=0, le=100, description="λ")
    negatives: int = Field(10, ge=1, le=1000, description="names that a searched name must beat")
    history: int = Field(50, ge=0, le=10_000, description="latest names in the history; 0 for none")
    user: bool = Field(True, description="whether the model has the user block")
    last: bool = Field(True, description="whether the model has the last-name block")
    prefix: bool | FixedPrefixes = Field(True, description="learned, off, or 12 fixed weights")

    def start(self, world: Description, rng: np.random.Generator) -> NameMachine | QueryMachine:
        pairing = pairing_for(world, self.negatives, new_key(rng))
        pairing.tune[:] = T["page"], T["few"]
        if world.feature_names == NAME_FEATURES:
            return self._on_names(world, pairing, rng)
        return self._on_queries(world, pairing, rng)

    def _on_names(
        self, world: Description, pairing: Pairing, rng: np.random.Generator
    ) -> NameMachine:
        prefixes = self._weights(world.n_features, T["rp"] if self.prefix is True else 0.0, 1.0)
        if isinstance(self.prefix, tuple):
            prefixes.values[:N_PREFIX_FEATURES] = self.prefix
        slots = len(pairing.items)
        return NameMachine(
            self.untrained_factors(world, rng),
            prefixes,
            bool(self.prefix),
            pairing,
            np.empty(world.max_candidates),
            np.empty((slots, world.n_features)),
            *np.empty((2, slots)),
        )

    def untrained_factors(self, world: Description, rng: np.random.Generator) -> Factors:
        names = world.n_items
        candidates = self._vectors(names, T["rc"], T["dc"])
        candidates.values[:] = rng.normal(0, T["init"], candidates.values.shape)
        context = Context(
            users=self._vectors(world.n_users, T["ru"], T["du"]),
            last_names=self._vectors(names, T["rl"], T["dl"]),
            past_names=self._vectors(names, T["rh"], T["dh"]),
            has_user=self.user,
            has_last=self.last,
            span=self.history,
            vector=np.empty(self.factors, np.float32),
            members=np.empty(self.history, np.int64),
            is_member=np.zeros(names, bool),
        )
        context.last_names.values[:] = rng.normal(0, T["il"], candidates.values.shape)
        slope = np.empty(self.factors, np.float32)
        biases = self._weights(names, T["rb"], T["db"])
        return Factors(context, biases, candidates, tiles_of(candidates.values), slope)

    def _on_queries(
        self, world: Description, pairing: Pairing, rng: np.random.Generator
    ) -> QueryMachine:
        vectors, slots = self._vectors(world.n_features, T["qv"], T["qd"]), len(pairing.items)
        vectors.values[:] = rng.normal(0, T["qi"], vectors.values.shape)
        model = quadratic_of(self._weights(world.n_features, T["ql"], T["qd"]), vectors, slots)
        return QueryMachine(model, pairing, np.empty(world.max_candidates), *np.empty((2, slots)))

    def _weights(self, size: int, pace: float, damping: float) -> Weights:
        squares = np.full(size, damping)
        return Weights(np.zeros(size), squares, pace * self.rate, self.regularisation)

    def _vectors(self, size: int, pace: float, damping: float) -> Vectors:
        values, squares = np.zeros((size, self.factors), np.float32), np.full(size, damping)
        return Vectors(values, squares, pace * self.rate, self.regularisation)
