"""One form that holds every click model, and the click probabilities that it gives."""

from typing import NamedTuple

import numpy as np

from regretlab.environments.readers.impressions.dataset import Flags, Impressions
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints


class ClickModel(NamedTuple):
    """She reads down the page, and clicks what she examines and finds attractive."""

    attraction: Floats  # by pair
    # By position, and by that of the nearest click above, counted from 1; 0 if there is none.
    examination: Floats
    satisfaction: Floats  # by pair: the chance that a click on it ends her reading
    after_click: Floats  # by position: the chance that she reads on, unless she is satisfied
    after_skip: float  # the same where she did not click


def model_of(
    log: Impressions,
    attraction: Floats,
    *,
    examination: Floats | float = 1.0,
    satisfaction: Floats | float = 0.0,
    after_click: Floats | float = 1.0,
    after_skip: float = 1.0,
) -> ClickModel:
    """By default she examines everything, and never stops."""
    return ClickModel(
        attraction,
        np.full((log.page_length, log.page_length), examination),
        np.full(log.n_pairs, satisfaction),
        np.full(log.page_length, after_click),
        float(after_skip),
    )


class Predictions(NamedTuple):
    """By slot, with nothing known of the page's clicks unless it says so."""

    click_given_above: Floats
    click: Floats
    examined: Floats


def predict(model: ClickModel, log: Impressions, rows: Ints | None = None) -> Predictions:
    """`rows` say where each slot is in the model's arrays, if those do not go by pair."""
    rows = log.pairs if rows is None else rows
    return Predictions(*_predict(model, log.starts, rows, log.positions, log.clicks))


def examined_on(model: ClickModel, pages: Ints) -> Floats:
    """The chance of each slot to be examined. Each page is a row, filled up with −1."""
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
    # By the latest click: the chance that it is the latest, and that she is still reading.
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
