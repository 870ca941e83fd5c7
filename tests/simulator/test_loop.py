import numpy as np
import pytest

from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.datasets import QueryTable
from regretlab.environments.users.alpha import Alpha
from regretlab.learners.perceptron import Perceptron
from regretlab.simulator.errors import RunError
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests.harness import play, simulate, small_queries
from tests.naive import NaivePerceptron, Spy, alpha_answer, discounts

MEASURES = ("utility_regret", "dcg_regret", "feedback_gain")


def one_query(features, labels):
    features, labels = np.array(features, float), np.array(labels, float)
    return Queries(QueryTable(features, labels, np.array([0, len(labels)]), ["q"]), np.ones(1))


@pytest.mark.parametrize(("gain", "dcg_regret"), [("linear", 2), ("exponential", 3)])
def test_one_step_worked_by_hand(gain, dcg_regret):
    # Shown: utilities 0, 1 of 0, 1, 2, 8. Seeing the 2 is not enough for α = 0.5; seeing the 8 is.
    source, g2 = one_query([[0], [1], [2], [8]], [0, 1, 2, 1]), 1 / np.log2(3)
    backwards = Spy(lambda request: -request.features[:, 0])
    [step] = play(source, Alpha(alpha=0.5), backwards, steps=1, k=2, gain=gain)
    assert step["utility_regret"] == pytest.approx(8 + 2 * g2 - g2) == step["feedback_gain"]
    assert step["dcg_regret"] == pytest.approx(dcg_regret)
    [step] = play(source, Alpha(alpha=0.2), backwards, steps=1, k=2)
    assert step["feedback_gain"] == pytest.approx(2 + g2 - g2)


@pytest.mark.parametrize(("features", "labels"), [([[1]], [2]), ([[1], [2]], [0, 0])])
def test_one_document_or_none_relevant_has_no_dcg_regret(features, labels):
    steps = play(one_query(features, labels), Alpha(), Perceptron(), steps=5)
    assert steps["dcg_regret"].tolist() == [0] * 5


@pytest.mark.parametrize("alpha", [0.1, 0.5, 1.0])
def test_every_step_is_informative_and_the_perceptron_stays_under_its_bound(alpha):
    source = small_queries()
    steps = play(source, Alpha(alpha=alpha), Perceptron(), steps=5000)
    assert (steps["feedback_gain"] >= alpha * steps["utility_regret"] - 1e-9).all()
    norms = np.linalg.norm(source.table.features, axis=1).reshape(len(source.table.ids), -1)
    radius = (-np.sort(-norms)[:, :5] @ discounts(5)).max()
    t = np.arange(1, 5001)
    mean_regret = steps["utility_regret"].cumsum() / t
    assert (
        mean_regret <= 2 * radius * np.linalg.norm(source.true_weights) / (alpha * t**0.5)
    ).all()
    assert mean_regret[-1] < mean_regret[49] / 5


def test_the_alpha_user_answers_as_the_definition_says():
    source, rng = small_queries(), np.random.default_rng(0)
    scores = rng.random((200, 15))
    spy = Spy(lambda request: scores[request.id])
    play(source, Alpha(alpha=0.6), spy, steps=200)
    for request_id, (features, feedback) in spy.learned.items():
        ranking = np.argsort(-scores[request_id])
        improved = alpha_answer(ranking, features @ source.true_weights, 0.6, discounts(5))
        assert feedback.improved.tolist() == improved.tolist()
        assert feedback.shown.tolist() == ranking[: len(feedback.shown)].tolist()
        assert len(feedback.shown) == max(5, np.flatnonzero(np.isin(ranking, improved))[-1] + 1)


@pytest.mark.parametrize("delay", [0, 20])
def test_a_plain_perceptron_gives_the_compiled_ones_regret(delay):
    conditions = Conditions(delivery=Delivery(delay))
    plain, compiled = (
        play(small_queries(), Alpha(noise=0.5), learner, conditions, steps=500)
        for learner in (NaivePerceptron(), Perceptron())
    )
    for measure in MEASURES:
        assert plain[measure] == pytest.approx(compiled[measure], abs=1e-12)


def test_all_learners_of_one_seed_meet_the_same_requests_and_noise():
    def met(scoring, seed):
        spy = Spy(scoring)
        steps = play(small_queries(), Alpha(alpha=1, noise=1), spy, steps=50, seed=seed)
        # At α = 1 her answer is the best by felt utility, whatever was shown.
        answers = [feedback.improved.tolist() for _, feedback in spy.learned.values()]
        return steps["time"].tolist(), np.array([*spy.features.values()]).tolist(), answers

    first = met(lambda request: request.features[:, 0], 3)
    assert first == met(lambda request: -request.features[:, 1], 3)
    for same_seed, other_seed in zip(first, met(lambda request: request.features[:, 0], 4)):
        assert same_seed != other_seed


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: np.full(15, np.nan), "not finite"),
        (lambda: np.full(15, np.inf), "not finite"),
        (lambda: np.zeros(14), "one score per candidate"),
    ],
)
def test_a_faulty_learner_fails_its_run_at_the_step(fault, cause):
    learner = Spy(lambda request: fault() if request.id == 6 else np.zeros(15))
    with pytest.raises(RunError, match=f"at step 7: .*{cause}"):
        play(small_queries(), Alpha(), learner, steps=10)


def test_a_learner_is_told_nothing_hidden():
    seen = []
    spy = Spy(lambda request: seen.extend(vars(request)) or np.zeros(15))
    simulate(small_queries(), Alpha(), spy, steps=1)
    assert not {"utility_spread", "grades", "true_weights"} & set(vars(spy.world))
    assert {name for name in seen if name[0] != "_"} == {
        *("id", "time", "user", "candidates", "history", "features")
    }
