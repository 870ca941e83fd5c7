"""Backs a `Model` with a saved online learner, to recommend or to learn from a later log."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np

from regretlab.environments.names.continuing import why_cannot_continue
from regretlab.environments.names.search_log import SearchLog
from regretlab.environments.protocols import EnvironmentConfig
from regretlab.environments.readers.datasets import Log, NameList
from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.names import read_name_list
from regretlab.environments.users.logged import Logged
from regretlab.experiments.config.data_settings import Data
from regretlab.experiments.config.settings import MAX_STEPS
from regretlab.experiments.execution.saving import (
    REMEMBERED_READING,
    file_content,
    past_of,
    reading_of,
    trained_further,
)
from regretlab.experiments.execution.tasks import Advance
from regretlab.experiments.messages import validated
from regretlab.learners.bpr_fm.offline_ensemble import Ensemble
from regretlab.learners.saved.learner import SavedLearner
from regretlab.simulator.components import wrap_learner
from regretlab.simulator.conditions import Conditions
from regretlab.simulator.errors import InputError, RunError
from regretlab.simulator.features import rule_out
from regretlab.simulator.jit.failures import in_one_line
from regretlab.simulator.loop import check_scores
from regretlab.simulator.protocols import Floats, Ints
from regretlab.simulator.ranking import Ranking
from regretlab.simulator.rng import fold_in, key_for
from regretlab.simulator.simulation import Simulation

_NO_ITEMS = np.empty(0, np.int64)


class OnlineContents:
    """A saved learner and its log's histories, with the interface of `model_file.Contents`."""

    def __init__(self, saved: SavedLearner) -> None:
        world, past = saved.header.world, past_of(saved)
        if past is None:
            cause = "with `features` by an earlier release" if world.names else "on no log"
            raise InputError(f"{saved.label} was trained {cause}, so it cannot recommend")
        self._saved, self._past, joined = saved, past, slice(past.n_joined)
        self.names, self.user_ids = world.names[joined], world.user_ids
        self.ids = world.item_ids[joined] if world.item_ids != world.names else ()
        self.titles = world.titles[joined] if world.titles != world.item_ids else ()
        self.noun, self.searches = world.noun, past.counts[joined]
        self.summary = f"by {saved.header.learner}"
        self._started: dict[bool, tuple[Any, np.random.Generator]] = {}

    def page(
        self, user: int | None, history: Ints | None, top: int, exclude_seen: bool | None
    ) -> tuple[Ints, Floats]:
        """The items that the replay would show next, and their scores."""
        past, header = self._past, self._saved.header
        if past.groups:
            raise InputError(
                f"{self._saved.label} was trained with `features`, which a history does not give"
            )
        user = len(self.user_ids) if user is None else user
        own = past.history_of(user)
        history = own if history is None else history
        excludes_seen = past.rules.excludes_seen if exclude_seen is None else exclude_seen
        request = past.next_request(user, history, excludes_seen)
        learner, explores = self._learner_to_ask(
            goes_on=not len(own) or np.array_equal(history, own)
        )
        try:
            scores = np.array(learner.score(request))
            check_scores(scores, len(request.candidates))
            n_ruled_out = len(scores) - rule_out(request, scores)
            page = learner.present(request, scores)[0] if explores else _NO_ITEMS
        except Exception as error:
            raise RunError(f"{header.learner} raised {in_one_line(error)}") from error
        ties, scores = fold_in(key_for(header.seed, "ties"), request.id), scores.astype(np.float64)
        order, heap = np.empty((2, len(scores)), np.int64)
        ranking = Ranking(scores, ties, order, heap, np.zeros(2, np.int64), n_ruled_out)
        ranking.start(np.array(page), min(top, header.world.page_size))
        best = ranking.top(min(top, len(scores)))
        return best, scores[best]

    def updated(
        self, source: Any, settings: dict[str, Any], note: Callable[[str], None], advance: Advance
    ) -> "OnlineContents":
        """A copy that has also learned from a later log, read like the first but for `settings`."""
        saved, past = self._saved, self._past
        log, counts, reading = self._read(source, settings)
        if cause := why_cannot_continue(past, log):
            raise InputError(
                f"the log does not go on from where {saved.label} ended: {cause}. "
                "Leave the earlier rows out, or train anew on all of them. A --where that leaves "
                "them out must repeat the conditions of training."
            )
        for text in log.notes:
            note(text)
        if not len(past.users):
            note(f"{saved.label} holds no histories, so they begin with this log.")
        shuffles = reading["ties"] == "shuffle"
        seed, k = saved.header.seed, saved.header.world.k
        episode = SearchLog.of(log, counts, False, shuffles, past.rules).new_episode(
            EnvironmentConfig(seed=seed, steps=MAX_STEPS, k=k, follows_log=True, past=past)
        )
        try:
            simulation = Simulation(episode, Logged(), saved, Conditions(seed))
        except RunError as error:
            if isinstance(error.__cause__, InputError):
                raise InputError(f"{saved.label}: {error.__cause__}") from error
            raise
        simulation.run(lambda steps: advance(len(steps) / episode.n_requests))
        return OnlineContents(trained_further(saved, episode, simulation, reading=reading))

    def _read(
        self, source: Any, settings: dict[str, Any]
    ) -> tuple[Log, Floats | None, dict[str, Any]]:
        """Read a later log. Returns it, the counts of any name list, and how it was read."""
        reading, world = dict(self._saved.header.reading), self._saved.header.world
        had_names, had_titles = reading.pop("names", False), reading.pop("titles", False)
        reading = {name: one for name, one in reading.items() if name in REMEMBERED_READING}
        data, listed = validated(Data, reading | settings), None
        if had_titles and not data.titles:
            raise InputError(f"{self._saved.label} was trained with `titles`; give them again")
        if data.names:
            listed = read_name_list(data.names, data.names_encoding or data.encoding)
        elif had_names:
            listed = NameList(sorted(world.names), np.zeros(world.n_items), [""] * world.n_items)
        options = data.log_options | {"items": data.items or self._past.item_table}
        if data.case is None and self._past.is_folded is not None:
            options["case"] = "fold" if self._past.is_folded else "keep"
        log = read_log(source, names=listed, **options)
        return log, listed.counts if listed else None, reading_of(data) | {"names": bool(listed)}

    @functools.cached_property
    def ensemble(self) -> Ensemble:
        """The learner's latent factors and prefix weights, in the offline model's form."""
        state = self._saved.as_trained() if self._saved.header.is_built_in else None
        if state is None or not hasattr(state, "factor_model"):
            learner = self._saved.header.learner
            raise InputError(f"{learner} has no factors or prefix weights; bpr-fm and hybrid have")
        whole = Ensemble.of(*state.factor_model)
        return dataclasses.replace(whole, candidates=whole.candidates[: len(self.names)])

    def write(self, file: BinaryIO) -> None:
        file.write(file_content(self._saved))

    def _learner_to_ask(self, goes_on: bool) -> tuple[Any, bool]:
        """The learner as it was saved, fitted to be asked, and whether it explores."""
        if goes_on not in self._started:
            rng = self._saved.generator()
            state = self._saved.as_trained(rng, n_newcomers=1, goes_on=goes_on)
            explores = getattr(state, "explores", hasattr(state, "present"))
            learner = wrap_learner(state, self._saved.header.world)
            if explores:  # it may change when it presents a page, so it is asked only once
                return learner, True
            self._started[goes_on] = learner, rng
        learner, rng = self._started[goes_on]
        rng.bit_generator.state = self._saved.header.generator
        return learner, False
