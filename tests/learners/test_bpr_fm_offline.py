import dataclasses

import numpy as np
import pytest

from regretlab.environments.names.catalogue import build_catalogue
from regretlab.experiments.models.fitting import prefixes_of, world_of
from regretlab.learners.bpr_fm.offline import OfflineBprFm
from regretlab.learners.bpr_fm.offline_ensemble import TABLES, Ensemble
from regretlab.learners.bpr_fm.offline_steps import Searches, take_steps
from tests.harness import search_log

NAMES = ["12", "123", "12a", "an", "anna", "annabel", "annabelle", "jan", "jana"]
HISTORIES = ["", "anna", "12", "12a 123", "jan annabel", "an anna jana jana anna annabelle"]


def started(names=NAMES, seed=0, run=0, spread=0.3, **settings):
    """A trainer for two users whose parameters are all random, and a view of its model."""
    log, rng = search_log([(0, names[0], 0), (1, names[0], 0)], names), np.random.default_rng(seed)
    config = OfflineBprFm(**{"factors": 3, "history": 4} | settings)
    prefixes = prefixes_of(build_catalogue(names, np.zeros(len(names))))
    trainer = config.trainer(world_of(log.replay.log), prefixes, config.tau[run], rng)
    model = Ensemble.of(trainer.factors, trainer.prefix_weights.values)
    for name in (*TABLES, "biases", "prefix_weights"):
        getattr(model, name)[:] += rng.normal(0, spread, getattr(model, name).shape)
    return trainer, model


def items(history):
    return np.array([NAMES.index(name) for name in history.split()], np.int64)


def naive_scores(model, user, history):
    history, scores = items(history), []
    context = model.users[user].astype(float)
    if len(history):
        context += model.last_names[history[-1]] + model.past_names[list(set(history[-4:]))].mean(0)
    for item, name in enumerate(NAMES):
        scores.append(model.biases[item] + model.candidates[item] @ context)
        for lag, other in enumerate(NAMES[one] for one in history[::-1][:2]):
            for m in range(1, min(6, len(name), len(other)) + 1):
                if name[:m] == other[:m] and not (name.isdecimal() or other.isdecimal()):
                    scores[-1] += model.prefix_weights[lag, m - 1]
    return np.array(scores)


def one_search(history, name):
    names = np.append(history, name).astype(np.int64)
    return Searches(names, np.array([[1, 0, len(history), len(history)]]))


@pytest.mark.parametrize("history", HISTORIES)
def test_an_ensemble_scores_the_mean_of_its_members_formulas(history):
    trainers, models = zip(*(started(seed=seed) for seed in range(3)))
    ensemble = Ensemble.averaging(iter(models), 3)
    [scores] = ensemble.scores([1], [items(history)], trainers[0].prefixes)
    expected = np.mean([naive_scores(model, 1, history) for model in models], axis=0)
    assert scores == pytest.approx(expected, abs=1e-5)


def test_a_step_climbs_the_likelihood_of_its_pairs():
    trainer, model = started(regularisation=0, rate=0.01, sampling="uniform")
    history, searched = HISTORIES[-1], NAMES.index("annabel")
    arrays = {name: getattr(model, name).astype(float) for name in (*TABLES, "biases")}
    arrays["prefix_weights"] = model.prefix_weights.copy()
    before = dataclasses.replace(model, **arrays)
    take_steps(trainer, one_search(items(history), searched), 1)
    negatives = trainer.pairs.items[1:]
    assert searched not in negatives

    def likelihood():
        scores = naive_scores(before, 1, history)
        return -np.logaddexp(0, scores[negatives] - scores[searched]).sum()

    for name, array in arrays.items():
        gradients = np.zeros_like(array)
        for index in np.ndindex(array.shape):
            level = likelihood()
            array[index] += 1e-6
            gradients[index] = (likelihood() - level) / 1e-6
            array[index] -= 1e-6
        clear = abs(gradients) > 1e-3
        moves = getattr(model, name) - array
        assert clear.any()
        assert (np.sign(moves[clear]) == np.sign(gradients[clear])).all(), name
        assert moves[abs(gradients) < 1e-8] == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize("settings", [{"tau": 0.05}, {"tau": 0.01}, {"sampling": "uniform"}])
def test_negatives_are_drawn_by_rank(settings):
    names = [f"n{number:04}" for number in range(2000)]
    trainer, model = started(names, spread=0, negatives=1000, rate=1e-9, **settings)
    model.biases[:] = -np.arange(2000)  # so a name's number is its rank
    take_steps(trainer, one_search([], 1999), 0)
    ranks = trainer.pairs.items[1:990] / 2000
    if "tau" in settings:
        assert ranks.mean() == pytest.approx(settings["tau"], rel=0.15)
        assert np.mean(ranks > settings["tau"]) == pytest.approx(np.exp(-1), abs=0.05)
    else:
        assert np.quantile(ranks, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.05)


@pytest.mark.parametrize(("prefix", "weights"), [(False, [0] * 12), (range(12), range(12))])
def test_prefix_weights_that_are_off_or_fixed_stay_so(prefix, weights):
    trainer, model = started(spread=0, prefix=prefix and tuple(prefix))
    take_steps(trainer, one_search(items("jan anna"), NAMES.index("annabel")), 0)
    assert model.biases.any()
    assert model.prefix_weights.ravel().tolist() == list(weights)
