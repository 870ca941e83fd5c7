"""The built-in learners, by the names that `--learner` takes."""

from learners.chance import Random
from learners.markov import Markov
from learners.perceptron import Perceptron
from learners.popularity import Popularity
from simulator.protocols import Config

__all__: list[str] = []

LEARNERS: dict[str, type[Config]] = {
    "perceptron": Perceptron,
    "popularity": Popularity,
    "markov": Markov,
    "random": Random,
}
