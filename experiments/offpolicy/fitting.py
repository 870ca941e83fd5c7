"""Fits the click models to a log, and tabulates how they did."""

import numpy as np
import pandas as pd

from regretlab.environments.impressions.fitting import CLICK_MODELS
from regretlab.environments.impressions.judging import (
    Judgement,
    best_first,
    doubts_about,
    fit_in_words,
    judge,
    split,
)
from regretlab.environments.impressions.world import Candidates
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.experiments.offpolicy.tables import Outcome


def fit_models(candidates: Candidates) -> Outcome:
    log, features = candidates.log, candidates.matrix
    training, held_out = split(log)
    judgements = judge(training, held_out, features)
    ranked = best_first(judgements)
    chosen = ranked[0].model
    models = pd.DataFrame(
        [(*one[:3], one.model == chosen) for one in judgements],
        columns=["model", "log_likelihood", "perplexity", "chosen"],
    )
    attractions = pd.DataFrame(
        {
            "query": np.array(log.query_ids.texts, object)[log.pair_queries],
            "item": np.array(log.item_ids.texts, object)[log.pair_items],
            "shown": np.bincount(log.pairs, minlength=log.n_pairs),
            "clicked": np.bincount(log.pairs[log.clicks], minlength=log.n_pairs),
            "attraction": CLICK_MODELS[chosen](log, features).attraction,
        }
    )
    positions = pd.concat([_by_position(one, held_out) for one in judgements])
    return Outcome(
        {"models": models, "positions": positions, "attractions": attractions},
        f"{log.source}: {log.size}.",
        [f"The click model {chosen} fits best.", *fit_in_words(chosen, ranked, held_out)],
        [*log.notes, *doubts_about(log)],
        {"log": [log.digest]},
    )


def _by_position(judgement: Judgement, held_out: Impressions) -> pd.DataFrame:
    slots = pd.DataFrame(
        {
            "position": held_out.positions + 1,
            "examined": judgement.predictions.examined,
            "fitted": judgement.predictions.click,
            "observed": held_out.clicks,
        }
    )
    means = slots.groupby("position", as_index=False).mean()
    means.insert(0, "model", judgement.model)
    return means
