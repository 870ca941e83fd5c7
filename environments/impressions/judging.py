"""Model selection: fits each click model to 3/4 of a log, and ranks by held-out likelihood."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from regretlab.environments.impressions.click_model import Predictions, predict
from regretlab.environments.impressions.fitting import CLICK_MODELS
from regretlab.environments.impressions.priors import Prior
from regretlab.environments.readers.impressions.dataset import Flags, Impressions
from regretlab.environments.readers.text import counted
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.rng import generator

_HELD_OUT_ONE_IN = 4
_WITHOUT_CLICKS_ABOVE = ("rank-ctr", "pbm")  # the models that need no whole page
_MOST_GAPS = 0.05  # if a larger share of pages lacks positions, only those models compete


class Judgement(NamedTuple):
    log_likelihood: float
    perplexity: float
    clicks: float  # predicted clicks per request
    by_position: dict[str, Floats]  # predicted rates of examination and of clicks


@dataclass(frozen=True)
class Contest:
    judgements: dict[str, Judgement]  # by model
    ranking: list[str]  # the models that suit the log, the best first
    chance_of_upset: float  # the chance that the second model is truly better than the first
    # Of the held-out requests:
    n_requests: int
    clicks: float  # observed clicks per request
    positions: Ints
    observed: Floats  # the click rate at each of `positions`

    @classmethod
    def of(cls, log: Impressions, prior: Prior) -> Self:
        is_held_out = _held_out(log)
        training, held_out = log.take(~is_held_out), log.take(is_held_out)
        weights = log.cell_counts.weights[is_held_out[log.requests]]
        judgements, by_unit = {}, {}
        units = held_out.units[held_out.requests]
        for name, fit in CLICK_MODELS.items():
            predictions = predict(fit(training, prior), held_out)
            judgements[name], terms = _judge(predictions, held_out, weights)
            by_unit[name] = sums_by(units, terms)
        has_gaps = log.positions[log.starts[1:] - 1] >= np.diff(log.starts)
        suited = _WITHOUT_CLICKS_ABOVE if has_gaps.mean() > _MOST_GAPS else CLICK_MODELS
        ranking = sorted(suited, key=lambda name: -round(judgements[name].log_likelihood, 12))
        leads = by_unit[ranking[0]] - by_unit[ranking[1]]
        upset = ndtr(-leads.mean() * math.sqrt(len(leads)) / leads.std()) if leads.std() else 0.5
        observed = (
            np.unique(held_out.positions) + 1,
            _by_position(held_out.clicks, held_out, weights),
        )
        clicks = (weights * held_out.clicks).sum() / held_out.n_requests
        return cls(judgements, ranking, float(upset), held_out.n_requests, clicks, *observed)

    def in_words(self, name: str) -> list[str]:
        """Sentences for the report on how well the named model fits."""
        own, rival = self.judgements[name], next(one for one in self.ranking if one != name)
        sentences = [
            f"On {counted(self.n_requests, 'held-out request')}, the click model {name} has a "
            f"log-likelihood of {own.log_likelihood:.4f} a slot, against "
            f"{self.judgements[rival].log_likelihood:.4f} for the best other, {rival}. It predicts "
            f"{own.clicks:.3g} clicks a request, where there were {self.clicks:.3g}."
        ]
        if own.log_likelihood <= self.judgements["rank-ctr"].log_likelihood:
            sentences.append(
                "It predicts no better than the position alone does, so the log says little about "
                "which items people like."
            )
        if len(self.ranking) < len(self.judgements):
            sentences.append(
                f"The log does not hold whole pages, so only {' and '.join(self.ranking)} could be "
                "chosen. The other models need the clicks above each slot."
            )
        return sentences


def _held_out(log: Impressions) -> Flags:
    if log.n_requests < _HELD_OUT_ONE_IN:
        raise InputError(
            f"{log.source}: has {log.size}. Every fourth request is held out to judge the click "
            "models, so they need at least four."
        )
    if not log.clicks.any():
        raise InputError(f"{log.source}: has no click to fit a click model to.")
    numbers = np.arange(log.n_requests)
    if len(log.pairs) == log.n_requests:  # every fourth row could be all of one position
        numbers = generator(0, "held out").permutation(numbers)
    return numbers % _HELD_OUT_ONE_IN == _HELD_OUT_ONE_IN - 1


def _judge(predictions: Predictions, log: Impressions, weights: Floats) -> tuple[Judgement, Floats]:
    """Score predictions, weighted as in the fit. Also returns each shown item's log-likelihood."""
    given_above, alone = (np.log(np.where(log.clicks, one, 1 - one)) for one in predictions[:2])
    shares = {"examined": predictions.examined, "fitted": predictions.click}
    judgement = Judgement(
        float(np.average(given_above, weights=weights)),
        float(np.exp(-_by_position(alone, log, weights)).mean()),
        float((weights * predictions.click).sum() / log.n_requests),
        {name: _by_position(one, log, weights) for name, one in shares.items()},
    )
    return judgement, weights * given_above


def _by_position(values: np.ndarray, log: Impressions, weights: Floats) -> Floats:
    totals = sums_by(log.positions, weights)
    return sums_by(log.positions, weights * values)[totals > 0] / totals[totals > 0]
