"""The commands `challenge`, `train` and `recommend`: train on a whole log, and query the model."""

import os
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from regretlab.experiments.challenge2013 import LOG_SETTINGS, RUN_OPTIONS, TRAIN_SETTINGS
from regretlab.experiments.cli.experimenting import _home, _show
from regretlab.experiments.cli.options import given, with_options
from regretlab.experiments.config.settings import ARGUMENTS
from regretlab.simulator.errors import InputError

if TYPE_CHECKING:
    from regretlab.experiments.models.model import Model

_PICTURES = (".png", ".pdf", ".svg")

Log = Annotated[list[Path], typer.Argument(metavar="LOG...", help="Files or folders, read as one.")]
Force = Annotated[bool, typer.Option("--force", help="Replace a file that exists.")]


@with_options(only=["learner", "seeds", "trust", *RUN_OPTIONS, *LOG_SETTINGS])
def challenge(log: Log, **options: Any) -> None:
    """Score learners by the 2013 challenge's split and MAP@1000; bpr-fm and popularity by default.

    Here bpr-fm also takes epochs, sampling (rank or uniform), tau and checkpoints.

    Example: regretlab challenge searches.tsv --names names.txt --learner bpr-fm --learner markov
    """
    from regretlab.experiments.challenge2013 import api

    settings: dict[str, Any] = {"out": _home("challenge")} | given(options)
    _show(lambda: api.challenge(log, **settings))


@with_options(only=[*TRAIN_SETTINGS, "trust"])
def train(
    log: Log,
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="The .npz file to write.")],
    learner: Annotated[
        str,
        typer.Option(metavar="SPEC", help="Any learner, such as hybrid; or a saved one, to go on."),
    ] = "bpr-fm",
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The seed of training.")] = 0,
    force: Force = False,
    **options: Any,
) -> None:
    """Train a learner on a whole log, and save it for `recommend`.

    Example: regretlab train searches.tsv model.npz --learner hybrid
    """
    from regretlab.experiments.challenge2013 import api

    if len(log) > 1 and model.suffix.lower() != ".npz":  # or it may be one more file of the log
        raise InputError(f"{model}: after several logs, the model's name must end in .npz")
    _check_writable(model, force)
    trained = api.train(log, learner=learner, seed=seed, **given(options))
    trained.save(model)
    print(f"Wrote a model of {len(trained.names):,} {trained.noun}s to {model}.")


def recommend(
    model: Annotated[
        Path,
        typer.Argument(metavar="MODEL", help="A model, a saved learner, or a folder with one."),
    ],
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Names or ids, the latest last.")
    ] = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="How many names to list.")] = 10,
    user: Annotated[
        str | None, typer.Option(metavar="ID", help="Recommend for this user of the log.")
    ] = None,
    neighbours: Annotated[
        bool, typer.Option("--neighbours", help="List each name's nearest neighbours instead.")
    ] = False,
    picture: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the name factors and the prefix weights here."),
    ] = None,
    exclude_seen: Annotated[
        bool, typer.Option("--exclude-seen", help="Leave the history out, unlike in training.")
    ] = False,
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Keep the history in, unlike in training.")
    ] = False,
    trust: Annotated[bool, typer.Option("--trust", help=ARGUMENTS["trust"].description)] = False,
    code: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Where the model's plug-in is now.")
    ] = None,
    force: Force = False,
) -> None:
    """Recommend for a user or a history, with a model from `train`, `challenge` or --save-learners.

    Example: regretlab recommend results/challenge/model.npz anna jana
    """
    from regretlab.experiments.models.model import Model
    from regretlab.experiments.reporting.canvas import DPI
    from regretlab.experiments.reporting.table_formats import print_table

    if neighbours and (not names or user is not None):
        raise InputError("--neighbours needs at least one name, and takes no --user")
    if exclude_seen and include_seen:
        raise InputError("give only one of --exclude-seen and --include-seen")
    excludes = exclude_seen if exclude_seen or include_seen else None
    if picture:
        if picture.suffix.lower() not in _PICTURES:
            raise InputError(f"{picture}: a picture's name must end in {', '.join(_PICTURES)}")
        _check_writable(picture, force)
    loaded, names = Model.load(model, trust=trust, code=code), names or []
    if neighbours:
        tables = [(f"near {name}", loaded.neighbours(name, top)) for name in names]
    else:
        with warnings.catch_warnings():  # the notes below say more
            warnings.filterwarnings("ignore", "Left out of the history")
            tables = [(loaded.noun, loaded.recommend(names, top, user, excludes))]
    for place, (heading, table) in enumerate(tables):
        print(end="\n" * bool(place))
        table = table.drop(columns="name") if "id" in table else table
        print_table(table.rename(columns={"name": heading, "id": heading}))
    known = _note_unknown(loaded, names, user)
    if picture:
        picture.parent.mkdir(parents=True, exist_ok=True)
        loaded.plot(known).savefig(picture, dpi=DPI)
        print(f"\nPicture: {picture}")


def _note_unknown(model: "Model", names: list[str], user: str | None) -> list[str]:
    """Say what the model knows little or nothing of, and return the names that it knows."""
    verb, known, notes = "searched for" if model.noun == "name" else "chose", [], []
    for name in dict.fromkeys(names):
        try:
            if not model.searches(name):
                notes.append(f"nobody {verb} {name!r} in training, so little is known of it.")
            known.append(name)
        except InputError as error:
            notes.append(f"{error}, so it was left out of the history.")
    if user is not None and not model.knows(user):
        notes.append(f"the model does not know the user {user!r}, so she is taken for a newcomer.")
    for note in notes:
        print(f"Note: {note}", file=sys.stderr)
    return known


def _check_writable(path: Path, force: bool) -> None:
    """Refuse an unusable output path before the work starts, so that no work is lost."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if path.exists() and not force:
        raise InputError(f"{path} exists; --force replaces it")
    home = next(folder for folder in path.absolute().parents if folder.exists())
    if not (home.is_dir() and os.access(home, os.W_OK)):
        raise InputError(f"{path}: cannot be written, since {home} is no writable folder")
