"""Tabulates the running means of runs that are under way or were cut off.

No other table counts such runs.
"""

from pathlib import Path
from typing import Any

import pandas as pd

from regretlab.experiments.statistics.studies import planned_runs
from regretlab.experiments.storage.running_means import read_running_means
from regretlab.experiments.storage.store import Store


def unfinished_table(folder: Path, manifest: dict[str, Any], measures: list[str]) -> pd.DataFrame:
    """A row for each point of each curve, under the settings that tell the runs apart."""
    store, parts, curves = Store(folder), manifest["parts"], []
    names = [*["part"] * any(part["name"] for part in parts), "learner"]
    names += [name for part in parts for name in part["swept"]]
    names += ["fold"] * any("fold" in one for one in manifest["configurations"].values())
    for configuration, part in {one: own for own in parts for one in own["configurations"]}.items():
        settings = manifest["configurations"][configuration]
        for run in planned_runs(manifest, part, configuration):
            curve = read_running_means(store, run, measures)
            if curve and not store.has(run):
                row = {"run": run, "seed": int(run.rpartition("-")[2]), "finished": False}
                row |= {name: settings.get(name) for name in names}
                curves.append(pd.DataFrame([row] * len(curve["step"])).assign(**curve))
    columns = list(dict.fromkeys(["run", *names, "seed", "finished", "step", *measures]))
    return (
        pd.concat(curves, ignore_index=True)[columns] if curves else pd.DataFrame(columns=columns)
    )
