"""Fits the six click models. Chuklin, Markov and de Rijke, Click Models for Web Search, 2015."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regretlab.environments.impressions.click_model import ClickModel, model_of
from regretlab.environments.impressions.priors import rate, rate_of_pairs
from regretlab.environments.readers.impressions.dataset import Flags, Impressions, numbered
from regretlab.simulator.arithmetic import sums_by
from regretlab.simulator.jit.compiling import kernel
from regretlab.simulator.protocols import Floats, Ints

EM_UPDATES = 50


def rank_ctr(log: Impressions, features: Floats | None) -> ClickModel:
    """Clicks depend on the position alone."""
    rates = rate(_by_position(log, log.clicks), _by_position(log))
    attraction = np.full(log.n_pairs, rates.max())
    return model_of(log, attraction, examination=rates[:, None] / rates.max())


def dcm(log: Impressions, features: Floats | None) -> ClickModel:
    """She reads down to her last click. Whether she goes on after one depends on its position."""
    attraction, is_last = _cascade(log, features)
    going_on = rate(_by_position(log, log.clicks & ~is_last), _by_position(log, log.clicks))
    return model_of(log, attraction, after_click=going_on)


def sdbn(log: Impressions, features: Floats | None) -> ClickModel:
    """She reads down to her last click, whose item satisfied her."""
    attraction, is_last = _cascade(log, features)
    satisfaction = rate_of_pairs(_by_pair(log, log.clicks), features)(_by_pair(log, is_last))
    return model_of(log, attraction, satisfaction=satisfaction)


def pbm(log: Impressions, features: Floats | None) -> ClickModel:
    """She examines each position with a chance of its own, whatever she clicks."""
    attraction, examination = _examination_em(log, log.positions, log.page_length, features)
    return model_of(log, attraction, examination=examination[:, None])


def ubm(log: Impressions, features: Floats | None) -> ClickModel:
    """That chance depends on the position, and on that of her latest click."""
    size = log.page_length
    places = log.positions * size + log.click_above
    attraction, examination = _examination_em(log, places, size * size, features)
    return model_of(log, attraction, examination=examination.reshape(size, size))


def dbn(log: Impressions, features: Floats | None) -> ClickModel:
    """She reads down until an item satisfies her, or she gives up."""
    attracting = rate_of_pairs(_by_pair(log), features)
    satisfying = rate_of_pairs(_by_pair(log, log.clicks), features)
    attraction, satisfaction, going_on = *np.full((2, log.n_pairs), 0.5), 0.5
    for _ in range(EM_UPDATES):
        attracted, satisfied, went_on, could_go_on = _dbn_expectations(
            log.starts, log.pairs, log.clicks, attraction, satisfaction, going_on
        )
        attraction, satisfaction = attracting(attracted), satisfying(satisfied)
        going_on = float(rate(went_on, could_go_on))
    return model_of(
        log, attraction, satisfaction=satisfaction, after_click=going_on, after_skip=going_on
    )


# The simplest first, so that it wins a tie. `features` have a row for each pair.
CLICK_MODELS: dict[str, Callable[[Impressions, Floats | None], ClickModel]] = {
    "rank-ctr": rank_ctr,
    "dcm": dcm,
    "sdbn": sdbn,
    "pbm": pbm,
    "ubm": ubm,
    "dbn": dbn,
}


def _by_pair(log: Impressions, counts: Any = None) -> Any:
    return sums_by(log.pairs, counts, log.n_pairs)


def _by_position(log: Impressions, counts: Any = None) -> Any:
    return sums_by(log.positions, counts, log.page_length)


def _cascade(log: Impressions, features: Floats | None) -> tuple[Floats, Flags]:
    """The attractions, and for each slot whether it is its page's last click."""
    clicked = np.where(log.clicks, log.positions, -1)
    last = np.maximum.reduceat(clicked, log.starts[:-1])[log.requests]
    is_read = (log.positions <= last) | (last < 0)
    attraction = rate_of_pairs(_by_pair(log, is_read), features)(_by_pair(log, log.clicks))
    return attraction, log.positions == last


def _examination_em(
    log: Impressions, places: Ints, n_places: int, features: Floats | None
) -> tuple[Floats, Floats]:
    """P(click) = attraction[pair]·examination[place]. Slots that are alike are updated as one."""
    cells, of_slot = numbered(log.pairs * n_places + places)
    pair, place = np.divmod(cells, n_places)
    shown, clicked = np.bincount(of_slot), sums_by(of_slot, log.clicks)
    attracting = rate_of_pairs(sums_by(pair, shown, log.n_pairs), features)
    trials = sums_by(place, shown, n_places)
    attraction, examination = np.full(log.n_pairs, 0.5), np.full(n_places, 0.5)
    for _ in range(EM_UPDATES):
        attracts, examines = attraction[pair], examination[place]
        skipped = (shown - clicked) / (1 - attracts * examines)
        attracted = sums_by(pair, clicked + skipped * attracts * (1 - examines), log.n_pairs)
        examined = sums_by(place, clicked + skipped * examines * (1 - attracts), n_places)
        attraction, examination = attracting(attracted), rate(examined, trials)
    return attraction, examination


@kernel
def _dbn_expectations(
    starts: Ints, pairs: Ints, clicks: Flags, attraction: Floats, satisfaction: Floats, on: float
) -> tuple[Floats, Floats, float, float]:
    """How often each pair attracted and satisfied her; how often she read `on`, and could have."""
    attracted, satisfied = np.zeros(len(attraction)), np.zeros(len(attraction))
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
            attracted[pair] += 1.0 if clicks[slot] else (1 - examined) * attraction[pair]
            if slot >= last:
                stays_quiet = 1 - on + on * quiet[slot + 1]
                if slot == last:
                    unsatisfied = (1 - satisfaction[pair]) * stays_quiet
                    unsatisfied /= unsatisfied + satisfaction[pair]
                    satisfied[pair] += 1 - unsatisfied
                examined = unsatisfied * on * quiet[slot + 1] / stays_quiet
            if slot < end - 1:
                went_on, could_go_on = went_on + examined, could_go_on + unsatisfied
    return attracted, satisfied, went_on, could_go_on
