"""Valid files read back exactly. Damaged ones give a sound table or an InputError."""

import contextlib
import csv
import io
import os
import unicodedata

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from regretlab.environments.readers.inspection import inspect_file
from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.names import read_name_list
from regretlab.environments.readers.queries import read_queries
from regretlab.simulator.errors import InputError

fuzz = settings(
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 60)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)

PIECES = [
    *'\n\r\t ,;:|"#.-+e07\0\x1c\x85\ufeff²٣é',
    *[
        "::",
        "qid:",
        "NULL",
        "nan",
        "1e999",
        "9" * 20,
        "name",
        "time",
        "date",
        "Z",
        "31/12/",
        "1,000",
    ],
]
TABLES = [
    "user,item,time\n1,Anna,1300000000\n2,Bob,1300000001.5\n",
    "1\tENTER_SEARCH\tAnna\t13000000001\n1\tLINK_SEARCH\tBob\t13000000002\n",
    'user;item;time\n1;"a;b";2024-01-31T12:00:00+01:00\n2;c;2024-02-01 12:00\n',
    "user,item,date,time\n1,a,31/01/2024,1:00 PM\n1,b,20240131,13:00\n",
    "name,count,gender\nAnna,1.200,w\nBob,3,m\n",
    "id,title\nAnna,Up\n",
    "Anna\nBob\n",
]


@st.composite
def damaged(draw, texts):
    data = draw(st.sampled_from(texts)).encode()
    pieces = st.sampled_from([b"", b"\xff", *(piece.encode() for piece in PIECES)])
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(pieces) + data[at + draw(st.sampled_from([0, 0, 1, 2, 5, 30])) :]
    return data


decimals = st.builds(
    "{}{}.{}{}".format,
    st.sampled_from(["", "-", "+"]),
    st.text("0123456789", min_size=1, max_size=12),
    st.text("0123456789", max_size=12),
    st.sampled_from(["", "", "e-320", "E+22"]),
)


@fuzz
@given(st.lists(decimals | st.floats(-1e100, 1e100).map(repr), min_size=1))
def test_values_equal_pythons_float(write, texts):
    line = " ".join(f"{index}:{text}" for index, text in enumerate(texts))
    table, _ = read_queries([write(f"0 qid:1 {line}")])
    assert table.features.tobytes() == np.array([float(text) for text in texts]).tobytes()


@fuzz
@given(damaged(["1 qid:1 1:0.5 2:NULL # c\n0 qid:2 2:1e-3\n-1 qid:1 0:-7\n"]))
def test_damaged_ranking_files(write, data):
    with contextlib.suppress(InputError):
        table, _ = read_queries([write(data)])
        assert np.isfinite(table.features).all()
        assert (table.labels >= 0).all()
        assert (np.diff(table.starts) > 0).all()
        assert table.starts[len(table.ids)] == len(table.features) == len(table.labels)


@fuzz
@given(damaged(["2\n1\n"]))
def test_damaged_group_sizes(write, data):
    write(data, "data.txt.query")
    with contextlib.suppress(InputError):
        assert read_queries([write("1 1:1\n" * 3)])[0].starts[-1] == 3


names = st.text(st.sampled_from("aZ ,;|:\"'#%ßë\u0308ム\u2028"), min_size=1).filter(str.strip)


@fuzz
@given(st.lists(names, min_size=1), st.sampled_from(",;"), st.booleans())
def test_names_survive_a_csv_writer(write, typed, separator, has_header):
    text, typed = io.StringIO(), ["Anna", *typed]
    rows = [("u", name, time) for time, name in enumerate(typed, 1_300_000_000)]
    csv.writer(text, delimiter=separator).writerows([("user", "item", "time")] * has_header + rows)
    log = read_log(write(text.getvalue()))
    expected = [unicodedata.normalize("NFC", name.casefold()).strip() for name in typed]
    assert [log.names[item] for item in log.items] == expected


@fuzz
@given(st.lists(names, min_size=1))
def test_no_typed_name_costs_a_nameling_row(write, typed):
    log = read_log(write("".join(f"1\tENTER_SEARCH\tx{n}\t{t}\n" for t, n in enumerate(typed, 11))))
    assert log.times.tolist() == list(range(11, 11 + len(typed)))


@fuzz
@given(damaged(TABLES), st.sampled_from([None, None, "user=1,item=2,time=3", "time=none"]))
def test_damaged_tables(write, data, columns):
    path = write(data)
    with contextlib.suppress(InputError):
        log = read_log(path, columns=columns)
        assert (np.diff(log.times) >= 0).all()
        assert set(log.items) == set(range(len(log.names)))
        assert all(log.names)
    with contextlib.suppress(InputError):
        listed = read_name_list(path)
        assert listed.names == sorted(set(filter(None, listed.names)))
        assert np.isfinite(listed.counts).all()
    with contextlib.suppress(InputError):
        assert inspect_file(path)[0][0] == "kind"
