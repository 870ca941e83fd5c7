import pandas as pd
import pytest

from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.names import read_name_list
from regretlab.simulator.errors import InputError

ROWS = "u1,Zoë,1300000020\nu2,Anna,1300000010\nu1,Bob,1300000030\n"
CLEAN = "user,item,time\n" + ROWS
EVENTS = [("u2", "anna", 1300000010), ("u1", "zoë", 1300000020), ("u1", "bob", 1300000030)]


def events(log):
    rows = zip(log.users, log.items, log.times)
    return [(log.user_ids[user], log.names[item], time) for user, item, time in rows]


def nameling(*rows):
    return "".join(f"{row}\t{1300000000 + at}\n" for at, row in enumerate(rows))


def each_row(form, text=CLEAN):
    return "".join(form.format(*line.split(",")) + "\n" for line in text.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        ROWS,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n") + ",,,\n\n  \n",
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "  "),
        each_row('"{0}" "{1}" {2}', ROWS),
        each_row('{0}, "{1}", "a, ""b""", {2}', "user,item,time\n" + ROWS),
        "user_id,movie,timestamp\n" + ROWS,
        "user_id:token,item:token,timestamp:float\n" + ROWS,
        "User ID, Name ,POSIX_time\n" + ROWS,
        "Searches, all users\n\n" + CLEAN,
        "Searches\n" + ROWS,
        "sep=,\n# Exported: today\n" + CLEAN,
        CLEAN + "user,item,time\n",
        each_row("{2},{0},{1}"),
        each_row("{0},{1},4.5,{2}", ROWS),
        each_row('"{0}","{1}","{2}"'),
        each_row('"{0}"\t"{1}"\t{2}'),
        "user,item,review,time\n" + each_row('{0},{1},"two\nlines, ""quoted""",{2}', ROWS),
        each_row("{0},{1},4;5,{2}"),
        each_row("{0}\tENTER_SEARCH\t{1}\t{2}0", ROWS),
    ],
)
@pytest.mark.parametrize("name", ["log.csv", "log.csv.gz"])
def test_every_form_gives_the_same_log(write, text, name):
    log = read_log(write(text, name))
    assert events(log) == EVENTS
    assert (log.user_ids, log.names) == (["u2", "u1"], ["anna", "bob", "zoë"])
    assert log.is_step.all()


@pytest.mark.parametrize("separator", [";", "\t", "|", "::"])
@pytest.mark.parametrize("text", [CLEAN, ROWS])
def test_separators(write, text, separator):
    assert events(read_log(write(text.replace(",", separator)))) == EVENTS


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.astype({"time": float, "item": "category", "user": object}),
        lambda frame: frame.assign(time=pd.to_datetime(frame.time, unit="s")),
        lambda frame: frame.assign(time=pd.to_timedelta(frame.time, unit="s")),
        lambda frame: frame.assign(
            time=pd.to_datetime(frame.time, unit="s", utc=True).dt.tz_convert("Asia/Tokyo")
        ),
        lambda frame: frame.assign(tags=[[1], [], [2]]).set_index("time"),
        lambda frame: frame.set_axis(["0", "1", "2"], axis=1),
    ],
)
def test_dataframes_and_parquet(write, tmp_path, change):
    frame = change(pd.read_csv(write(CLEAN)))
    frame.to_parquet(tmp_path / "log.parquet")
    assert events(read_log(frame)) == events(read_log(tmp_path / "log.parquet")) == EVENTS


def test_missing_values_in_a_dataframe_are_counted():
    frame = pd.DataFrame({"user": [7, None, 7], "item": [5, "a", None], "time": [1, 2, 3]})
    log = read_log(frame)
    assert events(log) == [("7", "5", 1)]
    assert "with no item (row 3)" in log.notes[0]
    assert "with no user (row 2)" in log.notes[1]


def test_words_that_look_missing_are_names_and_users_are_text(write):
    words = ["Nan", "null", "None", "NA", "True"]
    users = ["007", "7", "7.0", "NA", "na"]
    text = "".join(f"{u},{w},{t}\n" for t, (u, w) in enumerate(zip(users, words)))
    log = read_log(write(text), vouch_for=["user"])
    assert events(log) == [(u, w.lower(), t) for t, (u, w) in enumerate(zip(users, words))]


def test_spellings_of_a_name_are_one_name(write):
    names = [
        "Zo\u00eb",
        "Zoe\u0308",
        "ANNA ",
        "anna",
        "ムハンマド",
        "ムハンマト\u3099",
        "Groß",
        "GROSS",
    ]
    log = read_log(write(nameling(*(f"1\tENTER_SEARCH\t{name}" for name in names))))
    assert log.names == ["anna", "gross", "zo\u00eb", "ムハンマ\u30c9"]
    assert log.items.tolist() == [2, 2, 0, 0, 3, 3, 1, 1]


def test_typed_quotes_and_broken_rows_harm_no_neighbour(write):
    names = ['"', "a,b", '"anna', "", "100%", 'bob"', "x\ty", '"cy"', '"d ""e"""']
    log = read_log(write(nameling(*(f"1\tENTER_SEARCH\t{name}" for name in names), "1\tLINK")))
    kept = ['"', "a,b", '"anna', "100%", 'bob"', '"cy"', 'd "e"']
    assert [name for _, name, _ in events(log)] == kept
    notes = " ".join(log.notes)
    assert "1 row with no name (line 4)" in notes
    assert "1 row with more than 4 cells (line 7)" in notes
    assert "1 row with fewer than 4 cells (line 10)" in notes


@pytest.mark.parametrize("later", ["Bob", '"Bob', 'Bob"'])
def test_an_open_quote_in_a_csv_is_refused_with_its_line(write, later):
    with pytest.raises(InputError, match=r"line 3: .*quote"):
        read_log(write(CLEAN.replace("Anna", '"Anna').replace("Bob", later)))


def test_activities(write):
    rows = [
        "1\tLINK_SEARCH\ta",
        "1\tENTER_SEARCH\tb",
        "2\tLINK_CATEGORY_SEARCH\tc",
        "1\tADD_FAVORITE\td",
        "1\tNAME_DETAILS\te",
        "1\tSHARE\tf",
    ]
    log = read_log(write("userId\tactivity\tname\tPOSIX_time\n" + nameling(*rows)))
    assert (log.names, log.user_ids) == (list("abdef"), ["1"])
    assert log.is_step.tolist() == [False, True, False, False, False]
    assert log.is_favourite.tolist() == [False, False, True, False, False]
    assert "1 row with an unknown activity ('SHARE')" in log.notes[1]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (each_row("{2},{0},{1}", ROWS), "user=2,item=3,time=1"),
        ("A title\nwho,what,when\n" + ROWS, "user=who, item=2, time=WHEN"),
        ("user,thing,time\n" + ROWS, "item=thing"),
        ("user,item_id,name,time\n" + each_row("{0},9,{1},{2}", ROWS), "name=name"),
        ("user,item,activity,time\n" + each_row("{0},{1},{0},{2}", ROWS), "activity=none"),
    ],
)
def test_columns_settles_what_is_ambiguous(write, text, columns):
    with pytest.raises(InputError, match="--columns"):
        read_log(write(text))
    assert events(read_log(write(text), columns=columns)) == EVENTS


@pytest.mark.parametrize("columns", ["user", "rating=1", "user=9", "user=x", "user=1,item=1"])
def test_bad_columns_are_refused(write, columns):
    with pytest.raises(InputError, match="--columns"):
        read_log(write(CLEAN), columns=columns)


def test_ratings_are_not_taken_for_times(write):
    path = write("1,b,5\n1,a,3\n2,a,5\n2,c,3\n")
    with pytest.raises(InputError, match="--columns"):
        read_log(path)
    log = read_log(path, columns="user=1,item=2,time=none")
    assert events(log) == [("1", "b", 0), ("1", "a", 1), ("2", "a", 2), ("2", "c", 3)]


def test_equal_times_keep_the_file_order_on_request(write):
    text = "user,item,time\n" + "".join(f"1,{n},{5 if n else 9}\n" for n in range(40))
    log = read_log(write(text), ties="file")
    assert [int(name) for _, name, _ in events(log)] == [*range(1, 40), 0]
    assert "39 rows (97.5%)" in log.notes[0]


@pytest.mark.parametrize(("encoding", "line"), [("utf-16", 1), ("utf-16-le", 1), ("cp1252", 2)])
def test_other_encodings_need_the_option(write, encoding, line):
    path = write(CLEAN, encoding=encoding)
    assert events(read_log(path, encoding=encoding)) == EVENTS
    with pytest.raises(InputError, match=f"line {line}: .*--encoding"):
        read_log(path)


@pytest.mark.parametrize("encoding", ["latin-99", "hex", "utf-16"])
def test_a_wrong_encoding_is_refused(write, encoding):
    with pytest.raises(InputError, match="--encoding"):
        read_log(write(CLEAN), encoding=encoding)


def test_the_name_list_sets_the_catalogue(write):
    log = read_log(write(CLEAN), names=read_name_list(write("Bob\nCy\n", "names.txt")))
    assert (events(log), log.names) == (EVENTS[2:], ["bob", "cy"])
    assert log.names_per_user.tolist() == [2]
    assert "2 rows whose name is not in the name list (lines 2, 3)" in log.notes[0]


@pytest.mark.parametrize("header", ["movieId,title,genres\n", ""])
def test_titles_name_the_ids(write, header):
    titles = write(header + '1,"Up, Up",a|b\n2,Emma,a\n3,EMMA,b\n5,Unseen,a\n', "movies.csv")
    log = read_log(write("user,item,time\nu,3,1\nu,1,2\nu,2,3\nu,4,4\nu,3,5\n"), titles=titles)
    assert log.names == ["4", "emma", "emma", "up, up"]
    assert log.items.tolist() == [2, 3, 1, 0, 2]
    assert "1 id without a title" in log.notes[0]
    assert (log.ids, log.titles) == (["4", "2", "3", "1"], ["4", "Emma", "EMMA", "Up, Up"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("id,title\n1,A\n", "none of the ids"), ("id,title\nBob,A\nBob,B\n", "line 3: .*already")],
)
def test_titles_that_do_not_fit_are_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_log(write(CLEAN), titles=write(text, "titles.csv"))


def test_one_event(write):
    assert events(read_log(write("1\tENTER_SEARCH\tAnna\t5"))) == [("1", "anna", 5)]


def test_a_user_who_has_seen_every_name(write):
    log = read_log(write("user,item,time\n1,a,1\n1,b,2\n1,a,3\n"))
    assert log.names_per_user.tolist() == [len(log.names)] == [2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("\ufeff\n \n", "is empty"),
        ("user,item,time\n", "no usable rows"),
        ("user,item,time\n1,,5\n", "no usable rows.*no item"),
        (nameling("1\tLINK_SEARCH\ta"), "no ENTER_SEARCH row"),
        ("user,item,time" + ",x" * 1000, "1,000 columns"),
    ],
)
def test_nothing_to_replay_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_log(write(text))


@pytest.mark.parametrize("quoted_name", ["name 999", '"name 999"'])
def test_lines_are_counted_through_a_long_file(write, quoted_name):
    rows = "".join(f"u{row % 9},name {row % 1000},{row}\n" for row in range(70_000))
    rows = quoted_name.join(rows.rsplit("name 999", 9))
    log = read_log(write("user,item,time\n" + rows + "\nu1,,5\n"))
    assert events(log) == [(f"u{row % 9}", f"name {row % 1000}", row) for row in range(70_000)]
    assert "(line 70003)" in log.notes[0]


def test_public_logs(real_data):
    log = read_log(real_data / "wikispeedia.tsv")
    assert (len(log.times), len(log.user_ids), len(log.names)) == (116_388, 11_485, 4_061)
    folder = real_data / "movielens"
    log = read_log(folder / "ratings.csv", titles=folder / "movies.csv")
    assert (len(log.times), len(log.user_ids), len(log.names)) == (100_836, 610, 9_724)
    assert log.names.count("emma (1996)") == 2


@pytest.mark.parametrize("text", ["al,time\nbo,cy\nbo,di\n", "al,anna\nbo,1984\nbo,300\n"])
def test_a_header_that_may_be_a_row_is_reported(write, text):
    log = read_log(write(text), columns="user=1,item=2,time=none")
    assert any("line 1 was read as the header" in note for note in log.notes)
    assert not read_log(write(CLEAN)).notes


def test_lines_within_an_unused_cell_are_reported(write):
    log = read_log(write('user,item,time,note\na,x,1,"oops\nb,y,2,5 ft 3"\nd,w,4,fine\n'))
    assert log.user_ids == ["a", "d"]
    assert "runs over several lines in 1 row (from line 2)" in log.notes[0]


def test_searches_among_mostly_unknown_activities_are_the_only_steps(write):
    log = read_log(write("user,type,name,time\n1,ENTER_SEARCH,a,1\n1,CLICK,b,2\n1,CLICK,c,3\n"))
    assert log.is_step.tolist() == [True, False, False]


def test_ids_that_a_gap_turned_into_floats_stay_ids():
    log = read_log(pd.DataFrame({"user": 1, "item": [12345678901, None, 7], "time": [1, 2, 3]}))
    assert log.names == ["12345678901", "7"]


def test_a_no_break_space_is_a_space(write):
    rows = [("a b", "Oak clock", 1), ("a\u00a0b", "Oak\u00a0clock", 2), ("c", "Oak\u202fclock", 3)]
    frame = pd.DataFrame(rows, columns=["user", "name", "time"])
    files = [write(frame.to_csv(index=False)), write(frame.to_json(orient="records"), "a.json")]
    for log in map(read_log, (frame, *files)):
        assert (log.names, log.user_ids) == (["oak clock"], ["a b", "c"])


def test_one_column_of_items_is_not_split_at_spaces(write):
    log = read_log(write("Oak clock\nWool rug\n"), columns="item=1,user=none,time=none")
    assert log.names == ["oak clock", "wool rug"]


def test_rows_of_every_width_keep_their_lines_through_a_long_file(write):
    """Cells with line breaks lie across the ends of the blocks in which the file is read."""
    ends = [',"' + "a line\n" * 20 + '"', "", ",x,,", ",x,y"]
    rows = [f"u,{row},{row}{ends[row % 4]}\n" for row in range(40_000)]
    log = read_log(write("user,item,time,note\n" + "".join(rows) + "u,,5,x\n"))
    assert log.times.tolist() == [row for row in range(40_000) if row % 4 < 3]
    notes = " ".join(log.notes)
    assert "10,000 rows with more than 4 cells (lines 25, 49, 73, ...)" in notes
    assert "10,000 rows ended early" in notes and "no item (line 240002)" in notes


@pytest.mark.parametrize("later", ["fine", '"other'])
def test_an_open_quote_in_an_unused_cell_hides_no_rows(write, later):
    with pytest.raises(InputError, match="line 2: a quoted cell is not closed"):
        read_log(write(f'user,item,time,note\na,x,1,"oops\nb,y,2,{later}\n'))
