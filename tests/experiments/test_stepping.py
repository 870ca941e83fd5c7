"""`start` gives the steps that `simulate` and `replay` store, however the run is cut up."""

import gc
import itertools

import numpy as np
import pandas as pd
import pytest

import regretlab
from regretlab import InputError, Query, RunError

STEPS = 66
LATE = {"delay": 6, "loss": 0.2, "refresh": 3}


class Noisy:
    """It draws in `score`, so one call too many would show. It counts in its class."""

    answers = 0

    def start(self, world, rng):
        self.w, self.rng, self.seen = np.zeros(world.n_features), rng, {}

    def score(self, request):
        self.seen[request.id] = np.array(request.features), self.w.copy()
        return request.features @ self.w + self.rng.random(len(request.candidates))

    def learn(self, request, feedback):
        Noisy.answers += 1
        self.w += request.features[feedback.improved[0]] / Noisy.answers


class Explorer:
    def start(self, world, rng):
        self.learned = []

    def score(self, request):
        return np.zeros(len(request.candidates))

    def present(self, request, scores):
        return np.arange(5), request.id

    def learn(self, request, feedback):
        self.learned.append((request.id, feedback.memo))


class Crowd:
    """Its queries and arrivals depend on all that has happened."""

    def start(self, rng):
        self.count = 0

    def arrivals(self, rng):
        for second in itertools.count():
            yield second + 1 - 1 / (1 + self.count), 0

    def query(self, time, user, rng):
        self.count += 1
        features = rng.normal(size=(8, 3)) + self.count
        return Query(features, features[:, 0], features[:, 1] > self.count)

    def answered(self, request, feedback):
        self.count += int(feedback.improved[0])


class Doubling:
    """Its integer overflows at step 64, which only Python survives."""

    def start(self, world, rng):
        self.w, self.n = np.zeros(world.n_features), 1

    def score(self, request):
        return request.features @ self.w

    def learn(self, request, feedback):
        self.n *= 2
        self.w += request.features[feedback.improved[0]] - request.features[feedback.shown[0]]


def baskets():
    rng = np.random.default_rng(0)
    times = np.arange(STEPS) // 6
    items = np.concatenate([rng.permutation(25)[:6] for _ in range(STEPS // 6)])
    return pd.DataFrame({"user": times % 4, "item": items, "time": times})


def stored(settings):
    command = regretlab.replay if "log" in settings else regretlab.simulate
    return command(seeds=[3], progress=False, **settings)


ON_LOG = {"log": baskets(), "utility": False}
CASES = {
    "late": {"learner": "perceptron", "drift": 1, "warm_up": 10, **LATE},
    "patience": {"learner": "pdgd", "people": 9, "patience": 2, "expects": 0.8, **LATE},
    "plain": {"learner": Noisy, "drift": 1, "drift_over": 20, **LATE},
    "world": {"learner": Noisy, "world": Crowd, "delay": 2},
    "baskets": {"learner": Noisy, **ON_LOG},
    "sampled": {"learner": "bpr-fm", "sample": 0.5, "warm_up": 7, **ON_LOG},
}


@pytest.mark.parametrize("case", CASES)
def test_any_mix_of_pieces_and_own_pages_gives_the_stored_steps(case):
    settings = CASES[case] | {"steps": STEPS, "trace": case not in ("late", "baskets")}
    whole = stored(settings).steps
    run, pieces = regretlab.start(3, **settings), []
    for size in itertools.cycle([1, 0, 4, 2, 17]):
        if run.request is None:
            break
        pieces.append(run.play(size))
    assert run.play(5).empty
    found = pd.concat([one for one in pieces if len(one)], ignore_index=True)
    pd.testing.assert_frame_equal(found, whole, check_exact=True, check_dtype="log" not in settings)

    traced = whole if settings["trace"] else stored(settings | {"trace": True}).steps
    pages, run, rows = (
        dict(zip(traced["step"], traced["shown"])),
        regretlab.start(3, **settings),
        [],
    )
    for number in itertools.takewhile(lambda _: run.request, itertools.count(1)):
        if number % 3 and number in pages:
            places = {item: at for at, item in enumerate(run.request.candidates)}
            page = [places[item] for item in pages[number][:5] if run.request.allowed[places[item]]]
            rows.append(dict(run.show(page)))
        else:
            rows += run.play(1).to_dict("records")
    kept = [name for name in whole if whole[name].dtype != object and whole[name].notna().any()]
    pd.testing.assert_frame_equal(pd.DataFrame(rows)[kept], whole[kept], check_exact=True)


def test_the_learner_ends_as_the_trained_one_and_is_tested_alike():
    settings = {"learner": "perceptron", "steps": STEPS, **LATE}
    run, results = regretlab.start(3, **settings), stored(settings)
    run.play(50)
    halfway = run.learner.weights.copy()
    assert len(run.play()) == STEPS - 50
    assert np.array_equal(run.learner.weights, results.trained().weights)
    assert not np.array_equal(run.learner.weights, halfway)
    with pytest.raises(InputError, match=f"over, after {STEPS} steps"):
        run.show([0])


@pytest.mark.parametrize("settings", [LATE, ON_LOG | {"ties": "file", "delay": 2}])
def test_a_kept_request_is_what_the_learner_then_saw(settings):
    run, kept = regretlab.start(learner=Noisy, steps=60, **settings), []
    while request := run.request:
        kept.append((request, run.learner.w.copy()))
        run.play(1)
    seen, answers = run.learner.seen, run.learner.answers
    assert answers > 30 and Noisy.answers == 0
    del run
    gc.collect()
    for request, weights in kept:
        assert np.array_equal(request.features, seen[request.id][0])
        assert np.array_equal(weights, seen[request.id][1])
        assert not request.candidates.flags.writeable and not hasattr(request, "utilities")


def test_the_learner_learns_from_the_answer_to_the_callers_page():
    run = regretlab.start(alpha=1)
    request, discounts = run.request, 1 / np.log2(np.arange(5) + 2)
    step = run.show([4, 2, 0, 1, 3])
    shown, improved = step.feedback.shown[:5], step.feedback.improved
    assert shown.tolist() == [4, 2, 0, 1, 3] and step["feedback_gain"] == step["utility_regret"] > 0
    expected = discounts @ (request.features[improved] - request.features[shown])
    assert run.learner.weights == pytest.approx(expected)
    assert run.learner.score(request) == pytest.approx(request.features @ expected)
    assert regretlab.start(alpha=1).show(improved)["utility_regret"] == 0


@pytest.mark.parametrize("delay", [0, 3])
def test_one_that_explores_learns_only_from_its_own_page(delay):
    run = regretlab.start(learner=Explorer, steps=4, delay=delay)
    for page in ([0, 1, 2, 3, 4], [1, 0], [0, 1], [5]):
        assert run.show(page).feedback.shown[: len(page)].tolist() == page
    assert sorted(run.learner.learned) == [(0, 0), (2, 2)]


def test_a_bad_page_is_refused_and_changes_nothing():
    run = regretlab.start()
    size = len(run.request.candidates)
    for page in ([], [0, 0], [-1], [size], [0.0], [True], [[0, 1]], [[0], [1, 2]], "1", None, 3):
        with pytest.raises(InputError, match=f"from 0 to {size - 1}"):
            run.show(page)
    assert run.play(5).equals(regretlab.start().play(5))


@pytest.mark.parametrize(
    "settings, cause",
    [
        ({"alpha": [0.1, 1]}, "give `alpha` one value"),
        ({"learner": "perceptron,pdgd"}, "give `learner` one value"),
        ({"seeds": 3}, "drop `seeds`"),
        ({"out": "results"}, "drop `out`"),
        ({"seed": [1, 2]}, "one whole number"),
        ({"patience": 2}, "needs a population"),
    ],
)
def test_more_than_one_run_is_refused(settings, cause):
    with pytest.raises(InputError, match=cause):
        regretlab.start(**settings)


def test_a_failed_run_does_not_go_on():
    run = regretlab.start(learner=Noisy)
    run.play(2)
    run.learner.w = None
    with pytest.raises(RunError, match="at step 3: the learner raised"):
        run.play(1)
    with pytest.raises(RunError, match="cannot go on"):
        run.play(1)


def test_a_compiled_plug_in_that_raises_goes_on_in_python(capsys):
    def played(run):
        return [run.play(30), pd.DataFrame([run.show([2, 1])]), run.play(50)]

    compiled, plain = (regretlab.start(learner=Doubling, compile=one) for one in (True, False))
    for ours, theirs in zip(played(compiled), played(plain)):
        assert ours["utility_regret"].equals(theirs["utility_regret"])
    assert compiled.learner.n == 2**81
    assert "Doubling runs as plain Python: the compiled run stopped" in capsys.readouterr().err
