import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

from regretlab.experiments.reporting.canvas import logarithmic, panels
from regretlab.experiments.reporting.figures import charts_of
from regretlab.experiments.reporting.interactive import plot_data
from regretlab.experiments.statistics.studies import read_studies
from regretlab.simulator.errors import InputError
from tests.folders import A_LOG, labelled, made_up

pytestmark = pytest.mark.filterwarnings("error")


def steady(run):
    regret = (1 + (run["noise"] or 0)) / (run["alpha"] or 1)
    return {"utility_regret": np.full(100, regret), "dcg_regret": 0.5, "feedback_gain": 0.5}


def bounded(run):
    return {"bound_scale": 5 if run["learner"] == "a" else None}


def points(axes):
    return [np.ravel(line.get_ydata()).tolist() for line in axes.lines]


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    return made_up(
        tmp_path_factory.mktemp("grid"), steady, bounded, alpha=[0.5, 1], noise=[0, 1], seeds=2
    )


def test_regret_against_alpha_stands_beside_the_bound_where_that_applies(grid):
    # At α = 0.5: ξ = 0.5, so the bound is 0.5/0.5 + 2·5/(0.5·√100). At α = 1 it is 0.5 + 1.
    assert points(grid.plot("against-alpha", noise=0).axes[0]) == [[2, 1], [3, 1.5], [2, 1]]
    assert (
        len(grid.plot("log-log", learner="a", alpha=1, noise=0).axes[0].lines) == 3
    )  # its curve, its bound and the reference
    assert len(grid.plot("log-log", learner="b", alpha=1, noise=0).axes[0].lines) == 2


def test_log_log_shows_each_slope_in_the_window_and_a_reference(tmp_path):
    def steps(run):  # the sum grows as T^0.7 for a, and for b as T^0.2 until step 100
        t = np.arange(1, 1001.0)
        sums = t**0.7 if run["learner"] == "a" else np.minimum(t, 100) ** 0.2
        return {"utility_regret": np.diff(sums, prepend=0)}

    results = made_up(tmp_path, steps, seeds=1, warm_up=500)
    for window, slopes in (((), ["−0.30", "−1.00"]), ((10, 100), ["−0.30", "−0.80"])):
        [axes] = results.plot("log-log", measure="utility_regret", fit_window=window).axes
        assert [text.get_text() for text in axes.texts] == slopes
        reference = axes.lines[-1].get_xydata()
        assert tuple(reference[:, 0]) == (window or (100, 1000))
        assert np.polyfit(*np.log(reference).T, 1)[0] == pytest.approx(-0.5)


def test_the_floor_stands_beside_the_slack_term(grid):
    assert points(grid.plot("against-noise", alpha=1, learner="a").axes[0]) == [[1, 2], [0.5, 1.5]]


def test_realised_alpha_is_gain_over_regret(grid):
    assert points(grid.plot("realised-alpha", noise=0, learner="a").axes[0])[1] == [0.25, 0.5]


def test_the_heat_map_has_alpha_across_and_noise_upward(grid):
    cells = {text.get_position(): text.get_text() for text in grid.plot("heat-map").axes[0].texts}
    assert cells == {(0.5, 0.5): "2.00", (1.5, 0.5): "1.00", (0.5, 1.5): "4.00", (1.5, 1.5): "2.00"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"figure": "loglog"}, "did you mean 'log-log'"),
        ({"alfa": 1}, "unknown setting 'alfa'"),
        ({"alpha": 0.3}, "no finished run has"),
        ({"colors": {"c": "red"}}, "unknown learner 'c'"),
        ({"colors": ["rot"]}, "'rot' is no colour"),
    ],
)
def test_a_bad_request_is_refused(grid, arguments, message):
    with pytest.raises(InputError, match=message):
        grid.plot(**arguments)


def test_twelve_lines_differ_and_their_labels_stay_text(tmp_path):
    labels = [r"$\oops$", "_hidden", *"cdefghijkl"]
    before = dict(matplotlib.rcParams)
    figure = made_up(tmp_path, steady, learner=labelled(*labels), seeds=1).plot()
    lines = figure.axes[0].lines
    assert (
        len({line.get_color() for line in lines}) == len({one.get_marker() for one in lines}) == 12
    )
    assert len(figure.legends[0].get_texts()) == 12
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == before


def test_a_large_grid_says_what_it_leaves_off(tmp_path):
    alphas, noises = np.linspace(0.2, 1, 5), list(range(4))
    results = made_up(tmp_path, steady, alpha=alphas, noise=noises, seeds=1)
    charts = charts_of(read_studies(tmp_path, results.manifest)[0])
    chart = next(chart for chart in charts if chart.name == "mean-regret")
    assert sum(len(axes.lines) for axes in chart.draw().axes) == 2 * 30
    assert "Left off for lack of room: 10 lines" in chart.caption


def test_a_drift_is_marked_at_its_steps(tmp_path):
    results = made_up(tmp_path, steady, {"drift_seconds": [40, 60]}, drift=1, seeds=1)
    [span] = results.plot("recent-regret").axes[0].patches
    assert (span.get_x(), span.get_width()) == (40, 20)


def test_the_held_out_curve_is_the_mean_over_seeds(tmp_path):
    def facts(run):
        return {"test_curve": [[10, 0.25], [100, 0.5 + run["seed"] / 2]]}

    assert points(made_up(tmp_path, steady, facts, seeds=2).plot("held-out").axes[0])[0] == [
        0.25,
        0.75,
    ]


@pytest.mark.parametrize(
    ("offers", "panels"), [(["catalogue"], 1), (["catalogue", "logged_choices"], 2)]
)
def test_the_breakdown_goes_by_what_the_world_offers(tmp_path, offers, panels):
    steps = {"dcg_regret": [1.0, 0], "history_length": [0, 5], "name_count": np.nan}
    results = made_up(tmp_path, lambda run: steps, {"offers": offers}, seeds=2)
    figure = results.plot("breakdown", measure="dcg_regret", learner="a")
    assert list(map(points, figure.axes)) == [[[1, 0]], [[]]][:panels]


def test_a_log_of_one_step_without_utility_is_drawn(tmp_path):
    results = made_up(tmp_path, lambda run: {"utility_regret": [np.nan]}, log=A_LOG, utility=False)
    figures = results.figures()
    assert "breakdown" in figures
    assert [axes.get_ylabel() for axes in figures["mean-regret"].axes] == ["mean DCG regret"]
    for figure in figures.values():
        figure.draw_without_rendering()


def test_a_figure_goes_into_the_users_own_axes_in_her_colours(grid):
    own = Figure().subplots(1, 3)
    own[0].set_title("(a)")
    figure = grid.plot("against-alpha", noise=0, ax=own[0], colors={"b": "red"})
    assert figure is own[0].figure and len(figure.axes) == 3 and not figure.legends
    assert (own[0].get_title(), own[0].get_ylabel()) == ("(a)", "mean utility regret")
    lines, labels = own[0].get_legend_handles_labels()
    assert labels == ["a", "b", "the learner's bound"]
    assert [one.get_color() for one in lines[:2]] == ["#0072B2", "#ff0000"]
    grid.plot("differences", ax=own[1:], colors=["k", "g"])
    assert own[2].get_xlabel() == "extra DCG regret"
    with pytest.raises(InputError, match="has 2 panels, and `ax` has 1"):
        grid.plot("heat-map", ax=own[0])


def test_her_legend_names_a_bound_or_a_drift_on_the_axes_that_show_it(grid, tmp_path):
    def legends(results, figure, **settings):
        own = Figure().subplots(1, 2)
        results.plot(figure, ax=own, learner="a", **settings)
        return [[text.get_text() for text in axes.legend().get_texts()] for axes in own]

    utility, dcg = legends(grid, "log-log", alpha=1, noise=0)
    assert "the learner's bound" in utility and "the learner's bound" not in dcg
    drifting = made_up(tmp_path, steady, {"drift_seconds": [40, 60]}, drift=1, seeds=1)
    assert legends(drifting, "recent-regret") == [["a", "tastes drift"]] * 2


def test_the_page_is_told_whose_bound_and_whose_heat_map_it_draws(grid):
    [panel] = plot_data(grid.plot("log-log", measure="utility_regret", learner="a", noise=0))[
        "panels"
    ]
    bounds = {one["label"]: one["y"][-1] for one in panel["lines"] if "bound" in one["label"]}
    assert bounds == {
        "a, α = 0.5: the learner's bound": 3,
        "a, α = 1: the learner's bound": 1.5,
    }
    assert [one["learner"] for one in plot_data(grid.plot("heat-map"))["panels"]] == ["a", "b"]


def test_a_learner_has_one_colour_in_every_figure_and_part(tmp_path):
    parts = [{"name": "x", "alpha": [0.2, 0.5, 1]}, {"name": "y", "learner": labelled("c", "b")}]
    results = made_up(tmp_path, steady, parts=parts, seeds=2)
    figures = [*results.figures().values(), results.plot(learner="b", alpha=1)]
    lines = [line for figure in figures for axes in figure.axes for line in axes.lines]
    looks = {(line.get_gid(), line.get_color()) for line in lines if line.get_gid() in set("abc")}
    assert len(looks) == len(dict(looks)) == len({colour for _, colour in looks}) == 3


@pytest.mark.parametrize("ratio", [1.2, 3, 5, 20, 300, 1e4, 1e9])
def test_a_logarithmic_axis_has_labels_enough(ratio):
    _, [[axes]] = panels((1, 1))
    axes.plot([0.11, 0.11 * ratio])
    logarithmic(axes.yaxis)
    low, high = axes.get_ylim()
    assert 4 <= sum(low <= tick <= high for tick in axes.get_yticks()) <= 11
