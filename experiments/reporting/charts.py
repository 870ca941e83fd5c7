"""Defines `Chart`, a figure's name and caption with a function that draws it on demand, and
`line_chart`, which builds a chart from a grid of line plots."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import same_color
from matplotlib.lines import Line2D

from regretlab.environments.readers.text import counted
from regretlab.experiments.reporting.canvas import (
    Key,
    first_axes,
    given_axes,
    grid_shape,
    name_axes,
    panels,
    widen_if_constant,
)
from regretlab.experiments.reporting.lines import INTERVAL, Arrangement, Line, dashes_of

REALISED_ALPHA = (
    "realised-alpha",
    "Realised against nominal α",
    "Feedback gain divided by utility regret, each summed over the run. Beyond the nominal α the"
    " user tells more than she must; below zero her answers do harm.",
)


class Chart(NamedTuple):
    name: str  # of its files, and in `Results.plot`
    title: str
    caption: str
    draw: Callable[..., Any]  # gives the figure; some also take `onto`, a list of axes to draw on


class Panel(NamedTuple):
    x: str  # the axis titles
    y: str
    paint: Callable[[Axes, list[Line]], None]


def line_chart(
    words: tuple[str, str, str],
    arrangement: Arrangement,
    block: Sequence[Panel],
    keys: Sequence[Key] = (),
    shape: tuple[int, int] | None = None,
) -> Chart:
    """Build a chart of line plots. `words` are its name, title and caption.

    Each of the arrangement's rows gets all the panels, in this `shape`. `keys` join the legend.
    """
    name, title, caption = words
    draw = functools.partial(_draw, arrangement, block, keys, shape or grid_shape(len(block)))
    return Chart(name, title, caption + left_off(arrangement.left_off, "line"), draw)


def left_off(count: int, noun: str) -> str:
    if not count:
        return ""
    return f" Left off for lack of room: {counted(count, noun)}; Results.plot draws any selection."


def _draw(
    arrangement: Arrangement,
    block: Sequence[Panel],
    keys: Sequence[Key],
    shape: tuple[int, int],
    onto: Sequence[Axes] = (),
) -> Any:
    rows, (down, across) = arrangement.rows, shape
    if onto:
        flat = given_axes(onto, len(rows) * len(block))
    else:
        keys, titled = [*arrangement.keys, *keys], any(title for title, _ in rows)
        _, grid = panels((down * len(rows), across), keys, titled=titled)
        blocks = (grid[at : at + down] for at in range(0, len(grid), down))
        flat = [axes for one in blocks for axes in first_axes(one, len(block))]
    for axes, ((title, lines), panel) in zip(flat, itertools.product(rows, block)):
        panel.paint(axes, lines)
        widen_if_constant(axes)
        name_axes(axes, panel.x, panel.y, title)
    for label, style in keys if onto else ():
        for axes in [one for one in flat if _shows(one, style)] or flat:
            axes.add_line(Line2D([], [], **style)).set_label(label)  # for `axes.legend()`
    return flat[0].figure


def _shows(axes: Axes, style: dict[str, Any]) -> bool:
    """Whether the axes have a line without a label, or a shaded stretch, in the style of a key."""
    key = Line2D([], [], **style)
    lines = (one for one in axes.lines if one.get_gid() != INTERVAL)
    return any(
        str(one.get_label()).startswith("_child") and dashes_of(one) == dashes_of(key)
        for one in lines
    ) or any(same_color(one.get_facecolor(), key.get_color()) for one in axes.patches)
