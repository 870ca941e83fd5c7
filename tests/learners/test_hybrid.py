import numpy as np
import pandas as pd
import pytest

from regretlab import replay
from regretlab.environments.users.logged import Logged
from regretlab.learners.common.chains import empty_chains
from regretlab.learners.hybrid import network, votes
from regretlab.learners.hybrid.closeness import closeness_for
from regretlab.learners.hybrid.config import Hybrid
from regretlab.learners.hybrid.memory import empty_memory
from regretlab.learners.hybrid.softmax import to_gradients
from regretlab.learners.markov import Markov
from regretlab.simulator.name_features import COUNT
from regretlab.simulator.protocols import Description, Request
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests.harness import play, search_log, searchers


def gradients_by_finite_differences(function, array):
    gradients, level = np.zeros_like(array), function()
    for index in np.ndindex(array.shape):
        array[index] += 1e-7
        gradients[index] = (function() - level) / 1e-7
        array[index] -= 1e-7
    return gradients


@pytest.mark.parametrize("capacity", [1, 7, 1000])
def test_a_chain_recalls_what_a_search_of_all_entries_finds(capacity):
    rng, chains, buffer = np.random.default_rng(0), empty_chains(3, capacity), np.empty(5, np.int64)
    keys = rng.integers(3, size=300)
    for entry, key in enumerate(keys):
        chains.add(key, entry)
        oldest, asked, moment = (
            max(0, entry + 1 - capacity),
            keys[entry // 2],
            rng.integers(entry + 2),
        )
        expected = [n % capacity for n in range(oldest, moment) if keys[n] == asked][::-1][:5]
        assert chains.recall(asked, oldest, moment, buffer).tolist() == expected


def test_the_choices_slopes_match_finite_differences():
    scores = np.random.default_rng(0).normal(size=6)
    expected = gradients_by_finite_differences(
        lambda: scores[0] - np.logaddexp.reduce(scores), scores
    )
    to_gradients(scores)
    assert scores == pytest.approx(expected, abs=1e-5)


def test_the_networks_gradient_matches_finite_differences():
    rng, hidden = np.random.default_rng(0), np.empty(network.UNITS)
    net, x = network.untrained_network(40, rng), rng.normal(size=40)
    net = network.Network(*(array.astype(float) for array in net))  # for exact differences
    units, direct, outer = net.weights[:-2], net.weights[-2], net.weights[-1, : network.UNITS]

    def output():
        return direct @ x + outer @ np.maximum(0, units @ x)

    assert network.output(net.weights, x, hidden) == pytest.approx(output())
    net.add_gradient(x, hidden, 2.0)
    expected = 2 * gradients_by_finite_differences(output, net.weights)
    assert net.gradient == pytest.approx(expected, abs=1e-5)


def test_it_learns_what_only_the_last_two_names_together_tell():
    rng, rows = np.random.default_rng(0), []
    for user in range(600):
        first, second = rng.integers(4, size=2)
        names = f"a{first}", f"b{second}", f"c{(first + second) % 4}"
        rows += [(user, name, user, name[0] == "c") for name in names]
    hybrid, markov = (play(search_log(rows), Logged(), one) for one in (Hybrid(), Markov()))
    assert np.mean(hybrid["rank"][300:] == 1) > 0.95
    assert np.mean(markov["rank"][300:] == 1) < 0.4


def test_the_end_of_a_log_changes_no_earlier_step():
    rng, names = np.random.default_rng(0), [f"n{number}" for number in range(40)]
    rows = [(rng.integers(20), rng.choice(names), time) for time in range(600)]
    whole, cut = (play(search_log(part, names), Logged(), Hybrid()) for part in (rows, rows[:400]))
    assert whole["rank"][:400].tolist() == cut["rank"].tolist()


@pytest.mark.parametrize(("memory", "delay"), [(10**6, 0), (10**6, 60), (200, 600)])
def test_it_beats_markov_with_late_feedback_and_a_short_memory(memory, delay):
    conditions = Conditions(delivery=Delivery(delay))
    hybrid, markov = (
        play(searchers(), Logged(), one, conditions, steps=5000, k=10)["dcg_regret"].mean()
        for one in (Hybrid(memory=memory), Markov())
    )
    assert hybrid < markov - 0.02


def test_closeness_follows_its_formula():
    world = Description(k=1, n_features=COUNT + 1, n_users=1, n_items=4, max_candidates=4)
    features, history = np.zeros((4, COUNT + 1)), np.array([0, 1])
    features[:, COUNT] = counts = np.array([1.0, 3.0, 2.5, 0.0])
    memory, table = empty_memory(world, 10), votes.empty_votes(4)
    memory.firsts[:3] = 0, 700, 900
    ages = np.log([1100, 400, 200, 100])
    for name in range(4):
        table.cast(name, votes.HABIT, 1.0)
    request = Request(
        id=0, time=0.0, user=0, candidates=np.arange(4), features=features, history=history
    )
    closeness_for(world).vote(request, memory, 1000, table)
    expected = [
        1 / (slack + abs(values - values[latest].mean()))
        for values, slack in ((counts, 0.1), (ages, 0.05))
        for latest in ([1], [0, 1])
    ]
    assert table.columns[votes.AS_POPULAR :] == pytest.approx(np.array(expected), rel=1e-4)


def test_items_that_join_the_catalogue_do_not_teach_it_to_favour_rare_ones():
    rng, rows = np.random.default_rng(0), np.arange(3000)
    items = np.where(rng.random(3000) < 0.3, 100 + rows, rng.integers(20, size=3000))
    log = pd.DataFrame({"user": rows // 10, "item": items, "time": rows // 10})
    summary = replay(log, learner="hybrid,popularity", seeds=1, utility=False).summary
    hybrid, popularity = 1 - summary["dcg_regret"]
    assert hybrid > 0.96 * popularity
