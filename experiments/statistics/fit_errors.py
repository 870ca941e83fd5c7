"""Widens the intervals of runs against the `fitted` user, a click model fitted to a log, by the
error that comes from fitting that model to finite data."""

import math
from dataclasses import replace

import numpy as np

from regretlab.environments.impressions.fit_error import REFITS
from regretlab.experiments.statistics.estimates import Sample, t_quantile
from regretlab.experiments.statistics.study import Entry
from regretlab.simulator.protocols import Floats


def has_fit_errors(entry: Entry) -> bool:
    """Whether all runs stored fit errors. False for a single run, which gets no interval at all."""
    return len(entry.runs) > 1 and all(run.get("fit_errors") for run in entry.runs)


def with_fit_error(sample: Sample, entry: Entry, measure: str, is_relative: bool) -> Sample:
    """Add the fit error as mock resamples, which pair up across runs as a bootstrap's do."""
    if not has_fit_errors(entry):
        return sample
    resampled = {}
    for run in entry.runs:
        errors, seed = run["fit_errors"], run["seed"]
        if is_relative:
            parts = sample.means[seed] * np.array(errors["relative"])
        elif measure in errors["overall"]:
            parts = np.array(errors["overall"][measure])
        else:
            return sample
        # Scaled so that the standard deviation is √Σ parts², which is the fit error.
        resampled[seed] = np.append(parts, -parts) * math.sqrt(len(parts) - 0.5)
    return replace(sample, resampled=resampled, user_degrees_of_freedom=REFITS)


def fit_margins(entry: Entry, segment: str, labels: list[str], measure: str) -> Floats | None:
    """95% half-widths of the fit error by run and label. NaN for a segment too small to sample."""
    if not has_fit_errors(entry) or measure not in entry.runs[0]["fit_errors"]["overall"]:
        return None
    by_run = (run["fit_errors"]["segments"][segment] for run in entry.runs)
    errors = [[own.get(label, {}).get(measure, math.nan) for label in labels] for own in by_run]
    return t_quantile(REFITS) * np.array(errors)
