"""The `tune` command: a grid search over learners' parameters."""

from pathlib import Path
from typing import Annotated, Any

import typer

from regretlab.experiments.cli.options import given, with_options
from regretlab.simulator.errors import InputError, RunError


@with_options(without=["log"])
def tune(
    source: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[LOG]...", help="Or a TOML file. Without either, a simulation."),
    ] = None,
    vary: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B", help="A parameter, and values to try. Repeat for more."),
    ] = None,
    by: Annotated[
        str | None,
        typer.Option(
            metavar="MEASURE",
            help="Any measure; test_ndcg on validation queries, or the regret the user goes by.",
        ),
    ] = None,
    validation: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Queries to choose on, by NDCG@10.")
    ] = None,
    share: Annotated[
        float | None, typer.Option(metavar="N", help="The first part of a log, to choose on; 0.3.")
    ] = None,
    tuning_seeds: Annotated[
        int | None, typer.Option(metavar="N", help="The seeds of a simulation, to choose on; 3.")
    ] = None,
    **options: Any,
) -> None:
    """Pick each learner's parameters on validation queries, separate seeds or the first part of a
    log, and report on the rest.

    Example: regretlab tune searches.tsv --learner bpr-fm --vary factors=8,32 --vary rate=0.3,1
    """
    from regretlab.experiments import api
    from regretlab.experiments.config.definition import one_log

    values = {}
    for name, has_values, listed in (text.partition("=") for text in vary or ()):
        if not (has_values and listed.strip()) or name.strip() in values:
            raise InputError(f"--vary {name}: give each parameter once, with values: {name}=1,2")
        values[name.strip()] = listed
    own = given({"by": by, "validation": validation, "share": share, "tuning_seeds": tuning_seeds})
    settings = {"out": Path("results/tune"), "vary": values} | own | given(options)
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
