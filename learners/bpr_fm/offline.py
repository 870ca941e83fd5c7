"""The settings of offline BPR-FM, which trains for several epochs over a whole log.

τ (`tau`) is the mean rank of the sampled negatives, as a share of the catalogue.
"""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from regretlab.learners.bpr_fm.config import BprFm
from regretlab.learners.bpr_fm.offline_steps import Prefixes, Trainer
from regretlab.learners.bpr_fm.on_names import NameMachine
from regretlab.learners.bpr_fm.pairs import Pairs
from regretlab.simulator.name_features import LAGS, N_PREFIX_FEATURES
from regretlab.simulator.protocols import Description

# A negative is the best of 1/τ scored names. Under four, its rank is far from exponential.
Tau = Annotated[float, Field(ge=0.001, le=0.25)]


class OfflineBprFm(BprFm):
    """BPR-FM as its paper trains it: a run for each τ, and the average of some checkpoints."""

    regularisation: float = Field(0.01, ge=0, le=100, description="λ, the weight of ‖Θ‖²")
    negatives: int = Field(5, ge=1, le=1000, description="names that a searched name must beat")
    epochs: int = Field(10, ge=1, le=1000, description="passes over the log, at most")
    sampling: Literal["rank", "uniform"] = Field("rank", description="how negatives are drawn")
    tau: tuple[Tau, ...] = Field(
        (0.25, 0.06, 0.015),
        min_length=1,
        max_length=10,
        description="the mean rank of each run's negatives, as a share of the catalogue",
    )
    checkpoints: int = Field(20, ge=1, le=100, description="models whose scores are averaged")

    @field_validator("tau", mode="before")
    @classmethod
    def _one_run(cls, tau: Any) -> Any:
        return [tau] if isinstance(tau, int | float) else tau

    @model_validator(mode="after")
    def _is_practical(self) -> Self:
        if self.sampling == "uniform" and "tau" in self.model_fields_set:
            raise ValueError("uniform sampling has no tau")
        if self.factors * self.checkpoints > 4096:
            raise ValueError("factors × checkpoints may be 4,096 at most")
        return self

    def trainer(
        self, world: Description, prefixes: Prefixes, tau: float, rng: np.random.Generator
    ) -> Trainer:
        """Build a `Trainer` around an untrained model."""
        machine, slots = self.start(world, rng), 1 + self.negatives
        assert isinstance(machine, NameMachine)
        return Trainer(
            factors=machine.factors,
            prefixes=prefixes,
            prefix_weights=machine.prefixes,
            lags=LAGS if self.prefix else 0,
            few=round(1 / tau) if self.sampling == "rank" else 1,
            everything=np.arange(world.n_items),
            pairs=Pairs(np.empty(slots, np.int64), np.ones(1, np.int64)),
            scores=np.empty(slots),
            gradients=np.empty(slots),
            prefix_gradients=np.empty(N_PREFIX_FEATURES if self.prefix is True else 0),
        )
