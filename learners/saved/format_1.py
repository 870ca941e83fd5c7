"""Migrates a saved learner from format 1, which named arrays by attribute path, to format 2."""

import contextlib
import contextvars
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from regretlab.learners.choice_newton.changes import Watch
from regretlab.learners.choice_newton.clicks import N_HABITS
from regretlab.learners.choice_newton.learner import ChoiceNewton, FromClicks
from regretlab.learners.common.chains import NONE
from regretlab.learners.common.rings import oldest_first
from regretlab.learners.common.session_votes import start_votes
from regretlab.learners.common.sessions import LATEST, no_latest_sessions
from regretlab.learners.hybrid.config import untrained_hybrid
from regretlab.learners.hybrid.evidence import Evidence
from regretlab.learners.hybrid.linear import N_OWN_INPUTS, N_SETS, Linear
from regretlab.learners.hybrid.memory import DETAIL, Memory, Runs
from regretlab.learners.hybrid.state import HybridState
from regretlab.learners.sequential_rules import Rules
from regretlab.learners.session_knn import Neighbours
from regretlab.simulator.protocols import Description
from regretlab.simulator.state import flattened, resized

Arrays = dict[str, np.ndarray]

# Old array names to new ones. The patterns apply in order; the last turns dots into slashes.
_RENAMED = {
    r"^gathered$": "batch_sum",
    r"^answers$": "batch_size",
    r"^layers\.weights$": "hidden_units",
    r"^watch\.tally$": "losses",
    r"^(prefixes|model\.linear)\.": "weights.",
    r"^model\.lengths$": "squared_lengths",
    r"^(watch\.|reranker\.|model\.(?=vectors)|linear\.(?=factors))|context\.|newton\.": "",
    r"^(?=(latest|firsts)$)": "memory.",
    r"\.": "/",
}
_LATELY = 1000
_PER_HOP = 10  # the searches that a hybrid read at each of two hops
_RETIRED = {"hybrid": ("min_cues", "max_cues", "closeness"), "choice-newton": ("restarts",)}
_is_stored_code = contextvars.ContextVar("is_stored_code", default=False)


def migrated(header: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """Return the header and arrays of a format 1 file as format 2 has them."""
    learned, features = (
        {
            name.removeprefix(prefix): arrays.pop(name)
            for name in [*arrays]
            if name.startswith(prefix)
        }
        for prefix in ("learned.", "features.")
    )
    for pattern, replacement in _RENAMED.items():
        learned = {re.sub(pattern, replacement, name): array for name, array in learned.items()}
    learned = _split_tables(learned, header["world"]["n_users"])
    if header["learner"] == "hybrid" and not header["python"]:
        *cues, _ = map(header["parameters"].pop, _RETIRED["hybrid"])
        learned = _todays_hybrid(learned, header["world"]["n_features"], cues)
    header["parameters"].pop("restarts", None)
    arrays |= {f"learned.{name}": array for name, array in learned.items()}
    # Format 1 omits which --features values the counts belong to, so such counts are dropped.
    if features and not len(features["contexts"]):
        header["past"], past = _past(features, header)
        arrays |= {f"past.{name}": array for name, array in past.items()}
    return header, arrays


def _split_tables(learned: Arrays, n_users: int) -> Arrays:
    """Give each column of a table an array of its own."""
    if (searches := learned.pop("searches", None)) is not None:
        learned["memory/searches"] = searches
        learned |= {"memory/told": np.array(len(searches)), "runs/known": np.full(n_users, NONE)}
    if (rules := learned.pop("rules", None)) is not None:
        learned |= {"before": rules["before"], "after": rules["after"], "weights": rules["weight"]}
    if (transitions := learned.pop("transitions", None)) is not None:
        del learned["weights"]
        learned |= dict(zip(("before", "after", "times"), transitions.T))
    if (entries := learned.pop("sessions", None)) is not None:
        _, firsts, sessions = np.unique(entries[:, 0], return_index=True, return_inverse=True)
        learned |= {"sessions": firsts[sessions], "items": entries[:, 1]}
        learned |= {"told": np.array(len(entries)), "latest": no_latest_sessions(n_users)}
    return learned


def _todays_hybrid(learned: Arrays, n_features: int, cues: Any) -> Arrays:
    """A hybrid's arrays with the inputs that it lacks, at weight 0, before the factor score."""
    weights, width = learned["linear/weights"], n_features + N_OWN_INPUTS
    places = [len(weights) - 1] * (width - len(weights))
    new = places + np.arange(len(places))
    root = np.insert(np.insert(learned["linear/root"], places, 0, 0), places, 0, 1)
    root[new, new] = 10**-0.5
    details = np.zeros(len(learned["memory/searches"]), DETAIL)
    details["time"], details["expected"] = -np.inf, NONE
    changed = {
        "memory/details": details,
        "memory/limits": np.array([*cues, _PER_HOP]),
        # Each set of weights starts as the only one that there was.
        "linear/weights": np.array([np.insert(weights, places, 0)] * N_SETS),
        "linear/root": np.array([root] * N_SETS),
        "linear/steps": np.repeat(learned["linear/steps"], N_SETS),
        "linear/leanings": np.zeros((len(learned["memory/latest"]), width - 2), np.float32),
    }
    for name, untrained in (("weights", 0), ("averaged", 0), ("squares", 0.1)):
        changed[f"network/{name}"] = _wider(learned[f"network/{name}"], places, untrained)
    return learned | changed


def _wider(network: np.ndarray, places: list[int], value: float) -> np.ndarray:
    """Insert input columns into the network. Its last row is by hidden unit, so it is padded."""
    wider = np.insert(network, places, value, axis=1)
    wider[-1] = np.pad(network[-1], (0, len(places)), constant_values=value)
    return wider


def _past(features: Arrays, header: dict[str, Any]) -> tuple[dict[str, Any], Arrays]:
    """Build the log's `Past`, as header fields and arrays. Format 1 has counts but no histories."""
    records = {name.removeprefix("records."): array for name, array in features.items()}
    starts, moments, counts = (
        records[f"popularity.overall.{name}"] for name in ("starts", "moments", "counts")
    )
    items = np.repeat(np.arange(len(counts)), np.diff(starts))
    is_used = np.arange(len(items)) - starts[items] < counts[items]
    deliveries = items[is_used][np.argsort(moments[is_used])]
    n_followers = np.diff(records["transitions.starts"])
    owners, times = (
        np.repeat(np.arange(len(n_followers)), n_followers),
        records["transition_tally.counts"],
    )
    attributes = {
        name.removeprefix("attributes."): array
        for name, array in records.items()
        if name.startswith("attributes.")
    }
    n_joined = int(features["n_joined"])
    is_growing = n_joined < len(counts) or "growing_catalogue" in header["world"]["offers"]
    facts = {
        "rules": {"excludes_seen": bool(features["excludes_seen"]), "is_growing": is_growing},
        "n_joined": n_joined,
        "n_steps": header["requests"],
        "last_time": float(features["time"]),
        "n_last_rows": 0,
        "groups": [],
        "attributes": {name: int(one) for name, one in attributes.items() if not one.ndim},
        "item_table": None,
    }
    return facts, {
        "users": np.empty(0, np.int32),
        "items": np.empty(0, np.int32),
        "counts": counts,
        "latest": deliveries[-_LATELY:],
        "transitions": np.array([owners, records["transitions.names"], times])[:, times > 0],
        "prior": records["catalogue.prior"],
        **{f"attributes/{name}": one for name, one in attributes.items() if one.ndim},
    }


@contextlib.contextmanager
def running_stored_code() -> Iterator[None]:
    """Inside this block a saved plug-in starts its parts, perhaps with retired parameters."""
    token = _is_stored_code.set(True)
    try:
        yield
    finally:
        _is_stored_code.reset(token)


def present_parameters(learner: str | None, parameters: dict[str, Any]) -> dict[str, Any]:
    """Drop the retired parameters that stored code gives. The part's saved state stands in."""
    retired = _RETIRED.get(learner or "", ()) if _is_stored_code.get() else ()
    return {name: value for name, value in parameters.items() if name not in retired}


# Format 1 pickled a plug-in's built-in parts field by field. These build today's classes from that.


def _unless_current(today: Any, migrated: Callable[..., Any]) -> type:
    """Stands for a class in a pickle. Format 1 gave it another number of fields than it has."""

    class Either:
        def __new__(cls, *fields: Any) -> Any:
            return (today if len(fields) == len(today._fields) else migrated)(*fields)

    return Either


class _HybridState:
    def __new__(cls, runs: Any, evidence: Any, linear: Any, reranker: Any, *others: Any) -> Any:
        if isinstance(runs, Runs):
            return HybridState(runs, evidence, linear, reranker, *others)
        (ring, _, _, firsts, latest, told), _, _, *cues = evidence[:5]
        newton, _, factors, _, _, kept, _ = linear
        searches, reorders, key, _, shortlist, *_ = others
        sizes = {"n_items": len(firsts), "n_users": len(latest), "n_features": kept.shape[1]}
        world, rng = Description(k=1, max_candidates=len(firsts), **sizes), np.random.default_rng(0)
        hybrid = untrained_hybrid(world, factors, len(ring), len(shortlist), rng)
        memory = {"searches": oldest_first(ring, told[0]), "firsts": firsts, "latest": latest}
        learned = flattened(hybrid.get_state()) | flattened(
            {
                "runs": dict(zip(("depths", "rows", "times"), runs)),
                "memory": memory | {"told": told[0]},
                "linear": dict(zip(("weights", "root", "steps"), newton)),
                "network": reranker.network.get_state(),
            }
        )
        hybrid.set_state(resized(_todays_hybrid(learned, world.n_features, cues), {}, None))
        return hybrid._replace(searches=searches, reorders=reorders, key=key)


class _FromClicks:
    """Format 1 described a place by two features. The weights of a candidate's carry over."""

    def __new__(cls, model: Any, watch: Any, *others: Any) -> Any:
        old, size = FromClicks(model, watch, *others), len(model.places)
        if model.places.shape[1] == N_HABITS:
            return old
        width = len(model.weights())
        world = Description(
            k=1, n_features=width, n_users=1, n_items=size, max_candidates=size, feedback="clicks"
        )
        config = ChoiceNewton(ridge=model.ridge, rate=model.rate)
        new: Any = config.start(world, np.random.default_rng(0))
        new.set_state(old.get_state())
        return old._replace(model=new.model, watch=new.watch)


def _neighbours(sessions: Any, old: Any, *others: Any) -> Neighbours:
    latest = no_latest_sessions(len(old))
    for name in set(old.dtype.names) & set(LATEST.names or ()):
        latest[name] = old[name]
    votes = start_votes(len(sessions.by_item.heads), "div", "div", 0.0, "keep")
    return Neighbours._make([sessions, latest, *others, votes])


_MIGRATED: dict[type, Any] = {
    # A hybrid's old parts stay plain tuples, which `_HybridState` reads.
    **dict.fromkeys((Runs, Memory, Evidence, Linear), lambda *fields: fields),
    Neighbours: _neighbours,
    Rules: lambda *fields: Rules._make([*fields, 0.0, no_latest_sessions(0)]),
    Watch: lambda challenger, restarts, tally: Watch(challenger, tally),
}
PICKLED_CLASSES = {cls: _unless_current(cls, old) for cls, old in _MIGRATED.items()} | {
    HybridState: _HybridState,
    FromClicks: _FromClicks,
}
