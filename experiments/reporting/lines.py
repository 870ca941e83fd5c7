"""Assigns each line of a line plot its panel, colour and dashes, and draws it with its interval. A
line shows one learner under one condition (one value of each swept setting not on the x axis)."""

import colorsys
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D

from regretlab.experiments.reporting.canvas import INK, SMALL, Key
from regretlab.experiments.reporting.wording import condition_of
from regretlab.experiments.statistics.curves import Band
from regretlab.experiments.statistics.study import Entry, Study, grouped

MOST_LINES, MOST_ROWS = 12, 6
_NOTE_WIDTH, _NOTE_HEIGHT = 0.14, 0.06  # as shares of a panel
# Okabe and Ito's colours without their yellow, then five of Paul Tol's. No palette keeps twelve
# apart for every reader, so lines have markers too.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"),
    *("#882255", "#999933", "#332288", "#888888", "#44AA99"),
)
_MARKERS = "os^Dv<>PX*hp"
_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.2, 1, 1.2)))
THEORY: dict[str, Any] = {"linestyle": (0, (1, 1.6)), "linewidth": 1.3, "marker": "", "label": ""}
# Half the width of the interval at each point of a line that has been drawn.
# With two rows, how far it reaches down and up.
MARGINS: weakref.WeakKeyDictionary[Line2D, np.ndarray] = weakref.WeakKeyDictionary()
# For a line of means over stretches of steps: the step before the first, and the last of each.
EDGES: weakref.WeakKeyDictionary[Line2D, np.ndarray] = weakref.WeakKeyDictionary()
# For a dot that shows a difference: the learner that is subtracted.
VERSUS: weakref.WeakKeyDictionary[Line2D, str] = weakref.WeakKeyDictionary()
# The note at a line's right end: its x, its y and its text.
NOTES: weakref.WeakKeyDictionary[Line2D, tuple[float, float, str]] = weakref.WeakKeyDictionary()
NOTE = "note"  # the gid of that text
INTERVAL = "interval"  # the matplotlib gid of the bands and bars that show intervals
SPAN = "span"  # the gid of a shaded stretch of the x axis


class Line(NamedTuple):
    entries: list[Entry]  # one, or one for each value of the setting on the x axis
    style: dict[str, Any]


Rows = list[tuple[str, list[Line]]]  # each row of panels: its title and its lines


@dataclass(frozen=True)
class Arrangement:
    rows: Rows
    keys: list[Key]
    left_off: int  # lines for which there is no room

    @property
    def lines(self) -> list[Line]:
        return [line for _, lines in self.rows for line in lines]


def style_of(place: int, learner: str = "") -> dict[str, Any]:
    """The n-th line style. The HTML report shows `label` with values; `gid` names the learner."""
    return {
        "color": _COLOURS[place % len(_COLOURS)],
        "marker": _MARKERS[place % len(_MARKERS)],
        "linestyle": _DASHES[place // len(_COLOURS) % len(_DASHES)],
        "markersize": 3.2,
        "linewidth": 1.2,
        "label": learner,
        "gid": learner,
    }


def learner_style(study: Study, learner: str) -> dict[str, Any]:
    """The learner's line style, which is the same in every figure of an experiment."""
    style = style_of(list(study.colours).index(learner), learner)
    return style | {"color": study.colours[learner] or style["color"]}


def dashes_of(line: Line2D) -> list[float]:
    return list(line._unscaled_dash_pattern[1] or [])  # type: ignore[attr-defined]


def _namer(settings: list[str], with_learner: bool = False) -> Callable[[Entry], str]:
    def name(entry: Entry) -> str:
        condition = condition_of((setting, entry.settings[setting]) for setting in settings)
        return ", ".join(filter(None, [entry.learner if with_learner else "", condition]))

    return name


def arrange(study: Study, along: str = "") -> Arrangement:
    """Lay the study's lines out in rows of panels. `along` is the setting on the x axis, if any.

    A learner keeps its colour. Its conditions get dashes or shades, whichever takes fewer rows.
    """
    study = study.only({along: study.values(along)}) if along else study
    settings = [name for name in study.swept if name != along]
    options = [_with_dashes(study, settings), _with_shades(study, settings)]
    if len(study.learners) == 1 and settings:
        options.reverse()
    rows, keys = min(options, key=lambda option: len(option[0]))
    if len(rows) == 1:
        rows = [("", rows[0][1])]
    return Arrangement(rows[:MOST_ROWS], keys, sum(len(lines) for _, lines in rows[MOST_ROWS:]))


def _with_dashes(study: Study, settings: list[str]) -> tuple[Rows, list[Key]]:
    """The layout in which all learners share each panel, and dashes tell conditions apart."""
    most = min(len(_DASHES), MOST_LINES // len(study.learners))
    inner, values = _in_one_panel(study, settings, most)
    dashes = {name: {"linestyle": one} for name, one in zip(values, _DASHES) if inner}
    keys = [(name, learner_style(study, name)) for name in study.learners]
    keys += [(name, {"color": INK, "linewidth": 1.2} | one) for name, one in dashes.items()]
    outer = _namer([name for name in settings if name not in inner])
    return _rows(study, settings, outer, lambda entry: dashes.get(_namer(inner)(entry), {})), keys


def _with_shades(study: Study, settings: list[str]) -> tuple[Rows, list[Key]]:
    """The layout in which each learner has its own panels, and shades tell conditions apart."""
    inner, values = _in_one_panel(study, settings, MOST_LINES)

    def shade(colour: Any, value: str) -> dict[str, Any]:
        place, (hue, _, saturation) = values.index(value), colorsys.rgb_to_hls(*to_rgb(colour))
        lightness = np.linspace(0.14, 0.68, len(values))[place]
        shaded = to_hex(colorsys.hls_to_rgb(hue, lightness, saturation))
        return {"color": shaded, "marker": _MARKERS[place]} if inner else {}

    def own(entry: Entry) -> dict[str, Any]:
        return shade(learner_style(study, entry.learner)["color"], _namer(inner)(entry))

    is_alone = len(study.learners) == 1
    keys = [(name, learner_style(study, name) | {"marker": ""}) for name in study.learners]
    shown = keys[0][1] | {"gid": ""} | ({} if is_alone else {"color": INK})
    keys += [(value, shown | shade(shown["color"], value)) for value in values if inner]
    outer = _namer([name for name in settings if name not in inner], not is_alone)
    return _rows(study, settings, outer, own), keys


def _in_one_panel(study: Study, settings: list[str], most: int) -> tuple[list[str], list[str]]:
    """Pick all, one or none of the settings to vary in a panel, giving up to `most` conditions."""
    choices = [[], settings, *([name] for name in settings)]
    named = [(some, list(dict.fromkeys(map(_namer(some), study.entries)))) for some in choices]
    return max((one for one in named if len(one[1]) <= max(1, most)), key=lambda one: len(one[1]))


def _rows(
    study: Study,
    settings: list[str],
    title: Callable[[Entry], str],
    style: Callable[[Entry], dict[str, Any]],
) -> Rows:
    label = _namer(settings, with_learner=True)

    def line(entries: list[Entry]) -> Line:
        first = entries[0]
        own = learner_style(study, first.learner) | style(first)
        return Line(entries, own | {"label": label(first)})

    groups = grouped(study.entries, title)
    return [(title(group[0]), list(map(line, grouped(group, label)))) for group in groups]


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
        [drawn] = axes.plot(band.x, band.mean, markevery=marked, **line.style)
        MARGINS[drawn] = band.margin
        _draw_band(axes, band, line.style["color"], opacity)


def note_ends(axes: Axes, notes: dict[Line2D, str]) -> None:
    """Write a note beside the right end of each line, moved up or down so that none overlap."""
    if not notes:
        return
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    to_share = axes.transScale + axes.transLimits
    ends = np.array([to_share.transform(np.asarray(line.get_xydata())[-1]) for line in notes])
    order, gap = np.argsort(ends[:, 1]), min(_NOTE_HEIGHT, 1 / len(notes))
    # Less the room that the notes below it take, each height need only be in order.
    room = gap * np.arange(len(notes))
    lowered = ends[order, 1] - room
    lowered = (np.maximum.accumulate(lowered) + np.minimum.accumulate(lowered[::-1])[::-1]) / 2
    ends[order, 1] = lowered.clip(gap / 2, 1 - gap / 2 - room[-1]) + room
    places = to_share.inverted().transform(np.add(ends, [0.025, 0])).tolist()
    axes.set_xlim(right=to_share.inverted().transform([ends[:, 0].max() + _NOTE_WIDTH, 0])[0])
    for (line, note), (x, y) in zip(notes.items(), places):
        NOTES[line] = x, y, note
        axes.text(x, y, note, color=line.get_color(), fontsize=SMALL - 1, va="center", gid=NOTE)


def _draw_band(axes: Axes, band: Band, colour: Any, opacity: float) -> None:
    x, mean, margin = (values[np.isfinite(band.margin)] for values in band)
    if len(x):
        outline = np.c_[np.r_[x, x[::-1]], np.r_[mean - margin, (mean + margin)[::-1]]]
        shade = PolyCollection([outline], facecolor=colour, alpha=opacity, lw=0, gid=INTERVAL)
        # The lines set the limits, not the wide bands of the first few steps.
        axes.add_collection(shade, autolim=False)


def draw_points(axes: Axes, band: Band, style: dict[str, Any]) -> None:
    [drawn] = axes.plot(band.x, band.mean, **style)
    MARGINS[drawn] = band.margin
    low, high = band.mean - band.margin, band.mean + band.margin
    axes.vlines(band.x, low, high, color=style["color"], linewidth=0.9, gid=INTERVAL)
