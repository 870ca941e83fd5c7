from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command

from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.names import read_name_list
from regretlab.experiments import Results, simulate
from regretlab.experiments.cli import app
from regretlab.experiments.config.definition import Definition
from regretlab.experiments.config.finding import BUILT_IN
from regretlab.experiments.config.grid import expand
from regretlab.experiments.config.settings import Settings
from tests.experiments.plug_in import SMALL, SMALL_FLAGS, SOURCE, steps_in

LOG = "user,item,time\n1,anna,1\n1,bert,2\n2,Zoë,3\n2,anna,4\n"


@pytest.mark.parametrize("command", get_command(app).commands)
def test_help_has_an_example(regretlab, command):
    status, out, _ = regretlab(command, "--help")
    assert status == 0
    assert f"Example: regretlab {command}" in out
    assert " / --" not in out


def test_help_lists_the_choices(regretlab):
    out = regretlab("replay", "--help").out
    assert all(word in out for word in ("month-first", "shuffle", "exponential", "lognormal"))


def test_list_names_every_built_in_with_its_parameters(regretlab):
    out = regretlab("list").out
    assert all(f"\n{name} " in out for names in BUILT_IN.values() for name in names)
    assert "batch=1" in out and "quickstart" in out


def test_flags_a_file_and_python_give_the_same_runs(regretlab):
    Path("lab").mkdir()
    Path("lab/mine.py").write_text(SOURCE)
    Path("lab/e.toml").write_text(
        'learners = [{name = "perceptron", batch = [1, 4]}]\nworld = "queries,queries=40"\n'
        'alpha = [0.2, 1]\nsteps = 30\nseeds = 2\ndelay-shape = "fixed"\ndelay = 2'
    )
    learners = ["perceptron,batch=1", "perceptron,batch=4"]
    flags = ["--alpha", "0.2,1", "--delay", 2, "--delay-shape", "fixed", *SMALL_FLAGS]
    regretlab("simulate", "--learner", learners[0], "--learner", learners[1], *flags)
    regretlab("run", "lab/e.toml", "--no-report")
    simulate(learner=learners, alpha=[0.2, 1], delay=2, delay_shape="fixed", out="py", **SMALL)
    assert steps_in("py")["run"].nunique() == 8
    for folder in ("results/simulate", "results/e"):
        pd.testing.assert_frame_equal(steps_in(folder), steps_in("py"), check_exact=True)
    assert not Path("results/e/report.html").exists()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("simulate --alpha 0", "alpha = 0"),
        ("simulate --alpha 0.5,1.5 --user labels", "alpha = 1.5"),
        ("simulate --alpha half", "alpha = half"),
        ("simulate --noise nan", "noise = nan"),
        ("simulate --learner percepton", "did you mean 'perceptron'"),
        ("simulate --learner perceptron,bach=2", "did you mean 'batch'"),
        ("simulate --learner perceptron --learner markov", "markov cannot run here"),
        ("simulate --learner missing.py:Mine", "missing.py: No such file"),
        ("simulate --learner mine.py", "name the class too"),
        ("simulate --learner mine.py:Mien", "did you mean 'Mine'"),
        ("simulate --learner mine.py:Mine,speed=2", "unexpected keyword argument 'speed'"),
        ("simulate --learner broken.py:Mine", "broken.py, line 2: NameError"),
        ("simulate --learner deaf.py:Mine", "it has no `learn` method"),
        ("simulate --seeds 1,99999999999999999999999", "at most 18 digits"),
        ("simulate --data missing.txt", "missing.txt: no such file"),
        ("simulate --data log.csv", "log.csv, line 1"),
        ("simulate --data log.csv", "looks like a log, which goes to `replay`"),
        ("replay q.txt", "looks like ranking data"),
        ("simulate --delay 1,000", "write 1000, not 1,000"),
        ("simulate --learner perceptron,batch=1,10", "repeat the flag"),
        ("run jobs.toml", "`jobs` is no part of an experiment"),
        ("simulate --seeds 0", "seeds = 0"),
        ("simulate --seeds 99999999999", "the limit is 100,000"),
        ("simulate --steps 5 --warm-up 5", "leaves none"),
        ("simulate --jobs 0", "jobs = 0"),
        ("simulate --learner perceptron --out log.csv", "cannot write results"),
        ("replay log.csv --drift 1", "does not apply to a log"),
        ("replay log.csv --names-encoding utf-16", "needs a name list"),
        ("replay log.csv --no-utility --user alpha", "cannot go with --no-utility"),
        ("run quickstar", "did you mean 'quickstart'"),
        ("run typo.toml", "typo.toml: unknown setting 'stesp'"),
        ("run log.csv", "line 1"),
        ("check mine.py:Mine --world nowhere", "unknown world"),
        ("tune --vary rate", "with values"),
        ("inspect log.csv --dates soon", "dates = soon"),
        ("generate log.csv", "--force replaces it"),
    ],
)
def test_bad_input_gets_one_message_before_anything_is_written(regretlab, arguments, message):
    files = {"mine.py": SOURCE, "broken.py": "\nx", "log.csv": LOG, "typo.toml": "stesp = 3"}
    files |= {"q.txt": "1 qid:1 1:1\n0 qid:1 1:0", "jobs.toml": "jobs = 2"}
    files["deaf.py"] = SOURCE.replace("def learn", "def update")
    for name, text in files.items():
        Path(name).write_text(text, "utf-8")
    status, out, err = regretlab(*arguments.split())
    assert (status, out) == (2, "")
    assert message in err and len(err.splitlines()) == 1
    assert {path.name for path in Path().iterdir()} == set(files)


def test_a_generated_log_and_its_name_list_read_back(regretlab):
    sizes = ["--rows", 500, "--users", 40, "--names", 60]
    assert regretlab("generate", "a.tsv.gz", *sizes, "--name-list", "n.csv").status == 0
    names = read_name_list(Path("n.csv"))
    log = read_log("a.tsv.gz", names=names)
    assert (log.is_step.sum(), len(log.user_ids), len(log.names)) == (500, 40, 60)
    for file, seed in (("b.tsv", 0), ("c.tsv", 1)):
        regretlab("generate", file, *sizes, "--seed", seed)
        assert (read_log(file, names=names).items == log.items).all() == (seed == 0)


def test_a_name_list_has_its_own_encoding_and_its_notes_reach_the_run(regretlab):
    Path("log.csv").write_text(LOG, "utf-8")
    Path("names.txt").write_text("Given names of 2013\nanna\nZoë\nANNA\n", "utf-16")
    status, _, err = regretlab("inspect", "log.csv", "--names", "names.txt")
    assert status == 2 and "--names-encoding" in err
    files = ["log.csv", "--names", "names.txt", "--names-encoding", "utf-16"]
    replaying = ["replay", *files, "--learner", "markov", "--no-utility", "--no-report"]
    for command in (["inspect", *files], replaying):
        out = regretlab(*command).out
        assert "line 1, 'Given names of 2013', looks like a title" in out
        assert "merged 1 row" in out and "not in the name list (line 3)" in out
    assert len(Results("results/replay").steps) == 3


def test_the_reference_names_every_command_and_setting():
    page = (Path(__file__).parents[2] / "docs/reference.md").read_text("utf-8")
    assert [name for name in Settings.model_fields if f"`{name}`" not in page] == []
    assert [name for name in get_command(app).commands if f"| `{name}" not in page] == []


TWO_PARTS = {
    "learner": "perceptron",
    "steps": 50,
    "parts": [
        {"name": "q", "world": "queries,features=4"},
        {"name": "n", "mode": "replay", "world": "names,names=9", "seeds": 4},
    ],
}


def described(table, **settings):
    parts = expand(Definition.of("e", table).overridden(settings))
    return [part.configurations[0].columns | {"seeds": len(part.seeds)} for part in parts]


def test_a_flag_replaces_a_setting_in_every_part():
    assert [(one["seeds"], one["k"]) for one in described(TWO_PARTS)] == [(10, 5), (4, 10)]
    changed = described(TWO_PARTS, seeds=2, learner="random")
    assert [(one["seeds"], one["learner"]) for one in changed] == [(2, "random")] * 2


def test_a_file_goes_to_the_part_that_can_use_it(tmp_path):
    file = tmp_path / "file"
    file.touch()
    queries, names = described(TWO_PARTS, data=[file])
    assert (queries["kind"], queries["steps"]) == ("query file", 50)
    assert names["kind"] == "synthetic searchers"
    queries, names = described(TWO_PARTS, log=file)
    assert queries["kind"] == "synthetic queries"
    assert (names["kind"], names["steps"]) == ("log", None)
    assert described(TWO_PARTS, log=file, steps=7)[1]["steps"] == 7


def test_paths_in_a_file_start_at_its_folder(regretlab):
    Path("lab").mkdir()
    Path("lab/mine.py").write_text(SOURCE)
    Path("lab/q.txt").write_text("1 qid:1 1:1\n0 qid:1 1:0\n")
    Path("lab/e.toml").write_text('learner = "mine.py:Mine"\ndata = "q.txt"\nsteps = 5\nseeds = 1')
    assert regretlab("run", "lab/e.toml", "--no-report").status == 0
    assert set(steps_in("results/e")["learner"]) == {"mine.py:Mine"}


QUICK = ("simulate", "--learner", "perceptron", "--steps", "2e1", "--seeds", 1, "--no-report")


def test_a_repeated_flag_is_swept(regretlab):
    regretlab(*QUICK, "--alpha", "0.1,0.5", "--alpha", 1, "--out", "out")
    summary = Results("out").summary
    assert (summary["alpha"].tolist(), set(summary["steps"])) == ([0.1, 0.5, 1], {20})


@pytest.mark.parametrize(
    ("arguments", "note"),
    [
        ("--drift-at 5", "`drift_at` has no effect without `drift`"),
        ("--drift 1 --drift-at 999", "ended before tastes began to drift"),
        ("--data a.txt --test b.txt", "features 1 to 1, and b.txt has 1 to 3"),
        ("--data c.txt", "No document of c.txt is relevant"),
    ],
)
def test_what_was_probably_not_meant_gets_a_note(regretlab, arguments, note):
    for name, line in {"a": "1 qid:1 1:1", "b": "1 qid:1 3:1", "c": "0 qid:1 1:1"}.items():
        Path(f"{name}.txt").write_text(f"{line}\n0 qid:1 1:0")
    assert note in regretlab(*QUICK, *arguments.split()).out


def test_a_log_can_be_generated_over_a_name_list(regretlab):
    Path("names.txt").write_text("Ida\nOla")
    regretlab("generate", "log.tsv", "--rows", 50, "--names", "names.txt")
    assert read_log("log.tsv").names == ["ida", "ola"]
