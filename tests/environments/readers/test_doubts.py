"""A column that looks wrong is refused, until the user vouches for it."""

import numpy as np
import pandas as pd
import pytest

from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.environments.readers.logs import read_log
from regretlab.simulator.errors import InputError

PLAIN = pd.DataFrame({"user": [1, 2] * 200, "item": "a", "time": range(0, 40_000, 100)})


@pytest.mark.parametrize(
    ("column", "cells", "cause"),
    [
        ("Quantity", [2] * 399 + [-1], "may be returns. --where 'Quantity>0'"),
        ("label", [1] * 399 + [0], "no choices. --where 'label>0'"),
        ("purchased", [True, False] * 200, "--where purchased=true"),
        ("item", ["a1|b2", "c3|a1"] * 200, "look like lists"),
        ("item", ["a1", "b2", "c3", "a1|d4"] * 100, "look like lists"),
        ("user", ["7", "7.0"] * 200, "'7' and '7.0' may be one user"),
        ("time", ["1.29705E+09", "1.29706E+09"] * 200, "lost digits"),
        ("time", ["2024-01-31 12:00", "2024-01-31 12:30+01:00"] * 200, "only some times"),
    ],
)
def test_a_refusal_names_the_flag_that_settles_it(column, cells, cause):
    frame = PLAIN.assign(**{column: cells})
    with pytest.raises(InputError, match=f"give --vouch-for {column}") as refusal:
        read_log(frame)
    assert cause in str(refusal.value)
    assert len(read_log(frame, vouch_for=[column.upper()], repeats="keep").times) == 400


@pytest.mark.parametrize(
    ("columns", "settings", "n_steps"),
    [
        ({"label": [0, 1] * 200}, {"where": ["label>0"]}, 200),
        ({"click": [0, 1] * 200}, {"columns": "click=none"}, 400),
        ({"click": [0, 1] * 200, "converted": [0, 0, 0, 1] * 100}, {}, 200),
        ({"label": ["a\nb", "c"] * 200}, {}, 400),
        ({"reordered": [0, 1] * 200, "label": 1}, {}, 400),
        (
            {"qty": [1, -1] * 200, "event": ["buy", "return"] * 200},
            {"steps_where": "event=buy"},
            200,
        ),
    ],
)
def test_there_is_no_doubt_where_it_is_settled_which_rows_count(columns, settings, n_steps):
    assert read_log(PLAIN.assign(**columns), **settings).is_step.sum() == n_steps


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"user": range(400)}, "no user comes twice"),
        ({"item": range(400)}, "no item comes twice"),
        (
            {"item": np.arange(400) // 2, "time": np.arange(400) % 50 + 10**9},
            "span only 49 seconds",
        ),
    ],
)
def test_without_a_header_implausible_cells_need_the_columns_named(write, columns, cause):
    path = write(PLAIN.assign(**columns).to_csv(header=False, index=False))
    with pytest.raises(InputError, match=f"{cause}. Name the right column with --columns"):
        read_log(path)
    assert len(read_log(path, columns="user=1,item=2,time=3").times) == 400


def test_a_feature_is_blamed_for_following_the_item_and_not_the_user_or_the_time():
    rng, times = np.random.default_rng(0), np.arange(3000)
    users, items = rng.integers(300, size=3000), rng.zipf(1.3, 3000) % 100
    frame = pd.DataFrame({"user": users, "item": items, "time": times}).assign(
        season=times // 500,
        country=users % 7,
        shelf=np.where(rng.random(3000) < 0.7, items % 9, -1),
    )
    assert list(read_log(frame, features=["season", "country"]).context) == ["season", "country"]
    with pytest.raises(InputError, match=r"'shelf' gives the answer away.*--vouch-for shelf"):
        read_log(frame, features=["season", "shelf"])
    assert read_log(frame, features=["shelf"], vouch_for=["shelf"]).context


def test_an_attribute_that_sums_up_choices_is_refused(write):
    items = write("item,average_rating,price\na,4.5,3\nb,2.5,7\n", "items.csv")
    with pytest.raises(InputError, match="--vouch-for average_rating"):
        read_log(PLAIN, items=items)
    assert read_log(PLAIN, items=items, vouch_for=["average_rating"]).item_table


def test_small_numbers_under_a_heading_of_days_are_days():
    frame = PLAIN[:2].drop(columns="time")
    assert read_log(frame.assign(day=[1, 3])).times.tolist() == [86_400, 259_200]
    assert read_log(frame.assign(date=[45322, 45323])).times[0] == 1_706_659_200  # 2024-01-31


def test_doubtful_times_are_refused_in_other_tables_too(write):
    shown = pd.DataFrame({"item": ["a", "b"], "position": 1, "click": [0, 1], "time": "240131"})
    with pytest.raises(InputError, match="--vouch-for time"):
        read_impressions(shown)
    assert read_impressions(shown, vouch_for=["time"]).n_requests == 2
    with pytest.raises(InputError, match="more than one way"):
        read_log(PLAIN, items=write("item,available\na,240131\n", "items.csv"))
