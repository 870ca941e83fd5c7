"""Writes what the compatibility tests hold a release to. Run it with that release installed.

    python pin_release.py FOLDER CHECKOUT

All data are synthetic. Manifests keep absolute paths, so choose a FOLDER whose path is no secret.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import typer

import environments
import experiments
import simulator
from environments.users import USERS
from experiments.cli import app
from learners import LEARNERS

COMMANDS = """
generate train.txt --world queries,queries=12,documents=8,features=4
generate test.txt --world queries,queries=5,documents=8,features=4 --seed 1
generate log.tsv --rows 240 --users 20 --names 40 --name-list names.csv
simulate --data train.txt --test test.txt --learner perceptron --learner perceptron,batch=5 \
  --noise 0,0.5 --steps 60 --seeds 2 --out queries --no-report
simulate --world queries,queries=20 --learner perceptron --clicks navigational --delay 5 \
  --loss 0.2 --people 6 --patience 3 --drift 1 --drift-at 30 --steps 80 --seeds 2 --out dynamics \
  --no-report
replay log.tsv --names names.csv --learner perceptron --learner popularity --learner markov \
  --delay 0,20 --out replay --no-report
replay --world names,names=40 --learner popularity --learner markov --steps 80 --seeds 2 \
  --out searchers --no-report
challenge log.tsv --names names.csv --learner bpr-fm,factors=2,epochs=2,checkpoints=2 \
  --learner markov --out challenge --no-report
train log.tsv model.npz --names names.csv --learner bpr-fm,factors=2,epochs=2,checkpoints=2
""".strip().splitlines()


def surface():
    commands = typer.main.get_command(app).commands
    roles = {"learner": LEARNERS, "user": USERS, "world": environments.WORLDS}
    return {
        "exports": {one.__name__: one.__all__ for one in (environments, experiments, simulator)},
        "members": {
            name: [member for member in dir(getattr(experiments, name)) if member[0] != "_"]
            for name in ("Results", "ChallengeResults", "Model")
        },
        "flags": {
            name: [flag for option in command.params for flag in option.opts if flag[0] == "-"]
            for name, command in commands.items()
        },
        "specs": {
            role: {name: config().model_dump(mode="json") for name, config in known.items()}
            for role, known in roles.items()
        },
        "commands": [" ".join(command.split()) for command in COMMANDS],
    }


def recommendations():
    found = {}
    for file in ("model.npz", "challenge"):
        model = experiments.Model.load(file)
        found[file] = model.recommend(model.names[:2], top=5, user="1").to_dict("list")
    return found


def examples(checkout):
    """The manual's runnable blocks, under the name of their page."""
    for page in [checkout / "README.md", *sorted((checkout / "docs").glob("*.md"))]:
        blocks = re.findall(r"^```\w*\n.*?^```$", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)
        if blocks := [one for one in blocks if re.match("```(sh|python|toml)\n", one)]:
            yield page.stem, "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    folder, checkout = (Path(argument).resolve() for argument in sys.argv[1:])
    (folder / "examples").mkdir(parents=True)
    os.chdir(folder)
    for line in COMMANDS:
        subprocess.run([sys.executable, "-m", "experiments", *line.split()], check=True)
    pinned = surface() | {"recommendations": recommendations()}
    Path("pinned.json").write_text(json.dumps(pinned, indent=1), "utf-8")
    for name, text in examples(checkout):
        Path("examples", f"{name}.txt").write_text(text, "utf-8")
