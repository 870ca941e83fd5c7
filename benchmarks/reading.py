"""Parsing LETOR text, against scikit-learn."""

from collections.abc import Iterator

from sklearn.datasets import load_svmlight_file

from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Work, rates
from regretlab.environments.readers.svmlight import parse


def compare(inputs: Inputs) -> Iterator[Comparison]:
    file = inputs.letor
    megabytes = file.stat().st_size / 1e6
    ours, theirs = rates(
        Work(lambda: parse(file, "utf-8"), megabytes),
        Work(lambda: load_svmlight_file(file, query_id=True), megabytes),
        rounds=10,
    )
    yield Comparison(f"reading {file.name}", "MB/s", ours, "scikit-learn", theirs, 5)
