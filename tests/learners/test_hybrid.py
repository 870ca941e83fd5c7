import numpy as np
import pandas as pd
import pytest

from regretlab import replay, start_learner
from regretlab.environments.users.logged import Logged
from regretlab.learners.common.chains import empty_chains
from regretlab.learners.hybrid import network, trends, votes
from regretlab.learners.hybrid.closeness import closeness_for
from regretlab.learners.hybrid.config import Hybrid
from regretlab.learners.hybrid.memory import empty_memory
from regretlab.learners.hybrid.softmax import to_gradients
from regretlab.learners.markov import Markov
from regretlab.simulator.name_features import COUNT
from regretlab.simulator.protocols import Description, Request
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests.harness import play, search_log, searchers, simulate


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
    assert table.columns[votes.AS_POPULAR : votes.PEERS] == pytest.approx(
        np.array(expected), rel=1e-4
    )


def test_items_that_join_the_catalogue_do_not_teach_it_to_favour_rare_ones():
    rng, rows = np.random.default_rng(0), np.arange(3000)
    items = np.where(rng.random(3000) < 0.3, 100 + rows, rng.integers(20, size=3000))
    log = pd.DataFrame({"user": rows // 10, "item": items, "time": rows // 10})
    summary = replay(log, learner="hybrid,popularity", seeds=1, utility=False).summary
    hybrid, popularity = 1 - summary["dcg_regret"]
    assert hybrid > 0.96 * popularity


def last_votes(rows, column, names):
    """The sums of the votes on which the log's last row was ranked."""
    table = simulate(search_log(rows), Logged(), Hybrid())[0].learner.evidence.votes
    ids = [sorted({row[1] for row in rows}).index(name) for name in names]
    return np.expm1([table.columns[column, table.rows[i]] * (table.rows[i] >= 0) for i in ids])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (votes.OWN_SINCE, [4, 2, 2]),
        (votes.OWN_DUE, [4 * 4 / 4, 4 * 2 / 8, 0]),
        (votes.OWN_REGULAR, [6 * 2 / 5, 6 * 2 / 6, 6 * 1 / 3]),
        (votes.OWN_LATELY, 3 * np.array([0.7**2 + 0.7**3, 0.7 + 0.7**4, 0.7])),
    ],
)
def test_the_rhythm_of_repurchases_is_as_worked_by_hand(column, expected):
    baskets = {0: "b", 2: "a", 6: "a", 8: "bc", 10: "z"}  # by day
    rows = [(0, name, day * 86_400) for day, basket in baskets.items() for name in basket]
    assert last_votes(rows, column, "abc") == pytest.approx(expected, rel=1e-4)


def test_peers_vote_by_the_square_of_what_they_share():
    paths = {1: "xab", 2: "by", 3: "qr", 0: "abz"}
    pairs = [(user, name) for user, path in paths.items() for name in path]
    rows = [(*pair, time) for time, pair in enumerate(pairs)]
    both, one = (1 + 0.95) ** 2, 1.0
    expected = 30 / (1 + both + one) * np.array([both * 0.93, one, 0])
    assert last_votes(rows, votes.PEERS, "xyr") == pytest.approx(expected, rel=1e-4)


def test_trends_are_fading_counts():
    rng = np.random.default_rng(0)
    users, names = rng.integers(60, size=400), rng.integers(4, size=400)
    rows = [(user, f"n{name}", 2000 * i) for i, (user, name) in enumerate(zip(users, names))]
    memory = simulate(search_log(rows), Logged(), Hybrid(memory=90))[0].learner.evidence.memory
    is_repeat = pd.DataFrame({"user": users, "name": names}).duplicated().to_numpy()
    for fall, peaks, counts in zip(trends.FALLS, memory.peaks, [1, 1, is_repeat, ~is_repeat]):
        expected = np.bincount(names, counts * np.exp(-fall * (400 - np.arange(400))))
        assert peaks - 400 * fall == pytest.approx(np.log(expected) + 1.5, rel=1e-4)


def test_late_feedback_meets_the_inputs_that_were_ranked_on():
    """Other users choose the same names, and she does herself, before each answer arrives."""

    class Witness:
        def start(self, world, rng):
            self.part, self.ranked, self.n_compared = start_learner("hybrid", world, rng), {}, 0

        def inputs(self, names):
            rows = self.part.state.choice.rows[:, :-1]  # the items' factors do learn meanwhile
            return {name: row.copy() for name, row in zip(names.tolist(), rows)}

        def score(self, request):
            scores = self.part.score(request)
            self.ranked[request.id] = self.inputs(self.part.state.shortlist)
            return scores

        def learn(self, request, feedback):
            self.part.learn(request, feedback)
            [(name, row)] = self.inputs(feedback.clicked).items()
            assert row[:-1] == pytest.approx(self.ranked[request.id][name][:-1], abs=1e-5)
            assert row[-1] == pytest.approx(self.ranked[request.id][name][-1], abs=0.02)
            self.n_compared += 1

    rng = np.random.default_rng(0)
    log = pd.DataFrame({"user": rng.integers(4, size=150), "item": rng.integers(9, size=150)})
    settings = {"catalogue": "whole", "delay": 9000, "seeds": 1, "utility": False}
    results = replay(log.assign(time=900 * log.index), learner=Witness, **settings)
    assert results.trained().n_compared > 130


def test_a_name_that_was_expected_and_not_chosen_counts_as_passed_over():
    rows = [(user, "a", user) for user in range(1, 30)]
    rows += [(0, name, 100 + time) for time, name in enumerate("bcz")]
    assert last_votes(rows, votes.PASSED, "a") == pytest.approx([1 / 2 + 1 / 2], rel=1e-4)
