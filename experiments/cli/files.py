"""The commands about data files."""

from pathlib import Path
from typing import Annotated, Any

import typer

from regretlab.experiments.cli.options import given, with_options
from regretlab.experiments.config.settings import LOG_DETAILS, LOG_FORMAT, Data


@with_options(only=["names", *LOG_FORMAT, *LOG_DETAILS, "encoding", "names_encoding"])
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
        **data.model_dump(include={*LOG_FORMAT, *LOG_DETAILS}),
    )
    width = max(len(label) for label, _ in facts)
    for label, value in facts:
        print(f"{label:{width}}  {value}")


def generate(
    file: Annotated[Path, typer.Argument(help="What to write; a name in .gz is compressed.")],
    rows: Annotated[int, typer.Option("--rows", "--steps", min=1, help="Rows of a log.")] = 100_000,
    users: Annotated[
        int | None, typer.Option(help="Users; on names, one for every 8.5 rows.")
    ] = None,
    names: Annotated[
        str | None, typer.Option(metavar="N|FILE", help="How many names, or a list of them; 2,000.")
    ] = None,
    world: Annotated[
        str,
        typer.Option(metavar="SPEC", help="Such as names,taste=0, queries,features=136 or shop."),
    ] = "names",
    name_list: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the names to this new file.")
    ] = None,
    items: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a shop's products to this file.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    force: Annotated[bool, typer.Option("--force", help="Replace a file that exists.")] = False,
) -> None:
    """Write a synthetic search log, synthetic ranking data, or the events of a synthetic shop.

    Example: regretlab generate log.tsv --rows 515848 --users 60922 --names 17000
    """
    from regretlab.experiments.generating import Order, write_synthetic

    listed = Path(names) if names and not names.lstrip("-").isdecimal() else None
    counts = {"users": users, "names": int(names) if names and not listed else None}
    sizes = {name: size for name, size in counts.items() if size is not None}
    print(write_synthetic(Order(file, world, sizes, rows, seed, name_list, force, listed, items)))
