"""Chooses the figures for one part of an experiment (a `Study`) by what it swept and measured."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.colors import is_color_like, to_hex

from regretlab.experiments.messages import unknown
from regretlab.experiments.reporting.charts import Chart
from regretlab.experiments.reporting.dot_charts import (
    difference_charts,
    final_charts,
    one_alpha_charts,
    speed_charts,
)
from regretlab.experiments.reporting.heat_map import heat_maps
from regretlab.experiments.reporting.segment_charts import segment_charts
from regretlab.experiments.reporting.step_charts import step_charts
from regretlab.experiments.reporting.sweep_charts import (
    alpha_charts,
    breakdown_charts,
    sweep_charts,
)
from regretlab.experiments.statistics.study import Study
from regretlab.simulator.errors import InputError

# In the order of the report: first what the experiment varied.
_KINDS = (
    final_charts,
    sweep_charts,
    step_charts,
    heat_maps,
    alpha_charts,
    one_alpha_charts,
    segment_charts,
    breakdown_charts,
    difference_charts,
    speed_charts,
)


def charts_of(study: Study) -> list[Chart]:
    return [chart for kind in _KINDS for chart in kind(study)] if study.measures else []


def coloured(study: Study, colours: Mapping[str, Any] | Sequence[Any]) -> Study:
    """A copy of the study with the user's colours, given by learner or in the learners' order."""
    if not isinstance(colours, Mapping):
        colours = dict(zip(study.learners, [colours] if is_color_like(colours) else colours))
    for learner, colour in colours.items():
        if learner not in study.colours:
            raise unknown("learner", learner, study.colours)
        if not is_color_like(colour):
            raise InputError(f"colors: {colour!r} is no colour that matplotlib knows")
    return replace(study, colours=study.colours | {n: to_hex(one) for n, one in colours.items()})


def file_prefixes(studies: list[Study]) -> list[str]:
    """For each part, a prefix for file names that is unique and safe on any file system."""
    slugs = [re.sub(r"[^a-z0-9]+", "-", study.name.lower())[:40].strip("-") for study in studies]
    if len(set(slugs)) < len(slugs):
        slugs = [f"{place}-{slug}".strip("-") for place, slug in enumerate(slugs, 1)]
    return [slug and f"{slug}-" for slug in slugs]
