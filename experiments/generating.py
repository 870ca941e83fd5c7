"""Writes synthetic data as files, in the formats that the readers take."""

import contextlib
import csv
import functools
import gzip
import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np

from regretlab.environments.names.given_names import GivenNames
from regretlab.environments.names.searchers import Searchers
from regretlab.environments.names.shop import MAX_ROWS, SyntheticShop, draw_shop
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.readers.datasets import Log, QueryTable
from regretlab.environments.readers.names import read_name_list
from regretlab.experiments.config.finding import find
from regretlab.experiments.config.specs import read_specs
from regretlab.experiments.messages import validated
from regretlab.simulator.atomic import writing
from regretlab.simulator.errors import InputError
from regretlab.simulator.timeline import CHUNK

_FIRST_SECOND = 1_330_560_000  # 1 March 2012, UTC


class Arguments(NamedTuple):
    """What the `generate` command was asked to write."""

    file: Path
    world: str
    sizes: dict[str, int]  # further parameters of the world
    rows: int
    seed: int
    name_list: Path | None
    force: bool
    names: Path | None = None  # a name list to choose from
    items: Path | None = None  # where a shop's products go


def write_synthetic(args: Arguments) -> str:
    """Write a search log, ranking data or a shop's events. Returns a message for the user."""
    _check_new(args)
    spec = read_specs(args.world)[0]
    if spec.target == "shop":
        return _write_shop(args, validated(SyntheticShop, spec.parameters | args.sizes, "shop"))
    if args.items:
        raise InputError("--items needs the world `shop`")
    world = find("world", spec)
    if args.names and world.name != "names":
        raise InputError("a name list needs the world `names`")
    if world.name == "queries":
        table = world.make(**{"seed": args.seed} | world.parameters | args.sizes).draw().table
        _write_queries(table, args.file)
        return f"Wrote {len(table.ids):,} synthetic queries to {args.file}."
    if world.name != "names":
        raise InputError("only the worlds `names`, `queries` and `shop` can be written to a file")
    config = world.make(**args.sizes)
    if (config.users or 0) > args.rows:
        raise InputError(f"{config.users:,} users need at least as many rows, not {args.rows:,}")
    listed = read_name_list(args.names) if args.names else None
    given = GivenNames.from_list(listed) if listed else GivenNames.most_common(config.names)
    log = Searchers(config, given).log(EnvironmentConfig(seed=args.seed, steps=args.rows))
    _write_log(log, args.file)
    if args.name_list:
        _write_names(given, args.name_list)
    notes = "".join(f"Note: {note}\n" for note in (listed.notes if listed else ()))
    return (
        f"{notes}Wrote {args.rows:,} synthetic searches by {len(log.user_ids):,} users "
        f"for {len(np.unique(log.items)):,} of {len(log.names):,} names to {args.file}."
    )


def write_impressions(args: Arguments, settings: dict[str, Any], temperature: float) -> str:
    """Write an impression log of `args.rows` pages. Returns a message for the user."""
    from regretlab.experiments.offpolicy.api import define_testbed, log_with
    from regretlab.experiments.offpolicy.synthetic_logs import candidate_table
    from regretlab.experiments.offpolicy.testbed import Testbed

    _check_new(args)
    testbed = Testbed(define_testbed("generate", settings), args.seed)
    candidates = candidate_table(testbed) if args.items else None
    counts: list[tuple[int, int]] = []
    form = {
        "index": False,
        "lineterminator": "\n",
        "sep": "\t" if ".tsv" in args.file.suffixes else ",",
    }
    with contextlib.ExitStack() as held:
        # The file is opened at the first write, so that a refusal leaves no empty file.
        file = functools.cache(lambda: held.enter_context(_opened(args.file)))

        def write(slots: Any) -> None:
            slots.to_csv(file(), header=not counts, **form)
            counts.append((slots["request"].nunique(), slots["click"].sum()))

        log_with(testbed, args.rows, temperature, write)
    if args.items and candidates is not None:
        with _opened(args.items) as table:
            candidates.to_csv(table, **form)
    pages, clicks = np.sum(counts, axis=0)
    notes = "".join(f"Note: {note}\n" for note in testbed.notes)
    return f"{notes}Wrote {pages:,} synthetic pages with {clicks:,} clicks to {args.file}."


def _check_new(args: Arguments) -> None:
    paths = [path for path in (args.file, args.name_list, args.items) if path]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"{args.file} can hold only one table; give each a file of its own")
    for path in paths:
        if path.exists() and not args.force:
            raise InputError(f"{path} exists; --force replaces it")


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[TextIO]:
    """Open `path` to write text. An existing file is replaced only once the new one is whole."""
    is_stream = path.exists() and not path.is_file()  # such as /dev/stdout
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as held:
            file: Any = held.enter_context(
                path.open("wb") if is_stream else writing(path.resolve())
            )
            if path.suffix == ".gz":
                file = gzip.GzipFile(path.stem, "wb", fileobj=file, mtime=0)
            yield held.enter_context(io.TextIOWrapper(file, "utf-8", newline=""))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def _write_shop(args: Arguments, config: SyntheticShop) -> str:
    if args.names or args.name_list:
        raise InputError("a name list needs the world `names`")
    if args.rows > MAX_ROWS:
        raise InputError(f"a synthetic shop may have at most {MAX_ROWS:,} rows")
    for table, path in zip(draw_shop(config, args.rows, args.seed), (args.file, args.items)):
        if path:
            with _opened(path) as file:
                table.to_csv(file, index=False, lineterminator="\n", float_format="%.2f")
    products = f", and its {config.products:,} products to {args.items}" if args.items else ""
    return f"Wrote {args.rows:,} events of a synthetic shop to {args.file}{products}."


def _write_log(log: Log, path: Path) -> None:
    seconds = log.times.astype(np.int64) + _FIRST_SECOND
    with _opened(path) as file:
        file.write("userId\tactivity\tname\ttimestamp\n")
        for start in range(0, len(seconds), CHUNK):
            columns = (
                one[start : start + CHUNK].tolist() for one in (log.users, log.items, seconds)
            )
            file.writelines(
                f"{log.user_ids[user]}\tENTER_SEARCH\t{log.names[item]}\t{second}\n"
                for user, item, second in zip(*columns)
            )


def _write_names(given: GivenNames, path: Path) -> None:
    genders = [{1: "f", -1: "m", 0: ""}[sign] for sign in given.genders.tolist()]
    with _opened(path) as file:
        rows = zip(given.names, given.counts.round().astype(int).tolist(), genders)
        csv.writer(file, lineterminator="\n").writerows([("name", "count", "gender"), *rows])


def _write_queries(table: QueryTable, path: Path) -> None:
    line = "%d qid:%s" + "".join(f" {i + 1}:%.6f" for i in range(table.features.shape[1])) + "\n"
    with _opened(path) as file:
        for query, start, end in zip(table.ids, table.starts, table.starts[1:]):
            rows = zip(table.labels[start:end].tolist(), table.features[start:end].tolist())
            file.writelines(line % (label, query, *features) for label, features in rows)
