"""The built-in learners, by the names that `--learner` takes."""

from regretlab.learners.bpr_fm.config import BprFm
from regretlab.learners.cascade_lin_ts import CascadeLinTs
from regretlab.learners.cascade_ucb import CascadeUcb
from regretlab.learners.choice_newton.learner import ChoiceNewton
from regretlab.learners.convex_perceptron import ConvexPerceptron
from regretlab.learners.dbgd import Dbgd
from regretlab.learners.exponentiated_perceptron import ExponentiatedPerceptron
from regretlab.learners.favourites import Favourites
from regretlab.learners.hybrid.config import Hybrid
from regretlab.learners.markov import Markov
from regretlab.learners.mgd import Mgd
from regretlab.learners.pairrank.learner import PairRank
from regretlab.learners.pdgd import Pdgd
from regretlab.learners.perceptron import Perceptron
from regretlab.learners.perturbed_perceptron import PerturbedPerceptron
from regretlab.learners.popularity import Popularity
from regretlab.learners.random import Random
from regretlab.learners.ranking_svm import RankingSvm
from regretlab.learners.repeat import Repeat
from regretlab.learners.second_order import SecondOrder
from regretlab.learners.sequential_rules import SequentialRules
from regretlab.learners.session_knn import SessionKnn
from regretlab.learners.trending import Trending
from regretlab.simulator.protocols import Config

LEARNERS: dict[str, type[Config]] = {
    "perceptron": Perceptron,
    "bpr-fm": BprFm,
    "choice-newton": ChoiceNewton,
    "hybrid": Hybrid,
    "second-order": SecondOrder,
    "exponentiated-perceptron": ExponentiatedPerceptron,
    "convex-perceptron": ConvexPerceptron,
    "perturbed-perceptron": PerturbedPerceptron,
    "dbgd": Dbgd,
    "mgd": Mgd,
    "pdgd": Pdgd,
    "pairrank": PairRank,
    "cascade-lin-ts": CascadeLinTs,
    "cascade-ucb": CascadeUcb,
    "ranking-svm": RankingSvm,
    "popularity": Popularity,
    "trending": Trending,
    "favourites": Favourites,
    "repeat": Repeat,
    "markov": Markov,
    "sequential-rules": SequentialRules,
    "session-knn": SessionKnn,
    "random": Random,
}
