"""Runs the benchmarks, and prints a line for each figure."""

import argparse
import importlib
import tempfile
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.inputs import Inputs
from benchmarks.measuring import Comparison, Cost

USUAL = [
    "ranking",
    "plug_ins",
    "stepping",
    "replay",
    "baskets",
    "training",
    "serving",
    "impressions",
    "reading",
    "commands",
    "starting",
]


def described(figure: Comparison | Cost) -> str:
    if isinstance(figure, Cost):
        text = f"{figure.work}: {figure.amount:.2f} {figure.unit}"
        if figure.limit is None:
            return text
        return f"{text} (limit {figure.limit:.4g}: {_verdict(figure.amount <= figure.limit)})"
    ours, theirs = f"{figure.ours:,.0f} {figure.unit}", f"{figure.peer} at {figure.theirs:,.0f}"
    target = f"target {figure.target:.3g}: {_verdict(figure.ratio >= figure.target)}"
    return f"{figure.work}: {ours}, {figure.ratio:.2f} × {theirs} ({target})"


def _verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", default=USUAL, help=f"of {', '.join(USUAL)}, and scale")
parser.add_argument("--letor", type=Path, help="a ranking file; by default a synthetic one")
parser.add_argument("--log", type=Path, help="a search log; by default a synthetic one")
parser.add_argument("--baskets", type=Path, help="a shop's log; by default a synthetic one")
parser.add_argument("--where", action="append", default=[], help="a condition on that log's rows")
given = parser.parse_args()
with tempfile.TemporaryDirectory() as folder:
    files = (file and file.resolve() for file in (given.letor, given.log, given.baskets))
    inputs = Inputs(Path(folder), *files, where=given.where)
    for name in given.names:
        benchmark = importlib.import_module(f"benchmarks.{name}")
        with threadpool_limits(1):
            for figure in benchmark.compare(inputs):
                print(described(figure), flush=True)
