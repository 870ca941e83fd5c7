"""Declares the settings once: flags, TOML keys and keyword arguments all come from here.

Those of the data files are inherited from `data_settings.py`.

Each setting says which data it applies to. One that is named like a field of the simulator's
`Conditions` or `Delivery` is passed on by that name. A user model's own config class checks its
settings' range.
"""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, field_validator, model_validator

from regretlab.experiments.config.data_settings import Data
from regretlab.experiments.config.declarations import (
    Declaration,
    Group,
    Source,
    declaration_of_field,
    names_where,
    numbers_in,
    setting,
)

MAX_STEPS = 10**10
MAX_JOBS = 1024
MAX_TESTS = 2000
_YEARS = 1e10  # seconds


# A SPEC (text such as `bpr-fm,factors=32`), a class, an object, a table, or a list of them.
Specs = str | object


class Participants(BaseModel):
    """The learners, users, worlds, measures and seeds. `grid.py` parses these itself."""

    learner: Specs | None = setting(
        None, "A name or file.py:Class, with any parameters after commas: bpr-fm,factors=32."
    )
    user: Specs | None = setting(
        None,
        "alpha, exact-alpha, stingy, labels, logged, clicks, fitted, or a plug-in.",
        group="testbed",
    )
    world: Specs | None = setting(
        None, "queries, adversary, names, impressions, or a plug-in.", group="testbed"
    )
    versus: Specs | None = setting(
        None, "Test only this learner against each other one, and correct for those tests alone."
    )
    measure: Specs | None = setting(None, "A plug-in that gives a number to record at each step.")
    seeds: int | list[int] | None = setting(
        None, "How many seeds, or a list; 10. In a replay 3, or 1 for a learner that draws nothing."
    )


class ExecutionOptions(BaseModel):
    """How each run is executed, stored and read. These take one value, and are no columns."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    compile: bool = setting(False, "Compile plain plug-ins as they are.")
    trace: bool = setting(False, "Record the items that each step showed and the user picked.")
    safe: bool = setting(False, "Check every index, and compile with numba's stock pipeline.")
    save_learners: bool = setting(False, "Write each run's trained learner to DIR/learners/.")
    trust: bool = setting(False, "Load a saved plug-in that holds code and was written elsewhere.")
    checkpoint: float = setting(60, "Seconds between saves of a run's state, or 0 for none.", ge=0)
    fit_window: tuple[int, ...] = setting(
        (), "The first and the last step of the fit of regret's rate of decay.", form="list"
    )

    @field_validator("fit_window", mode="before")
    @classmethod
    def _is_two_steps(cls, given: Any) -> Any:
        steps = numbers_in(given)
        if steps and not (len(steps) == 2 and 1 <= steps[0] < steps[1]):
            raise ValueError("must be a step and a later one, such as 1000,10000")
        return steps


class UserSettings(BaseModel):
    """Parameters of simulated users. Each is None for a user model that does not take it."""

    alpha: float | None = setting(None, "How informative she is, in (0, 1]; 0.5.")
    noise: float | None = setting(None, "Noise on felt utilities, in σ; 0.")
    depth: int | None = setting(None, "How far the alpha user looks at most.")
    alpha_spread: float | None = setting(
        None, "How far people's α lie from the nominal one.", offer="users"
    )
    noise_spread: float | None = setting(None, "Likewise for their noise.", offer="users")
    clicks: str | None = setting(
        None, "The click model: perfect, navigational, informational, position or trust."
    )
    grades: int | None = setting(None, "The click table to use: 2, 3 or 5 grades.")
    eta: float | None = setting(None, "The exponent of the position and trust models; 1.")
    click: tuple[float, ...] | None = setting(
        None, "Your own click probabilities, by label.", form="list"
    )
    stop: tuple[float, ...] | None = setting(
        None, "Your own stop probabilities, by label.", form="list"
    )


class Settings(UserSettings, Data):
    """One configuration, apart from its world, user and learner."""

    steps: int | None = setting(
        None, "Requests in a run; 10,000, or all of a log.", form="count", ge=1, le=MAX_STEPS
    )
    warm_up: int = setting(0, "Learn from this many first steps unrecorded.", form="count", ge=0)
    sample: float = setting(
        1.0,
        "Rank and record this share of a log's steps, and learn from all.",
        offer="logged_choices",
        gt=0,
        le=1,
    )
    k: int = setting(
        5, "Positions that count; 5, or 10 in a replay.", group="testbed", ge=1, le=1000
    )
    gain: Literal["linear", "exponential"] = setting("linear", "A label's worth in DCG.")
    discount: float = setting(0.9995, "The discount per step in online NDCG.", gt=0, le=1)
    test_at: tuple[NonNegativeInt, ...] = setting(
        (),
        "Take held-out NDCG@10 after these steps, and after the last.",
        ~Source.NAMES,
        form="list",
    )
    test_every: int | None = setting(
        None, "Take it every so many steps, from step 0.", ~Source.NAMES, ge=1
    )

    corrupt: float = setting(
        0.0, "The share of a simulated user's answers that are as bad as they can be.", ge=0, le=1
    )
    delay: float = setting(0.0, "Mean seconds until feedback arrives.", ge=0, le=_YEARS)
    delay_shape: Literal["exponential", "fixed", "uniform", "lognormal"] = setting(
        "exponential", "The distribution of delays.", needs="delay"
    )
    loss: float = setting(0.0, "The share of feedback that never arrives.", ge=0, le=1)
    refresh: float = setting(0.0, "Refresh the model only every so many seconds.", ge=0, le=_YEARS)
    people: int | None = setting(
        None,
        "A population of this size, who come in visits.",
        ~Source.LOG,
        group="testbed",
        ge=1,
        le=1_000_000,
    )
    visit: float = setting(5.0, "Mean requests in a visit.", needs="people", ge=1, le=1e6)
    think: float = setting(10.0, "Mean seconds between them.", needs="people", ge=0, le=_YEARS)
    drift: float = setting(
        0.0, "How far tastes turn; 1 is to unrelated ones.", ~Source.LOGS, ge=0, le=1
    )
    drift_at: float | None = setting(
        None, "The second at which they begin to; halfway.", needs="drift", ge=0
    )
    drift_over: float = setting(0.0, "The seconds it takes; 0 is a stroke.", needs="drift", ge=0)
    patience: int = setting(
        0, "A user leaves after this many poor results in a row.", offer="users", ge=0, le=MAX_STEPS
    )
    expects: float = setting(
        0.25, "A result is poor below this share of the best DCG.", needs="patience", gt=0, le=1
    )

    @model_validator(mode="after")
    def _leaves_steps_to_record(self) -> Self:
        if self.steps is not None and self.warm_up >= self.steps:
            raise ValueError(f"a warm-up of {self.warm_up} leaves none of the {self.steps} steps")
        if self.sample < 1 and self.patience:
            raise ValueError("`patience` judges every step, and so cannot go with `sample`")
        return self

    @model_validator(mode="after")
    def _tests_within_the_run(self) -> Self:
        steps = self.steps or 0
        if max(self.test_at, default=0) > steps > 0:
            raise ValueError(f"`test_at` has step {max(self.test_at)}, but a run has {steps} steps")
        if len(self.test_at) + steps // (self.test_every or MAX_STEPS) > MAX_TESTS:
            raise ValueError(f"held-out NDCG can be taken at most {MAX_TESTS:,} times in a run")
        return self

    @property
    def test_steps(self) -> tuple[int, ...]:
        regular = range(0, self.steps or 0, self.test_every) if self.test_every else ()
        return tuple(sorted({*self.test_at, *regular}))


class RunOptions(BaseModel):
    """Where and how an experiment runs. None of it changes a result."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    out: Path = setting(Path(), "The result folder, which is resumed; results/NAME for a command.")
    jobs: int | Literal["auto"] = setting(
        1, "Runs at a time, or -1 for all cores; 1 in Python, and for a command as many as pay."
    )
    scheduler: str | None = setting(None, "The address of a Dask cluster to run on.")
    report: bool = setting(True, "Write the figures and the report.")
    progress: bool = setting(True, "Show a progress bar.")

    @field_validator("jobs")
    @classmethod
    def _is_a_number_of_cores(cls, jobs: int | str) -> int | str:
        if not (isinstance(jobs, str) or 1 <= jobs <= MAX_JOBS or jobs == -1):
            raise ValueError(f"must be from 1 to {MAX_JOBS}, or −1 for all cores")
        return jobs


# All that a command takes as a flag, and a function as a keyword.
ARGUMENTS = {
    name: field
    for model in (Participants, ExecutionOptions, RunOptions, Settings)
    for name, field in model.model_fields.items()
}
ROLES = ("world", "user", "learner")
OUTPUT = ("out", "report")


def declaration_of_setting(name: str) -> Declaration:
    return declaration_of_field(ARGUMENTS[name])


def settings_in(*groups: Group, source: Source = Source.ANY) -> tuple[str, ...]:
    """The names of the settings in these groups that apply to this source."""
    return names_where(
        ARGUMENTS, lambda declared: declared.group in groups and declared.sources & source
    )


FILES = names_where(ARGUMENTS, lambda declared: declared.form in ("file", "files"))
IN_MEMORY = ("data", "test", "log")  # these also take the data itself
UNSWEPT = names_where(ARGUMENTS, lambda declared: declared.form in ("list", "files", "texts"))
VERBATIM = names_where(ARGUMENTS, lambda declared: declared.form in ("text", "texts"))
FOR_QUERIES = names_where(
    ARGUMENTS,
    lambda declared: declared.sources & Source.QUERIES and not declared.sources & Source.NAMES,
)
LOG_FORMAT = settings_in("format", source=Source.LOG)
IMPRESSION_FORMAT = settings_in("format", "detail", "encoding", source=Source.IMPRESSION_LOG)
FOR_IMPRESSIONS = (*IMPRESSION_FORMAT, *settings_in("fit"))
FOR_TESTBED = (*settings_in("testbed"), *FOR_IMPRESSIONS, *UserSettings.model_fields)
# The settings that say how a log is read, without the rules on what may be shown.
LOG_READING = (*LOG_FORMAT, *settings_in("names", "encoding"), "items", "features")
CHECKED_LOG = ("log", *LOG_READING, *settings_in("rule"))
