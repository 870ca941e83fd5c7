"""Fits a `ChoiceModel` to clicks: each place of a page is a choice between clicking and not.

The logit of a click is w·x + b·z + u. z describes the place and the clicks above it, so the habits
b learn how far the user reads. The level u is an intercept for one page, since some queries have
better candidates than others. A page makes one Newton step on its log-likelihood, from the
likeliest u, which is then forgotten. The model's arrays by option and `gradient` serve as buffers.
"""

import math

from regretlab.learners.choice_newton.choice_model import ChoiceModel
from regretlab.learners.common.adagrad import clear
from regretlab.learners.common.curvature import add_whitened, whiten
from regretlab.learners.common.pages import holds
from regretlab.simulator.features import add_row, add_scaled, dot
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints, Request

N_HABITS = 6
_HABIT_VARIANCE, _LEVEL_VARIANCE = 4.0, 5.0  # of their priors
_FARTHEST = 50.0  # the most that a residual can ask a logit to move
_SUREST = 30.0  # the largest logit, so that no curvature rounds to zero


@kernel
def learn_from_clicks(
    model: ChoiceModel, request: Request, page: Ints, clicked: Ints
) -> tuple[float, float]:
    """Take a Newton step. Return the page's loss before it, and that loss with w = 0."""
    logits, curvatures = model.scores[: len(page)], model.probabilities[: len(page)]
    _describe_places(model, page, clicked)
    for place in range(len(page)):
        logits[place] = dot(model.places[place], model.parameters[len(model.weights()) :])
    _, blind_loss = _fit_level(logits, page, clicked)
    for place in range(len(page)):
        clear(model.gradient)
        _add_inputs(model, request, page, place, 1.0)
        logits[place] = dot(model.gradient, model.parameters)
    level, loss = _fit_level(logits, page, clicked)
    # A Newton step is a least-squares fit to these "working responses", weighted by curvature.
    for place in range(len(page)):
        chance = _chance(logits[place] + level)
        residual = holds(clicked, page[place]) - chance
        curvatures[place] = max(chance * (1 - chance), abs(residual) / _FARTHEST)
        logits[place] += level + residual / curvatures[place]
    _least_squares(model, request, page, logits, curvatures)
    return loss, blind_loss


@kernel
def _least_squares(
    model: ChoiceModel, request: Request, page: Ints, targets: Floats, curvatures: Floats
) -> None:
    """Add the places one by one. Each loses what those above say about u: their shrunken mean."""
    row, precision = model.gradient, 1 / _LEVEL_VARIANCE
    for place in range(len(page)):
        target, curvature = targets[place], curvatures[place]
        clear(row)
        _add_inputs(model, request, page, place, 1.0)
        for above in range(place):
            _add_inputs(model, request, page, above, -curvatures[above] / precision)
            target -= targets[above] * curvatures[above] / precision
        weight = curvature * precision / (precision + curvature)
        whiten(model.root, row, model.buffer)
        add_whitened(model.root, model.buffer, weight, model.step)
        add_scaled(model.step, weight * (target - dot(row, model.parameters)), model.parameters)
        precision += curvature


@kernel
def _describe_places(model: ChoiceModel, page: Ints, clicked: Ints) -> None:
    scale = math.sqrt(_HABIT_VARIANCE * model.ridge)  # so that the ridge holds back w alone
    clicks = last_click = 0
    for place in range(len(page)):
        z = (
            1.0 * (place == 0),
            -math.log(place + 1),
            1.0,  # for her overall rate of clicks
            1.0 * (clicks > 0),
            math.log(1 + clicks),
            math.log(place - last_click) if clicks else 0.0,  # the distance from the latest click
        )
        for entry in range(model.places.shape[1]):
            model.places[place, entry] = scale * z[entry]
        if holds(clicked, page[place]):
            clicks, last_click = clicks + 1, place


@kernel
def _add_inputs(model: ChoiceModel, request: Request, page: Ints, place: int, scale: float) -> None:
    """Add a multiple of the place's (x, z) to `model.gradient`."""
    n_features = len(model.weights())
    add_row(request, page[place], scale, model.gradient[:n_features])
    add_scaled(model.places[place], scale, model.gradient[n_features:])


@kernel
def _fit_level(logits: Floats, page: Ints, clicked: Ints) -> tuple[float, float]:
    """The likeliest u and the loss there, by Newton steps that are damped against cycling."""
    level = loss = 0.0
    for _ in range(100):
        slope, precision = -level / _LEVEL_VARIANCE, 1 / _LEVEL_VARIANCE
        loss = level * level / (2 * _LEVEL_VARIANCE)
        for place in range(len(page)):
            chance = _chance(logits[place] + level)
            residual = holds(clicked, page[place]) - chance
            slope, precision = slope + residual, precision + chance * (1 - chance)
            loss -= math.log1p(-abs(residual))
        step = slope / precision
        level += math.copysign(math.log1p(abs(step)), step)
        if abs(step) < 1e-4:
            break
    return level, loss


@kernel
def _chance(logit: float) -> float:
    return 1 / (1 + math.exp(-min(max(logit, -_SUREST), _SUREST)))
