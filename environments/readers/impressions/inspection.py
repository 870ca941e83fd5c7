"""Recognise an impression log (items shown, with their clicks), and summarise it for `inspect`."""

from typing import Any

import numpy as np

from regretlab.environments.readers.columns import LOG, matching_columns
from regretlab.environments.readers.files import log_sources
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.environments.readers.impressions.logs import SETTINGS
from regretlab.environments.readers.impressions.roles import IMPRESSIONS, holds_lists
from regretlab.environments.readers.lists import holds_marked_pages
from regretlab.environments.readers.log_rows import LogOptions, open_log
from regretlab.environments.readers.roles import parse_columns
from regretlab.environments.readers.text import counted, examples


def is_impression_log(source: Any, options: LogOptions) -> bool:
    """Whether the settings or the headings show positions and clicks, or whole pages."""
    if options != LogOptions(**{name: getattr(options, name) for name in SETTINGS}):
        return False
    chosen = parse_columns(options.columns, {**LOG, **IMPRESSIONS})
    if options.clicks_where or chosen.keys() - LOG.keys():
        return True
    if chosen.keys() - IMPRESSIONS.keys() or chosen.get("click") == "none":
        return False
    table, _ = open_log(log_sources(source)[0], options, IMPRESSIONS)
    found = {role: matching_columns(table.header, groups) for role, groups in IMPRESSIONS.items()}
    roles = {role: columns[0] for role, columns in found.items() if columns}
    if "click" in chosen:
        roles |= {role: at for role, one in chosen.items() if (at := table.find(one)) is not None}
    has_clicks = "click" in {*roles, *chosen}
    if has_clicks and "position" in roles:
        return True
    if "item" not in roles:
        return False
    return (
        holds_lists(table, roles) if has_clicks else holds_marked_pages(table.sample(roles["item"]))
    )


def impression_facts(log: Impressions) -> list[tuple[str, str]]:
    sizes, items = np.diff(log.pair_starts), log.item_ids.texts
    given = log.propensities
    return [
        ("kind", "impression log"),
        *log.layout,
        ("size", log.size),
        ("clicks", f"{log.clicks.sum() / log.n_requests:.4g} a request"),
        ("positions", f"{log.positions.min() + 1} to {log.page_length}"),
        *([] if log.users is None else [("users", f"{log.users.max() + 1:,}")]),
        ("queries", f"{len(sizes):,}, with {sizes.min():,} to {sizes.max():,} candidates each"),
        ("items", f"{len(items):,} ({examples(items)})"),
        *(
            (f"{kind} {name}", counted(len(one.values), "value"))
            for kind, columns in (("feature", log.context), ("segment", log.segments))
            for name, one in columns.items()
        ),
        (
            "propensities",
            "none, so the log's shares stand in"
            if given is None
            else f"{given.min():.3g} to {given.max():.3g}",
        ),
    ]
