import dataclasses

import numpy as np
import pytest
from pydantic import ValidationError

from regretlab.environments.users.clicks import Clicks
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import EnvironmentSpec, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.truth import Truth


def spec(labels):
    sizes = {"n_features": 1, "n_users": 1, "n_items": 20, "max_candidates": 20}
    return EnvironmentSpec(k=3, utility_spread=1.0, grades=tuple(sorted(set(labels))), **sizes)


def answers(config, labels, count, scores=None, known=None):
    """Her answers to the candidates in the order of `scores`, by default as they are listed."""
    user = config.start(spec(known or labels), np.random.default_rng(0))
    labels, size = np.array(labels, float), len(labels)
    scores = -np.arange(size, dtype=float) if scores is None else scores
    ranking = Ranking(scores, 0, *np.empty((2, size), np.int64), np.zeros(2, np.int64))
    ranking.start(np.arange(0), 10)
    truth, features = Truth(labels, labels, labels, 0.0, 0.0, -1), np.zeros((size, 1))
    for request_id in range(count):
        request = Request(request_id, 0.0, 0, np.arange(size), np.arange(0), features)
        yield [list(part) for part in user.answer(request, ranking, truth)[:3]]


def click_rates(config, labels, count=4000):
    clicks = [place for _, _, clicked in answers(config, labels, count) for place in clicked]
    return np.bincount(clicks, minlength=len(labels)) / count


@pytest.mark.parametrize(
    ("settings", "click", "stop"),
    [
        ({"clicks": "perfect"}, [0, 1], [0, 0]),
        ({"clicks": "perfect"}, [0, 0.5, 1], [0, 0, 0]),
        ({"clicks": "perfect"}, [0, 0.2, 0.4, 0.8, 1], [0, 0, 0, 0, 0]),
        ({}, [0.05, 0.95], [0.2, 0.9]),
        ({}, [0.05, 0.5, 0.95], [0.2, 0.5, 0.9]),
        ({}, [0.05, 0.3, 0.5, 0.7, 0.95], [0.2, 0.3, 0.5, 0.7, 0.9]),
        ({"clicks": "informational"}, [0.4, 0.9], [0.1, 0.5]),
        ({"clicks": "informational"}, [0.4, 0.7, 0.9], [0.1, 0.3, 0.5]),
        ({"clicks": "informational"}, [0.4, 0.6, 0.7, 0.8, 0.9], [0.1, 0.2, 0.3, 0.4, 0.5]),
        ({"grades": 5, "stop": (0,) * 5}, [0.05, 0.3, 0.5], [0, 0, 0]),
        ({"click": (0.6, 0.1)}, [0.6, 0.1], [0.2, 0.9]),
        ({"click": (0.1, 0.2, 0.3, 1), "stop": (1, 0, 0, 1)}, [0.1, 0.2, 0.3, 1], [1, 0, 0, 1]),
    ],
)
def test_cascade_click_rates_match_the_tables(settings, click, stop):
    labels, reading, expected = [*range(len(click))] * 2, 1.0, []
    for label in labels:
        expected.append(reading * click[label])
        reading *= 1 - click[label] * stop[label]
    assert click_rates(Clicks(**settings), labels) == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("eta", [1, 0.5])
def test_position_click_rates_match_the_formula_and_end_with_the_page(eta):
    labels = np.array([2, 3, 0, 1, 3, 2, 0, 1, 3, 3, 3])
    expected = np.arange(1.0, 12) ** -eta * (0.1 + 0.9 * (2**labels - 1) / 7)
    expected[10] = 0
    rates = click_rates(Clicks(clicks="position", eta=eta), list(labels))
    assert rates == pytest.approx(expected, abs=0.025)


@pytest.mark.parametrize("eta", [1, 0.3])
def test_clicks_with_trust_bias_match_the_formula(eta):
    def chance(rank, label):
        relevance = (2**label - 1) / 3
        plus, minus = 1 - (min(rank, 20) + 1) / 100, 0.65 / min(rank, 10)
        return rank**-eta * (plus * relevance + minus * (1 - relevance))

    config, labels = Clicks(clicks="trust", eta=eta), [0, 2, 0, 1, 2, 1]
    expected = [chance(rank, label) for rank, label in enumerate(labels, 1)]
    assert click_rates(config, labels) == pytest.approx(expected, abs=0.025)
    user = config.start(dataclasses.replace(spec(labels), k=25), np.random.default_rng(0))
    table = [[chance(rank, label) for label in range(3)] for rank in range(1, 26)]
    assert user.click == pytest.approx(np.array(table))


@pytest.mark.parametrize("labels", [[1], [0, 1], [0, 0, 2, 0], [1, 0, 2] * 4])
def test_clicks_move_to_the_top_in_order(labels):
    for shown, improved, clicked in answers(Clicks(clicks="informational"), labels, 100):
        assert shown == list(range(len(labels)))[:10]
        assert clicked == sorted(clicked)
        assert improved == (clicked + [c for c in shown if c not in clicked])[:3]


def test_she_likes_the_same_documents_in_any_order():
    config, labels = Clicks(clicks="perfect"), [1, 2, 1, 1, 0, 1]
    forwards = [clicked for *_, clicked in answers(config, labels, 50)]
    backwards = [clicked[::-1] for *_, clicked in answers(config, labels, 50, np.arange(6.0))]
    assert forwards == backwards


def test_the_smallest_table_that_fits_is_named():
    assert Clicks().notes(spec([0, 1])) == (
        "The navigational click model uses its table for 2 grades: click 0.05, 0.95; "
        "stop 0.2, 0.9.",
    )
    assert "5 grades" in Clicks().notes(spec([0, 3]))[0]
    assert "custom" in Clicks(click=(0, 1)).notes(spec([0]))[0]
    assert "no effect" in Clicks(eta=2).notes(spec([0]))[1]


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        ({}, [0, 5], "label 5, but .* ends at label 4"),
        ({"grades": 2}, [0, 2], "label 2, but .* ends at label 1"),
        ({"clicks": "position"}, [0, 1e6], "ends at label 30"),
        ({}, [0, 0.5], "whole labels .* 0.5"),
        ({}, [-1, 1], "whole labels .* -1"),
    ],
)
def test_labels_that_fit_no_table_are_refused(settings, labels, message):
    with pytest.raises(InputError, match=message):
        Clicks(**settings).start(spec(labels), np.random.default_rng(0))


@pytest.mark.parametrize("label", [2, -1, 0.5, np.nan])
def test_a_stray_label_met_later_raises(label):
    with pytest.raises(ValueError, match="no entry"):
        list(answers(Clicks(), [label], 1, known=[0, 1]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"grades": 4}, "tables for 2, 3 and 5"),
        ({"click": (0, 0, 0, 1)}, "give both"),
        ({"click": (0, 1), "stop": (0, 0, 1)}, "`click` has 2, `stop` has 3"),
        ({"click": (0, 1.5)}, "less than or equal to 1"),
    ],
)
def test_settings_that_name_no_table_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        Clicks(**settings)
