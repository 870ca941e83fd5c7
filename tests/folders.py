"""Result folders with steps that a test makes up, so that the truth is known and nothing runs."""

import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from regretlab.experiments import Results
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.grid import expand
from regretlab.experiments.storage.manifest import manifest_of
from regretlab.experiments.storage.store import RUN_FACTS, Store

DEFAULTS = {"utility_regret": 0.0, "dcg_regret": 0.0, "feedback_gain": 0.0, "query": "q"}
DEFAULTS |= {"rank": 1, "history_length": 0, "name_count": 1}
A_LOG = pd.DataFrame({"user": ["a", "b"], "item": ["x", "y"], "time": [1, 2]})


def labelled(*labels):
    return [{"name": "perceptron", "label": label} for label in labels]


def made_up(folder, steps_of, facts=None, better=None, **settings):
    """`steps_of` gets a run's settings and seed, and gives its columns, or None if it failed.

    `better` names the plug-in measures among those columns, each with "lower" or "higher".
    """
    usual = {"learner": labelled("a", "b")} | ({"seeds": 1} if "log" in settings else {})
    definition = Definition.of("made up", usual | settings)
    parts, store = expand(definition), Store(folder)
    better = {"utility_regret": "lower", "dcg_regret": "lower"} | (better or {})
    measures = {name: {"better": way} for name, way in better.items()}
    with store.opened():
        store.write_manifest(manifest_of(definition, parts) | {"measures": measures})
        store.make_current([])
    for run in (run for part in parts for run in part.runs):
        known = run.configuration.columns | {"seed": run.seed, "run": run.id}
        if (columns := steps_of(known)) is not None:
            _write(
                store.run_file(run.id), pd.DataFrame(DEFAULTS | columns), known, facts or {}, better
            )
    return Results(folder)


def _write(file, steps, known, facts, measures):
    steps["time"] = np.arange(1.0, len(steps) + 1)
    means = steps[[*measures, "feedback_gain"]].mean().to_dict()
    usual = {"steps": len(steps), "requests": known["steps"] or len(steps), "seconds": 2.0}
    usual |= {"test_curve": [], "bound_scale": None, "drift_seconds": None, "notes": []}
    usual |= {"means": means, "is_random": False}
    facts = facts(known) if callable(facts) else facts
    table = pa.Table.from_pandas(steps).replace_schema_metadata(
        {RUN_FACTS: json.dumps(known | usual | facts)}
    )
    # Small row groups, so that every reader has to carry its sums across them.
    pq.write_table(table, file, row_group_size=max(2, len(steps) // 3 - 1))
