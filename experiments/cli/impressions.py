"""The commands `fit`, `estimate` and `plan`, for logs of what was shown and clicked."""

from pathlib import Path
from typing import Annotated, Any

import typer

from regretlab.experiments.cli.options import given, with_options
from regretlab.experiments.config.settings import FOR_IMPRESSIONS, FOR_TESTBED, OUTPUT

Log = Annotated[list[Path], typer.Argument(metavar="LOG...", help="What was shown and clicked.")]
Rankers = Annotated[
    list[str] | None,
    typer.Option(
        "--ranker",
        metavar="R",
        help="uniform, a table of scores, a TREC run, or a learner. Repeat for more.",
    ),
]
WarmUp = Annotated[
    int | None,
    typer.Option(metavar="N", help="Steps that a learner learns before it is frozen; 10,000."),
]


@with_options(only=[*FOR_IMPRESSIONS, *OUTPUT])
def fit(log: Log, **options: Any) -> None:
    """Fit six click models to an impression log, and judge them on held-out requests.

    Example: regretlab fit pages.csv
    """
    from regretlab.experiments.offpolicy import api

    api.fit(_one(log), **{"out": "results/fit"} | given(options)).show()


@with_options(only=[*FOR_IMPRESSIONS, *OUTPUT, "trust"])
def estimate(
    log: Log,
    ranker: Rankers = None,
    examination: Annotated[
        str | None,
        typer.Option(metavar="N,…", help="The chance that each position is looked at; fitted."),
    ] = None,
    **options: Any,
) -> None:
    """Estimate from an impression log how many clicks other rankers would have got.

    Example: regretlab estimate pages.csv --ranker scores.csv --ranker uniform
    """
    from regretlab.experiments.offpolicy import api

    settings = {"out": "results/estimate"} | given(options)
    api.estimate(_one(log), ranker, examination=examination, **settings).show()


@with_options(only=[*FOR_TESTBED, *OUTPUT, "trust"])
def plan(
    ranker: Rankers = None,
    power: Annotated[float, typer.Option(help="The chance of finding the difference.")] = 0.8,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Count wrong picks after so many pages; the quicker test's."
        ),
    ] = None,
    pages: Annotated[int, typer.Option(metavar="N", help="Pages to simulate.")] = 1_000_000,
    warm_up: WarmUp = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    **options: Any,
) -> None:
    """Say how many pages an A/B test and an interleaving of two rankers need.

    Example: regretlab plan --log pages.csv --ranker old.csv --ranker new.csv
    """
    from regretlab.experiments.offpolicy import api

    settings = {"out": "results/plan"} | given(options)
    api.plan(
        ranker, power=power, budget=budget, pages=pages, warm_up=warm_up, seed=seed, **settings
    ).show()


def _one(files: list[Path]) -> Any:
    return files if len(files) > 1 else files[0]
