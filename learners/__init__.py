"""The built-in learners, by the names that `--learner` takes."""

from learners.bpr_fm.config import BprFm
from learners.choice_newton.learner import ChoiceNewton
from learners.dbgd import Dbgd
from learners.hybrid.config import Hybrid
from learners.markov import Markov
from learners.pdgd import Pdgd
from learners.perceptron import Perceptron
from learners.perturbed_perceptron import PerturbedPerceptron
from learners.popularity import Popularity
from learners.random import Random
from learners.ranking_svm import RankingSvm
from learners.second_order import SecondOrder
from simulator.protocols import Config

__all__: list[str] = []

LEARNERS: dict[str, type[Config]] = {
    "perceptron": Perceptron,
    "bpr-fm": BprFm,
    "choice-newton": ChoiceNewton,
    "hybrid": Hybrid,
    "second-order": SecondOrder,
    "perturbed-perceptron": PerturbedPerceptron,
    "dbgd": Dbgd,
    "pdgd": Pdgd,
    "ranking-svm": RankingSvm,
    "popularity": Popularity,
    "markov": Markov,
    "random": Random,
}
