"""The `fit` command: fits click models to an impression log, and tabulates how well they do."""

import numpy as np
import pandas as pd

from regretlab.environments.impressions.candidates import Candidates
from regretlab.environments.impressions.click_model import predict
from regretlab.environments.impressions.world import FittedQueries
from regretlab.experiments.offpolicy.doubts import DETERMINISTIC, WARNINGS
from regretlab.experiments.offpolicy.tables import Outcome


def fit_models(candidates: Candidates) -> Outcome:
    log, fitted = candidates.log, FittedQueries.of(candidates)
    contest, chosen = fitted.contest, fitted.model_name
    models = pd.DataFrame(
        [(name, *one[:2], name == chosen) for name, one in contest.judgements.items()],
        columns=["model", "log_likelihood", "perplexity", "chosen"],
    )
    positions = pd.concat(
        pd.DataFrame({"model": name, "position": contest.positions} | one.by_position)
        for name, one in contest.judgements.items()
    ).assign(observed=np.tile(contest.observed, len(models)))
    tables = {"models": models, "positions": positions, "attractions": _attractions(fitted)}
    headline = f"The click model {chosen} fits best."
    if log.is_deterministic:
        reason, remedy = WARNINGS[DETERMINISTIC]
        headline = f"Cannot tell from this log how people read: {reason}. {remedy}"
    return Outcome(
        tables | ({"segments": _segments(fitted)} if log.segments else {}),
        f"{log.source}: {log.size}.",
        [headline, *contest.in_words(chosen)],
        log.notes,
        {"log": [log.digest]},
    )


def _attractions(fitted: FittedQueries) -> pd.DataFrame:
    """For each query and item: showings, clicks, and the fitted chance of a click if examined."""
    log, situations = fitted.candidates.log, fitted.candidates.situations
    pairs, rows = situations.pairs, situations.rows_of_slots(log)
    table = {
        "query": np.array(log.query_ids.texts, object)[log.pair_queries[pairs]],
        "item": np.array(log.item_ids.texts, object)[log.pair_items[pairs]],
        "shown": np.bincount(rows, minlength=len(pairs)),
        "clicked": np.bincount(rows[log.clicks], minlength=len(pairs)),
        "attraction": fitted.user.attraction,
    }
    firsts = situations.requests[situations.of_row]
    for name, (texts, codes) in (log.context | log.segments).items():
        table[f"{name}_value" if name in table else name] = np.array(texts, object)[codes[firsts]]
    return pd.DataFrame(table)


def _segments(fitted: FittedQueries) -> pd.DataFrame:
    """Observed and fitted clicks per request by segment, with slots weighted as in the fit."""
    log = fitted.candidates.log
    chances = predict(fitted.user, log, fitted.candidates.situations.rows_of_slots(log)).click
    clicks = [
        np.bincount(log.requests, log.cell_counts.weights * one) for one in (log.clicks, chances)
    ]
    rows = [
        (name, label, int(is_kept.sum()), *(one[is_kept].mean() for one in clicks))
        for name, label, is_kept in log.each_segment()
    ]
    return pd.DataFrame(rows, columns=["segment", "value", "requests", "observed", "fitted"])
