"""The command line. Commands import what they need when they run, so that help is quick."""

import sys

import typer

from experiments.cli import experimenting, files, plug_ins
from simulator.errors import InputError, RunError

app = typer.Typer(
    help="Regret experiments for online learners that rank.",
    epilog="Example: regretlab run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(experimenting.run)
app.command()(experimenting.simulate)
app.command()(experimenting.replay)
app.command()(experimenting.report)
app.command("list")(plug_ins.list_all)
app.command()(files.generate)


def main() -> None:
    try:
        app(prog_name="regretlab")
    except (InputError, RunError, OSError) as error:
        print(f"regretlab: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
