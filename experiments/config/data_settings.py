"""Declares the settings that say which data files to load, and how to read them."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, field_validator

from regretlab.environments.readers.in_memory import InMemory
from regretlab.experiments.config.declarations import (
    Source,
    names_where,
    numbers_in,
    setting,
)


class Data(BaseModel):
    """The settings that say which data to load. Runs that agree on them share one copy."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    folds: Path | None = setting(
        None, "A folder of Fold1, Fold2 and so on, to run and pool.", Source.QUERIES, form="file"
    )
    test_on: Literal["test", "validation"] = setting(
        "test", "The held-out file of each fold.", Source.QUERIES, needs="folds"
    )
    train_on: Literal["train", "validation"] = setting(
        "train", "The file of each fold that is learned from.", Source.QUERIES, needs="folds"
    )
    data: tuple[InMemory | Path, ...] = setting(
        (), "One or more LETOR or SVMlight files.", Source.QUERY_FILE, form="files", group="testbed"
    )
    test: InMemory | Path | None = setting(
        None, "Held-out queries, for NDCG@10 at checkpoints.", Source.QUERY_FILE, form="file"
    )
    scale: bool = setting(
        True,
        "Min–max scale features within each query.",
        Source.QUERY_FILE | Source.IMPRESSION_LOG,
        group="fit",
    )
    # The tuple comes first, or older versions of pydantic would write it out as if it were a path.
    log: tuple[Path, ...] | InMemory | Path | None = setting(
        None,
        "A table of user, item and time, or an impression log; or a folder of either.",
        Source.LOGS,
        form="file",
        group="testbed",
    )
    names: Path | None = setting(
        None, "A name list, which becomes the catalogue.", Source.NAMES, form="file", group="names"
    )
    titles: Path | None = setting(
        None,
        "A table with the titles of a log's item ids.",
        Source.LOG,
        form="file",
        group="format",
    )
    items: Path | None = setting(
        None,
        "A table of the items' attributes, which become features.",
        Source.LOGS,
        form="file",
        group="detail",
    )
    features: tuple[str, ...] = setting(
        (),
        "Columns of a log that are known before the choice.",
        Source.LOGS,
        form="texts",
        group="detail",
    )
    segment: tuple[str, ...] = setting(
        (),
        "Also give results by this column, or by day or week.",
        Source.LOGS,
        form="texts",
        group="detail",
    )
    vouch_for: tuple[str, ...] = setting(
        (),
        "Accept a log's column although it looks wrong.",
        Source.LOGS,
        form="texts",
        group="format",
    )
    columns: str | None = setting(
        None,
        "A log's columns, as user=uid,item=3,time=ts.",
        Source.LOGS,
        form="text",
        group="format",
    )
    dates: Literal["day-first", "month-first"] | None = setting(
        None, "How to read 01/02/2024.", Source.LOGS, group="format"
    )
    time_format: str | None = setting(
        None,
        "A strptime pattern for a log's times: %d.%m.%y.",
        Source.LOGS,
        form="text",
        group="format",
    )
    where: tuple[str, ...] = setting(
        (),
        "Keep only the rows with rating>=4, or event=buy,cart.",
        Source.LOGS,
        form="texts",
        group="format",
    )
    steps_where: tuple[str, ...] = setting(
        (),
        "Only these rows are steps; all enter the history.",
        Source.LOG,
        form="texts",
        group="format",
    )
    clicks_where: tuple[str, ...] = setting(
        (),
        "In an impression log, these rows are clicks on the slot of their request and item.",
        Source.IMPRESSION_LOG,
        form="texts",
        group="format",
    )
    repeats: Literal["merge", "keep"] | None = setting(
        None,
        "Rows of the same user, item, time and activity, which only Nameling's format keeps.",
        Source.LOG,
        group="format",
    )
    case: Literal["fold", "keep"] | None = setting(
        None,
        "The case of a log's items, which by default ids keep and names do not.",
        Source.LOGS,
        group="format",
    )
    encoding: str = setting(
        "utf-8", "The encoding of the data files.", ~Source.PLUG_IN_WORLD, group="encoding"
    )
    names_encoding: str | None = setting(
        None, "That of the name list, if it differs.", Source.QUERIES | Source.NAMES, group="names"
    )
    head: int | None = setting(
        None, "Cut the log off after this many steps.", Source.LOG, form="count", ge=1
    )
    utility: bool = setting(True, "Fit a utility to the log, for utility regret.", Source.NAMES)
    ties: Literal["together", "file", "shuffle"] = setting(
        "together",
        "Whether rows of equal time are simultaneous, or come one after another.",
        Source.LOG,
        group="format",
    )
    exclude_seen: bool = setting(
        False, "Never show an item of the user's history.", Source.LOG, group="rule"
    )
    catalogue: Literal["whole", "growing"] | None = setting(
        None,
        "Show an item from the start, or after its first row; growing, or whole with --names.",
        Source.LOG,
        group="rule",
    )
    click_model: Literal["best", "runner-up", "rank-ctr", "dcm", "sdbn", "pbm", "ubm", "dbn"] = (
        setting(
            "best",
            "The click model to fit to an impression log.",
            Source.IMPRESSION_LOG,
            group="testbed",
        )
    )
    prior: tuple[float, ...] = setting(
        (),
        "A fixed Beta prior A,B for click models, in place of the one fitted to the log.",
        Source.IMPRESSION_LOG,
        form="list",
        group="fit",
    )

    @property
    def log_options(self) -> dict[str, Any]:
        """The keywords of `read_log`."""
        names = names_where(
            Data.model_fields,
            lambda one: one.group in ("format", "detail", "encoding") and one.sources & Source.LOG,
        )
        return self.model_dump(include=set(names))

    @field_validator("prior", mode="before")
    @classmethod
    def _is_two_numbers(cls, given: Any) -> Any:
        numbers = numbers_in(given)
        if numbers and not (len(numbers) == 2 and all(1e-6 <= one <= 1e9 for one in numbers)):
            raise ValueError("must be two positive numbers, such as 1,1")
        return numbers

    @field_validator("where", "steps_where", "clicks_where", mode="before")
    @classmethod
    def _may_be_one_condition(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    @field_validator("features", "segment", "vouch_for", mode="before")
    @classmethod
    def _split_at_commas(cls, given: Any) -> Any:
        texts = [given] if isinstance(given, str) else map(str, given)
        return tuple(dict.fromkeys(name.strip() for text in texts for name in text.split(",")))
