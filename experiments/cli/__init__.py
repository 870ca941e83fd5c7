"""The command line. Commands import what they need when they run, so that help is quick."""

import gc
import io
import sys
from pathlib import Path

import typer

from regretlab.experiments.cli import experimenting, files, impressions, names, plug_ins, tune
from regretlab.experiments.execution.interrupts import safe_interrupts
from regretlab.simulator.errors import InputError, RunError

_INTERRUPTED = 130  # typer's status after Ctrl-C
# Compiling and drawing make millions of objects. By default, Python collects garbage every 700.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000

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
app.command()(impressions.fit)
app.command()(impressions.estimate)
app.command()(impressions.plan)
app.command()(names.challenge)
app.command()(names.train)
app.command()(names.recommend)
app.command()(tune.tune)
app.command()(experimenting.report)
app.command()(plug_ins.check)
app.command("list")(plug_ins.list_all)
app.command()(files.inspect)
app.command()(files.generate)


@safe_interrupts()
def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a Windows pipe cannot encode α or Arabic
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="regretlab")
    except (InputError, RunError, OSError) as error:
        print(f"regretlab: {error}", file=sys.stderr)
        if isinstance(error, RunError) and error.results:
            _point_to_tracebacks(error.results.folder)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except SystemExit as leaving:
        if leaving.code == _INTERRUPTED:
            print("regretlab: interrupted; the same command does what is left", file=sys.stderr)
        raise


def _point_to_tracebacks(folder: Path) -> None:
    from regretlab.experiments.storage.store import FAILURES, Store

    if Store(folder).tracebacks():
        print(f"regretlab: the whole tracebacks are in {folder / FAILURES}", file=sys.stderr)
