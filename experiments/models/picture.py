"""Draws a BPR-FM model: a PCA map of the names' latent factors, and its 12 prefix weights.

A prefix weight is the score for sharing 1 to 6 first letters with one of the last two names.
"""

from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from regretlab.experiments.models.model_file import Contents
from regretlab.experiments.reporting.canvas import INK, SMALL, label_of, name_axes, panels, width_of
from regretlab.experiments.reporting.lines import style_of
from regretlab.simulator.protocols import Floats, Ints

_MOST_NAMES, _LONGEST_LABEL = 400, 24
_LINE = 0.125  # the height of a label, in inches


def draw_model(contents: Contents, marked: Ints) -> Figure:
    figure, [[factors], [prefixes]] = panels((2, 1), height=3.2, titled=True)
    factors.set_position((0.09, 0.37, 0.88, 0.59))
    prefixes.set_position((0.09, 0.065, 0.88, 0.195))
    _draw_factors(factors, contents, marked)
    _draw_prefixes(prefixes, contents.ensemble.prefix_weights)
    for axes in (factors, prefixes):  # the places that `panels` chose were for equal heights
        axes.xaxis.set_label_coords(0.5, -0.033 / axes.get_position().height)
    return figure


def _draw_factors(axes: Axes, contents: Contents, marked: Ints) -> None:
    common = np.argsort(-contents.searches, kind="stable")[:_MOST_NAMES]
    items = list(dict.fromkeys([*marked, *common]))
    vectors = contents.ensemble.candidates[items].astype(float)
    vectors -= vectors.mean(axis=0)
    directions = np.linalg.svd(vectors, full_matrices=False).Vh[:2]
    points = np.pad(vectors @ directions.T, ((0, 0), (0, 2 - len(directions))))
    n_marked = len(set(marked))
    axes.plot(*points[n_marked:].T, ".", markersize=3, color=style_of(0)["color"], alpha=0.5)
    axes.plot(*points[:n_marked].T, "o", markersize=5, color=style_of(1)["color"])
    axes.margins(0.07)
    axes.grid(False)
    _label(axes, points, [contents.names[item] for item in items], n_marked)
    title = f"The factors of the {len(common):,} most searched names"
    name_axes(axes, "first principal component", "second principal component", title)


def _label(axes: Axes, points: Floats, names: list[str], n_marked: int) -> None:
    """Label the marked names, then others where there is room. Skip those the font cannot draw."""
    axes.autoscale_view()
    inches = axes.transData.transform(points) / axes.figure.dpi
    letters = font_manager.get_font(font_manager.findfont("sans")).get_charmap()
    taken: list[tuple[float, float, float]] = []
    for place, (name, point, (x, y)) in enumerate(zip(names, points, inches)):
        name = name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 1]}…"
        if not all(ord(letter) in letters for letter in name):
            continue
        reach, is_marked = width_of([name]) / 2 + 0.04, place < n_marked
        if is_marked or all(abs(x - a) > reach + r or abs(y - b) > _LINE for a, b, r in taken):
            taken.append((x, y, reach))
            colour = style_of(1)["color"] if is_marked else INK
            style: dict[str, Any] = {"ha": "center", "fontsize": SMALL, "color": colour}
            axes.annotate(label_of(name), point, (0, 2.5), textcoords="offset points", **style)


def _draw_prefixes(axes: Axes, weights: Floats) -> None:
    letters = np.arange(1, weights.shape[1] + 1)
    for lag, label in enumerate(("with the last name", "with the next-to-last")):
        colour = style_of(lag)["color"]
        axes.bar(letters + 0.36 * (lag - 0.5), weights[lag], 0.34, color=colour, label=label)
    axes.axhline(0, color=INK, linewidth=0.6)
    axes.set_xticks(letters)
    axes.xaxis.grid(False)
    axes.legend(frameon=False, fontsize=SMALL, ncols=2, loc="lower right", bbox_to_anchor=(1, 0.96))
    title = "Prefix weights" if weights.any() else "This model has no prefix weights"
    name_axes(axes, "first letters shared", "added to the score", title)
