"""With `compile`, a plain plug-in does what it does in Python, or else says that it runs plain."""

from pathlib import Path

import numpy as np
import pytest

from regretlab import Feedback, Query, RunError, check, load_learner, replay, simulate
from regretlab.experiments.execution.checkpoints import Checkpoints
from regretlab.experiments.storage.store import Store
from tests.simulator import generated_learners as generated
from tests.simulator import ordinary_learners as ordinary

SMALL = {"steps": 150, "seeds": 1, "progress": False}
FILE = Path(ordinary.__file__)


def both(command=simulate, **settings):
    return [command(compile=way, **SMALL | settings) for way in (False, True)]


def plain_notes(results):
    store, files = Store(results.folder), (results.folder / "steps").iterdir()
    return sorted({n for file in files for n in store.facts(file.stem)["plain"]})


def assert_alike(plain, compiled, column="utility_regret", note=None):
    """Without a `note`, all must have been compiled."""
    assert plain.steps[column].any()
    assert compiled.steps[column].to_numpy() == pytest.approx(plain.steps[column].to_numpy())
    notes = plain_notes(compiled)
    assert any(note in one and "\n" not in one for one in notes) if note else notes == []


@pytest.mark.parametrize(
    ("name", "note"),
    [
        *((name, None) for name in ("PassiveAggressive", "EpsilonGreedy", "Mgd")),
        ("AdamNet", "not compute with its items"),
        ("ClickCounts", "not compute with its items"),
        ("PlackettLuce", "a generator is not compiled"),
    ],
)
def test_an_ordinary_learner_gives_the_same_steps_also_under_late_feedback(name, note):
    assert_alike(*both(learner=f"{FILE}:{name}", noise=0.5, delay=5), note=note)


def test_a_generated_learner_is_compiled_and_gives_the_same_values():
    """`make differential` tries 500."""
    assert generated.compare(generated.source_of(2)) == "compiled"


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("x = (8 * self.big * self.big) % 1000003", 482935),
        ("x = (1 << 70 + self.zero) > 1000", True),
        ("x = ((31 + self.zero) ** 12) % 1000", 761),
        ("x = self.bytes[0] + self.bytes[1]", 44),
        ("x = self.mask[0] + self.mask[2]", True),
        ("x = self.narrow[0] + self.narrow[1]", float(np.float32(0.1) + np.float32(0.7))),
        ("x = round(1 / (200 + self.zero), 2)", 0.01),
        ("x = ~self.flag", -2),
        ("try: x = 1.0 / self.zero\nexcept ZeroDivisionError: x = 7", 7),
        ("x = max(0, -self.x)", 0),
        ("x = np.arange(3)\nx += x[::-1]\nx = x[2]", 2),
        ("x = 5 // self.zero", ZeroDivisionError),
        ("if t > 0: x = 1", UnboundLocalError),
    ],
)
def test_where_numba_would_part_from_python_the_value_is_pythons(lines, expected):
    body = "".join(f"        {line}\n" for line in (*lines.split("\n"), "self.last = x"))
    attributes, _ = generated.outcome(generated.TEMPLATE.format(body), compiles=True)
    if isinstance(expected, type):
        assert expected.__name__ in attributes["error"]
    else:
        assert generated.spelled_out(attributes["last"]) == generated.spelled_out(expected)


class Cooling(ordinary.Linear):
    """The fourth power of its count outgrows 64 bits at its 109th answer."""

    t = 55_000

    def learn(self, request, feedback):
        self.t += 1
        x = request.features[feedback.improved[0]] - request.features[feedback.shown[0]]
        self.w += x * (1e19 / self.t**4)


def test_an_overflow_in_mid_run_plays_the_run_again_in_python(regretlab, capsys):
    plain, compiled = both(learner=Cooling, seeds=2)
    assert_alike(plain, compiled, note="more than 64 bits")
    [note] = plain_notes(compiled)
    assert note.startswith("Cooling runs as plain") and "self.w += x * (1e19" in note
    assert compiled.trained().w.tolist() == plain.trained().w.tolist()
    capsys.readouterr()
    flags = "--compile", "--steps", 150, "--seeds", 2, "--no-report"
    finished = regretlab("simulate", "--learner", f"{__file__}:Cooling", *flags)
    assert finished.status == 0 and (finished.out + finished.err).count("plain Python") == 1


def test_a_run_that_has_fallen_back_resumes_from_its_own_checkpoints(tmp_path, monkeypatch):
    def stopping_late(self, share_played):
        after_batch(self, share_played)
        if share_played > 0.5:
            raise KeyboardInterrupt

    after_batch = Checkpoints.after_batch
    settings = SMALL | {"learner": Cooling, "steps": 900, "checkpoint": 1e-9, "report": False}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoints, "after_batch", stopping_late)
        simulate(compile=True, out=tmp_path, **settings)
    resumed = simulate(compile=True, out=tmp_path, **settings)
    assert_alike(simulate(**settings), resumed, note="more than 64 bits")


RATE = 1.0


class Switched(ordinary.Linear):
    def learn(self, request, feedback):
        self.w += RATE * request.features[feedback.improved[0]]

    def process(self, env):
        global RATE
        while True:
            yield env.timeout(20)
            RATE = -RATE


def test_a_global_that_changes_is_not_taken_for_a_constant():
    assert_alike(*both(learner=Switched), note="a global or a class attribute")


def test_on_names_it_gives_the_same_ranks():
    settings = {"world": "names,names=100", "utility": False}
    assert_alike(*both(replay, learner=f"{FILE}:PassiveAggressive", **settings), "rank")


def test_attributes_are_back_on_the_object_and_are_saved():
    plain, compiled = both(learner=f"{FILE}:PassiveAggressive", save_learners=True)
    expected = plain.trained()
    for learner in compiled.trained(), load_learner(compiled.runs["learner_file"][0]):
        assert learner.w == pytest.approx(expected.w)
        assert learner.total_loss == pytest.approx(expected.total_loss) and learner.total_loss


class Halving(ordinary.PassiveAggressive):
    def process(self, env):
        while True:
            yield env.timeout(20)
            self.w = self.w / 2


def test_a_process_sees_and_changes_the_attributes():
    plain, compiled = both(learner=Halving)
    assert_alike(plain, compiled)


class Hasty:
    def start(self, world, rng):
        self.k = world.k

    def answer(self, request, ranking, truth):
        shown = ranking[: self.k]
        improved = shown[np.argsort(-truth.utilities[shown])]
        return Feedback(shown=shown, improved=improved, clicked=improved[:1])


class Streak:
    def start(self, world, rng):
        self.length = 0

    def measure(self, step):
        self.length = self.length + 1 if step.truth.labels[step.page[0]] > 0 else 0
        return self.length


class Drawn:
    def start(self, rng):
        self.taste = rng.normal(size=3)

    def query(self, time, user, rng):
        features = rng.normal(size=(8, 3))
        utilities = features @ self.taste
        return Query(features, utilities, (utilities > 0) * 1.0)


def test_a_user_and_a_measure_compile():
    plain, compiled = both(learner="perceptron", user=Hasty, measure=Streak)
    assert_alike(plain, compiled)
    assert_alike(plain, compiled, "streak")


def test_a_world_compiles():
    assert_alike(*both(learner="perceptron", world=Drawn))


class Watching:
    def measure(self, step):
        return sum(weight for weight in step.learner.w)


def test_a_measure_that_stays_plain_sees_the_learner_as_it_stands():
    plain, compiled = both(learner=ordinary.PassiveAggressive, measure=Watching)
    assert_alike(plain, compiled, "watching", note="Watching runs as plain Python: a generator")


class Overreaching(ordinary.Linear):
    def learn(self, request, feedback):
        self.w[request.id] += 1


def test_an_index_past_the_end_is_caught():
    with pytest.raises(RunError, match=r"step 31: .*IndexError"):
        simulate(learner=Overreaching, compile=True, **SMALL)


def test_check_compares_the_two_ways():
    results = check(f"{FILE}:PassiveAggressive", world="queries", compile=True)
    assert any("same when compiled" in result for result in results)
    with pytest.raises(AssertionError, match=r"FAILED +same when .*line \d+: rest = sorted"):
        check(f"{FILE}:PlackettLuce", world="queries", compile=True)


def test_a_long_plain_run_says_once_that_it_could_be_compiled(regretlab, monkeypatch):
    monkeypatch.setattr("regretlab.experiments.execution.progress.SECONDS_UNTIL_ADVICE", 0)
    for learner, count in ((f"{FILE}:AdamRankNet", 1), ("perceptron", 0)):
        flags = "--steps", 2500, "--seeds", 2, "--no-report"
        finished = regretlab("simulate", "--learner", learner, *flags)
        assert finished.err.count("--compile") == count
