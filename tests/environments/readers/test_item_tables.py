import pytest

from regretlab.environments.readers.item_tables import read_items
from regretlab.simulator.errors import InputError


def attribute(write, heading, cells):
    rows = "".join(f"P{row}\t{cell}\n" for row, cell in enumerate(cells))
    return read_items(write(f"sku\t{heading}\n{rows}")).attributes[heading]


def test_a_total_is_no_item(write):
    table = read_items(write("sku,category,price\nP1,home,7\nP2,office,24\nTotal,,31\n"))
    assert (list(table.positions), table.attributes["price"].values) == (["P1", "P2"], [7, 24])
    assert "skipped 1 row holding the total (line 4)" in table.notes[0]


@pytest.mark.parametrize(
    ("heading", "kind"),
    [
        *((one, "category") for one in ("i_category", "subCategory2", "brand", "maker_id")),
        *((one, "number") for one in ("price", "category_size", "copycat")),
    ],
)
def test_numbers_under_a_heading_of_categories_are_codes(write, heading, kind):
    assert attribute(write, heading, [0, 12, 3, 12]).kind == kind


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "1,200", "(3)"], [1234.5, 1200, -3]),
        (["1.234,5", "1.200", "−3"], [1234.5, 1200, -3]),
        (["1,200", "0,5", "1 000 €"], [1.2, 0.5, 1000]),
        (["1,200", "12", ""], [1200, 12, None]),
        (["1.200", "+12", "1e3"], [1.2, 12, 1000]),
        (["4,5", "3.5", "£2"], [4.5, 3.5, 2]),
    ],
)
def test_the_rest_of_a_column_shows_what_a_mark_means(write, cells, numbers):
    assert attribute(write, "price", cells) == ("number", numbers)


@pytest.mark.parametrize("cells", [["1,200", "3,400"], ["1,200", "3400"], ["1,200", "4,5", "3.5"]])
def test_a_mark_that_stays_open_is_refused(write, cells):
    with pytest.raises(InputError, match=r"line 2: .*thousands or decimals"):
        attribute(write, "price", cells)


@pytest.mark.parametrize("date", ["2024-01-31", "31/01/2024", "31-Jan-2024", "Jan 31, 2024"])
def test_dates_are_numbers_in_any_spelling(write, date):
    assert attribute(write, "released", [date]) == ("number", [1_706_659_200])


@pytest.mark.parametrize(("cell", "cause"), [("03/04/2024", "--dates"), ("45322", "than one way")])
def test_an_ambiguous_date_is_refused(write, cell, cause):
    with pytest.raises(InputError, match=cause):
        attribute(write, "available", [cell])


def test_one_usual_heading_over_numbers_needs_no_note(write):
    table = read_items(write(",item_id,feature_0,feature_1\n0,0,-0.6,ce\n1,1,-0.7,27\n"))
    assert not any("header" in note for note in table.notes)
