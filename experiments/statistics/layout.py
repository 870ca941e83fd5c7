"""The finished runs of a result folder, arranged as parts, conditions and learners."""

import functools
import math
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, TypeVar

from regretlab.experiments.statistics.columns import DERIVED_MEASURES, RANK_MEASURES, REGRETS

Facts = dict[str, Any]  # what a run wrote about itself, and its `file`
Owner = TypeVar("Owner")
Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Entry:
    """One configuration: a learner under one condition, in all folds."""

    settings: dict[str, Any]
    condition: tuple[tuple[str, Any], ...]  # the swept settings, with their values
    runs: list[Facts]
    planned: int  # how many runs there should be
    measures: list[str]  # those that were recorded at each step, and are reported
    folds: list[str]  # those that its runs are pooled over, if any

    @property
    def learner(self) -> str:
        return self.settings["learner"]

    def offers(self, what: str) -> bool:
        """Whether its world does."""
        return what in self.runs[0]["offers"]

    @property
    def is_synthetic(self) -> bool:
        """Whether its data are described as such."""
        return self.settings["kind"].startswith("synthetic")

    @property
    def is_random(self) -> bool:
        """Whether its learner drew random numbers."""
        return any(self.each("is_random"))

    @property
    def has_logged_user(self) -> bool:
        """Whether the choices are those of a real log."""
        is_logged = self.settings["user"].partition(",")[0].lower() == "logged"
        return self.offers("earned_utility") or (is_logged and self.offers("fixed_requests"))

    @property
    def resamples_users(self) -> bool:
        """Where each seed draws other users, several seeds already show how much they matter."""
        records_users = self.offers("catalogue") and self.offers("users")
        return records_users and (self.offers("fixed_requests") or self.planned == 1)

    @property
    def speed(self) -> float:
        """Steps a second of the median run, those of the warm-up included."""
        return median(
            self.each(
                lambda run: (run["warm_up"] + run["steps"] / run.get("sample", 1)) / run["seconds"]
            )
        )

    def has(self, measure: str) -> bool:
        """A log that is replayed without a fitted utility has no utility regret."""
        return not math.isnan(self.runs[0]["means"].get(measure, 0))

    def each(self, value: str | Callable[[Facts], float]) -> list[float]:
        return [run[value] if isinstance(value, str) else value(run) for run in self.runs]


@dataclass(frozen=True, eq=False)
class Study:
    """One part of an experiment."""

    name: str
    swept: list[str]
    entries: list[Entry]  # those with a finished run
    planned: int
    notes: list[str]
    better: dict[str, str]  # "lower" or "higher", for each measure of the steps that it reports
    ideas: dict[str, str]  # a line on each learner, where there is one
    # All learners of the experiment in order, each with a colour if the user has chosen one.
    colours: dict[str, Any]
    withheld: tuple[str, ...] = ()  # the columns of `segment` that get no figure

    @property
    def runs(self) -> list[Facts]:
        return [run for entry in self.entries for run in entry.runs]

    @property
    def learners(self) -> list[str]:
        return list(dict.fromkeys(entry.learner for entry in self.entries))

    @property
    def conditions(self) -> list[list[Entry]]:
        """The rivals under each condition."""
        return grouped(self.entries, lambda entry: entry.condition)

    @property
    def measures(self) -> list[str]:
        """Those of the steps that have values, led by the one that the user goes by."""
        by_labels = any(
            entry.offers("fixed_requests") or entry.runs[0]["goes_by"] == "labels"
            for entry in self.entries
        )
        lead = "dcg_regret" if by_labels else ""
        if any(entry.runs[0]["goes_by"] == "clicks" for entry in self.entries):
            lead = "clicks_per_request"
        ordered = sorted(self.better, key=lambda name: name != lead)
        return [name for name in ordered if any(entry.has(name) for entry in self.entries)]

    @property
    def plug_in_measures(self) -> list[str]:
        return [name for name in self.measures if name not in REGRETS]

    @property
    def headline_measures(self) -> list[str]:
        """For where there is no space for all: the leading one, and those that were asked for."""
        return list(dict.fromkeys([*self.measures[:1], *self.plug_in_measures]))

    def is_higher_better(self, measure: str) -> bool:
        return measure in DERIVED_MEASURES or self.better[measure] == "higher"

    def sign(self, measure: str) -> int:
        """The factor that makes the measure a loss."""
        return -1 if self.is_higher_better(measure) else 1

    @property
    def compared(self) -> list[str]:
        """The measures on which learners are set against each other."""
        tested = ["test_ndcg"] if all(run["test_curve"] for run in self.runs) else []
        served = ["served"] if all(run["patience"] for run in self.runs) else []
        # On a catalogue, the first few thousand steps that online NDCG weighs say little.
        is_online = all(
            run["online_ndcg"] is not None and "catalogue" not in run["offers"] for run in self.runs
        )
        return self.measures + tested + ["online_ndcg"] * is_online + served

    @property
    def deciding(self) -> list[str]:
        """The `compared` measures that may name a winner.

        With a real log's choices, utility regret is DCG regret less a constant, and adds nothing.
        """
        on_log = all(entry.has_logged_user for entry in self.entries)
        return [name for name in self.compared if not (on_log and name == "utility_regret")]

    @property
    def judged(self) -> list[str]:
        """The `headline_measures`, and the NDCGs where the protocol goes by labels.

        Where users give up, the share served leads: the others cover only those who stayed.
        """
        by_labels = "test_ndcg" in self.compared or self.measures[:1] == ["dcg_regret"]
        ndcgs = [name for name in self.compared if name in ("test_ndcg", "online_ndcg")]
        return ["served"] * ("served" in self.compared) + self.headline_measures + ndcgs * by_labels

    @property
    def tabled(self) -> list[str]:
        """The measures that a table for people shows."""
        ranked = RANK_MEASURES if any(one.offers("catalogue") for one in self.entries) else ()
        return [*self.compared, *ranked]

    @property
    def has_intervals(self) -> bool:
        return any(entry.resamples_users or len(entry.runs) > 1 for entry in self.entries)

    def is_numeric(self, setting: str) -> bool:
        """Whether it takes several values, and they can go on an axis."""
        values = self.values(setting)
        return len(values) > 1 and all(type(value) in (int, float) for value in values)

    def only(self, selected: dict[str, Any]) -> "Study":
        """The configurations with these settings. A list allows any of its values."""
        lists = {n: one if isinstance(one, list | tuple) else [one] for n, one in selected.items()}
        kept = [
            entry
            for entry in self.entries
            if all(entry.settings[name] in values for name, values in lists.items())
        ]
        swept = [name for name in self.swept if len({one.settings[name] for one in kept}) > 1]
        return replace(self, swept=swept, entries=kept, planned=sum(one.planned for one in kept))

    def only_measures(self, names: list[str]) -> "Study":
        return replace(self, better={name: self.better[name] for name in names})

    def values(self, setting: str) -> list[Any]:
        values = (entry.settings[setting] for entry in self.entries)
        return list(dict.fromkeys(value for value in values if value is not None))


def cached(compute: Callable[[Owner], Value]) -> Callable[[Owner], Value]:
    """Keeps what was computed from a study or an entry for as long as that lives."""
    known: weakref.WeakKeyDictionary[Owner, Value] = weakref.WeakKeyDictionary()

    @functools.wraps(compute)
    def lookup(owner: Owner) -> Value:
        if owner not in known:
            known[owner] = compute(owner)
        return known[owner]

    return lookup


def grouped(entries: Iterable[Value], key: Callable[[Value], Any]) -> list[list[Value]]:
    groups: dict[Any, list[Value]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return list(groups.values())
