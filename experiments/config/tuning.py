"""Declares the settings of the `tune` command, which searches for the best learner parameters."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from regretlab.environments.readers.in_memory import InMemory, is_in_memory


class Tuning(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    trials: int | None = Field(
        None,
        ge=1,
        le=10_000,
        description="How many settings each learner tries from its search space; 20 with a range.",
    )
    vary: dict[str, Any] = Field(
        {}, description="Values or a range to try, by parameter: rate=0.1,1 or pdgd.rate=0.01..10."
    )
    by: str | None = Field(
        None,
        description="The measure to choose by: test_ndcg on validation queries, or else the regret"
        " that the user goes by.",
    )
    pooled: bool = Field(
        False, description="Choose once, by the mean over the conditions, and not for each."
    )
    validation: InMemory | Path | None = Field(
        None, description="Queries to choose on, or their fold's folder; with folds, each vali.txt."
    )
    share: float = Field(0.3, gt=0, lt=1, description="The first part of a log, to choose on.")
    tuning_seeds: int = Field(
        3, ge=1, le=10_000, description="How many seeds a simulation chooses on."
    )

    @field_validator("validation", mode="before")
    @classmethod
    def _may_be_the_data_itself(cls, given: Any) -> Any:
        return InMemory(given) if is_in_memory(given) else given
