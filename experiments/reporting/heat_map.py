"""The figure of regret over α and noise."""

import functools
import math
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from regretlab.experiments.reporting.canvas import SMALL, name_axes, panels, short
from regretlab.experiments.reporting.charts import Chart, left_off
from regretlab.experiments.reporting.lines import MOST_LINES
from regretlab.experiments.reporting.wording import condition_of, number, title_of
from regretlab.experiments.statistics.layout import Entry, Study, grouped
from regretlab.experiments.statistics.samples import samples_of

_MOST_COLUMNS = 12  # that have room for their numbers at full size


def heat_maps(study: Study) -> Iterator[Chart]:
    if not (study.is_numeric("alpha") and study.is_numeric("noise")):
        return
    entries = [entry for entry in study.entries if entry.settings["alpha"] is not None]
    groups = grouped(entries, _title)
    caption = f"Mean {title_of(study.regrets[0])}; darker is worse, on one scale for all panels."
    caption += left_off(len(groups[MOST_LINES:]), "panel")
    draw = functools.partial(_draw, study, groups[:MOST_LINES])
    yield Chart("heat-map", "α and noise", caption, draw)


def _title(entry: Entry) -> str:
    others = condition_of(one for one in entry.condition if one[0] not in ("alpha", "noise"))
    return ", ".join(filter(None, [entry.learner, others]))


def _draw(study: Study, groups: list[list[Entry]]) -> Figure:
    alphas, noises = sorted(study.values("alpha")), sorted(study.values("noise"))
    tables = np.full((len(groups), len(noises), len(alphas)), math.nan)
    for table, group in zip(tables, groups):
        for entry in group:
            cell = noises.index(entry.settings["noise"]), alphas.index(entry.settings["alpha"])
            table[cell] = samples_of(study)[entry][study.regrets[0]].estimate().mean
    low, high = np.nanmin(tables), np.nanmax(tables)
    scale = LogNorm(low, high) if 0 < low < high else Normalize(low, high + 1e-12)
    across = 2 if len(groups) > 1 and len(alphas) <= 6 else 1
    shape = math.ceil(len(groups) / across), across
    figure, grid = panels(shape, height=max(1.1, 0.26 * len(noises)), titled=True)
    spaces = [axes for row in grid for axes in row]
    for axes, table, group in zip(spaces, tables, groups):
        _paint(axes, table, scale)
        every = len(alphas) // _MOST_COLUMNS + 1
        axes.set_xticks(np.arange(len(alphas))[::every] + 0.5, map(short, alphas[::every]))
        axes.set_yticks(np.arange(len(noises)) + 0.5, map(short, noises))
        name_axes(axes, "α", "noise (σ)", _title(group[0]))
    for axes in spaces[len(groups) :]:
        axes.remove()
    return figure


def _paint(axes: Axes, table: np.ndarray, scale: Normalize) -> None:
    axes.grid(False)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    axes.pcolormesh(table, cmap="Blues", norm=scale, edgecolors="white", linewidth=0.8)
    size = SMALL * min(1, _MOST_COLUMNS / table.shape[1])
    for (row, column), value in np.ndenumerate(table):
        if not math.isnan(value):
            colour = "white" if scale(value) > 0.6 else "black"
            text = axes.text(column + 0.5, row + 0.5, number(value), ha="center", va="center")
            text.set(color=colour, size=size)
