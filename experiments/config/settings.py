"""Every setting of a configuration, once: flags, TOML keys and keyword arguments come from here.

The ranges of a user model's settings are in its own config class.
"""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, field_validator, model_validator

MAX_STEPS = 10**10
MAX_JOBS = 1024
MAX_TESTS = 2000
_YEARS = 1e10  # seconds


def _setting(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


# A SPEC, a class, an object, a table, or a list of them.
Specs = str | object


class Participants(BaseModel):
    """Who takes part. The grid reads these itself."""

    learner: Specs | None = _setting(
        None, "A name or file.py:Class, with any parameters after commas: bpr-fm,factors=32."
    )
    user: Specs | None = _setting(None, "alpha, labels, logged, clicks, fitted, or a plug-in.")
    world: Specs | None = _setting(None, "queries, names, impressions, or a plug-in.")
    measure: Specs | None = _setting(None, "A plug-in that gives a number to record at each step.")
    seeds: int | list[int] | None = _setting(
        None, "How many seeds, or a list; 10. In a replay 3, or 1 for a learner that draws nothing."
    )


class Playing(BaseModel):
    """How each run is played and kept. These are never swept, and are no columns of the results."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    compile: bool = _setting(False, "Compile plain plug-ins as they are.")
    trace: bool = _setting(False, "Record the items that each step showed and the user picked.")
    safe: bool = _setting(False, "Check every index, and compile with numba's stock pipeline.")
    save_learners: bool = _setting(False, "Write each run's trained learner to DIR/learners/.")
    trust: bool = _setting(False, "Load a saved plug-in that holds code and was written elsewhere.")
    checkpoint: float = _setting(60, "Seconds between saves of a run's state, or 0 for none.", ge=0)


class Data(BaseModel):
    """What is loaded, once, for all the runs that share it."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    folds: Path | None = _setting(None, "A folder of Fold1, Fold2 and so on, to run and pool.")
    test_on: Literal["test", "validation"] = _setting("test", "The held-out file of each fold.")
    data: tuple[Path, ...] = _setting((), "One or more LETOR or SVMlight files.")
    test: Path | None = _setting(None, "Held-out queries, for NDCG@10 at checkpoints.")
    scale: bool = _setting(True, "Min–max scale features within each query.")
    log: Path | tuple[Path, ...] | None = _setting(
        None, "A table of user, item and time, or an impression log; or a folder of either."
    )
    names: Path | None = _setting(None, "A name list, which becomes the catalogue.")
    titles: Path | None = _setting(None, "A table with the titles of a log's item ids.")
    items: Path | None = _setting(None, "A table of the items' attributes, which become features.")
    features: tuple[str, ...] = _setting((), "Columns of a log that are known before the choice.")
    segment: tuple[str, ...] = _setting((), "Also give results by this column, or by day or week.")
    vouch_for: tuple[str, ...] = _setting((), "Accept a log's column although it looks wrong.")
    columns: str | None = _setting(None, "A log's columns, as user=uid,item=3,time=ts.")
    dates: Literal["day-first", "month-first"] | None = _setting(None, "How to read 01/02/2024.")
    time_format: str | None = _setting(None, "A strptime pattern for a log's times: %d.%m.%y.")
    where: tuple[str, ...] = _setting((), "Keep only the rows with rating>=4, or event=buy,cart.")
    steps_where: tuple[str, ...] = _setting((), "Only these rows are steps; all enter the history.")
    clicks_where: tuple[str, ...] = _setting(
        (), "In an impression log, these rows are clicks on the slot of their request and item."
    )
    repeats: Literal["merge", "keep"] | None = _setting(
        None, "Rows of the same user, item, time and activity, which only Nameling's format keeps."
    )
    case: Literal["fold", "keep"] | None = _setting(
        None, "The case of a log's items, which by default ids keep and names do not."
    )
    encoding: str = _setting("utf-8", "The encoding of the data files.")
    names_encoding: str | None = _setting(None, "That of the name list, if it differs.")
    head: int | None = _setting(None, "Cut the log off after this many steps.", ge=1)
    utility: bool = _setting(True, "Fit a utility to the log, for utility regret.")
    ties: Literal["together", "file", "shuffle"] = _setting(
        "together", "Whether rows of equal time are simultaneous, or come one after another."
    )
    exclude_seen: bool = _setting(False, "Never show an item of the user's history.")
    catalogue: Literal["whole", "growing"] | None = _setting(
        None, "Show an item from the start, or after its first row; growing, or whole with --names."
    )
    click_model: Literal["best", "runner-up", "rank-ctr", "dcm", "sdbn", "pbm", "ubm", "dbn"] = (
        _setting("best", "The click model to fit to an impression log.")
    )
    prior: tuple[float, ...] = _setting(
        (), "A fixed Beta prior A,B for click models, in place of the one fitted to the log."
    )

    @field_validator("prior", mode="before")
    @classmethod
    def _is_two_numbers(cls, given: Any) -> Any:
        try:
            numbers = tuple(map(float, given.split(",") if isinstance(given, str) else given))
        except (TypeError, ValueError):
            numbers = (0.0,)
        if numbers and not (len(numbers) == 2 and all(1e-6 <= one <= 1e9 for one in numbers)):
            raise ValueError("must be two positive numbers, such as 1,1")
        return numbers

    @field_validator("features", "segment", "vouch_for", mode="before")
    @classmethod
    def _split_at_commas(cls, given: Any) -> Any:
        texts = [given] if isinstance(given, str) else map(str, given)
        return tuple(dict.fromkeys(name.strip() for text in texts for name in text.split(",")))


class UserSettings(BaseModel):
    """Each goes to the users that have a parameter of its name, and is None for the others."""

    alpha: float | None = _setting(None, "How informative she is, in (0, 1]; 0.5.")
    noise: float | None = _setting(None, "Noise on felt utilities, in σ; 0.")
    depth: int | None = _setting(None, "How far the alpha user looks at most.")
    alpha_spread: float | None = _setting(None, "How far people's α lie from the nominal one.")
    noise_spread: float | None = _setting(None, "Likewise for their noise.")
    clicks: str | None = _setting(
        None, "The click model: perfect, navigational, informational or position."
    )
    grades: int | None = _setting(None, "The click table to use: 2, 3 or 5 grades.")
    eta: float | None = _setting(None, "The position model's exponent; 1.")
    click: tuple[float, ...] | None = _setting(None, "Your own click probabilities, by label.")
    stop: tuple[float, ...] | None = _setting(None, "Your own stop probabilities, by label.")


class Settings(UserSettings, Data):
    """One configuration, apart from its world, user and learner."""

    steps: int | None = _setting(
        None, "Requests in a run; 10,000, or all of a log.", ge=1, le=MAX_STEPS
    )
    warm_up: int = _setting(0, "Learn from this many first steps unrecorded.", ge=0)
    sample: float = _setting(
        1.0, "Rank and record this share of a log's steps, and learn from all.", gt=0, le=1
    )
    k: int = _setting(5, "Positions that count; 5, or 10 in a replay.", ge=1, le=1000)
    gain: Literal["linear", "exponential"] = _setting("linear", "A label's worth in DCG.")
    discount: float = _setting(0.9995, "The discount per step in online NDCG.", gt=0, le=1)
    test_at: tuple[NonNegativeInt, ...] = _setting(
        (), "Take held-out NDCG@10 after these steps, and after the last."
    )
    test_every: int | None = _setting(None, "Take it every so many steps, from step 0.", ge=1)

    delay: float = _setting(0.0, "Mean seconds until feedback arrives.", ge=0, le=_YEARS)
    delay_shape: Literal["exponential", "fixed", "uniform", "lognormal"] = _setting(
        "exponential", "The distribution of delays."
    )
    loss: float = _setting(0.0, "The share of feedback that never arrives.", ge=0, le=1)
    refresh: float = _setting(0.0, "Refresh the model only every so many seconds.", ge=0, le=_YEARS)
    people: int | None = _setting(
        None, "A population of this size, who come in visits.", ge=1, le=1_000_000
    )
    visit: float = _setting(5.0, "Mean requests in a visit.", ge=1, le=1e6)
    think: float = _setting(10.0, "Mean seconds between them.", ge=0, le=_YEARS)
    drift: float = _setting(0.0, "How far tastes turn; 1 is to unrelated ones.", ge=0, le=1)
    drift_at: float | None = _setting(None, "The second at which they begin to; halfway.", ge=0)
    drift_over: float = _setting(0.0, "The seconds it takes; 0 is a stroke.", ge=0)
    patience: int = _setting(
        0, "A user leaves after this many poor results in a row.", ge=0, le=MAX_STEPS
    )
    expects: float = _setting(
        0.25, "A result is poor below this share of the best DCG.", gt=0, le=1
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

    out: Path = _setting(Path(), "The result folder, which is resumed; results/NAME for a command.")
    jobs: int | Literal["auto"] = _setting(
        1, "Runs at a time, or -1 for all cores; 1 in Python, and for a command as many as pay."
    )
    scheduler: str | None = _setting(None, "The address of a Dask cluster to run on.")
    report: bool = _setting(True, "Write the figures and the report.")
    progress: bool = _setting(True, "Show a progress bar.")

    @field_validator("jobs")
    @classmethod
    def _is_a_number_of_cores(cls, jobs: int | str) -> int | str:
        if not (isinstance(jobs, str) or 1 <= jobs <= MAX_JOBS or jobs == -1):
            raise ValueError(f"must be from 1 to {MAX_JOBS}, or −1 for all cores")
        return jobs


# All that a command takes as a flag, and a function as a keyword.
ARGUMENTS = {
    name: field
    for model in (Participants, Playing, RunOptions, Settings)
    for name, field in model.model_fields.items()
}
ROLES = ("world", "user", "learner")
FILES = ("folds", "data", "test", "log", "names", "titles", "items")
# A list in one of these is a single value. In any other setting it is swept.
_ON_COLUMNS = ("where", "steps_where", "clicks_where", "features", "segment", "vouch_for")
UNSWEPT = ("data", "test_at", "click", "stop", "prior", *_ON_COLUMNS)
# Those that only a world of queries can use.
FOR_QUERIES = ("folds", "test_on", "data", "test", "test_at", "test_every", "scale")
# Their text keeps its case, and a comma in it starts no sweep.
VERBATIM = ("columns", "time_format", *_ON_COLUMNS)
# Those that say how to read the rows of a log.
LOG_FORMAT = (
    "titles",
    "columns",
    "dates",
    "time_format",
    "where",
    "steps_where",
    "repeats",
    "case",
    "ties",
    "vouch_for",
)
# Those that a saved learner keeps for reading a later log, and those that `Model.update` takes.
REMEMBERED_READING = (*(name for name in LOG_FORMAT if name not in FILES), "features", "encoding")
UPDATE_SETTINGS = (*REMEMBERED_READING, "titles", "items", "names", "names_encoding")
# Those that add what is known about its items and requests.
LOG_DETAILS = ("items", "features", "segment")
# Those that say how to read an impression log.
_READING = ("columns", "dates", "time_format", "case", "encoding")
IMPRESSION_FORMAT = (*_READING, "where", "clicks_where", "vouch_for", *LOG_DETAILS)
FOR_IMPRESSIONS = (*IMPRESSION_FORMAT, "scale", "prior")
# Those that say in which world and with which user `plan` and `generate` simulate.
FOR_TESTBED: tuple[str, ...] = (
    "world",
    "user",
    "data",
    "log",
    "click_model",
    "k",
    "people",
    *FOR_IMPRESSIONS,
)
FOR_TESTBED += tuple(UserSettings.model_fields)
OUTPUT = ("out", "report")
LOG_RULES = ("exclude_seen", "catalogue")
# Those that `check` takes.
CHECKED_LOG = (
    "log",
    "names",
    "names_encoding",
    "encoding",
    *LOG_FORMAT,
    "items",
    "features",
    *LOG_RULES,
)
# Settings that only shape the effect of another.
NEEDS = {
    "test_on": "folds",
    "delay_shape": "delay",
    "visit": "people",
    "think": "people",
    "drift_at": "drift",
    "drift_over": "drift",
    "expects": "patience",
}
