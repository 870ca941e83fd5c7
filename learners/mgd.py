"""Multileave gradient descent (MGD): tries several random changes of a ranker on one page."""

from typing import Annotated

import numpy as np
from pydantic import Field

from regretlab.learners.dbgd import DbgdState, start_duels
from regretlab.simulator.protocols import Config, Description
from regretlab.simulator.search_space import LogRange


class Mgd(Config):
    """Multileave gradient descent: tries several random steps at once, and follows the winners.

    It draws a v for each of its `candidates` uniformly from the unit sphere, and shows the
    team-draft multileaving of the rankings by w and by each w + radius·v. Then w += rate·(the mean
    v of those with strictly more clicks than w). With one candidate it is `dbgd`. Schuth,
    Oosterhuis, Whiteson and de Rijke, Multileave Gradient Descent for Fast Online Learning to
    Rank, 2016.

    >>> from regretlab.learners.common.toy_world import WORLD, REQUEST, PREFERS_SECOND
    >>> learner = Mgd().start(WORLD, np.random.default_rng(0))
    >>> picked_by_w_and_the_ninth = np.array([0.0, 9.0])
    >>> learner.learn(REQUEST, PREFERS_SECOND._replace(memo=picked_by_w_and_the_ninth))
    >>> print(np.linalg.norm(learner.weights).round(6))
    0.01
    """

    rate: Annotated[float, LogRange(0.001, 3)] = Field(
        0.01, gt=0, description="The length of the step towards a sole winner."
    )
    radius: float = Field(1.0, gt=0, description="How far from w the candidates lie.")
    candidates: Annotated[int, LogRange(2, 30)] = Field(
        9, ge=1, le=1000, description="The rankers that challenge w at once."
    )

    def start(self, world: Description, rng: np.random.Generator) -> DbgdState:
        return start_duels(world, rng, self.rate, self.radius, self.candidates)
