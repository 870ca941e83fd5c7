import pytest

from regretlab.environments.readers.inspection import inspect_file
from regretlab.simulator.errors import InputError


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("# c\n1 qid:1 1:1\n", "ranking data"),
        ("1\tENTER_SEARCH\tAnna\t5\n", "log"),
        ("1\t2\t3\n", "log"),
        ("Mary,F,7065\nJohn,M,9655\n", "name list"),
        ("1 2 1706702400\n", "log"),
        ("Mary\nJohn\n", "name list"),
        ("Time Bandits\nApollo 13\nMovie Time\n", "name list"),
        ("Mary,7065\nJohn,9655\n", "name list"),
        ("movieId,title\n1,Up\n", "titles"),
        ("sku,title,price,available\na1,Cup,2,2024-01-31\n", "item attributes"),
        ("1::Up::Comedy\n", "titles"),
    ],
)
def test_kinds(write, text, kind):
    assert inspect_file(write(text))[0] == ("kind", kind)


@pytest.mark.parametrize("text", ["ann,cup\nbob,hat\n", "u1,7\nu2,8\n", "who,what\n1,7\n2,8\n"])
def test_a_table_of_no_known_kind_is_not_taken_for_a_name_list(write, text):
    with pytest.raises(InputError, match="no heading says what kind of table this is"):
        inspect_file(write(text))


def test_a_log(write):
    text = "Export\nts;rating;item;user\n1706702400000;5;A;1\n1706702460000;5;B;1\n1;5;;2\n"
    assert inspect_file(write(text, "log.csv")) == [
        ("kind", "log"),
        ("format", "semicolon-separated text, header on line 2"),
        ("time", "column 1 (ts)"),
        ("item", "column 3 (item)"),
        ("user", "column 4 (user)"),
        ("unused", "column 2 (rating)"),
        ("times", "milliseconds"),
        ("rows", "2"),
        ("steps", "2"),
        ("users", "1"),
        ("items", "2 ('A', 'B')"),
        ("time span", "2024-01-31 12:00:00 to 2024-01-31 12:01:00 UTC"),
        ("note", "log.csv: skipped 1 row above the table (line 1)."),
        (
            "note",
            "log.csv: did not use 1 column ('rating'). "
            "If one says which rows count, give --where or --steps-where.",
        ),
        ("note", "log.csv: skipped 1 row with no item (line 5)."),
    ]


def test_ranking_data(write):
    write("2\n1\n", "data.txt.query")
    facts = dict(inspect_file(write("2 1:1\n0 3:1\n0 1:1\n")))
    assert facts["grouped by"] == "data.txt.query"
    assert facts["features"] == "3 (indices 1 to 3)"
    assert facts["queries"] == "2, of which 1 without a relevant document"
    assert facts["labels"] == "0 (2), 2 (1)"
