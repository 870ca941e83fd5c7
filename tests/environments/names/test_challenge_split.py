import numpy as np
import pandas as pd
import pytest

from regretlab.environments.names.challenge_split import (
    average_precisions,
    best_names,
    held_out_ranks,
    split_log,
)
from regretlab.environments.readers.datasets import NameList
from regretlab.environments.readers.logs import read_log

ACTIVITIES = {"": "ENTER_SEARCH", "*": "ADD_FAVORITE", ">": "LINK_SEARCH"}
LISTED = NameList(list("abcdefgh"), np.zeros(8), [""] * 8)


def split(**visits):
    """A row for each word: `a` is entered, `*a` made a favourite, `>a` followed as a link."""
    rows = [
        (user, ACTIVITIES[word[:-1]], word[-1], time)
        for user, words in visits.items()
        for time, word in enumerate(words.split())
    ]
    frame = pd.DataFrame(rows, columns=["userId", "activity", "name", "timestamp"])
    return split_log(read_log(frame, names=LISTED))


def spelled(names):
    return "".join(LISTED.names[name] for name in names)


@pytest.mark.parametrize(
    ("words", "history", "known", "held_out"),
    [
        pytest.param("a b c d e", "abc", "abc", "de", id="plain"),
        pytest.param("a b c d a e b D", "abc", "abc", "de", id="repeats count when first entered"),
        pytest.param("a b c x d y", "ab", "ab", "cd", id="unlisted names only count towards five"),
        pytest.param("a *e b c d e", "aeb", "aeb", "cd", id="an earlier favourite"),
        pytest.param("a b c d *d e *e", "abc", "abc", "de", id="a later favourite"),
        pytest.param("a >e b c d >f e", "aebc", "abc", "de", id="a link leaves a name new"),
        pytest.param("a b >c >d >e", "", "", "ab", id="no training rows"),
    ],
)
def test_split_by_hand(words, history, known, held_out):
    result = split(her=words)
    [case] = result.cases
    assert list(map(spelled, case[1:])) == [history, known, held_out]
    assert spelled(result.training.items) == history


@pytest.mark.parametrize("words", ["a b c d a b", "a >b >c >d >e", "*a *b *c *d a b c d e"])
def test_who_is_no_test_user_keeps_all_her_rows(words):
    result = split(other=words, her="a b c d e")
    assert [result.training.user_ids[case.user] for case in result.cases] == ["her"]
    other = result.training.user_ids.index("other")
    assert np.count_nonzero(result.training.users == other) == len(words.split())


def test_a_second_split_counts_training_names_only():
    training = split(short="a b c d e f", long="a b c d e f g").training
    [case] = split_log(training).cases
    assert (training.user_ids[case.user], spelled(case.held_out)) == ("long", "de")


def test_split_equals_a_naive_one():
    rng = np.random.default_rng(0)
    signs, letters = ["", "", "", "*", ">"], list("abcdefghxy")
    visits = {
        f"u{user}": [rng.choice(signs) + rng.choice(letters) for _ in range(rng.integers(1, 14))]
        for user in range(300)
    }
    expected = {}
    for user, words in visits.items():
        new = [
            at
            for at, word in enumerate(words)
            if word in LISTED.names and not {word, f"*{word}"} & set(words[:at])
        ]
        if len({word[-1] for word in words}) >= 5 and len(new) >= 2:
            history = "".join(word[-1] for word in words[: new[-2]] if word[-1] in LISTED.names)
            expected[user] = history, words[new[-2]] + words[new[-1]]
    result = split(**{user: " ".join(words) for user, words in visits.items()})
    assert len(expected) > 100
    assert expected == {
        result.training.user_ids[case.user]: (spelled(case.history), spelled(case.held_out))
        for case in result.cases
    }


@pytest.mark.parametrize(
    ("held_out", "precision"),
    [
        ((0, 1), 1.0),
        ((9, 3), (1 / 4 + 2 / 10) / 2),
        ((998, 999), (1 / 999 + 2 / 1000) / 2),
        ((1400, 1), (1 / 2 + 2 / 1001) / 2),
        ((999, 1000), (1 / 1000 + 2 / 1001) / 2),
        ((1400, 1200), (1 / 1001 + 2 / 1002) / 2),
    ],
)
def test_average_precision_by_hand(held_out, precision):
    ranking = best_names(-np.arange(1500.0), np.empty(0, int), 0)
    ranks = np.array([held_out_ranks(ranking, np.array(held_out))])
    assert average_precisions(ranks) == pytest.approx([precision])


def test_known_names_make_room_for_others():
    scores, known = -np.arange(1500.0), np.array([0, 2, 2, 1400])
    assert best_names(scores, known, 0).tolist() == [1, *range(3, 1002)]
    assert best_names(scores[:4], known[:3], 0).tolist() == [1, 3]


def test_ties_fall_at_random_also_at_the_cut():
    scores, nothing = np.array([0.0, 0.0, 1.0, 0.0, 0.0]), np.empty(0, int)
    rankings = np.array([best_names(scores, nothing, key, 2) for key in range(1000)])
    assert (rankings[:, 0] == 2).all()
    assert np.bincount(rankings[:, 1]) == pytest.approx([250, 250, 0, 250, 250], abs=50)
