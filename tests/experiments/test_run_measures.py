"""A plug-in's measure of a whole run goes where the built-in ones go."""

import numpy as np
import pytest

from regretlab import RunError, simulate, tune

SMALL = {"learner": "perceptron", "steps": 60, "seeds": 3, "progress": False}
RIVALS = ["perceptron", "perceptron,batch=500"]


class WorstStep:
    """The greatest utility regret of any step."""

    title = "worst regret (U)"

    def __init__(self):
        self.worst = 0.0

    def measure(self, step):
        regret = step.truth.best_utility - step.truth.utility(step.page)
        self.worst = max(self.worst, regret)
        return regret

    def of_run(self, run):
        return self.worst


class Cosine:
    better = "higher"

    def start(self, world, rng):
        self.truth = world.true_weights / np.linalg.norm(world.true_weights)

    def of_run(self, run):
        return run.learner.weights @ self.truth / (np.linalg.norm(run.learner.weights) or 1)


def test_it_is_pooled_over_runs_compared_and_shown_under_its_title(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("regretlab.experiments.reporting.report.charts_of", lambda study: [])
    results = simulate(**SMALL | {"learner": RIVALS}, measure=[WorstStep, Cosine], out=tmp_path)
    worst = results.steps.groupby(["learner", "seed"])["utility_regret"].max().unstack()
    summary = results.summary.set_index("learner")
    assert summary["worst_step"].tolist() == pytest.approx(worst.mean(axis=1).tolist())
    margins = 4.302653 * worst.std(axis=1) / np.sqrt(3)
    assert (summary["worst_step_high"] - summary["worst_step"]).tolist() == pytest.approx(
        margins.tolist(), rel=1e-5
    )
    differences = results.comparisons.set_index("measure")["difference"]
    assert differences["worst_step"] == pytest.approx((worst.iloc[0] - worst.iloc[1]).mean())
    assert "cosine" not in results.steps and differences["cosine"] > 0
    results.show()
    page, latex = ((tmp_path / name).read_text() for name in ("report.html", "summary.tex"))
    for text in (capsys.readouterr().out, page):
        assert "least worst regret (U)" in text and "perceptron has the highest cosine" in text
    assert "<dd>The greatest utility regret of any step.</dd>" in page
    assert '<th class="number">worst regret (U)</th>' in page and "worst regret (U)" in latex


@pytest.mark.parametrize(("better", "batch"), [("higher", 1), ("lower", 500)])
def test_tuning_chooses_by_it(better, batch):
    measure = type("Cosine", (Cosine,), {"better": better})
    tuned = tune(**SMALL, measure=measure, by="cosine", vary={"batch": [1, 500]})
    assert tuned.summary["learner"].tolist() == [f"perceptron,batch={batch}"]


def test_a_measure_of_steps_may_have_a_title_too():
    class Top:
        title = "label at #1"

        def measure(self, step):
            return step.truth.labels[step.page[0]]

    figure = simulate(**SMALL, measure=Top).plot(measure="top")
    assert [axes.get_ylabel() for axes in figure.axes] == ["mean label at #1"]


@pytest.mark.parametrize("value", [float("nan"), "many"])
def test_a_value_that_is_no_number_fails_the_run(value):
    measure = type("Odd", (), {"of_run": lambda self, run: value})
    with pytest.raises(RunError, match=r"the measure odd returned .* no finite number"):
        simulate(**SMALL, measure=measure)
