import pytest

from regretlab import InputError, replay, simulate
from tests.naive import NaivePerceptron, Spy

LOG = {"world": "names,names=200", "steps": 3000, "progress": False}


@pytest.mark.parametrize("settings", [{}, {"delay": 20, "warm_up": 500}])
def test_a_sample_has_the_steps_of_the_whole_run_and_the_same_for_all_learners(settings):
    given = LOG | settings | {"learner": ["markov", "perceptron", NaivePerceptron]}
    whole, sampled = (replay(sample=share, **given).steps for share in (1, 0.1))
    whole, sampled = (
        one.set_index(["learner", "step"]).drop(columns="run") for one in (whole, sampled)
    )
    assert sampled.equals(whole.loc[sampled.index])
    assert len(sampled) == pytest.approx(len(whole) / 10, rel=0.2)
    assert sampled.groupby("step").size().eq(3).all()


def test_a_learner_that_needs_no_ranking_scores_the_sample_and_learns_from_all():
    results = replay(learner=type("Counts", (Spy,), {"needs_ranking": False}), sample=0.1, **LOG)
    learner, recorded = results.trained(), (results.steps["step"] - 1).tolist()
    assert list(learner.features) == recorded and len(learner.learned) == 3000
    told = [feedback for _, feedback in learner.learned.values()]
    assert [step for step, one in enumerate(told) if len(one.shown)] == recorded
    assert all(len(one.clicked) == 1 and one.improved[0] == one.clicked[0] for one in told)


def test_bpr_fm_learns_as_well_from_steps_that_it_has_not_ranked():
    whole, sampled = (replay(learner="bpr-fm", sample=share, **LOG).steps for share in (1, 0.2))
    dcg = 1 - whole.set_index("step")["dcg_regret"][sampled["step"]].mean()
    assert 1 - sampled["dcg_regret"].mean() == pytest.approx(dcg, rel=0.05)


def test_a_sample_needs_a_log():
    with pytest.raises(InputError, match="`sample` needs a log"):
        simulate(sample=0.5)
