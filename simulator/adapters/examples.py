"""Empty arrays and feedback, which tell numba the types of methods that are yet to be compiled."""

import numpy as np

from regretlab.simulator.protocols import Arrival, Feedback, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.truth import Truth

INTS, FLOATS = np.empty(0, np.int64), np.empty(0)
ARRIVAL = Arrival(0, 0.0, 0, 0)
REQUEST = Request(0, 0.0, 0, INTS, INTS, np.empty((0, 0)))
TRUTH = Truth(FLOATS, FLOATS, FLOATS, 0.0, 0.0, 0)
RANKING = Ranking(FLOATS, 0, INTS, INTS, INTS)
ANSWER = Feedback(INTS, INTS, INTS)  # as a user gives it
FEEDBACK = Feedback(INTS, INTS, INTS, FLOATS)  # as a learner gets it, with its memo
