"""A run can be watched while it is under way, and after Ctrl-C. Its curve decides nothing."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from rich.console import Console

import regretlab
from regretlab import InputError, Results
from regretlab.experiments.execution import progress
from regretlab.experiments.plugins.opened_files import unwatched

SETTINGS = {"steps": 300, "warm_up": 5, "seeds": 1, "progress": False, "report": False}
LABEL = "<i>$a$ & b</i>"


class Stopped:
    """It calls a hook in `sys`, which is no part of its fingerprint."""

    def start(self, world, rng):
        pass

    def score(self, request):
        getattr(sys, "on_request", id)(request.id)
        return request.features[:, 0]

    def learn(self, request, feedback):
        pass


def simulate(out, **settings):
    learners = ["perceptron", {"name": Stopped, "label": LABEL}]
    return regretlab.simulate(learner=learners, out=out, **SETTINGS | settings)


def interrupted(out, monkeypatch, last, **settings):
    """The first request that was played, and the curves that could be read just before Ctrl-C."""
    seen = []

    def on_request(number):
        seen.append(number)
        if number == last:
            with unwatched():
                seen.append(Results(out).unfinished)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sys, "on_request", on_request, raising=False)
        simulate(out, **settings)
    return seen[0], seen[-1]


def test_the_curve_so_far_is_the_start_of_the_whole_and_counts_nowhere(tmp_path, monkeypatch):
    _, meanwhile = interrupted(tmp_path, monkeypatch, 200)
    results = Results(tmp_path)
    curve = results.unfinished
    assert meanwhile.empty  # it had not run for a second
    assert set(curve["learner"]) == {LABEL} and not curve["finished"].any()
    assert results.summary["learner"].tolist() == ["perceptron"] and results.comparisons.empty
    assert set(results.steps["learner"]) == {"perceptron"}
    [line] = results.plot("unfinished", measure="dcg_regret").axes[0].lines
    assert np.array_equal(line.get_ydata(), curve["dcg_regret"])
    with pytest.raises(InputError, match="no unfinished run"):
        results.plot("unfinished", learner="perceptron")
    assert "No verdict counts them" in results._repr_html_()

    steps = simulate(tmp_path).steps.query("learner == @LABEL").set_index("step")
    assert len(curve) > 2 and curve["step"].is_monotonic_increasing and curve["step"][0] == 6
    for name in ("utility_regret", "dcg_regret"):
        assert np.allclose(curve[name], steps[name].expanding().mean()[curve["step"]])
    assert results.unfinished.empty and not (tmp_path / "checkpoints").exists()


def test_the_curve_can_be_read_meanwhile_and_goes_on_from_a_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr("regretlab.experiments.storage.running_means._SECONDS_BETWEEN_WRITES", 0)
    monkeypatch.setattr("regretlab.simulator.simulation._FASTEST_GROWTH", 1)
    _, first = interrupted(tmp_path, monkeypatch, 30, checkpoint=1e-9)
    resumed_at, second = interrupted(tmp_path, monkeypatch, 50, checkpoint=1e-9)
    assert (first["step"].max(), resumed_at, second["step"].max()) == (24, 24, 48)
    pd.testing.assert_frame_equal(second[: len(first)], first)
    [file] = tmp_path.glob("checkpoints/*.curve")
    file.write_text('{"step": [1, 2], "utility_regret": [1]')
    assert Results(tmp_path).unfinished.empty


def test_the_bar_shows_the_mean_regret_of_the_run_that_is_under_way(monkeypatch):
    frames, console = [], Console(file=io.StringIO(), width=200)

    def spying(counters, number, work):  # the last look at the bar before the run counts as done
        with console.capture() as frame:
            console.print(bars[0].get_renderable())
        frames.append(frame.get())
        progress.set_done(counters, number, work)

    bars, sweep = [], "regretlab.experiments.execution.missing_runs"
    monkeypatch.setattr(f"{sweep}.Bar", lambda *a: bars.append(progress.Bar(*a)) or bars[0])
    monkeypatch.setattr(f"{sweep}.set_done", spying)
    runs = regretlab.simulate(learner="perceptron", **SETTINGS | {"seeds": 2}).runs
    for frame, run in zip(frames, runs.itertuples(), strict=True):
        means = f"utility regret {run.utility_regret:.3g}, DCG regret {run.dcg_regret:.3g}"
        assert frame.splitlines()[1:] == [f"perceptron (seed {run.seed}) so far: {means}"]


def test_a_notebook_gets_the_summary_with_all_text_escaped(tmp_path):
    results = simulate(tmp_path)
    html = results._repr_html_()
    assert "<td>&lt;i&gt;$a$ &amp; b&lt;/i&gt;</td>" in html and "<i>" not in html
    assert html.count("<tr>") == 3 and f"{results.summary['dcg_regret'].min():.2f}"[:-1] in html
