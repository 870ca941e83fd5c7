"""Heat maps of a measure's mean when both the user's feedback quality α and her noise are swept."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from regretlab.experiments.reporting.canvas import (
    SMALL,
    first_axes,
    given_axes,
    name_axes,
    panels,
    tick_label,
)
from regretlab.experiments.reporting.charts import Chart, left_off
from regretlab.experiments.reporting.lines import MOST_LINES
from regretlab.experiments.reporting.wording import capitalised, condition_of, number, title_of
from regretlab.experiments.statistics.samples import samples_of
from regretlab.experiments.statistics.study import Entry, Study, grouped

_MOST_COLUMNS = 12  # with more, the numbers in the cells are set smaller


def heat_maps(study: Study) -> Iterator[Chart]:
    if not (study.is_numeric("alpha") and study.is_numeric("noise")):
        return
    entries = [entry for entry in study.entries if entry.settings["alpha"] is not None]
    groups = grouped(entries, _title)
    for place, measure in enumerate(study.headline_measures):
        caption = (
            f"Mean {title_of(measure, study.titles)}; darker is worse, on one scale for all panels."
        )
        caption += left_off(len(groups[MOST_LINES:]), "panel")
        draw = functools.partial(_draw, study, measure, groups[:MOST_LINES])
        name = f"heat-map-{measure.replace('_', '-')}" if place else "heat-map"
        yield Chart(
            name, f"{capitalised(title_of(measure, study.titles))} over α and noise", caption, draw
        )


def _title(entry: Entry) -> str:
    others = condition_of(one for one in entry.condition if one[0] not in ("alpha", "noise"))
    return ", ".join(filter(None, [entry.learner, others]))


def _draw(study: Study, measure: str, groups: list[list[Entry]], onto: Sequence[Axes] = ()) -> Any:
    alphas, noises = sorted(study.values("alpha")), sorted(study.values("noise"))
    tables = np.full((len(groups), len(noises), len(alphas)), math.nan)
    for table, group in zip(tables, groups):
        for entry in group:
            cell = noises.index(entry.settings["noise"]), alphas.index(entry.settings["alpha"])
            table[cell] = samples_of(study)[entry][measure].estimate().mean
    low, high = np.nanmin(tables), np.nanmax(tables)
    scale = LogNorm(low, high) if 0 < low < high else Normalize(low, high + 1e-12)
    across = 2 if len(groups) > 1 and len(alphas) <= 6 else 1
    shape = math.ceil(len(groups) / across), across
    if onto:
        grid = [given_axes(onto, len(groups))]
    else:
        _, grid = panels(shape, height=max(1.1, 0.26 * len(noises)), titled=True)
    is_reversed = study.is_higher_better(measure)
    for axes, table, group in zip(first_axes(grid, len(groups)), tables, groups):
        _paint(axes, table, scale, is_reversed)
        axes.set_gid(group[0].learner)
        every = len(alphas) // _MOST_COLUMNS + 1
        axes.set_xticks(np.arange(len(alphas))[::every] + 0.5, map(tick_label, alphas[::every]))
        axes.set_yticks(np.arange(len(noises)) + 0.5, map(tick_label, noises))
        name_axes(axes, "α", "noise (σ)", _title(group[0]))
    return grid[0][0].figure


def _paint(axes: Axes, table: np.ndarray, scale: Normalize, is_reversed: bool) -> None:
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    colours = "Blues_r" if is_reversed else "Blues"
    axes.pcolormesh(table, cmap=colours, norm=scale, edgecolors="white", linewidth=0.8)
    size = SMALL * min(1, _MOST_COLUMNS / table.shape[1])
    for (row, column), value in np.ndenumerate(table):
        if not math.isnan(value):
            darkness = 1 - scale(value) if is_reversed else scale(value)
            colour = "white" if darkness > 0.6 else "black"
            text = axes.text(column + 0.5, row + 0.5, number(value), ha="center", va="center")
            text.set(color=colour, size=size)
