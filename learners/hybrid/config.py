"""The settings of the hybrid, and the untrained learner that they describe."""

from typing import Annotated

import numpy as np
from pydantic import Field

from regretlab.learners.bpr_fm.config import BprFm
from regretlab.learners.common.factors import Factors
from regretlab.learners.hybrid.choice import choice_buffers
from regretlab.learners.hybrid.evidence import untrained_evidence
from regretlab.learners.hybrid.linear import untrained_linear
from regretlab.learners.hybrid.memory import empty_memory, empty_runs
from regretlab.learners.hybrid.reranker import untrained_reranker
from regretlab.learners.hybrid.state import SITUATION_SIZE, HybridState
from regretlab.simulator.name_features import NAME_FEATURES
from regretlab.simulator.protocols import Config, Description
from regretlab.simulator.rng import new_key
from regretlab.simulator.search_space import LogRange


class Hybrid(Config):
    """Our own learner for logs: it learns how to combine factors, counts and recency.

    Remembered searches vote for names: for what followed the user's last name, in histories like
    hers most of all, for what led to it or came near it, for what users like her chose, and for
    her own names, by how often and how regularly she returns to them. Other votes mark the names
    that are about as popular or as old as her latest ones, and those that she has passed over.

    A weighted sum of these votes, trends, the world's features and a factor score like BPR-FM's
    ranks the catalogue, and a small network reorders the `shortlist` best. The weights differ for
    a new user and at the start of a session, and lean towards what explains her latest choices.
    Both stages take what the user put first as a softmax choice: the sum in online Newton steps,
    the factors and the network in AdaGrad steps.
    """

    factors: Annotated[int, LogRange(4, 64)] = Field(
        8, ge=1, le=1024, description="the length of each vector"
    )
    shortlist: Annotated[int, LogRange(10, 100)] = Field(
        24, ge=1, le=1000, description="names that the network reorders"
    )
    memory: int = Field(1_000_000, ge=1, le=20_000_000, description="latest searches that it keeps")
    history: Annotated[int, LogRange(1, 50)] = Field(
        8, ge=0, le=10_000, description="latest names in the factor score"
    )

    def start(self, world: Description, rng: np.random.Generator) -> HybridState:
        world.require("catalogue", "histories", features=NAME_FEATURES)
        factors = BprFm(factors=self.factors, history=self.history).untrained_factors(world, rng)
        return untrained_hybrid(world, factors, self.memory, self.shortlist, rng)


def untrained_hybrid(
    world: Description, factors: Factors, capacity: int, shortlist: int, rng: np.random.Generator
) -> HybridState:
    evidence = untrained_evidence(world, empty_memory(world, capacity))
    linear = untrained_linear(world, evidence.votes, evidence.memory, factors)
    shortlist, width = min(shortlist, world.n_items), len(linear.work)
    return HybridState(
        runs=empty_runs(world.n_users),
        evidence=evidence,
        linear=linear,
        reranker=untrained_reranker(shortlist, width, rng),
        searches=world.feedback == "search",
        reorders=world.feedback == "ranking",
        key=new_key(rng),
        choice=choice_buffers(shortlist, width),
        shortlist=np.arange(shortlist),
        memo=np.empty(SITUATION_SIZE + width + len(factors.gradient) + shortlist),
        gathered=np.full(4, -1),
    )
