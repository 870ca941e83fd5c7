"""The `tune` command: a search over learners' parameters."""

from pathlib import Path
from typing import Annotated, Any

import typer

from regretlab.experiments.cli.options import given, with_options
from regretlab.experiments.config.tuning import Tuning
from regretlab.simulator.errors import RunError


@with_options(without=["log"], own=Tuning)
def tune(
    source: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[LOG]...", help="Or a TOML file. Without either, a simulation."),
    ] = None,
    **options: Any,
) -> None:
    """Pick each learner's parameters on validation queries, separate seeds or the first part of a
    log, and report on the rest.

    Example: regretlab tune searches.tsv --learner bpr-fm --learner session-knn --trials 20
    """
    from regretlab.experiments import api
    from regretlab.experiments.config.definition import one_log

    settings = {"out": Path("results/tune")} | given(options)
    try:
        _show_choice(api.tune(one_log(source or None), **settings))
    except RunError as error:
        if error.results:
            _show_choice(error.results)
        raise


def _show_choice(results: Any) -> None:
    print(results.manifest["experiment"]["description"])
    print(f"All that were tried are in {results.folder / 'tuning' / 'summary.csv'}.\n")
    results.show()
