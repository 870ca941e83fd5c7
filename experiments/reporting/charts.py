"""What a figure is before it is drawn, and the frame that most of them share."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regretlab.experiments.reporting.canvas import (
    Key,
    first_axes,
    name_axes,
    panels,
    widen_if_constant,
    wrapped,
)
from regretlab.experiments.reporting.lines import Arrangement, Line
from regretlab.experiments.reporting.wording import counted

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
    draw: Callable[[], Figure]


class Panel(NamedTuple):
    x: str
    y: str
    paint: Callable[[Axes, list[Line]], None]


def line_chart(
    words: tuple[str, str, str],
    arrangement: Arrangement,
    block: Sequence[Panel],
    keys: Sequence[Key] = (),
    shape: tuple[int, int] | None = None,
) -> Chart:
    """`words` are its name, title and caption; `keys` are added to its legend.

    Each of the arrangement's rows gets all the panels, as a block of this `shape`.
    """
    name, title, caption = words
    draw = functools.partial(_draw, arrangement, block, keys, shape or wrapped(len(block)))
    return Chart(name, title, caption + left_off(arrangement.left_off, "line"), draw)


def left_off(count: int, noun: str) -> str:
    if not count:
        return ""
    return f" Left off for lack of room: {counted(count, noun)}; Results.plot draws any selection."


def _draw(
    arrangement: Arrangement, block: Sequence[Panel], keys: Sequence[Key], shape: tuple[int, int]
) -> Figure:
    (down, across), titled = shape, any(title for title, _ in arrangement.rows)
    keys = [*arrangement.keys, *keys]
    figure, grid = panels((down * len(arrangement.rows), across), keys, titled=titled)
    for row, (title, lines) in enumerate(arrangement.rows):
        own = first_axes(grid[row * down : (row + 1) * down], len(block))
        for axes, panel in zip(own, block):
            panel.paint(axes, lines)
            widen_if_constant(axes)
            name_axes(axes, panel.x, panel.y, title if axes is own[0] else "")
    return figure
