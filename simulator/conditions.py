"""The settings that the step loop obeys, such as delays and patience, and its state at step 0."""

import dataclasses

import numpy as np

from regretlab.simulator import loop
from regretlab.simulator.clock import Clock
from regretlab.simulator.controls import new_controls
from regretlab.simulator.corruption import Corruption
from regretlab.simulator.online_ndcg import DEPTH, DISCOUNT, OnlineNdcg
from regretlab.simulator.patience import Patience
from regretlab.simulator.pending import Pending
from regretlab.simulator.protocols import Description, Ints
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.rng import key_for, skipped
from regretlab.simulator.timeline import CHUNK, Delivery


@dataclasses.dataclass(frozen=True)
class Conditions:
    seed: int = 0
    delivery: Delivery = Delivery()  # noqa: RUF009
    patience: int = 0
    expects: float = 0.25
    corrupt: float = 0.0  # the share of answers that are as bad as they can be
    longest_batch: int = CHUNK  # 1 runs event by event, with the same results
    sample: float = 1.0  # the share of the steps that is recorded
    warm_up: int = 0  # steps that online NDCG leaves out
    discount: float = DISCOUNT
    test_steps: tuple[int, ...] = ()  # after which to take held-out NDCG, if not the usual


def initial_state(
    conditions: Conditions,
    description: Description,
    *,
    by_labels: bool,
    ranks_all: bool,
    is_steered: bool,
    pending: Pending,
    clock: Clock,
    counts: Ints,
    active: Ints,
) -> loop.LoopState:
    """The loop's state before its first request. The last four arguments become fields of it.

    `by_labels`: the user goes by labels, not utility. `ranks_all`: unrecorded steps are ranked too.
    `is_steered`: the caller may choose pages.
    """
    order, heap = np.empty((2, description.max_candidates), np.int64)
    ties = skipped(key_for(conditions.seed, "ties"), description.first_request)
    poor_in_a_row = np.zeros(description.n_users, np.int64)
    return loop.LoopState(
        k=description.k,
        depth=description.k if description.feedback == "ranking" else description.page_size,
        records_rank="catalogue" in description.offers,
        has_one_label={"catalogue", "logged_choices"} <= description.offers,
        online=OnlineNdcg(
            float(conditions.discount), conditions.warm_up, np.array([0.0, 1]), np.empty(DEPTH)
        ),
        sample=loop.Sample(float(conditions.sample), key_for(conditions.seed, "sample"), ranks_all),
        ranking=Ranking(np.empty(0), ties, order, heap, np.zeros(2, np.int64)),
        patience=Patience(conditions.patience, float(conditions.expects), poor_in_a_row),
        corruption=Corruption(
            float(conditions.corrupt),
            key_for(conditions.seed, "corruption"),
            by_labels,
            *np.empty((2, description.k), np.int64),
        ),
        pending=pending,
        clock=clock,
        controls=new_controls(description.max_candidates * is_steered),
        counts=counts,
        active=active,
    )
