"""A world of two candidates with one feature each, for the examples in the learners' docstrings."""

import numpy as np

from regretlab.simulator.protocols import Description, Feedback, Request

WORLD = Description(k=1, n_features=2, n_users=1, n_items=2, max_candidates=2)
REQUEST = Request(0, 0.0, 0, np.arange(2), np.arange(0), np.eye(2))
PREFERS_SECOND = Feedback(np.array([0, 1]), np.array([1]), np.array([1]), np.empty(0))
