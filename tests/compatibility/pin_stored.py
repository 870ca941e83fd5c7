"""Writes a release's saved learners and its folders on impression logs. Run it with that release.

    python pin_stored.py FOLDER

All data are synthetic. Manifests keep absolute paths, so choose a FOLDER whose path is no secret.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import regretlab
from regretlab.learners import LEARNERS

PLUG_IN = """
import numpy as np


class Mine:
    def start(self, world, rng):
        self.w = np.zeros(world.n_features)

    def score(self, request):
        return request.features @ self.w

    def learn(self, request, feedback):
        self.w += request.features[feedback.improved[0]] - request.features[feedback.shown[0]]


class MineWithParts:
    def start(self, world, rng):
        import regretlab

        specs = "hybrid,memory=200", "session-knn,memory=200", "markov", "bpr-fm,factors=2"
        specs += ("hybrid,memory=200,min_cues=4,closeness=false",)
        self.parts = [regretlab.start_learner(spec, world, rng) for spec in specs]

    def score(self, request):
        return sum(part.score(request) for part in self.parts)

    def learn(self, request, feedback):
        for part in self.parts:
            part.learn(request, feedback)
"""
ON_QUERIES = ("perceptron", "bpr-fm", "choice-newton", "pdgd,hidden=4", "mine.py:Mine")
COMMANDS = """
generate train.txt --world queries,queries=12,documents=8,features=4
generate log.tsv --rows 150 --users 15 --names 30
generate pages.csv --world impressions --data train.txt --pages 200 --warm-up 50 \
  --items documents.csv
fit pages.csv --items documents.csv --out fit --no-report
estimate pages.csv --items documents.csv --ranker uniform --ranker pdgd --out estimate --no-report
plan --log pages.csv --items documents.csv --ranker pdgd --ranker perceptron --warm-up 50 \
  --pages 500 --out plan --no-report
replay log.tsv --learner hybrid --learner markov --learner perceptron --out replay --no-report
""".strip().splitlines()


def save_each(results, place):
    for run in results.runs.itertuples():
        name = "plug-in" if "Mine" in run.learner else run.learner.partition(",")[0]
        name += "-with-parts" * ("Parts" in run.learner) + "-without-closeness" * (
            "cues" in run.learner
        )
        shutil.copy(run.learner_file, f"learners/{place}-{name}.npz")


def behaviour(file, **trust):
    """What a saved learner does without learning more: its scores, or its regrets on queries."""
    if file.name.startswith("names"):
        model = regretlab.Model.load(file, **trust)
        found = model.recommend(model.names[:2], top=len(model.names), user="1")
        found = found[~found["name"].isin(model.names[:2])]
        return dict(zip(found["name"], found["score"]))
    frozen = f"{file},frozen=true"
    results = regretlab.simulate(data="train.txt", learner=frozen, steps=12, seeds=1, **trust)
    return results.steps["utility_regret"].tolist()


if __name__ == "__main__":
    Path(sys.argv[1], "learners").mkdir(parents=True)
    os.chdir(sys.argv[1])
    for line in COMMANDS:
        subprocess.run([sys.executable, "-m", "regretlab", *line.split()], check=True)
    Path("mine.py").write_text(PLUG_IN, "utf-8")
    common = {"seeds": 1, "save_learners": True}
    on_names = [
        *LEARNERS,
        "hybrid,min_cues=4,max_cues=4,closeness=false",
        "mine.py:Mine",
        "mine.py:MineWithParts",
    ]
    save_each(regretlab.replay("log.tsv", learner=on_names, **common), "names")
    save_each(
        regretlab.simulate(data="train.txt", learner=ON_QUERIES, steps=60, **common), "queries"
    )
    Path("mine.py").unlink()
    pinned = {file.name: behaviour(file) for file in sorted(Path("learners").iterdir())}
    Path("learners.json").write_text(json.dumps(pinned, indent=1, default=np.float64), "utf-8")
