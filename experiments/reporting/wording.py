"""Formats the names of measures and settings, numbers with ± margins, and lists for display."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from regretlab.experiments.statistics.estimates import Estimate
from regretlab.experiments.statistics.study import Entry, Study
from regretlab.experiments.statistics.winners import Verdict

_TITLES = {
    "utility_regret": "utility regret",
    "dcg_regret": "DCG regret",
    "map_at_1000": "MAP@1000",
    "p_value": "p",
    "alpha": "α",
    "alpha_spread": "α spread",
    "realised_alpha": "realised α",
    "eta": "η",
}
MOST_DECIMALS = 8


def title_of(column: str, declared: Mapping[str, str] | None = None) -> str:
    """A column's display title. `declared` has the titles that measures give themselves."""
    return (declared or {}).get(column) or _TITLES.get(column, column.replace("_", " "))


def measure_title(verdict: Verdict) -> str:
    return verdict.title or title_of(verdict.measure)


def axis_title(study: Study, prefix: str, measure: str) -> str:
    direction = " (higher is better)" if study.is_higher_better(measure) else ""
    return f"{prefix} {title_of(measure, study.titles)}{direction}"


def subject_of(study: Study) -> str:
    """What a figure with a panel for each measure shows: "regret", or "regret and exposure"."""
    own = study.plug_in_measures
    return listed(
        ["regret"] * (own != study.measures) + [title_of(one, study.titles) for one in own]
    )


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def value_of(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, list) and all(isinstance(one, str) for one in value):
        return " and ".join(value)
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def condition_of(settings: Iterable[tuple[str, Any]]) -> str:
    return ", ".join(
        f"{title_of(name)} = {value_of(value)}" for name, value in settings if value is not None
    )


def condition_suffix(entry: Entry, without: str = "") -> str:
    """The entry's swept settings as a suffix, such as " (α = 0.5)"; empty if there are none."""
    condition = condition_of(one for one in entry.condition if one[0] != without)
    return f" ({condition})" if condition else ""


def decimals_for(values: Iterable[float]) -> int:
    """The decimals that give the smallest non-zero value three significant digits."""
    smallest = min((abs(value) for value in values if abs(value) > 0), default=1.0)
    return min(MOST_DECIMALS, max(0, 2 - math.floor(math.log10(smallest))))


def number(mean: float, margin: float = math.nan, decimals: int | None = None) -> str:
    if math.isnan(mean):
        return ""
    decimals = decimals_for([mean]) if decimals is None else decimals
    # A margin that would be written as zero would claim certainty.
    while 0 < margin < 0.5 * 10**-decimals and decimals < MOST_DECIMALS:
        decimals += 1
    text = f"{mean:z,.{decimals}f}"
    return text if math.isnan(margin) else f"{text} ± {margin:,.{decimals}f}"


def with_margin(estimate: Estimate) -> str:
    return number(estimate.mean, estimate.margin())


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
