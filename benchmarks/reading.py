"""Parsing LETOR text against scikit-learn, and how the time to read a log grows with its rows."""

import functools
from collections.abc import Iterator

from sklearn.datasets import load_svmlight_file

from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Cost, Work, command, rates
from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.svmlight import parse


def compare(inputs: Inputs) -> Iterator[Comparison | Cost]:
    file = inputs.letor
    megabytes = file.stat().st_size / 1e6
    ours, theirs = rates(
        Work(lambda: parse(file, "utf-8"), megabytes),
        Work(lambda: load_svmlight_file(file, query_id=True), megabytes),
        rounds=10,
    )
    yield Comparison(f"reading {file.name}", "MB/s", ours, "scikit-learn", theirs, 5)

    works = []
    for rows in (10**6, 10**7):
        shop = inputs.folder / f"synthetic-shop-{rows}.csv"
        if not shop.exists():
            command("generate", shop, "--world", "shop,products=20000", "--rows", rows)
        conditions = {"where": "event_type!=return", "steps_where": "event_type=purchase"}
        works.append(Work(functools.partial(read_log, shop, **conditions), 1))
    small, large = (1 / rate for rate in rates(*works))
    yield Cost("reading a shop's 1 million rows", "s", small)
    yield Cost("reading a shop's 10 million rows", "s", large, 12 * small)
