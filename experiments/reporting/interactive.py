"""Converts a matplotlib figure to JSON data, from which the HTML report redraws it with Bokeh.

It understands lines, their intervals, shaded stretches and heat maps. A figure with anything else
stays a picture.
"""

import base64
import functools
import gzip
import importlib.metadata
import math
from collections.abc import Iterable
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection, QuadMesh
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from regretlab.experiments.reporting.lines import (
    EDGES,
    INTERVAL,
    MARGINS,
    NOTE,
    NOTES,
    SPAN,
    VERSUS,
    dashes_of,
)

_SCRIPTS = ("bokeh.min.js", "bokeh-api.min.js")
_DIGITS = 6


@functools.cache
def packed_library() -> str:
    """BokehJS with its licence, as gzip in base64. Importing bokeh would only cost time."""
    folder = importlib.metadata.distribution("bokeh").locate_file("bokeh/server/static/js")
    source = b"\n".join(Path(str(folder), name).read_bytes() for name in _SCRIPTS)
    return base64.b64encode(gzip.compress(source, 4, mtime=0)).decode()


def plot_data(figure: Figure) -> dict[str, Any] | None:
    """What the page's script needs to draw the figure again, or None if it cannot."""
    if not all(map(_is_understood, figure.axes)):
        return None
    keys = [
        _look(Line2D([], [], **style)) | {"label": label}
        for label, style in getattr(figure, "keys", ())
    ]
    panels = list(map(_panel, figure.axes))
    for panel in panels:
        _name_companions(panel["lines"], keys)
    return {"keys": keys, "panels": panels}


def _name_companions(lines: list[dict[str, Any]], keys: list[dict[str, Any]]) -> None:
    """Name a line that goes with a learner's, such as its bound, by the key with its dashes."""
    named = [line for line in lines if line["label"]]
    for key in (one for one in keys if one["dashes"] and not one["learner"]):
        alike = [line for line in lines if not line["label"] and line["dashes"] == key["dashes"]]
        for learner in {line["learner"] for line in alike} - {""}:
            own = [line for line in alike if line["learner"] == learner]
            labels = [line["label"] for line in named if line["learner"] == learner]
            for line, label in zip(own, labels if len(labels) == len(own) else repeat(learner)):
                line["label"] = f"{label}: {key['label']}"


def _is_understood(axes: Axes) -> bool:
    others = [*axes.collections, *axes.patches, *axes.images, *axes.texts]
    is_plain = (
        all(one.get_gid() in (INTERVAL, NOTE, SPAN) for one in others) and not axes.get_legend()
    )
    return is_plain or bool(_mesh(axes))


def _mesh(axes: Axes) -> QuadMesh | None:
    return next((one for one in axes.collections if isinstance(one, QuadMesh)), None)


def _panel(axes: Axes) -> dict[str, Any]:
    lines = [line for line in axes.lines if line.get_gid() != INTERVAL]
    rules = [line for line in lines if line.get_transform() is not axes.transData]
    return {
        "title": _plain(axes.get_title("left")),
        "learner": axes.get_gid() or "",  # if the whole panel is one learner's
        "x": _axis(axes.xaxis),
        "y": _axis(axes.yaxis),
        "isRows": bool(axes.yaxis_inverted()),  # a labelled row for each value, which lies along x
        "lines": [_line(axes, line) for line in lines if line not in rules],
        "rules": [_rule(axes, line) for line in rules],
        "spans": list(map(_span, axes.patches)),
        "cells": _cells(axes),
    }


def _axis(axis: Axis) -> dict[str, Any]:
    limits = sorted(axis.get_view_interval())
    ticks = [float(one) for one in axis.get_majorticklocs() if limits[0] <= one <= limits[1]]
    return {
        "title": _plain(axis.get_label_text()),
        "limits": list(map(float, limits)),
        "isLog": axis.get_scale() == "log",
        "isNamed": _is_named(axis),
        "ticks": ticks,
        "labels": list(map(_plain, axis.get_major_formatter().format_ticks(ticks))),
    }


def _is_named(axis: Axis) -> bool:
    """Whether the axis has fixed ticks, as one of categories does."""
    return isinstance(axis.get_major_locator(), ticker.FixedLocator)


def _line(axes: Axes, line: Line2D) -> dict[str, Any]:
    x, y = np.asarray(line.get_xydata()).T
    marked = line.get_markevery()
    marked = marked if isinstance(marked, list | None) else []
    found = _look(line) | {"x": _numbers(x, 12), "y": _numbers(y), "marked": marked}
    if line in MARGINS:
        *below, margin = map(_numbers, np.atleast_2d(MARGINS[line]))
        found |= {"margin": margin, "hasBars": _has_bars(axes)} | dict(zip(["below"], below))
    if line in NOTES:
        found["note"] = NOTES[line]
    if line in EDGES:
        found["edges"] = _numbers(EDGES[line], 12)
    if VERSUS.get(line):
        found["versus"] = VERSUS[line]
    if _is_named(axes.xaxis):  # points may be shifted a little from their tick
        name = axes.xaxis.get_major_formatter()
        found["names"] = [_plain(name(one) or name(np.round(one))) for one in x]
    return found


def _has_bars(axes: Axes) -> bool:
    return any(isinstance(one, LineCollection) for one in axes.collections)


def _look(line: Line2D) -> dict[str, Any]:
    label = str(line.get_label())
    return {
        "label": "" if label.startswith("_child") else label,
        "learner": line.get_gid() or "",
        "colour": to_hex(line.get_color()),
        "width": line.get_linewidth() * (line.get_linestyle() != "None"),
        "dashes": dashes_of(line),
        "marker": line.get_marker(),
        "isHollow": line.get_markerfacecolor() == "white",
    }


def _rule(axes: Axes, line: Line2D) -> dict[str, Any]:
    """Describe a vertical or horizontal reference line."""
    is_upright = line.get_transform() is axes.get_xaxis_transform("grid")
    x, y = np.asarray(line.get_xydata())[0]
    return _look(line) | {"isUpright": is_upright, "at": float(x if is_upright else y)}


def _span(patch: Any) -> dict[str, Any]:
    corners = patch.get_patch_transform().transform(patch.get_path().vertices)[:, 0]
    return {"left": corners.min(), "right": corners.max(), "colour": to_hex(patch.get_facecolor())}


def _cells(axes: Axes) -> list[dict[str, Any]]:
    mesh: Any = _mesh(axes)
    cells = []
    for text in axes.texts if mesh else ():
        x, y = text.get_position()
        value = float(mesh.get_array()[int(y), int(x)])
        colours = {"colour": to_hex(mesh.to_rgba(value)), "ink": to_hex(text.get_color())}
        cells.append({"x": x, "y": y, "text": text.get_text()} | colours)
    return cells


def _numbers(values: Iterable[float], digits: int = _DIGITS) -> list[float | None]:
    return [float(f"{one:.{digits}g}") if math.isfinite(one) else None for one in values]


def _plain(label: str) -> str:
    return label.replace("-\n", "-").replace("\n", " ").replace(r"\$", "$")
