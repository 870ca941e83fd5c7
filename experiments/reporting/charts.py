"""What a figure is before it is drawn, and the frame that most of them share."""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regretlab.experiments.reporting.canvas import Key, name_axes, panels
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
    columns: Sequence[Panel],
    keys: Sequence[Key] = (),
) -> Chart:
    """`words` are its name, title and caption; `keys` are added to its legend."""
    name, title, caption = words
    draw = functools.partial(_draw, arrangement, columns, keys)
    return Chart(name, title, caption + left_off(arrangement.left_off, "line"), draw)


def left_off(count: int, noun: str) -> str:
    if not count:
        return ""
    return f" Left off for lack of room: {counted(count, noun)}; Results.plot draws any selection."


def _draw(arrangement: Arrangement, columns: Sequence[Panel], keys: Sequence[Key]) -> Figure:
    shape = len(arrangement.rows), len(columns)
    titled = any(title for title, _ in arrangement.rows)
    figure, grid = panels(shape, [*arrangement.keys, *keys], titled=titled)
    for (title, lines), row in zip(arrangement.rows, grid):
        for axes, panel in zip(row, columns):
            panel.paint(axes, lines)
            name_axes(axes, panel.x, panel.y, title if axes is row[0] else "")
    return figure
