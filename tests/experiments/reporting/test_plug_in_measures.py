"""A plug-in measure goes wherever DCG regret goes."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from regretlab import InputError, simulate, tune
from regretlab.experiments.reporting.effects import effects
from regretlab.experiments.reporting.findings import who_wins
from regretlab.experiments.reporting.step_charts import _REFERENCE
from regretlab.experiments.statistics.columns import is_reserved
from regretlab.experiments.statistics.studies import read_studies
from tests.folders import A_LOG, labelled, made_up

pytestmark = pytest.mark.filterwarnings("error")


def study_of(results):
    return read_studies(results.folder, results.manifest)[0]


def drawn(axes):
    return [
        np.ravel(one.get_ydata()).tolist()
        for one in axes.lines
        if one.get_color() != _REFERENCE["color"]
    ]


# Among the names: a setting, a term of the bound, and the start of another column.
@pytest.mark.parametrize("name", ["clicks", "slack", "dcg"])
@pytest.mark.parametrize("settings", [{}, {"log": A_LOG}], ids=["queries", "log"])
def test_a_copy_of_dcg_regret_has_its_numbers_in_every_table(tmp_path, capsys, name, settings):
    rng = np.random.default_rng(0)

    def steps(run):
        values = rng.random(60)
        return {"dcg_regret": values, name: values, "query": rng.integers(9, size=60).astype(str)}

    results = made_up(tmp_path, steps, better={name: "lower"}, seeds=2, **settings)
    for table in (results.summary, results.decay, results.runs):
        built_in = table.filter(like="dcg_regret")
        copy = table[[column.replace("dcg_regret", name) for column in built_in]]
        assert built_in.notna().all(axis=None)
        np.testing.assert_allclose(copy, built_in)
    compared = results.comparisons.set_index("measure")
    pd.testing.assert_series_equal(
        compared.loc[name], compared.loc["dcg_regret"], check_names=False
    )
    assert ("clicks_setting" in results.runs) == (name == "clicks")
    results.show()
    row = results.summary.iloc[0]
    out = capsys.readouterr().out
    assert out.count(f"{row[name]:.3f} ± {row[f'{name}_high'] - row[name]:.3f}") >= 2
    assert f"Lower is better for {name}." in out and f"the least {name}," in out


def test_a_copy_of_dcg_regret_has_its_panel_in_every_figure(tmp_path):
    rng = np.random.default_rng(0)

    def steps(run):
        values = rng.random(60)
        return {"dcg_regret": values, "copy": values, "utility_regret": np.nan}

    settings = {"log": A_LOG, "seeds": 2, "delay": [0, 5]}
    results = made_up(tmp_path, steps, better={"copy": "lower"}, **settings)
    figures = results.figures()
    del figures["speed"]
    assert {"against-delay", "breakdown", "log-log", "cumulative-regret"} <= figures.keys()
    for name, figure in figures.items():
        half = len(figure.axes) // 2
        for built_in, copy in zip(figure.axes[:half], figure.axes[half:], strict=True):
            assert "copy" in copy.get_xlabel() + copy.get_ylabel()
            assert drawn(copy) == drawn(built_in) != []
            # Only the first panel of slopes makes room for a reference line.
            assert copy.get_ylim() == built_in.get_ylim() or name == "log-log"


def rivals(folder, means, **settings):
    """`means` gives each learner's mean of a measure for which higher is better."""

    def steps(run):
        jitter = (run["seed"] - 1) / 100 * (run["learner"] == "b")
        return {"reach": np.full(50, means[run["learner"]] + jitter)}

    return made_up(
        folder, steps, better={"reach": "higher"}, learner=labelled(*means), seeds=3, **settings
    )


@pytest.mark.parametrize(
    ("a", "b", "lead"), [(4, 5, "(25%; corrected"), (-5, -4, "(corrected"), (0, 1, "(corrected")]
)
def test_the_highest_wins_and_a_percentage_needs_positive_values(tmp_path, a, b, lead):
    finding = " ".join(who_wins(study_of(rivals(tmp_path, {"a": a, "b": b})), ["reach"]))
    assert finding.startswith(
        f"b has the highest reach, {b}.00 ± 0.02. It leads a by 1.00 ± 0.04 {lead}"
    )


def test_leads_over_zero_are_given_as_they_are_across_conditions(tmp_path):
    study = study_of(rivals(tmp_path, {"a": 0, "b": 2}, delay=[0, 1]))
    assert list(who_wins(study, ["reach"])) == [
        "b clearly has the highest reach in all 2 conditions, by 2.00."
    ]


def test_plot_picks_measures_and_puts_the_highest_first(tmp_path):
    results = rivals(tmp_path, {"a": 1, "b": 3, "c": 2})
    [axes] = results.plot("final-regret", measure="reach").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["b", "c", "a"]
    assert axes.get_xlabel() == "mean reach (higher is better)"
    with pytest.raises(InputError, match="did you mean 'reach'"):
        results.plot(measure="raech")


def test_the_worst_of_a_higher_measure_is_its_least_and_is_darkest(tmp_path):
    def steps(run):
        return {"reach": np.repeat([5.0, 1.0, 4.0], [500, 100, 400]) * run["alpha"]}

    settings = {
        "alpha": [1, 0.5],
        "noise": [0, 1],
        "drift": 1,
        "seeds": 1,
        "learner": labelled("a"),
    }
    facts = {"drift_seconds": [500.5, 500.5]}
    results = made_up(tmp_path, steps, facts, {"reach": "higher"}, **settings)
    assert "5.00 before the drift, 1.00 at its worst" in " ".join(effects(study_of(results)))
    [cells] = results.plot("heat-map-reach").axes[0].collections
    low, high = cells.to_rgba(cells.get_array()[0])[:, :3].sum(axis=1)
    assert low < high


@pytest.mark.parametrize("figure", ["mean-regret", "recent-regret", "cumulative-regret", "log-log"])
def test_negative_constant_and_zero_measures_stay_in_sight(tmp_path, figure):
    values = {"below": -1 - np.arange(90.0) % 7, "across": np.linspace(-1, 3, 90)}
    values |= {"constant": np.full(90, 0.1), "zero": np.zeros(90)}
    better = dict.fromkeys(values, "lower")
    results = made_up(tmp_path, lambda run: values, better=better, learner=labelled("a"), seeds=1)
    for axes in results.plot(figure, measure=list(values)).axes:
        [line], (bottom, top) = drawn(axes), axes.get_ylim()
        assert len(line) >= 40 and top - bottom > 1e-3
        assert bottom <= min(line[10:]) and max(line[10:]) <= top


def test_every_column_of_the_summary_is_reserved(tmp_path):
    facts, settings = {"test_curve": [[1, 0.5]]}, {"parts": [{"name": "x"}], "patience": 1}
    summary = made_up(tmp_path, lambda run: {"rank": [1]}, facts, log=A_LOG, **settings).summary
    assert {"part", "served", "mrr", "test_ndcg"} <= set(summary)
    assert all(map(is_reserved, summary)) and not is_reserved("click_rate")


class TopLabel:
    better = "higher"

    def measure(self, step):
        return step.truth.labels[step.page[0]]


REAL_RUNS = {"measure": TopLabel, "steps": 200, "seeds": 3, "progress": False}


def test_a_plain_measure_from_end_to_end(tmp_path, monkeypatch):
    monkeypatch.setattr("regretlab.experiments.reporting.report.charts_of", lambda study: [])
    results = simulate(learner=["perceptron,batch=500", "perceptron"], out=tmp_path, **REAL_RUNS)
    means = pd.read_parquet(tmp_path / "steps").groupby(["learner", "seed"])["top_label"].mean()
    quick, idle = means["perceptron"], means["perceptron,batch=500"]
    row = pd.read_csv(tmp_path / "summary.csv").iloc[1]
    interval = stats.ttest_1samp(quick, 0).confidence_interval()
    assert row[["top_label_low", "top_label_high"]].tolist() == pytest.approx(interval)
    compared = pd.read_csv(tmp_path / "comparisons.csv").set_index("measure").loc["top_label"]
    # Both regrets and online NDCG are compared too.
    assert compared["p_value"] == pytest.approx(4 * stats.ttest_rel(idle, quick).pvalue)
    for file in ("report.html", "summary.md"):
        assert "perceptron has the highest top label" in (tmp_path / file).read_text("utf-8")
    assert drawn(results.plot().axes[2])[1][-1] == pytest.approx(quick.mean())


@pytest.mark.parametrize(("better", "batch"), [("higher", 1), ("lower", 500)])
def test_tuning_goes_the_measures_way(better, batch):
    settings = REAL_RUNS | {"measure": type("TopLabel", (TopLabel,), {"better": better})}
    tuned = tune(learner="perceptron", vary={"batch": [1, 500]}, by="top_label", **settings)
    assert tuned.summary["learner"].tolist() == [f"perceptron,batch={batch}"]


def test_steps_show_the_trace_of_any_run_that_has_one(tmp_path):
    def steps(run):
        return {"rank": [1], "shown": [["x", "y"]]} if run["learner"] == "b" else {"rank": [1]}

    results = made_up(tmp_path, steps, seeds=1)
    assert results.steps["shown"].dropna().map(list).tolist() == [["x", "y"]]
