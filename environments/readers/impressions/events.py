"""Join click events to the slots that they are about, where a log keeps the two apart."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from regretlab.environments.readers.conditions import Condition, all_hold
from regretlab.environments.readers.impressions.cells import codes_of
from regretlab.environments.readers.impressions.page_cells import note_stray_clicks, split_items
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.text import composed, counted, normalise
from regretlab.environments.readers.times import TimeFormat
from regretlab.simulator.errors import InputError
from regretlab.simulator.protocols import Ints

# A click event may leave these out, and so may a whole file of them.
OPTIONAL = ("query", "user", "time", "position", "propensity")


def join_clicks(
    rows: Rows, conditions: list[Condition], where: list[Condition], times: TimeFormat, folds: bool
) -> bool:
    """Leave a row for each slot, with its click, and return whether pages came as lists.

    `folds` says whether items ignore their case. `where` keeps a click that lacks its column.
    """
    asked = " and ".join(one.text for one in conditions)
    is_click, is_wanted = all_hold(conditions, rows, times), np.ones(len(rows), bool)
    for one in where:
        is_wanted &= one.holds(rows, times) | (
            is_click & np.asarray(pc.equal(rows.cells[one.role], ""))
        )
    rows.cells |= {"click": pa.chunked_array([is_click]), "wanted": pa.chunked_array([is_wanted])}
    for role in ("item", "request"):
        rows.skip_empty(role, f"with no {role}")
    holds_lists = split_items(rows)
    is_click = np.asarray(rows.cells["click"])
    if is_click.all() or not is_click.any():
        raise InputError(
            f"{rows.source}: {'every' if is_click.any() else 'no'} row meets --clicks-where "
            f"{asked}, but the log needs both what was shown and what was clicked. It holds "
            f"{rows.commonest(conditions[0].role)}."
        )
    slots, is_wanted = _slots(rows, folds), np.asarray(rows.cells.pop("wanted"))
    counts = is_click & is_wanted
    is_stray = counts & ~np.isin(slots, slots[~is_click])
    cause = "was clicked, but no row shows it in that request, as with most clicks"
    note_stray_clicks(rows, "item", np.flatnonzero(is_stray), int(counts.sum()), cause)
    clicked = np.unique(slots[counts & ~is_stray])
    if repeats := int((counts & ~is_stray).sum()) - len(clicked):
        rows.note(f"a slot counts as clicked once, which leaves out {counted(repeats, 'click')}.")
    rows.note_skipped(rows.numbers[~is_wanted], "for which --where does not hold")
    rows.cells["click"] = pa.chunked_array([np.isin(slots, clicked)])
    rows.take(np.flatnonzero(~is_click & is_wanted))
    rows.check_any()
    for role in OPTIONAL:
        if role in rows.cells and pc.all(pc.equal(rows.cells[role], "")).as_py():
            del rows.cells[role]
    return holds_lists


def _slots(rows: Rows, folds: bool) -> Ints:
    """A code for each row's request and item."""
    texts, of_row = rows.distinct("item")
    keys = pa.chunked_array([list(map(normalise if folds else composed, texts))])
    return codes_of(rows.cells["request"])[1] * len(texts) + codes_of(keys)[1][of_row]
