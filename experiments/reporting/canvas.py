"""Matplotlib helpers that give all figures one layout and style: panels, legends, labels, ticks.

Margins are worked out here, in inches: with a layout engine, figures take 60% longer.
"""

import io
import itertools
import math
import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from regretlab.simulator.errors import InputError

WIDTH = 7.2  # inches: the text width of a two-column paper
DPI = 200
SMALL, NORMAL = 7.5, 8.5  # points
INK, FAINT = "#333333", "#e6e6e6"
_TEXT_LINE = 0.15
_LETTERS_AN_INCH = 15
_BELOW, _LEFT, _RIGHT = 0.48, 0.68, 0.16
_TICK_ROOM = {"x": 0.34, "y": 0.2}  # the least inches from one label to the next
_LOG_DIGITS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 3, 5), (1, 2, 5), (1, 3))  # in a decade, densest first

Key = tuple[str, dict[str, Any]]  # an entry of a legend: its label, and the style of its line


class ReportFigure(Figure):
    """A figure that a notebook shows without pyplot."""

    keys: Sequence[Key] = ()

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=DPI // 2)
        return image.getvalue()


def label_of(text: str, width: int = 44) -> str:
    """Wrap text to at most three lines, and escape `$` so that it is not read as mathtext."""
    return textwrap.fill(text, width, max_lines=3, placeholder="…").replace("$", r"\$")


def width_of(labels: Sequence[str]) -> float:
    """The width in inches of the longest line of these labels."""
    font, lines = FontProperties(size=SMALL), {line for one in labels for line in one.split("\n")}
    widths = (text_to_path.get_text_width_height_descent(one, font, False)[0] for one in lines)
    return max(widths, default=0) / 72


def panels(
    shape: tuple[int, int],
    keys: Sequence[Key] = (),
    *,
    height: float = 2.1,
    titled: bool = False,
    names: Sequence[str] = (),
) -> tuple[Figure, list[list[Axes]]]:
    """Make a figure with a grid of axes under a legend. `names` are y labels to leave room for."""
    rows, columns = shape
    labels = [label_of(label) for label, _ in keys]
    across = max(1, min(len(keys), int((WIDTH - 0.2) / (width_of(labels) + 0.62))))
    lines = math.ceil(len(keys) / across)
    tallest = max((label.count("\n") + 1 for label in labels), default=0)
    legend, above = lines * tallest * _TEXT_LINE + 0.06, 0.26 if titled else 0.1
    left = max(_LEFT, width_of(names) + 0.2)
    gap = 0.35 if names else _LEFT + 0.12
    width = (WIDTH - left - _RIGHT - gap * (columns - 1)) / columns
    row_height = above + height + _BELOW
    total = legend + rows * row_height

    figure = ReportFigure((WIDTH, total), facecolor="white")
    figure.set_layout_engine("none")
    figure.keys = keys
    grid: list[list[Axes]] = [[] for _ in range(rows)]
    for row, column in itertools.product(range(rows), range(columns)):
        x, y = left + column * (width + gap), (rows - 1 - row) * row_height + _BELOW
        axes = figure.add_axes((x / WIDTH, y / total, width / WIDTH, height / total))
        grid[row].append(_styled(axes))
    if keys:
        handles = [Line2D([], [], **style) for _, style in keys]
        style = {"frameon": False, "fontsize": SMALL, "handlelength": 3, "labelspacing": 0.35}
        figure.legend(
            handles, labels, loc="upper center", ncols=math.ceil(len(keys) / lines), **style
        )
    return figure, grid


def given_axes(onto: Sequence[Axes], count: int) -> list[Axes]:
    """Check that the user gave `count` axes to use in place of `panels`. They are not restyled."""
    if len(onto) != count:
        raise InputError(
            f"this figure has {count} panels, and `ax` has {len(onto)}. Give a list of {count}"
            " axes, or leave fewer panels by naming a measure and settings such as alpha=1"
        )
    return list(onto)


def grid_shape(count: int) -> tuple[int, int]:
    """The rows and columns for that many panels, with at most three side by side."""
    rows = math.ceil(count / 3)
    return rows, math.ceil(count / rows)


def first_axes(grid: list[list[Axes]], count: int) -> list[Axes]:
    """Return the first `count` axes in reading order, and remove the others from the figure."""
    flat = [axes for row in grid for axes in row]
    for axes in flat[count:]:
        axes.remove()
    return flat[:count]


def _styled(axes: Axes) -> Axes:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set(color=INK, linewidth=0.6)
    axes.tick_params(labelsize=SMALL, colors=INK, width=0.6, length=2.5)
    axes.grid(color=FAINT, linewidth=0.5)
    axes.set_axisbelow(True)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(_round_ticks())
        axis.set_major_formatter(tick_label)
    # Fixed label positions, since automatic placement takes a pass over all ticks.
    width, height = np.array(axes.bbox.size) / axes.figure.dpi
    axes.xaxis.set_label_coords(0.5, -0.26 / height)
    axes.yaxis.set_label_coords(-0.45 / width, 0.5)
    return axes


def _round_ticks() -> ticker.Locator:
    return ticker.MaxNLocator(6, steps=[1, 2, 5, 10])


def name_axes(axes: Axes, x: str, y: str = "", title: str = "") -> None:
    if not isinstance(axes.figure, ReportFigure):
        axes.set(xlabel=label_of(x, 90), ylabel=label_of(y, 90))
        axes.set_title(label_of(title, 90) or axes.get_title())
        return
    inches = np.array(axes.bbox.size) / axes.figure.dpi
    for axis, text, length in zip((axes.xaxis, axes.yaxis), (x, y), inches):
        width = int(_LETTERS_AN_INCH * (length + 0.3))
        pieces = re.split(r" (?=\()", text) if len(text) > width else [text]
        label = "\n".join(label_of(piece, width) for piece in pieces)
        size = SMALL if "\n" in label else NORMAL
        axis.set_label_text(label, fontsize=size, color=INK, linespacing=1)
    axes.set_title(label_of(title, 90), loc="left", fontsize=NORMAL, y=1, pad=4)


def name_places(axes: Axes, places: Iterable[int], names: Iterable[str], most: int = 99) -> None:
    """Label integer positions on the x axis with names, and put ticks at up to `most` of them."""
    named: dict[float, str] = dict(zip(places, names))
    axes.set_xticks(list(named)[:: math.ceil(len(named) / most) or 1])
    axes.xaxis.set_major_formatter(lambda place, _: named.get(place, ""))


def tick_label(value: float, place: Any = None) -> str:
    """A tick label without mathtext, which is slow: 0.001, 250, 20k, 1.5M."""
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= size:
            return f"{value / size:.4g}{suffix}".replace("-", "−")
    return f"{round(value, 12):z.4g}".replace("-", "−")


def widen_if_constant(axes: Axes) -> None:
    """Widen a flat y range by 10% each way, or rounding errors would fill the axes."""
    bottom, top = axes.get_ylim()
    if math.isclose(bottom, top):
        axes.set_ylim(top - 0.1 * abs(top), top + 0.1 * abs(top))


def logarithmic(axis: Axis, limits: tuple[float, float] | None = None) -> None:
    """Make the axis logarithmic, unless no value is above zero. Call it after drawing the data."""
    if not axis.get_data_interval()[1] > 0:
        return
    name = "x" if axis is axis.axes.xaxis else "y"
    axis.axes.set(**{f"{name}scale": "log"} | ({f"{name}lim": limits} if limits else {}))
    low, high = np.log10(axis.get_view_interval())
    inches = axis.axes.bbox.size["xy".index(name)] / axis.axes.figure.dpi
    most = inches / _TICK_ROOM[name]
    fitting = (
        one for one in _LOG_DIGITS if np.diff(np.log10([*one, 10])).min() * most > high - low
    )
    decades = ticker.LogLocator(subs=next(fitting, (1,)), numticks=int(most) + 2)
    axis.set_major_locator(_round_ticks() if high - low < 0.6 else decades)
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(tick_label)
