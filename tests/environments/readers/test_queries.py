import tracemalloc

import numpy as np
import pytest

from regretlab.environments.readers.files import file_digest
from regretlab.environments.readers.limits import MAX_LINE_LENGTH
from regretlab.environments.readers.queries import read_queries
from regretlab.simulator.errors import InputError

CLEAN = "0 qid:1 1:0.5 2:-3\n2 qid:1 2:1e-2\n1 qid:2 1:7\n"


def content(table):
    return table.features.tolist(), table.labels.tolist(), table.starts.tolist(), table.ids


EXPECTED = ([[0.5, -3], [0, 0.01], [7, 0]], [0, 2, 1], [0, 2, 3], ["1", "2"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", " #docid = G 9:9 é\n"),
        CLEAN.replace("\n", "#1:2\n"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "  \n\n \n# a comment\n"),
        CLEAN.replace(" ", "\t"),
        "\ufeff" + CLEAN,
        "0 qid:1 2:-3 1:.5\n+2.0 2:0.01 qid:1\n1 qid:2 1:+7.\n",
        "0 qid:1 1:0.5 2:-3\n1 qid:2 1:7\n2 qid:1 2:1E-2\n",
    ],
)
@pytest.mark.parametrize("name", ["data.txt", "data.txt.gz"])
def test_every_form_gives_the_same_table(write, text, name):
    train, test = read_queries([write(text, name)])
    assert content(train) == EXPECTED
    assert test is None


def test_qids_are_text(write):
    ids = ["3000000000", "q7", "007", "7", "é"]
    assert read_queries([write("".join(f"1 qid:{qid} 1:1\n" for qid in ids))])[0].ids == ids


def test_utf_16_needs_its_encoding(write):
    path = write(CLEAN, encoding="utf-16")
    assert content(read_queries([path], encoding="utf-16")[0]) == EXPECTED
    with pytest.raises(InputError, match=r"line 1: .*--encoding"):
        read_queries([path])


@pytest.mark.parametrize("swap", [False, True])
def test_train_and_test_get_the_same_columns(write, swap):
    files = [write("1 qid:1 0:4 300:5\n", "wide"), write("1 qid:1 2:6\n", "narrow")]
    step = -1 if swap else 1
    train, test = files[::step]
    wide, narrow = read_queries([train], test)[::step]
    assert wide.features.tolist() == [[4] + [0] * 299 + [5]]
    assert narrow.features.tolist() == [[0, 0, 6] + [0] * 298]


def test_a_fold_stands_for_its_training_or_its_test_file(write):
    fold = write(CLEAN, "Fold1/train.txt").parent
    write("1 qid:8 1:1\n", "Fold1/vali.txt")
    write("1 qid:9 1:1\n", "Fold1/test.txt.gz")
    train, test = read_queries([fold], fold)
    assert (content(train), test.ids) == (EXPECTED, ["9"])
    with pytest.raises(InputError, match="such as Fold1"):
        read_queries([fold.parent])


def test_queries_of_different_files_stay_apart(write):
    write("1\n1\n", "c.query")
    files = [write(CLEAN, "a"), write("1 qid:2 1:1\n", "b"), write("4 1:1\n0 1:2\n", "c.gz")]
    table, _ = read_queries(files)
    assert table.ids == ["1", "2", "2 (file 2)", "1 (file 3)", "2 (file 3)"]
    assert table.starts.tolist() == [0, 2, 3, 4, 5, 6]
    assert table.top_label_place == f"{files[2]}, line 1"
    assert "b shares 1 qid" in table.notes[0]


def test_null_is_the_minimum_of_its_query_and_unjudged_is_zero(write):
    text = "-1 qid:1 1:NULL 2:NULL\n1 qid:2 1:-9\n2 qid:1 1:-2 2:NULL\n0 qid:1 1:-5 2:NULL\n"
    table, _ = read_queries([write(text)])
    assert table.features.tolist() == [[-5, 0], [-2, 0], [-5, 0], [-9, 0]]
    assert table.labels.tolist() == [0, 2, 0, 1]
    assert "4 NULL values" in table.notes[1]
    assert "1 negative label" in table.notes[2]


def test_the_largest_label_can_be_found(write):
    path = write("# c\n1 qid:1 1:1\n0 qid:2 1:1\n\n1100 qid:1 1:1\n")
    assert read_queries([path])[0].top_label_place == f"{path}, line 5"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 qid:1 1:nan", "'1:nan' does not hold a finite"),
        ("1 qid:1 1:inf", "'1:inf' does not hold a finite"),
        ("1 qid:1 1:1e999", "finite"),
        ("1 qid:1 1:-1e308", "too large"),
        ("1 qid:a#b 1:1", "'qid:a' runs into a #"),
        ("1 qid:1 1:0,5", "'1:0,5' does not hold a number"),
        ("1 qid:1 1:", "does not hold a number"),
        ("1 qid:1 1:1 2:1 1:0", "'1:0' repeats a feature"),
        ("1 1:1", "no qid"),
        ("1 qid: 1:1", "no qid"),
        ("1 qid:1 qid:2 1:1", "second qid"),
        ("qid:1 1:1", "'qid:1' does not hold a number"),
        ("NULL qid:1 1:1", "not a label"),
        ("1e7 qid:1 1:1", "not a label"),
        ("1 qid:1 -1:1", "index:value"),
        ("1 qid:1 0.5", "index:value"),
        ("1 qid:1 18446744073709551617:1", "index above 10,000"),
    ],
)
def test_a_bad_row_is_refused_with_its_line(write, line, cause):
    with pytest.raises(InputError, match=f"data.txt, line 5: .*{cause}"):
        read_queries([write(f"{CLEAN}\n{line}\n{CLEAN}")])


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ("1\n1\n", "data.txt, line 3: .* add up to 2 of 3"),
        ("2\n\n2\n", "query, line 3: .* add up to 4"),
        ("3\n0\n", "query, line 2: '0' is not a group size"),
        ("1e999\n", "query, line 1"),
    ],
)
def test_group_sizes_must_add_up(write, sizes, message):
    write(sizes, "data.txt.query")
    with pytest.raises(InputError, match=message):
        read_queries([write("1 1:1\n" * 3)])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no documents"), ("# c\n", "no documents"), ("1 qid:1\n", "no line has a feature")],
)
def test_an_empty_file_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read_queries([write(text)])


def test_a_missing_or_cut_file_is_refused(write, tmp_path):
    with pytest.raises(InputError, match="no such file"):
        read_queries([tmp_path / "absent"])
    path = write(CLEAN, "cut.gz")
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="cannot be read"):
        read_queries([path])


def test_limits_are_refused_before_allocating(write):
    read_queries([write(CLEAN)])
    tracemalloc.start()
    with pytest.raises(InputError, match=r"line 1: .*index above"):
        read_queries([write("1 qid:1 4000000000:1")])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000
    with pytest.raises(InputError, match="line 4: longer than"):
        read_queries([write(CLEAN + "#" * (MAX_LINE_LENGTH + 1))])
    with pytest.raises(InputError, match="exceed the limit"):
        read_queries([write("1 10000:1\n" + "1\n" * 260_000)])


def test_a_file_of_many_blocks_keeps_its_values_and_lines(write):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(30_000, 6)) * 10.0 ** rng.integers(-9, 9, (30_000, 6))
    features[:15_000, [0, 5]] = 0
    text = "".join(
        f"0 qid:{row % 7} " + " ".join(f"{i}:{x!r}" for i, x in enumerate(values) if x) + "\n"
        for row, values in enumerate(features.tolist())
    )
    expected = np.vstack([features[query::7] for query in range(7)])
    assert np.array_equal(read_queries([write(text)])[0].features, expected)
    with pytest.raises(InputError, match="line 30001"):
        read_queries([write(text + "x")])


def test_the_digest_follows_content_side_files_and_folds(write):
    path = write(CLEAN, "f/train.txt")
    assert file_digest(path) == file_digest(write(CLEAN, "copy"))
    digests = [file_digest(path)]
    for name in ("f/train.txt.query", "f/test.txt"):
        write("3", name)
        digests.append(file_digest(path.parent))
    assert len(set(digests)) == 3


@pytest.mark.parametrize("name", ["mq2008/S1.txt", "mslr/sample.txt", "lightgbm/rank.train"])
def test_public_files_read_as_in_scikit_learn(real_data, name):
    from sklearn.datasets import load_svmlight_file

    features, labels = load_svmlight_file(str(real_data / name))
    table, _ = read_queries([real_data / name])
    assert np.array_equal(table.features, features.toarray())
    assert np.array_equal(table.labels, labels)
