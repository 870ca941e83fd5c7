"""The commands that run experiments and report on them."""

import atexit
import contextlib
import gc
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from regretlab.experiments.cli.options import given, with_options
from regretlab.experiments.config.settings import FOR_QUERIES
from regretlab.experiments.config.tuning import Tuning
from regretlab.simulator.errors import RunError

_MOST_LISTED = 20

LogArgument = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="[LOG]...", help="Files or folders, read as one. Without any, synthetic searchers."
    ),
]


@with_options(own=Tuning)
def run(
    experiment: Annotated[str, typer.Argument(help="A name, TOML file, result folder or report.")],
    **options: Any,
) -> None:
    """Run a bundled experiment, or your own. Flags replace its settings.

    Example: regretlab run alpha-sweep --data train.txt --seeds 20
    """
    from regretlab.experiments import api
    from regretlab.experiments.storage.store import NoResultFolderError

    folder = Path(experiment)
    with contextlib.suppress(NoResultFolderError):
        _results_in(folder)  # raises if it is a damaged result folder
    defaults = {"out": folder if (folder / "manifest.json").is_file() else _home(folder.stem)}
    _show(lambda: api.run(experiment, **defaults | given(options)))


@with_options()
def simulate(**options: Any) -> None:
    """Run learners against a simulated user. A list such as 0.1,0.5 is swept.

    Example: regretlab simulate --learner perceptron --alpha 0.1,0.5,1 --noise 0,0.5
    """
    from regretlab.experiments import api

    _show(lambda: api.simulate(**{"out": _home("simulate")} | given(options)))


@with_options(without=["log", *FOR_QUERIES])
def replay(log: LogArgument = None, **options: Any) -> None:
    """Replay a log: rank the whole catalogue, record, then learn.

    Example: regretlab replay searches.tsv --learner bpr-fm --learner markov
    """
    from regretlab.experiments import api
    from regretlab.experiments.config.definition import one_log

    _show(lambda: api.replay(one_log(log or None), **{"out": _home("replay")} | given(options)))


def report(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Write the summary, the figures and the report of a result folder again.

    Example: regretlab report results/quickstart
    """
    from regretlab.experiments.storage.store import Store

    results = _results_in(folder)
    with Store(results.folder).opened():
        results.write()
    results.show()
    for failure in results.failures:
        print(f"Failed: {failure}")


def _results_in(folder: Path) -> Any:
    from regretlab import experiments
    from regretlab.experiments.storage.store import kind_of

    return getattr(experiments, kind_of(folder.expanduser()).results)(folder)


def _home(name: str) -> Path:
    return Path("results") / name


def _list_saved_learners(results: Any) -> None:
    """Print each saved file with its learner and seed, since its name is only a run id."""
    if "learner_file" in getattr(results, "runs", ()):
        saved = results.runs.dropna(subset="learner_file")
        print("\nSaved learners:")
        for run in saved.head(_MOST_LISTED).itertuples():
            print(f"  {run.learner_file}  {run.learner}, seed {run.seed}")
        if len(saved) > _MOST_LISTED:
            print(f"  and {len(saved) - _MOST_LISTED:,} more, which `Results.runs` lists")


def _show(obtain: Callable[[], Any]) -> None:
    """Call `obtain` and print its results. If some runs failed, print the rest and re-raise."""
    # Python takes most of a second to take apart, at exit, what compiling has made. Finding a
    # plug-in undoes this, since its objects may hold files that are flushed only then.
    atexit.register(gc.freeze)
    try:
        results = obtain()
        results.show()
        _list_saved_learners(results)
    except RunError as error:
        if error.results:
            error.results.show()
        raise
