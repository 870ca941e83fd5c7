"""Time and memory on big synthetic inputs."""

from collections.abc import Iterator

from benchmarks.inputs import NAMELING_ROWS, NAMELING_USERS, Inputs
from benchmarks.measuring import Cost, Usage, command


def compare(inputs: Inputs) -> Iterator[Cost]:
    def replay(**sizes: int) -> Usage:
        log, names = inputs.log(**sizes)
        learner = "--learner", "bpr-fm,factors=64", "--seeds", 1
        return command("replay", log, "--names", names, *learner)

    replay(rows=100, users=10)  # compiles
    base, tenfold = replay(), replay(rows=10 * NAMELING_ROWS, users=10 * NAMELING_USERS)
    yield from _costs("replay of Nameling's size", base, gigabytes=1)
    yield from _costs("ten times the rows", tenfold, 12 * base.seconds, gigabytes=3)
    yield from _costs("100,000 rows", replay(rows=100_000, users=12_000))
    yield from _costs("100,000 rows, one user", replay(rows=100_000, users=1))
    wide = replay(rows=100_000, users=12_000, names=100_000)
    yield from _costs("100,000 rows, 100,000 names", wide)

    simulate = ("simulate", "--learner", "perceptron", "--seeds", 1, "--data")
    command(*simulate, inputs.letor)  # compiles
    long = command(*simulate, inputs.letor, "--steps", 20_000_000)
    yield from _costs("20 million steps", long, gigabytes=1)
    big = command(*simulate, inputs.queries(10_000, 120, 136))
    yield from _costs("1.2 million rows × 136 features", big, gigabytes=3)


def _costs(
    work: str, usage: Usage, seconds: float | None = None, gigabytes: float | None = None
) -> Iterator[Cost]:
    yield Cost(work, "s", usage.seconds, seconds)
    yield Cost(work, "GB", usage.gigabytes, gigabytes)
