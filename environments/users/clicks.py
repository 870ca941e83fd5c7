"""The user who clicks on a page, by a cascade model or a position-based one."""

from typing import Annotated, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from regretlab.environments.users.click_tables import (
    CASCADES,
    ClickModel,
    ClickTable,
    click_chances,
    position_table,
)
from regretlab.simulator.errors import InputError
from regretlab.simulator.jit.compiling import compiled, kernel
from regretlab.simulator.protocols import (
    Config,
    EnvironmentSpec,
    Feedback,
    Floats,
    Ints,
    Request,
)
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.regret import MAX_EXPONENTIAL_LABEL
from regretlab.simulator.rng import fold_in, new_key, uniform
from regretlab.simulator.truth import Truth

Probabilities = Annotated[tuple[Annotated[float, Field(ge=0, le=1)], ...], Field(min_length=2)]
_MAX_GRADES = MAX_EXPONENTIAL_LABEL + 1


class Clicks(Config):
    """Reads down the page and clicks by label; what she clicked moves to the top, in order.

    A cascade user (perfect, navigational, informational) may stop reading after each click. The
    position-based user never stops, but notices the document at rank r with probability r^−eta.
    So does the user with trust bias, who also clicks irrelevant documents more the higher they are.
    """

    feedback: ClassVar = "clicks"
    goes_by: ClassVar = "labels"

    clicks: ClickModel = Field("navigational", description="The click model.")
    grades: int | None = Field(
        None,
        ge=2,
        le=_MAX_GRADES,
        description="Use the table for labels 0 to grades − 1, not the smallest that fits.",
    )
    eta: float = Field(1.0, ge=0, description="How fast attention falls with the rank.")
    click: Probabilities | None = Field(
        None, description="The probability of a click for labels 0, 1, …, in place of the table's."
    )
    stop: Probabilities | None = Field(
        None,
        description="The probability of stopping after a click, by label, in place of the table's.",
    )

    @model_validator(mode="after")
    def _names_one_table(self) -> Self:
        sizes = self._sizes_asked()
        if len(set(sizes.values())) > 1:
            listed = ", ".join(f"`{setting}` has {size}" for setting, size in sizes.items())
            raise ValueError(f"the settings disagree on the number of grades: {listed}")
        for size in sizes.values():
            self._table_of(size)
        return self

    def notes(self, world: EnvironmentSpec) -> tuple[str, ...]:
        click, stop = self._table_for(world.grades)
        table_name = "a custom table" if self.click or self.stop else "its table"
        note = f"The {self.clicks} click model uses {table_name} for {len(click)} grades: "
        note += f"click {_listed(click)}"
        if self.clicks == "trust":
            note += ", blurred by her trust in the rank"
        if self.clicks not in CASCADES:
            note += f", times rank^−{self.eta:g}"
        note += f"; stop {_listed(stop)}." if any(stop) else "; she never stops."
        if self.clicks in CASCADES and self.eta != 1:
            return note, f"`eta` has no effect on the {self.clicks} click model."
        return (note,)

    def start(self, world: EnvironmentSpec, rng: np.random.Generator) -> "ClicksState":
        click, stop = np.array(self._table_for(world.grades), np.float64)
        return ClicksState(
            click=click_chances(self.clicks, click, self.eta, world.page_size),
            stop=stop,
            key=new_key(rng),
            clicked=np.empty(world.page_size, np.int64),
            improved=np.empty(world.k, np.int64),
        )

    def _sizes_asked(self) -> dict[str, int]:
        sizes = {
            "grades": self.grades,
            "click": len(self.click or ()),
            "stop": len(self.stop or ()),
        }
        return {setting: size for setting, size in sizes.items() if size}

    def _table_for(self, labels: tuple[float, ...]) -> ClickTable:
        for label in labels:
            if label < 0 or label != int(label):
                raise InputError(
                    f"click models need whole labels from 0 up, and the data has label {label:g}; "
                    "--user labels takes any"
                )
        sizes = list(self._sizes_asked().values())
        sizes = sizes or list(CASCADES.get(self.clicks, range(2, _MAX_GRADES + 1)))
        for size in sizes:
            if size > max(labels):
                return self._table_of(size)
        raise InputError(
            f"the data has label {max(labels):g}, but the {self.clicks} click table ends at label "
            f"{size - 1}; pick a larger one with --grades, or give `click` and `stop` a "
            "probability for each label"
        )

    def _table_of(self, grades: int) -> ClickTable:
        if self.click and (self.stop or self.clicks in ("perfect", "position", "trust")):
            return ClickTable(self.click, self.stop or (0.0,) * grades)
        if self.clicks not in CASCADES:
            table = position_table(self.clicks, grades)
        elif grades in CASCADES[self.clicks]:
            table = CASCADES[self.clicks][grades]
        else:
            raise ValueError(
                f"the {self.clicks} click model has tables for 2, 3 and 5 grades; "
                f"for {grades}, give both `click` and `stop`"
            )
        return ClickTable(self.click or table.click, self.stop or table.stop)


def _listed(probabilities: tuple[float, ...]) -> str:
    return ", ".join(f"{probability:.3g}" for probability in probabilities)


@compiled
class ClicksState(NamedTuple):
    click: Floats  # by place on the page, and label
    stop: Floats  # by label
    key: int
    clicked: Ints
    improved: Ints

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        page, key, n_clicks = ranking.top(len(self.click)), fold_in(self.key, request.id), 0
        for place in range(len(page)):
            candidate = page[place]
            label = truth.labels[candidate]
            if not 0 <= label < len(self.stop) or label != int(label):
                raise ValueError("the click table has no entry for a label on the page")
            # Draws are keyed by candidate, so she likes the same documents under every learner.
            if uniform(key, 2 * candidate) < self.click[place, int(label)]:
                self.clicked[n_clicks] = candidate
                n_clicks += 1
                if uniform(key, 2 * candidate + 1) < self.stop[int(label)]:
                    break
        clicked, improved = self.clicked[:n_clicks], self.improved[: len(page)]
        move_to_top(clicked, page, improved)
        return Feedback(page, improved, clicked, None)


@kernel
def move_to_top(clicked: Ints, page: Ints, top: Ints) -> None:
    """Fill `top` with the `clicked` items and then the rest of `page`, both in page order."""
    moved, filled = 0, len(clicked)
    for candidate in page:
        if moved < len(clicked) and candidate == clicked[moved]:
            place, moved = moved, moved + 1
        else:
            place, filled = filled, filled + 1
        if place < len(top):
            top[place] = candidate
