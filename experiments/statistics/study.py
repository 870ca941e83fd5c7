"""The finished runs of a result folder, arranged for statistics.

A `Study` is one part of an experiment. It has an `Entry` for each learner under each condition,
and a condition is one value of each swept setting. An entry holds the facts of its runs.
"""

import functools
import math
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from statistics import median
from typing import Any, TypeVar

from regretlab.experiments.config.measures import MeasureDeclaration
from regretlab.experiments.statistics.columns import RANK_MEASURES, REGRETS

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
        """Whether its world offers this, such as "catalogue"; see `protocols.OFFERS`."""
        return what in self.runs[0]["offers"]

    @property
    def is_synthetic(self) -> bool:
        """Whether regretlab made its data up."""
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
        """Whether its intervals come from a bootstrap over users.

        That is not needed where each of several seeds draws other users.
        """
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
        """False if its steps have no values of it, as of utility regret with --no-utility."""
        return not math.isnan(self.runs[0]["means"].get(measure, 0))

    def has_run_measure(self, measure: str) -> bool:
        """Whether this is a measure of a whole run, and has a value in each of its runs."""
        return all(measure in run["of_run"] for run in self.runs)

    def each(self, value: str | Callable[[Facts], float]) -> list[float]:
        """For each run, the fact of this name, or what this function gives for its facts."""
        return [run[value] if isinstance(value, str) else value(run) for run in self.runs]


@dataclass(frozen=True, eq=False)
class Study:
    """One part of an experiment."""

    name: str
    swept: list[str]
    entries: list[Entry]  # those with a finished run
    planned: int
    notes: list[str]
    declarations: dict[str, MeasureDeclaration]  # of all measures, by column
    step_measures: list[str]  # those that are recorded at each step, and are reported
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
        """The entries, grouped by condition. Those of one group are compared with each other."""
        return grouped(self.entries, lambda entry: entry.condition)

    @property
    def measures(self) -> list[str]:
        """The `step_measures` that have values. The one that the user goes by comes first."""
        by_labels = any(
            entry.offers("fixed_requests") or entry.runs[0]["goes_by"] == "labels"
            for entry in self.entries
        )
        lead = "dcg_regret" if by_labels else ""
        if any(entry.runs[0]["goes_by"] == "clicks" for entry in self.entries):
            lead = "clicks_per_request"
        ordered = sorted(self.step_measures, key=lambda name: name != lead)
        return [name for name in ordered if any(entry.has(name) for entry in self.entries)]

    @property
    def plug_in_measures(self) -> list[str]:
        return [name for name in self.measures if name not in REGRETS]

    @property
    def headline_measures(self) -> list[str]:
        """The first of the `measures` and the plug-in measures, for where space is short."""
        return list(dict.fromkeys([*self.measures[:1], *self.plug_in_measures]))

    @property
    def run_measures(self) -> list[str]:
        """All measures of a whole run, whether or not they have values here."""
        return [name for name, one in self.declarations.items() if one.pooled != "steps"]

    @property
    def titles(self) -> dict[str, str]:
        """By column, for the measures that declare one."""
        return {name: one.title for name, one in self.declarations.items() if one.title}

    def is_higher_better(self, measure: str) -> bool:
        return self.declarations[measure].better == "higher"

    def sign(self, measure: str) -> int:
        """The factor that makes the measure a loss."""
        return -1 if self.is_higher_better(measure) else 1

    @property
    def compared_measures(self) -> list[str]:
        """Those in which each two learners' difference is given."""
        on_catalogue = any(entry.offers("catalogue") for entry in self.entries)
        return self.measures + [
            name
            for name in self.run_measures
            if all(entry.has_run_measure(name) for entry in self.entries)
            and (self.declarations[name].suits_catalogue or not on_catalogue)
        ]

    @property
    def tested_measures(self) -> list[str]:
        """The `compared_measures` that may name a winner, and that p-values are corrected for.

        With a real log's choices, utility regret is DCG regret less a constant, and adds nothing.
        """
        on_log = all(entry.has_logged_user for entry in self.entries)
        return [one for one in self.compared_measures if not (on_log and one == "utility_regret")]

    @property
    def verdict_measures(self) -> list[str]:
        """Those whose winner the terminal names. The first gives the report's headline."""
        compared = self.compared_measures
        by_labels = "test_ndcg" in compared or self.measures[:1] == ["dcg_regret"]
        wanted = [*self.headline_measures, *(one for one in self.run_measures if one in compared)]
        verdicts = {name: self.declarations[name].verdict for name in wanted}
        named = (name for name, when in verdicts.items() if by_labels or when != "by labels")
        return sorted(named, key=lambda name: verdicts[name] != "first")

    @property
    def table_measures(self) -> list[str]:
        """Those that a table for people shows."""
        ranked = RANK_MEASURES if any(one.offers("catalogue") for one in self.entries) else ()
        return [*self.compared_measures, *ranked]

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
        return replace(self, step_measures=names)

    def values(self, setting: str) -> list[Any]:
        """The different values that the setting takes."""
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
    """Those with equal keys together, in the order in which the keys first occur."""
    groups: dict[Any, list[Value]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return list(groups.values())
