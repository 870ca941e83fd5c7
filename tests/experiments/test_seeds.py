"""How many seeds each learner of a replay gets."""

import numpy as np
import pandas as pd
import pytest

import regretlab
from tests.experiments.plug_in import stamps
from tests.naive import Spy

LOG = pd.DataFrame({"user": np.arange(200) % 20, "time": np.arange(200)})
LOG["item"] = np.random.default_rng(0).zipf(1.5, 200) % 15


class DrawsLate(Spy):
    def start(self, world, rng):
        super().start(world, rng)
        self.scoring = lambda request: rng.normal(size=len(request.candidates))


def seeds_in(results):
    return dict(zip(results.summary["learner"], results.summary["seeds"]))


def test_only_a_learner_that_draws_gets_three_and_each_is_paired_with_the_one_run(tmp_path, capsys):
    settings = {"learner": ["popularity", "random", DrawsLate], "out": tmp_path, "report": False}
    results = regretlab.replay(LOG, **settings)
    assert seeds_in(results) == {"popularity": 1, "random": 3, "DrawsLate": 3}
    means = results.summary.set_index("learner")["dcg_regret"]
    row = results.comparisons.query("measure == 'dcg_regret'").iloc[0]
    assert row["difference"] == pytest.approx(means["popularity"] - means["random"])
    assert row["seeds"] == 3 and row["different"]
    results.show()
    assert "missing" not in capsys.readouterr().out

    before = stamps(tmp_path)
    assert len(regretlab.replay(LOG, **settings).runs) == 7 and stamps(tmp_path) == before
    assert len(regretlab.replay(LOG, seeds=3, **settings).runs) == 9
    assert len(regretlab.replay(LOG, **settings).runs) == 7 and stamps(tmp_path) == before


def test_a_folder_is_repeated_with_the_same_seeds(tmp_path):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    first = regretlab.replay(tmp_path / "log.csv", learner="markov,random")
    assert seeds_in(regretlab.run(first.folder)) == {"markov": 1, "random": 3}


@pytest.mark.parametrize(("rival", "seeds"), [("popularity", 1), ("random", 3)])
def test_where_each_seed_makes_another_log_all_get_the_same(rival, seeds):
    results = regretlab.replay(world="names,names=50", steps=50, learner=["markov", rival])
    assert seeds_in(results) == {"markov": seeds, rival: seeds}


def test_the_challenge_follows_the_same_rule():
    results = regretlab.challenge(LOG, learner="popularity,random")
    assert seeds_in(results) == {"popularity": 1, "random": 3}
    [difference] = results.comparisons["difference"]
    assert difference == pytest.approx(-results.summary["map_at_1000"].diff()[1])
