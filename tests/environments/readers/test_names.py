import pytest

from regretlab.environments.readers.names import read_name_list
from regretlab.simulator.errors import InputError

ROWS = "Zoë,12,w\nKim,1000,m\nKIM ,1200,w\nNan,3,m\n"


@pytest.mark.parametrize(
    "text",
    [
        "Zoë\nKim\nNan\n",
        "\ufeffname\r\nZoe\u0308\r\n\r\n kim \r\nKIM\r\nNan",
        "My names\n\nName\nZoë\nKim\nNan\n",
        '# a comment\n"Zoë"\n"Kim"\n"Nan"\n',
        "Zoë,\nKim,\nNan,\n",
        "rank,name\n1,Zoë\n2,Kim\n3,Nan\n",
    ],
)
def test_plain_lists(write, text):
    names = read_name_list(write(text))
    assert names.names == ["kim", "nan", "zoë"]
    assert (names.counts.tolist(), names.genders) == ([0, 0, 0], ["", "", ""])


def test_a_plain_list_keeps_odd_names(write):
    names = ["anna", "title", "name", "a, b", '"', "null", "7"]
    assert read_name_list(write("\n".join(names))).names == sorted(names)


def test_a_utf_16_list(write):
    path = write("Zoë\r\nムハンマド\r\n", encoding="utf-16")
    assert read_name_list(path, "utf-16").names == ["zoë", "ムハンマド"]
    with pytest.raises(InputError, match="--encoding"):
        read_name_list(path)


@pytest.mark.parametrize(
    "text",
    [
        ROWS,
        "vorname,anzahl,geschlecht\n" + ROWS,
        "Births\n\nname,count,gender\n" + ROWS + "Total,2215,\n",
        "Zoë,F,12\nKim,M,1000\nKim,F,1200\nNan,M,3\n",
        "Zoë;12;w\nKim;1.000;m\nKim;1.200;w\nNan;3;m\n",
        'Zoë,12,w\nKim,"1,000",m\nKim,"1,200",w\nNan,3,m\n',
        "sex\tyear\tname\tn\nfemale\t1999\tZoë\t12.0\nF\t1999\tKim\t2 200\nmale\t1999\tNan\t3\n",
    ],
)
def test_counts_and_genders(write, text):
    names = read_name_list(write(text))
    assert names.names == ["kim", "nan", "zoë"]
    assert (names.counts.tolist(), names.genders) == ([2200, 3, 12], ["f", "m", "f"])


def test_counts_may_be_shares_or_missing(write):
    names = read_name_list(write("name;count\na;1,234\nb;0,5\nc;\nd\n"))
    assert names.counts.tolist() == [1.234, 0.5, 0, 0]
    assert "2 rows without a count" in names.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,count\na,1\nb,many\n", "line 3: the count 'many'"),
        ("name,count\na,-1\n", "line 2: the count '-1'"),
        ("name,count\na,1.234\nb,2.345\n", "line 2: .*thousands or decimals"),
        ("a,1999,12\nb,1999,13\n", "Head the columns"),
        ("name\n", "no usable rows"),
        ("", "empty"),
    ],
)
def test_refusals(write, text, message):
    with pytest.raises(InputError, match=message):
        read_name_list(write(text))


def test_berlin_names(real_data):
    names = read_name_list(real_data / "berlin-names.csv")
    assert "adelina," in names.names
    assert names.genders[names.names.index("marie")] == "f"
    assert names.counts.sum() == 775_425


@pytest.mark.parametrize(
    "text, is_noted",
    [
        ("Our given names\nanna\nbert\nanna lena\n", True),
        ("Liste:\nanna\nbert\n", True),
        ("Liste\n\nanna\nbert\ncarl\n", True),
        ("anna\nbert\nanna lena\n", False),
        ("anna\n\nbert\n\ncarl\n", False),
        ("# Our given names\nanna\nbert\n", False),
    ],
)
def test_a_line_that_looks_like_a_title_is_reported(tmp_path, text, is_noted):
    (tmp_path / "names.txt").write_text(text)
    notes = read_name_list(tmp_path / "names.txt").notes
    assert any("looks like a title" in note for note in notes) == is_noted


@pytest.mark.parametrize("text", ["anna,NA\nbob,3\ncarl,4\n", "anna,,f\nbob,3,m\ncarl,4,m\n"])
def test_a_first_name_without_a_count_is_no_header(write, text):
    names = read_name_list(write(text))
    assert (names.names, names.counts.tolist()) == (["anna", "bob", "carl"], [0, 3, 4])
