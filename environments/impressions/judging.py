"""Judges click models on requests that they were not fitted to."""

from typing import NamedTuple

import numpy as np

from regretlab.environments.impressions.click_model import Predictions, predict
from regretlab.environments.impressions.fitting import CLICK_MODELS
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.environments.readers.text import counted
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats

_HELD_OUT_ONE_IN = 4
_SELDOM, _NOTABLE = 10, 0.05


class Judgement(NamedTuple):
    model: str
    log_likelihood: float
    perplexity: float
    predictions: Predictions  # of the held-out slots


def split(log: Impressions) -> tuple[Impressions, Impressions]:
    """The requests to fit to, and those that are held out."""
    if log.n_requests < _HELD_OUT_ONE_IN:
        raise InputError(
            f"{log.source}: has {log.size}. Every fourth request is held out to judge the click "
            "models, so they need at least four."
        )
    if not log.clicks.any():
        raise InputError(f"{log.source}: has no click to fit a click model to.")
    is_held_out = np.arange(log.n_requests) % _HELD_OUT_ONE_IN == _HELD_OUT_ONE_IN - 1
    return log.take(~is_held_out), log.take(is_held_out)


def judge(training: Impressions, held_out: Impressions, features: Floats | None) -> list[Judgement]:
    judgements, shown = [], np.bincount(held_out.positions)
    for name, fit in CLICK_MODELS.items():
        predictions = predict(fit(training, features), held_out)
        given_above, alone = (
            np.log(np.where(held_out.clicks, chances, 1 - chances)) for chances in predictions[:2]
        )
        by_position = np.bincount(held_out.positions, alone)[shown > 0] / shown[shown > 0]
        perplexity = float(np.exp(-by_position).mean())
        judgements.append(Judgement(name, float(given_above.mean()), perplexity, predictions))
    return judgements


def best_first(judgements: list[Judgement]) -> list[Judgement]:
    return sorted(judgements, key=lambda one: -round(one.log_likelihood, 12))


def fit_in_words(name: str, ranked: list[Judgement], held_out: Impressions) -> list[str]:
    """How well the model of this name fits. `ranked` is best first."""
    by_name = {one.model: one for one in ranked}
    own, rival = by_name[name], next(one for one in ranked if one.model != name)
    predicted, observed = (
        one.sum() / held_out.n_requests for one in (own.predictions.click, held_out.clicks)
    )
    sentences = [
        f"On {counted(held_out.n_requests, 'held-out request')}, the click model {name} has a "
        f"log-likelihood of {own.log_likelihood:.4f} a slot, against {rival.log_likelihood:.4f} "
        f"for the best other, {rival.model}. It predicts {predicted:.3g} clicks a request, where "
        f"there were {observed:.3g}."
    ]
    if own.log_likelihood <= by_name["rank-ctr"].log_likelihood:
        sentences.append(
            "It predicts no better than the position alone does, so the log says little about "
            "which items people like."
        )
    if held_out.has_gaps:
        sentences.append(
            "Some pages lack positions, and the models take no account of clicks that were there."
        )
    return sentences


def doubts_about(log: Impressions) -> list[str]:
    """What a held-out request cannot reveal, since it was chosen as the others were."""
    shown, doubts = np.bincount(log.pairs, minlength=log.n_pairs), []
    some_position = np.zeros(log.n_pairs, np.int64)
    some_position[log.pairs] = log.positions
    if log.page_length > 1 and (some_position[log.pairs] == log.positions).all():
        doubts.append(
            "The log never shows an item at two positions, so it cannot tell an item's appeal "
            "from that of its place. Do not trust the fitted user on any other ranking."
        )
    asked = np.bincount(log.queries) / np.diff(log.pair_starts) / log.n_requests
    if (share := asked[log.pair_queries[shown < _SELDOM]].sum()) > _NOTABLE:
        doubts.append(
            f"{share:.0%} of a request's candidates were shown fewer than {_SELDOM} times. Their "
            "attraction is mostly a guess, which a learner may exploit."
        )
    return doubts
