"""The settings of BPR-FM, and the untrained models that they describe."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from regretlab.learners.bpr_fm.on_names import NameMachine
from regretlab.learners.bpr_fm.on_queries import QueryMachine, quadratic_of
from regretlab.learners.bpr_fm.pairs import Pairing, pairing_for
from regretlab.learners.common.adagrad import Vectors, Weights
from regretlab.learners.common.factors import Context, Factors
from regretlab.learners.common.tiles import score_buffer, tiles_of
from regretlab.simulator.jit.cache_lines import aligned_zeros
from regretlab.simulator.name_features import N_PREFIX_FEATURES, NAME_FEATURES
from regretlab.simulator.protocols import Config, Description
from regretlab.simulator.rng import new_key
from regretlab.simulator.search_space import LogRange

# Each parameter block's learning rate, as a multiple of `rate`. The user's is low: each of her
# steps moves her vector, which at a name's rate would chase her latest search.
_PACE = {
    "candidate": 0.6,
    "last name": 1.3,
    "history": 0.4,
    "user": 0.1,
    "bias": 0.1,
    "prefix": 0.2,
    "feature": 0.7,
    "feature vector": 0.06,
}
_DAMPING = 4.0  # what AdaGrad's sums of squares start from
# Standard deviations of the initial vectors. User and history vectors start at 0, to add no noise.
_NAME_SPREAD, _FEATURE_SPREAD = 0.1, 0.03

FixedPrefixes = Annotated[
    tuple[Annotated[float, Field(ge=-1000, le=1000)], ...],
    Field(min_length=N_PREFIX_FEATURES, max_length=N_PREFIX_FEATURES),
]


class BprFm(Config):
    """BPR-FM: a factorization machine that learns to score what was preferred above the rest.

    On names, score(n) = w_n + ⟨v_n, v_user + v_last + mean v_history⟩, plus a weight for each
    prefix that n shares with the last two names, and for each feature of --items and --features.
    Any other catalogue's features take the place of the prefixes.
    Without a catalogue, score(x) = w·x + Σ ⟨v_i, v_j⟩·x_i·x_j over i < j. Each answer
    gives one AdaGrad step up Σ ln σ(score(preferred) − score(other)) − λ‖Θ‖², in the parameters
    that it touches. A searched name is preferred to `negatives` others, drawn by their rank; what
    was put first or clicked, to what was placed lower. Bayer and Rendle, Factor Models for
    Recommending Given Names, 2013.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = BprFm().start(WORLD, np.random.default_rng(0))
    >>> learner.learn(REQUEST, PREFERS_SECOND)
    >>> learner.score(REQUEST).round(2)
    array([-0.17,  0.17])
    """

    needs_ranking: ClassVar = False

    factors: Annotated[int, LogRange(8, 128)] = Field(
        32, ge=1, le=1024, description="the length of each vector"
    )
    rate: Annotated[float, LogRange(0.05, 10)] = Field(
        1.0, gt=0, le=100, description="scales all AdaGrad steps"
    )
    regularisation: Annotated[float, LogRange(1e-5, 0.1)] = Field(
        0.001, ge=0, le=100, description="λ, the weight of ‖Θ‖²"
    )
    negatives: Annotated[int, LogRange(3, 100)] = Field(
        10, ge=1, le=1000, description="names that a searched name must beat"
    )
    history: Annotated[int, LogRange(1, 200)] = Field(
        50, ge=0, le=10_000, description="latest names in the history; 0 for none"
    )
    user: bool = Field(True, description="whether the model has the user block")
    last: bool = Field(True, description="whether the model has the last-name block")
    prefix: bool | FixedPrefixes = Field(True, description="learned, off, or 12 fixed weights")

    def start(self, world: Description, rng: np.random.Generator) -> NameMachine | QueryMachine:
        pairing = pairing_for(world, self.negatives, new_key(rng))
        if "catalogue" in world.offers:
            return self._on_names(world, pairing, rng)
        return self._on_queries(world, pairing, rng)

    def _on_names(
        self, world: Description, pairing: Pairing, rng: np.random.Generator
    ) -> NameMachine:
        has_prefixes = world.feature_names[: len(NAME_FEATURES)] == NAME_FEATURES
        prefixes = self._weights(world.n_features, "prefix" if has_prefixes else "feature")
        if isinstance(self.prefix, tuple):
            world.require(features=NAME_FEATURES)
            prefixes.values[:N_PREFIX_FEATURES] = self.prefix
        # Count features are left to the factors. The later ones, on items and contexts, are used.
        width = N_PREFIX_FEATURES if has_prefixes else world.n_features
        further = range(len(NAME_FEATURES), world.n_features) if has_prefixes else ()
        slots = len(pairing.items)
        return NameMachine(
            self.untrained_factors(world, rng),
            prefixes,
            np.array([*range(width if self.prefix is True else 0), *further], np.int64),
            bool(self.prefix or further),
            pairing,
            score_buffer(world.n_items),
            np.empty((slots, world.n_features if further else width)),
            *np.empty((2, slots)),
        )

    def untrained_factors(self, world: Description, rng: np.random.Generator) -> Factors:
        names = world.n_items
        if "growing_catalogue" in world.offers:  # later draws must not depend on how far it grows
            rng = np.random.default_rng(new_key(rng) % 2**63)
        candidates = self._vectors(names, "candidate")
        candidates.values[:] = rng.normal(0, _NAME_SPREAD, candidates.values.shape)
        context = Context(
            users=self._vectors(world.n_users, "user"),
            last_names=self._vectors(names, "last name"),
            past_names=self._vectors(names, "history"),
            has_user=self.user,
            has_last=self.last,
            span=self.history,
            vector=aligned_zeros((self.factors,), np.float32),
            members=np.empty(self.history, np.int64),
            is_member=np.zeros(names, bool),
        )
        gradient = aligned_zeros((self.factors,), np.float32)
        biases = self._weights(names, "bias")
        tiles = tiles_of(candidates.values, biases.values)
        return Factors(context, biases, candidates, tiles, gradient)

    def _on_queries(
        self, world: Description, pairing: Pairing, rng: np.random.Generator
    ) -> QueryMachine:
        vectors, slots = self._vectors(world.n_features, "feature vector"), len(pairing.items)
        vectors.values[:] = rng.normal(0, _FEATURE_SPREAD, vectors.values.shape)
        model = quadratic_of(self._weights(world.n_features, "feature"), vectors, slots)
        return QueryMachine(model, pairing, np.empty(world.max_candidates), *np.empty((2, slots)))

    def _weights(self, size: int, block: str) -> Weights:
        squares = np.full(size, _DAMPING)
        return Weights(np.zeros(size), squares, _PACE[block] * self.rate, self.regularisation)

    def _vectors(self, size: int, block: str) -> Vectors:
        values, squares = aligned_zeros((size, self.factors), np.float32), np.full(size, _DAMPING)
        return Vectors(values, squares, _PACE[block] * self.rate, self.regularisation)
