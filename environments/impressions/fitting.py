"""Fits the six click models. Chuklin, Markov and de Rijke, Click Models for Web Search, 2015.
A *pair* is a query with an item, and its *attraction* is the chance of a click if examined."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretlab.environments.impressions.click_model import ClickModel, model_of
from regretlab.environments.impressions.examination import Examination
from regretlab.environments.impressions.priors import PairCounts, Prior, logistic, logit, rate
from regretlab.environments.readers.impressions.cell_counts import numbered
from regretlab.environments.readers.impressions.dataset import Flags, Impressions
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints

EM_UPDATES = 50
_DBN_UPDATES, _UPDATES_PER_PRIOR, _MOMENTUM = 80, 10, 0.9


def rank_ctr(log: Impressions, prior: Prior) -> ClickModel:
    """Rank-based click-through rate: clicks depend on the position alone."""
    rates = rate(_by_position(log, log.clicks), _by_position(log, 1))
    attraction = np.full(log.n_pairs, rates.max())
    return model_of(log, attraction, examination=rates[:, None] / rates.max())


def dcm(log: Impressions, prior: Prior) -> ClickModel:
    """Dependent click model: the user reads on after a click with a chance set by its position."""
    attraction, is_last = _cascade(log, prior)
    going_on = rate(_by_position(log, log.clicks & ~is_last), _by_position(log, log.clicks))
    return model_of(log, attraction, after_click=going_on)


def sdbn(log: Impressions, prior: Prior) -> ClickModel:
    """Simplified DBN: the user reads down to her last click, whose item satisfied her."""
    attraction, is_last = _cascade(log, prior)
    return model_of(
        log, attraction, satisfaction=prior.estimate(_pair_counts(log, is_last, log.clicks))
    )


def pbm(log: Impressions, prior: Prior) -> ClickModel:
    """Position-based model: each position has a chance of being examined, whatever is clicked."""
    attraction, examination = _by_place(log, prior, log.positions, 1)
    return model_of(log, attraction, examination=examination)


def ubm(log: Impressions, prior: Prior) -> ClickModel:
    """User browsing model: examination depends on the position and on that of the latest click."""
    size = log.page_length
    attraction, examination = _by_place(log, prior, log.positions * size + log.click_above, size)
    return model_of(log, attraction, examination=examination)


def dbn(log: Impressions, prior: Prior) -> ClickModel:
    """Dynamic Bayesian network: the user reads on until an item satisfies her, or she gives up."""
    attraction, satisfaction, going_on = (_textbook_dbn if prior.fixed else _dbn)(log, prior)
    return model_of(
        log, attraction, satisfaction=satisfaction, after_click=going_on, after_skip=going_on
    )


# The simplest first, so that it wins a tie.
CLICK_MODELS: dict[str, Callable[[Impressions, Prior], ClickModel]] = {
    "rank-ctr": rank_ctr,
    "dcm": dcm,
    "sdbn": sdbn,
    "pbm": pbm,
    "ubm": ubm,
    "dbn": dbn,
}


def _pair_counts(log: Impressions, successes: Any, chances: Any) -> PairCounts:
    return PairCounts.of(log.pairs, log.n_pairs, successes, chances, log.cell_counts.weights)


def _by_pair(log: Impressions, counts: Any) -> Floats:
    return sums_by(log.pairs, log.cell_counts.weights * counts, log.n_pairs)


def _by_position(log: Impressions, counts: Any) -> Floats:
    return sums_by(log.positions, log.cell_counts.weights * counts, log.page_length)


def _cascade(log: Impressions, prior: Prior) -> tuple[Floats, Flags]:
    """Attractions if pages are read to their last click (if any), and flags for those clicks."""
    clicked = np.where(log.clicks, log.positions, -1)
    last = np.maximum.reduceat(clicked, log.starts[:-1])[log.requests]
    is_read = (log.positions <= last) | (last < 0)
    return prior.estimate(_pair_counts(log, log.clicks, is_read)), log.positions == last


def _by_place(log: Impressions, prior: Prior, places: Ints, width: int) -> tuple[Floats, Floats]:
    """Fit P(click) = attraction[pair]·examination[place], with `width` places to a position."""
    n_places, weights = log.page_length * width, log.cell_counts.weights
    cells, of_slot = numbered(log.pairs * n_places + places)
    pair, place = np.divmod(cells, n_places)
    shown, clicked = sums_by(of_slot, weights), sums_by(of_slot, weights * log.clicks)
    if not prior.fixed:
        examination = Examination.by_position(log, prior.seed).chances.repeat(width)
        if width > 1:
            examination = Examination(pair, place, shown, clicked, examination).chances
        examination = examination.clip(max=1)
        attraction = prior.estimate(_pair_counts(log, log.clicks, examination[places]))
        return attraction, examination.reshape(-1, width)
    # The textbook's EM, in which slots that are alike are updated as one.
    pair_counts, trials = _pair_counts(log, log.clicks, 1), sums_by(place, shown, n_places)
    attraction, examination = np.full(log.n_pairs, 0.5), np.full(n_places, 0.5)
    for _ in range(EM_UPDATES):
        attracts, examines = attraction[pair], examination[place]
        skipped = (shown - clicked) / (1 - attracts * examines)
        attracted = sums_by(pair, clicked + skipped * attracts * (1 - examines), log.n_pairs)
        examined = sums_by(place, clicked + skipped * examines * (1 - attracts), n_places)
        attraction = prior.estimate(pair_counts._replace(successes=attracted))
        examination = rate(examined, trials)
    return attraction, examination.reshape(-1, width)


def _textbook_dbn(log: Impressions, prior: Prior) -> tuple[Floats, Floats, float]:
    attraction, satisfaction, going_on = *np.full((2, log.n_pairs), 0.5), 0.5
    shown, clicked = _by_pair(log, 1), _by_pair(log, log.clicks)
    beta = prior.beta(_pair_counts(log, log.clicks, 1))
    for _ in range(EM_UPDATES):
        examined, satisfied, going_on = _dbn_step(log, attraction, satisfaction, going_on)
        unexamined = shown - _by_pair(log, examined)
        attraction = beta.posterior(clicked + unexamined * attraction, shown)
        satisfaction = beta.posterior(_by_pair(log, satisfied), clicked)
    return attraction, satisfaction, going_on


def _dbn(log: Impressions, prior: Prior) -> tuple[Floats, Floats, float]:
    """Fit the DBN by EM from the simplified DBN. Momentum saves hundreds of updates."""
    attraction, is_last = _cascade(log, prior)
    stops, clicked = _pair_counts(log, is_last, log.clicks), _by_pair(log, log.clicks)
    # Expected counts vary less than observed ones, so they would make the prior too strong.
    satisfying = prior.beta(stops)
    ahead = fitted = np.concatenate([attraction, satisfying.posterior(*stops[:2]), [0.99]])
    for update in range(_DBN_UPDATES):
        attraction, satisfaction = np.split(ahead[:-1], 2)
        examined, satisfied, going_on = _dbn_step(log, attraction, satisfaction, ahead[-1])
        if update % _UPDATES_PER_PRIOR == 0:
            attracting = prior.beta(_pair_counts(log, log.clicks, examined))
            means = prior.given(attraction).beta(_pair_counts(log, satisfied, log.clicks)).means
            satisfying = satisfying._replace(means=means)
        attraction = attracting.posterior(clicked, _by_pair(log, examined))
        satisfaction = satisfying.posterior(_by_pair(log, satisfied), clicked)
        before, fitted = fitted, np.concatenate([attraction, satisfaction, [going_on]])
        ahead = logistic(logit(fitted) + _MOMENTUM * (logit(fitted) - logit(before)))
    return attraction, satisfaction, going_on


def _dbn_step(
    log: Impressions, attraction: Floats, satisfaction: Floats, going_on: float
) -> tuple[Floats, Floats, float]:
    examined, satisfied, went_on, could_go_on = _dbn_expectations(
        log.starts, log.pairs, log.clicks, attraction, satisfaction, going_on
    )
    return examined, satisfied, float(rate(went_on, could_go_on))


@kernel
def _dbn_expectations(
    starts: Ints, pairs: Ints, clicks: Flags, attraction: Floats, satisfaction: Floats, on: float
) -> tuple[Floats, Floats, float, float]:
    """The DBN's E-step, where `on` is the chance of reading on. Returns each shown item's chances
    of being examined and of satisfying, and the expected times that she read on, and could have."""
    looked, satisfied = np.zeros(len(pairs)), np.zeros(len(pairs))
    went_on = could_go_on = 0.0
    # The chance of no click from this slot down, if she examines it.
    quiet = np.empty(len(pairs) + 1)
    for request in range(len(starts) - 1):
        start, end = starts[request], starts[request + 1]
        last, quiet[end] = end - 1, 1.0
        while last >= start and not clicks[last]:
            quiet[last] = (1 - attraction[pairs[last]]) * (1 - on + on * quiet[last + 1])
            last -= 1
        examined = 1.0
        for slot in range(start, end):
            pair, unsatisfied = pairs[slot], examined
            looked[slot] = examined
            if slot >= last:
                stays_quiet = 1 - on + on * quiet[slot + 1]
                if slot == last:
                    unsatisfied = (1 - satisfaction[pair]) * stays_quiet
                    unsatisfied /= unsatisfied + satisfaction[pair]
                    satisfied[slot] = 1 - unsatisfied
                examined = unsatisfied * on * quiet[slot + 1] / stays_quiet
            if slot < end - 1:
                went_on, could_go_on = went_on + examined, could_go_on + unsatisfied
    return looked, satisfied, went_on, could_go_on
