"""Parsing LETOR text, against scikit-learn."""

from collections.abc import Iterator

from sklearn.datasets import load_svmlight_file

from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, rate
from environments.readers.svmlight import parse


def compare(inputs: Inputs) -> Iterator[Comparison]:
    file = inputs.letor
    megabytes = file.stat().st_size / 1e6
    ours = rate(lambda: parse(file, "utf-8"), megabytes, 10)
    theirs = rate(lambda: load_svmlight_file(file, query_id=True), megabytes, 10)
    yield Comparison(f"reading {file.name}", "MB/s", ours, "scikit-learn", theirs, 5)
