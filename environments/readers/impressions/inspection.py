"""Recognise an impression log, and say what was understood of it."""

import contextlib
import re
from typing import Any

import numpy as np

from regretlab.environments.readers.columns import LOG, known_keys, meetings, parse_columns
from regretlab.environments.readers.files import log_sources
from regretlab.environments.readers.impressions.dataset import Impressions
from regretlab.environments.readers.impressions.logs import SETTINGS
from regretlab.environments.readers.impressions.roles import (
    IMPRESSIONS,
    holds_lists,
    impression_columns,
)
from regretlab.environments.readers.log_rows import LogOptions, holds_pages
from regretlab.environments.readers.table_sources import open_table
from regretlab.environments.readers.text import counted, first_few, quoted
from regretlab.simulator.errors import InputError


def is_impression_log(source: Any, options: LogOptions) -> bool:
    """By its headings, unless the settings are those of a replay."""
    if options != LogOptions(**{name: getattr(options, name) for name in SETTINGS}):
        return False
    columns = (options.columns or "").lower().replace(" ", "")
    chosen = set(re.findall(r"(\w+)=", columns))
    if options.clicks_where or chosen & (IMPRESSIONS.keys() - LOG.keys()):
        return True
    if chosen - IMPRESSIONS.keys() or "click=none" in columns:
        return False
    table = open_table(log_sources(source)[0], options.encoding, known_keys(IMPRESSIONS, LOG))
    found = {role: meetings(table.header, groups) for role, groups in IMPRESSIONS.items()}
    roles = {role: columns[0] for role, columns in found.items() if columns}
    if "click" in chosen:
        with contextlib.suppress(InputError):
            named = impression_columns(table, parse_columns(options.columns, IMPRESSIONS))
            roles = {role: columns[0] for role, columns in named.items()}
    has_clicks = "click" in {*roles, *chosen}
    if has_clicks and "position" in roles:
        return True
    if "item" not in roles:
        return False
    return holds_lists(table, roles) if has_clicks else holds_pages(table.sample(roles["item"]))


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
        ("items", f"{len(items):,} ({first_few([*map(quoted, items[:4])])})"),
        *(
            (f"feature {name}", counted(len(one.values), "value"))
            for name, one in log.context.items()
        ),
        *(
            (f"segment {name}", counted(len(one.values), "value"))
            for name, one in log.segments.items()
        ),
        (
            "propensities",
            "none, so the log's shares stand in"
            if given is None
            else f"{given.min():.3g} to {given.max():.3g}",
        ),
    ]
