"""The commands `inspect`, which describes a data file, and `generate`, which writes one."""

from pathlib import Path
from typing import Annotated, Any

import typer

from regretlab.experiments.cli.impressions import WarmUp
from regretlab.experiments.cli.options import given, with_options
from regretlab.experiments.config.data_settings import Data
from regretlab.experiments.config.settings import FOR_TESTBED, settings_in
from regretlab.simulator.errors import InputError


@with_options(only=settings_in("format", "detail", "names", "encoding"))
def inspect(
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...", help="Ranking data, a name list, titles, or the files of a log."
        ),
    ],
    **options: Any,
) -> None:
    """Show what is understood of a file: format, columns, counts, and what is skipped and why.

    Example: regretlab inspect searches.tsv --names names.txt
    """
    from regretlab.environments.readers.inspection import inspect_file
    from regretlab.environments.readers.names import read_name_list
    from regretlab.experiments.messages import validated

    data = validated(Data, given(options))
    own_encoding = data.names_encoding or data.encoding
    facts = inspect_file(
        files if len(files) > 1 else files[0],
        names=read_name_list(data.names, own_encoding) if data.names else None,
        encoding=data.encoding if data.names else own_encoding,
        **data.model_dump(include=set(settings_in("format", "detail"))),
    )
    width = max(len(label) for label, _ in facts)
    for label, value in facts:
        print(f"{label:{width}}  {value}")


@with_options(only=["learner", *FOR_TESTBED], without=["world", "items"])
def generate(
    file: Annotated[Path, typer.Argument(help="What to write; a name in .gz is compressed.")],
    rows: Annotated[
        int,
        typer.Option(
            "--rows",
            "--steps",
            "--pages",
            min=1,
            help="Rows of a log, or pages of an impression log.",
        ),
    ] = 100_000,
    users: Annotated[
        int | None, typer.Option(help="Users; on names, one for every 8.5 rows.")
    ] = None,
    names: Annotated[
        str | None, typer.Option(metavar="N|FILE", help="How many names, or a list of them; 2,000.")
    ] = None,
    world: Annotated[
        str | None,
        typer.Option(
            metavar="SPEC", help="Such as names,taste=0, queries,features=136, shop or impressions."
        ),
    ] = None,
    name_list: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the names to this new file.")
    ] = None,
    items: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also write a shop's products, or the candidates' features."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that exists.")] = False,
    temperature: Annotated[
        float | None,
        typer.Option(
            help="How far an impression log's pages are shuffled; 1, or 0 for not at all."
        ),
    ] = None,
    warm_up: WarmUp = None,
    **options: Any,
) -> None:
    """Write a synthetic search log, synthetic ranking data, or the events of a synthetic shop.

    With --learner, --user, --data or --world impressions, write a synthetic impression log instead.

    Example: regretlab generate log.tsv --rows 515848 --users 60922 --names 17000
    """
    from regretlab.experiments import generating

    listed = Path(names) if names and not names.lstrip("-").isdecimal() else None
    counts = {"users": users, "names": int(names) if names and not listed else None}
    sizes = {name: size for name, size in counts.items() if size is not None}
    args = generating.Arguments(
        file, world or "names", sizes, rows, seed, name_list, force, listed, items
    )
    settings = given(options) | ({} if warm_up is None else {"warm_up": warm_up})
    if not (settings or temperature is not None or args.world.lower() == "impressions"):
        print(generating.write_synthetic(args))
        return
    if users or names or name_list:
        raise InputError("--users, --names and --name-list do not apply to an impression log")
    if world and world.lower() != "impressions":
        settings["world"] = world
    print(generating.write_impressions(args, settings, 1.0 if temperature is None else temperature))
