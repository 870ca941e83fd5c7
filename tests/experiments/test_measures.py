from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import regretlab
from regretlab import InputError, RunError, compiled, replay, simulate

SMALL = {"learner": "perceptron", "steps": 60, "seeds": 2, "progress": False}
LOG = pd.DataFrame({"user": list("abab"), "item": list("xyzx"), "time": [1, 2, 3, 4]})


class OwnDCGRegret:
    def measure(self, step):
        gains, discounts = step.truth.gains, 1 / np.log2(np.arange(len(step.page)) + 2)
        return (np.sort(gains)[::-1][: len(step.page)] - gains[step.page]) @ discounts


class TopLabel:
    better = "higher"

    def __init__(self, depth=1):
        self.depth = depth

    def measure(self, step):
        return step.truth.labels[step.page[: self.depth]].max()


class Cosine:
    def start(self, world, rng):
        self.true_weights = world.true_weights

    def measure(self, step):
        error = step.request.features @ self.true_weights - step.truth.utilities
        assert abs(error).max() < 1e-9
        norms = np.linalg.norm(step.learner.weights) * np.linalg.norm(self.true_weights)
        return step.learner.weights @ self.true_weights / (norms or 1)


class Returning:
    def __init__(self, value):
        self.value = value

    def measure(self, step):
        return self.value(step) if step.request.id == 2 else 0


def test_a_measure_that_recomputes_dcg_regret_equals_the_built_in_column():
    results = simulate(measure=OwnDCGRegret, delay=5, **SMALL)
    assert results.steps["own_dcg_regret"].to_numpy() == pytest.approx(results.steps["dcg_regret"])
    assert results.steps["dcg_regret"].equals(simulate(delay=5, **SMALL).steps["dcg_regret"])


def test_a_compiled_measure_equals_its_plain_twin_in_either_loop():
    @compiled
    class Compiled(NamedTuple):
        def measure(self, step):
            return step.truth.labels[step.page[0]] + step.learner.weights[0]

    class Plain:
        measure = Compiled.measure.function

    alone = simulate(measure=Compiled, **SMALL).steps["compiled"]
    both = simulate(measure=[Compiled, Plain], **SMALL).steps
    assert alone.nunique() > 10
    assert alone.tolist() == both["compiled"].tolist() == both["plain"].tolist()


def test_a_measure_sees_the_learner_and_the_true_weights_as_they_drift():
    steps = simulate(measure=Cosine, drift=1, **SMALL | {"steps": 600, "seeds": 1}).steps
    before, after = (steps["cosine"][side] for side in (steps["time"] < 300, steps["time"] > 300))
    assert before.iloc[0] == 0 and before.iloc[-1] > 0.8 and after.iloc[0] < 0.4 < after.iloc[-1]


def test_measures_get_columns_and_the_folder_repeats_them(regretlab, tmp_path):
    (tmp_path / "m.py").write_text(
        "class TopLabel:\n"
        "    def __init__(self, depth): self.depth = depth\n"
        "    def measure(self, step): return self.depth\n"
    )
    measures = ["--measure", "m.py:TopLabel,depth=1", "--measure", "m.py:TopLabel,depth=3"]
    small = ["--learner", "perceptron", "--steps", 9, "--seeds", 1, "--no-report", "--out", "out"]
    assert regretlab("simulate", *measures, "--measure", "dcg_regret", "--trace", *small)[0] == 0
    assert "1 of 1 runs are done" in regretlab("run", "out", "--no-report").err
    steps = pd.read_parquet(tmp_path / "out" / "steps")
    assert steps[["top_label_depth_1", "top_label_depth_3"]].mean().tolist() == [1, 3]


@pytest.mark.parametrize(
    ("measure", "cause"),
    [
        ({"name": TopLabel, "label": "rank"}, "steps have a column rank already"),
        ({"name": TopLabel, "label": "seconds"}, "the summary needs the name seconds"),
        ({"name": TopLabel, "label": "k"}, "named like a swept setting"),
        (type("Odd", (TopLabel,), {"better": "more"}), '`better` must be "lower" or "higher"'),
        (dict, "is no measure: it has no `measure` method"),
    ],
)
def test_an_unusable_measure_is_refused_before_anything_runs(measure, cause):
    with pytest.raises(InputError, match=cause):
        simulate(measure=measure, k=[2, 3], **SMALL)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (lambda step: np.nan, "returned nan"),
        (lambda step: None, "one number, not None"),
        (lambda step: step.page, "one number, not array"),
        (lambda step: 1 / 0, r"ZeroDivisionError.*test_measures.py, line"),
        (lambda step: step.truth.utilities.fill(0), "read-only"),
        (lambda step: step.learner.weights.fill(0), "read-only"),
    ],
)
def test_a_faulty_measure_fails_by_name_and_step(value, cause):
    with pytest.raises(RunError, match=f"failed at step 3: the measure returning .*{cause}"):
        simulate(measure=[TopLabel, Returning(value)], **SMALL)


def test_a_measure_is_checked():
    results = regretlab.check(TopLabel, role="measure", world="queries")
    assert {(one.check, one.outcome) for one in results} == {
        ("valid values", "passed"),
        ("same seed, same result", "passed"),
    }
    unseeded = Returning(lambda step: np.random.default_rng().random())
    with pytest.raises(AssertionError, match=r"FAILED +same seed"):
        regretlab.check(unseeded, role="measure", world="queries")
    with pytest.raises(AssertionError, match=r"FAILED +valid values"):
        regretlab.check(Returning(str), role="measure", world="queries")


def test_the_trace_holds_what_a_learner_is_told():
    told = []

    class Listens:
        def start(self, world, rng):
            pass

        def score(self, request):
            return request.features[:, 0]

        def learn(self, request, feedback):
            told.append([request.candidates[part].tolist() for part in feedback[:3]])

    steps = simulate(**SMALL | {"learner": Listens, "seeds": 1}, warm_up=20, trace=True).steps
    traced = steps[["shown", "improved", "clicked"]].map(list).to_numpy().tolist()
    assert traced == told[20:] and len(traced) == 40


def test_the_trace_of_a_log_has_the_names_too():
    steps = replay(LOG, learner="popularity", trace=True, catalogue="whole").steps
    assert steps["clicked"].map(list).tolist() == [[0], [1], [2], [0]]
    assert steps["clicked_names"].map(list).tolist() == [["x"], ["y"], ["z"], ["x"]]
    assert [list(shown).index(name) + 1 for shown, name in zip(steps["shown_names"], "xyzx")] == (
        steps["rank"].tolist()
    )
