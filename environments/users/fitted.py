"""A simulated user who clicks by a click model, fitted to a log of shown pages and clicks."""

from typing import ClassVar, NamedTuple

import numpy as np

from regretlab.environments.impressions.click_model import ClickModel
from regretlab.environments.users.clicks import move_to_top
from regretlab.simulator.jit.compiling import compiled
from regretlab.simulator.protocols import Config, EnvironmentSpec, Feedback, Ints, Request
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.rng import below, fold_in, new_key, uniform
from regretlab.simulator.truth import Truth

_SAMPLED = 2000


class Fitted(Config):
    """Clicks as the people of an impression log did; what she clicked moves to the top, in order.

    She reads no further down than the log's pages go.
    """

    feedback: ClassVar = "clicks"
    goes_by: ClassVar = "clicks"

    def notes(self, world: EnvironmentSpec) -> tuple[str, ...]:
        logged = len(world.click_model.after_click)
        if logged > world.page_size:
            return (
                f"The log's pages have up to {logged} positions, and the fitted user is shown "
                f"{world.page_size}; --k {logged} shows her all.",
            )
        if logged < world.k:
            return (
                f"The fitted user reads only the log's {logged} positions, and k is {world.k}.",
            )
        return ()

    def start(self, world: EnvironmentSpec, rng: np.random.Generator) -> "FittedState":
        world.require("click_model")
        depth = min(len(world.click_model.after_click), world.page_size)
        clicked, improved = np.empty(depth, np.int64), np.empty(world.k, np.int64)
        sample = np.full(_SAMPLED, -1), np.full((_SAMPLED, max(depth, world.k)), -1)
        return FittedState(world.click_model, new_key(rng), clicked, improved, *sample)


@compiled
class FittedState(NamedTuple):
    model: ClickModel
    key: int
    clicked: Ints  # as long as the page that she may read
    improved: Ints
    # A reservoir sample of the pages shown, to estimate the error due to the fitted model.
    sampled_requests: Ints
    sampled_pages: Ints

    def answer(self, request: Request, ranking: Ranking, truth: Truth) -> Feedback:
        model, key, n_clicks, latest = self.model, fold_in(self.key, request.id), 0, 0
        page = ranking.top(max(len(self.clicked), len(self.improved)))
        row = request.id if request.id < _SAMPLED else below(key, 2**62, request.id + 1)
        if row < _SAMPLED:
            self.sampled_requests[row], self.sampled_pages[row, :] = request.id, -1
            for place in range(len(page)):
                self.sampled_pages[row, place] = page[place]
        for place in range(min(len(page), len(self.clicked))):
            candidate, onward = page[place], model.after_skip
            pair = request.candidates[candidate]
            # Draws are keyed by candidate, so she likes the same items under every learner.
            if (
                uniform(key, 2 * candidate)
                < model.examination[place, latest] * truth.utilities[candidate]
            ):
                self.clicked[n_clicks] = candidate
                n_clicks, latest = n_clicks + 1, place + 1
                onward = (1 - model.satisfaction[pair]) * model.after_click[place]
            if onward < 1 and uniform(key, 2 * candidate + 1) > onward:
                break
        clicked, improved = self.clicked[:n_clicks], self.improved[: len(page)]
        move_to_top(clicked, page, improved)
        return Feedback(page, improved, clicked, None)
