"""A general click model that covers all the fitted ones, and its click probabilities.
A *pair* is a query with one of its candidates. A *slot* is one item shown on one page."""

from typing import NamedTuple

import numpy as np

from regretlab.environments.readers.impressions.dataset import Flags, Impressions
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints


class ClickModel(NamedTuple):
    """The user reads down the page, and clicks what she examines and finds attractive."""

    attraction: Floats  # by pair: the chance of a click if it is examined
    # The chance of examining, by [position, position of the nearest click above from 1, or 0].
    examination: Floats
    satisfaction: Floats  # by pair: the chance that a click on it ends her reading
    after_click: Floats  # by position: the chance of reading on after an unsatisfying click
    after_skip: float  # the chance of reading on after a slot without a click


def model_of(
    log: Impressions,
    attraction: Floats,
    *,
    examination: Floats | float = 1.0,
    satisfaction: Floats | float = 0.0,
    after_click: Floats | float = 1.0,
    after_skip: float = 1.0,
) -> ClickModel:
    """Build a `ClickModel` of the log's size. By default she examines all, and never stops."""
    return ClickModel(
        attraction,
        np.full((log.page_length, log.page_length), examination),
        np.full(log.n_pairs, satisfaction),
        np.full(log.page_length, after_click),
        float(after_skip),
    )


class Predictions(NamedTuple):
    """Probabilities by slot. Only `click_given_above` is conditioned on the observed clicks."""

    click_given_above: Floats
    click: Floats
    examined: Floats


def predict(model: ClickModel, log: Impressions, rows: Ints | None = None) -> Predictions:
    """Predict each slot of the log. `rows` index the model's arrays, if those are not by pair."""
    rows = log.pairs if rows is None else rows
    return Predictions(*_predict(model, log.starts, rows, log.positions, log.clicks))


def examined_on(model: ClickModel, pages: Ints) -> Floats:
    """The chance that each slot is examined. `pages` has a row per page, padded with −1."""
    is_slot, chances = pages >= 0, np.zeros(pages.shape)
    starts, positions = np.append(0, is_slot.sum(axis=1).cumsum()), np.nonzero(is_slot)[1].copy()
    unknown = np.zeros(len(positions), bool)
    chances[is_slot] = _predict(model, starts, pages[is_slot], positions, unknown)[2]
    return chances


@kernel
def _predict(
    model: ClickModel, starts: Ints, pairs: Ints, positions: Ints, clicks: Flags
) -> Floats:
    chances = np.empty((3, len(pairs)))
    # paths[p]: the chance that she is still reading and last clicked position p (from 1; 0: none).
    paths = np.empty(len(model.after_click) + 1)
    for request in range(len(starts) - 1):
        reading, latest, paths[0], n_paths = 1.0, 0, 1.0, 1
        for slot in range(starts[request], starts[request + 1]):
            position, attraction = positions[slot], model.attraction[pairs[slot]]
            onward = (1 - model.satisfaction[pairs[slot]]) * model.after_click[position]
            if_reading = model.examination[position, latest] * attraction
            chances[0, slot] = reading * if_reading
            if clicks[slot]:
                reading, latest = onward, position + 1
            else:
                reading *= model.after_skip * (1 - if_reading) / (1 - reading * if_reading)

            for above in range(n_paths, position + 1):  # positions that the log leaves out
                paths[above] = 0.0
            examined, n_paths = 0.0, position + 2
            for above in range(position + 1):
                examined += paths[above] * model.examination[position, above]
                paths[above] *= model.after_skip * (
                    1 - model.examination[position, above] * attraction
                )
            paths[position + 1] = examined * attraction * onward
            chances[1, slot], chances[2, slot] = examined * attraction, examined
    return chances
