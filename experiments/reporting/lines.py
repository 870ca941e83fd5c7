"""Gives each line of a figure its panel, its colour and its dashes, and draws it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from regretlab.experiments.reporting.canvas import INK, Key
from regretlab.experiments.reporting.wording import condition_of
from regretlab.experiments.statistics.curves import Band
from regretlab.experiments.statistics.layout import Entry, Study, grouped

MOST_LINES, MOST_ROWS = 12, 6
# Okabe and Ito's colours without their yellow, then five of Paul Tol's. No palette keeps twelve
# apart for every reader, so lines have markers too.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#882255", "#999933", "#332288", "#888888", "#44AA99"),
)
_MARKERS = "os^Dv<>PX*hp"
_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)))
THEORY: dict[str, Any] = {"linestyle": (0, (1, 1.6)), "linewidth": 1.3, "marker": ""}


class Line(NamedTuple):
    entries: list[Entry]  # one, or one for each value of the setting on the x axis
    style: dict[str, Any]


@dataclass(frozen=True)
class Arrangement:
    rows: list[tuple[str, list[Line]]]  # each with its title
    keys: list[Key]
    left_off: int  # lines for which there is no room

    @property
    def lines(self) -> list[Line]:
        return [line for _, lines in self.rows for line in lines]


def style_of(place: int) -> dict[str, Any]:
    return {
        "color": _COLOURS[place % len(_COLOURS)],
        "marker": _MARKERS[place % len(_MARKERS)],
        "linestyle": _DASHES[place // len(_COLOURS) % len(_DASHES)],
        "markersize": 3.2,
        "linewidth": 1.2,
    }


def _namer(settings: list[str], with_learner: bool) -> Callable[[Entry], str]:
    def name(entry: Entry) -> str:
        condition = condition_of((setting, entry.settings[setting]) for setting in settings)
        return ", ".join(filter(None, [entry.learner if with_learner else "", condition]))

    return name


def _coloured(study: Study, settings: list[str]) -> list[str]:
    """The settings that colours stand for; none if they stand for the learners."""

    def count(some: list[str]) -> int:
        return len(set(map(_namer(some, with_learner=False), study.entries)))

    if count(settings) > MOST_LINES:
        settings = [max(settings, key=lambda setting: count([setting]))]
    return settings if count(settings) > len(study.learners) else []


def arrange(study: Study, along: str = "") -> Arrangement:
    """Colours go to the learners or the conditions, whichever are more.

    The rest gets dashes or, if one panel cannot hold all lines, a row of panels each.
    """
    study = study.only({along: study.values(along)}) if along else study
    entries, settings = study.entries, [name for name in study.swept if name != along]
    coloured = _coloured(study, settings)
    major = _namer(coloured, with_learner=not coloured)
    minor = _namer([name for name in settings if name not in coloured], bool(coloured))
    colours = {name: style_of(i) for i, name in enumerate(dict.fromkeys(map(major, entries)))}
    if len(coloured) == 1 and study.is_numeric(coloured[0]) and len(colours) > 3:
        _shade(colours)
    groups = grouped(entries, minor)
    together = len(groups) * len(colours) <= MOST_LINES and len(groups) <= len(_DASHES)
    keys, rows = list(colours.items()), []
    for group, dashes in zip(groups, _DASHES if together else [None] * MOST_ROWS):
        extra = {"linestyle": dashes} if together else {}
        lines = [Line(one, colours[major(one[0])] | extra) for one in grouped(group, major)]
        rows.append((minor(group[0]), lines))
        if together and len(groups) > 1:
            keys.append((minor(group[0]), {"color": INK, "linewidth": 1.2} | extra))
    if together and len(groups) > 1:
        rows = [("", [line for _, lines in rows for line in lines])]
    left_off = sum(len(grouped(group, major)) for group in groups[MOST_ROWS:])
    return Arrangement(rows, keys, left_off)


def _shade(styles: dict[str, dict[str, Any]]) -> None:
    """The values of one numeric setting go from dark to light."""
    shades = matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(styles)))
    for style, shade in zip(styles.values(), shades):
        style["color"] = tuple(shade)


def draw_curves(axes: Axes, bands: list[Band], lines: list[Line], log_x: bool = False) -> None:
    opacity = 0.18 if len(lines) <= 4 else 0.08
    for place, (band, line) in enumerate(zip(bands, lines)):
        marked = None
        if len(band.x) > 25:
            # Markers are staggered, so that those of lines which coincide can all be seen.
            x, shares = (
                np.log(band.x) if log_x else band.x,
                (np.arange(4) + (place + 1) / len(lines)),
            )
            marked = np.searchsorted(x, x[0] + np.ptp(x) * shares / 4.1).tolist()
        axes.plot(band.x, band.mean, markevery=marked, **line.style)
        _draw_band(axes, band, line.style["color"], opacity)


def _draw_band(axes: Axes, band: Band, colour: Any, opacity: float) -> None:
    x, mean, margin = (values[np.isfinite(band.margin)] for values in band)
    if len(x):
        outline = np.c_[np.r_[x, x[::-1]], np.r_[mean - margin, (mean + margin)[::-1]]]
        shade = PolyCollection([outline], facecolor=colour, alpha=opacity, linewidth=0)
        # The lines set the limits, not the wide bands of the first few steps.
        axes.add_collection(shade, autolim=False)


def draw_points(axes: Axes, band: Band, style: dict[str, Any]) -> None:
    axes.plot(band.x, band.mean, **style)
    low, high = band.mean - band.margin, band.mean + band.margin
    axes.vlines(band.x, low, high, color=style["color"], linewidth=0.9)
