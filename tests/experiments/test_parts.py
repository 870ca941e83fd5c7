import numpy as np
import pytest

from regretlab import InputError, RunError, simulate, start_learner, start_user
from regretlab.environments.users.alpha import Alpha
from regretlab.environments.users.clicks import Clicks
from regretlab.environments.users.logged import Logged
from regretlab.learners import LEARNERS
from regretlab.simulator.simulation import Conditions
from regretlab.simulator.timeline import Delivery
from tests.harness import play, searchers, small_queries
from tests.naive import NaivePerceptron

LATE = Conditions(delivery=Delivery(10, loss=0.1))


class Wrapper:
    def __init__(self, spec):
        self.spec = spec

    def start(self, world, rng):
        self.inner = start_learner(self.spec, world, rng)

    def score(self, request):
        return self.inner.score(request)

    def learn(self, request, feedback):
        self.inner.learn(request, feedback)


class Presenting(Wrapper):
    def present(self, request, scores):
        return self.inner.present(request, scores)[0], None


class Unwrapped:
    """The built-in as it is, in the loop that runs in Python, which spares compiling another."""

    def measure(self, step):
        return 0


def assert_same_as_the_built_in(wrapper, name, environment, user):
    wrapped = play(environment, user, wrapper(name), LATE, steps=150)
    alone = play(environment, user, LEARNERS[name](), LATE, {"it": Unwrapped()}, steps=150)
    assert wrapped["dcg_regret"].tolist() == alone["dcg_regret"].tolist()


@pytest.mark.parametrize("name", ["perceptron", "pdgd", "dbgd", "ranking-svm"])
def test_a_wrapped_learner_gives_the_same_numbers(name):
    assert_same_as_the_built_in(Presenting, name, small_queries(), Clicks())


@pytest.mark.parametrize("name", ["bpr-fm", "markov"])
def test_a_learner_that_only_takes_notes_needs_no_present(name):
    assert_same_as_the_built_in(Wrapper, name, searchers(), Logged())


def test_a_learner_that_explores_must_show_its_own_page():
    with pytest.raises(RunError, match="dbgd explores, and learns only from a page of its own"):
        play(small_queries(), Clicks(), Wrapper("dbgd"), steps=20)


def test_a_part_can_be_given_other_features():
    class Doubling(Wrapper):
        def learn(self, request, feedback):
            self.inner.learn(request._replace(features=2 * request.features), feedback)

    doubling, naive = Doubling("perceptron"), NaivePerceptron()
    for learner in (doubling, naive):
        play(small_queries(), Alpha(), learner, steps=30)
    assert doubling.inner.state.weights == pytest.approx(2 * naive.weights)


def test_a_part_is_not_trusted_with_feedback_that_would_read_past_an_array():
    class Careless(Wrapper):
        def learn(self, request, feedback):
            self.inner.learn(request, feedback._replace(improved=np.arange(5) + 100))

    with pytest.raises(RunError, match="`improved` must hold distinct integer positions below 15"):
        play(small_queries(), Alpha(), Careless("perceptron"), steps=1)


def test_a_part_that_refuses_the_world_refuses_the_experiment():
    with pytest.raises(InputError, match="Wrapper cannot run here: its part markov refuses"):
        simulate(learner=Wrapper("markov"))


@pytest.mark.parametrize(
    ("spec", "user"), [("alpha,noise=1", Alpha(noise=1)), ("clicks", Clicks())]
)
def test_a_wrapped_user_gives_the_same_answers(spec, user):
    class Passing:
        def start(self, world, rng):
            self.inner = start_user(spec, world, rng)

        def answer(self, request, ranking, truth):
            return self.inner.answer(request, ranking, truth)

    wrapped, alone = (
        play(small_queries(), u, NaivePerceptron(), steps=60) for u in (Passing(), user)
    )
    assert np.array_equal(wrapped, alone)
