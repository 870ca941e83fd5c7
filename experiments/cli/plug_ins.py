"""The commands `check`, which tests a plug-in, and `list`, which shows what is available."""

from typing import Annotated, Any

import typer

from regretlab.experiments.cli.options import given, with_options
from regretlab.experiments.config.settings import CHECKED_LOG


@with_options(only=[*CHECKED_LOG, "compile", "trust"])
def check(
    spec: Annotated[str, typer.Argument(help="FILE.py:Class or a name, with any parameters.")],
    role: Annotated[str, typer.Option(help="learner, user, world or measure.")] = "learner",
    world: Annotated[
        str | None, typer.Option(help="Check only in this one: queries, names or a plug-in.")
    ] = None,
    learner: Annotated[
        str, typer.Option(help="What a user, world or measure is tried with.")
    ] = "perceptron",
    **options: Any,
) -> None:
    """Run the conformance checks on a plug-in. The status is 1 if one fails.

    Example: regretlab check learners.py:Mine --log shop.csv --items products.csv
    """
    from regretlab.experiments.conformance.checks import lines, run_checks
    from regretlab.experiments.plugins.trust import trusting

    with trusting(options.pop("trust")):
        results = list(run_checks(spec, role, world, learner, **given(options)))
    print(*lines(results), sep="\n")
    outcomes = [result.outcome for result in results]
    print(f"{spec}: {outcomes.count('passed')} passed, {outcomes.count('failed')} failed")
    if "failed" in outcomes:
        raise typer.Exit(1)


def list_all() -> None:
    """List the built-in and installed components with their parameters, and the experiments.

    Example: regretlab list
    """
    from rich.table import Table

    from regretlab.experiments.config.definition import bundled_experiments
    from regretlab.experiments.config.finding import BUILT_IN, entry_points, find
    from regretlab.experiments.config.spaces import declared_space
    from regretlab.experiments.config.specs import Spec, value_text
    from regretlab.experiments.reporting.table_formats import plain_console

    sections: dict[str, dict[str, str]] = {}
    for role, built_in in BUILT_IN.items():
        entries = sections[f"{role.capitalize()}s"] = {}
        for name in built_in:
            component = find(role, Spec(name, name, {}))
            defaults = [f"{key}={value_text(value)}" for key, value in component.defaults.items()]
            entries[name] = f"{component.idea}\n{', '.join(defaults)}".strip()
            if space := [f"{key}={one}" for key, one in declared_space(component).items()]:
                entries[name] += f"\nTuned over {', '.join(space)}"
        entries |= {point.name: f"Installed: {point.value}" for point in entry_points(role)}
    sections["Experiments"] = {
        name: " ".join(one.description.split()) for name, one in bundled_experiments().items()
    }
    console = plain_console()
    for title, entries in sections.items():
        table = Table(title, "", box=None, padding=(0, 2, 0, 0))
        table.columns[0].min_width = 20
        for name, text in entries.items():
            table.add_row(name, text)
        console.print(table, "")
