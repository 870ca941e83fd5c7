"""Refuse readings of a log that are possible, but are probably not what its owner meant.

A *doubt* is such a suspicion about one column, for example that a feature leaks the chosen item.
The log is refused unless the user confirms that column with --vouch-for. A *step* is a row that
learners must predict.
"""

import re
import shlex

import numpy as np
import pyarrow.compute as pc

from regretlab.environments.readers.columns import heading_key
from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.log_rows import UNUSED, LogOptions, LogRows
from regretlab.environments.readers.rows import Rows, is_among, matches
from regretlab.environments.readers.tables import Table
from regretlab.environments.readers.text import NO_VALUE, counted, mostly, quoted

# An unused column under such a heading may show that some rows are returns or were not chosen.
_QUANTITY = "quantity|qty|units|amount|menge"
_OUTCOME = "label|target|reward|click|convert|conversion|purchas|bought|^(is)?order(ed)?$|relevan"
_ENOUGH_ROWS = 100  # for a share or a pace to mean anything
_FASTEST_PACE = 100  # rows a second, kept up for a whole log of under an hour
_SEVERAL = r"[\[{]|[^|\s]+\|\S"  # a list or a record in one cell
_NO, _YES = r"(?i)^(0([.,]0*)?|false)$", r"(?i)^(1([.,]0*)?|true)$"
_AFTER_THE_CHOICE = r"(?i)price|quantity|qty|amount|revenue|rating|score|dwell|watch|click"
_SUMS_UP_CHOICES = r"rating|popularity|(sales|sold|views|clicks|purchases|votes|reviews)(count)?$"
_GIVEAWAY_SHARE, _GIVEAWAY_Z = 0.25, 3  # the effect size and z-score above which a feature leaks
_OTHER_COLUMN = "Name the right column with --columns."


def refuse_doubts(read: LogRows, log: Log, options: LogOptions) -> None:
    """Add the doubts about the finished log to those from reading it, and refuse if any is open."""
    rows = read.rows
    if not (read.table.header or options.columns):
        _doubt_usual_order(rows, log)
    _doubt_trailing_zeros(rows, log.user_ids, "user")
    if log.noun == "item":  # a name is whatever somebody typed
        _doubt_trailing_zeros(rows, log.item_ids, "item")
        _doubt_lists(rows, log.item_ids)
    for name in log.context:
        _doubt_feature(rows, log, name)
    for name, attribute in log.item_table.attributes.items() if log.item_table else ():
        if attribute.kind == "number" and re.search(_SUMS_UP_CHOICES, heading_key(name)):
            cause = f"by its heading, {quoted(name)} in --items sums up choices that lie ahead."
            rows.doubt(name, f"{cause} Remove it.", "it was known before the log began")
    read.refuse_doubts(options)


def telling_columns(table: Table, used: set[int], has_clicks: bool) -> dict[str, int]:
    """The unused columns that `doubt_unused_columns` needs to see, by role."""
    telling = _QUANTITY if has_clicks else f"{_QUANTITY}|{_OUTCOME}"
    return {
        UNUSED + heading: at
        for at, heading in enumerate(table.header)
        if at not in used
        and re.search(telling, heading_key(heading))
        and mostly(table.sample(at), r"(?i)[-−+]?[0-9.,\s]+$|true$|false$")
    }


def doubt_unused_columns(rows: Rows, is_step: np.ndarray) -> None:
    """Doubt the unused columns whose cells suggest that some steps are no choices."""
    for role in (role for role in rows.cells if role.startswith(UNUSED)):
        heading, cells = role.removeprefix(UNUSED), pc.unique(rows.cells[role].filter(is_step))
        if re.search(_QUANTITY, heading_key(heading)):
            is_telling = matches(cells, r"^[-−]\s*[0-9.,]*[1-9]").any()
            meaning, wanted = "negative numbers, which may be returns", ">0"
        else:
            cells = cells.filter(~is_among(cells, NO_VALUE))
            is_no, is_yes = matches(cells, _NO), matches(cells, _YES)
            is_telling = is_no.any() & is_yes.any() & (is_no | is_yes).all()
            meaning = "only 0 and 1, so some rows may be no choices"
            wanted = "=true" if matches(cells, "(?i)^true$").any() else ">0"
        if is_telling:
            condition = shlex.quote(heading + wanted)
            cause = f"{quoted(heading)} holds {meaning}. --where {condition} leaves those out."
            rows.doubt(heading, cause, "every row is a choice")


def _doubt_usual_order(rows: Rows, log: Log) -> None:
    """Doubt the guessed order user, item, time if the times span too little, or no id recurs."""
    n_rows, span = len(log.times), log.times[-1] - log.times[0]
    if n_rows < _ENOUGH_ROWS:
        return
    if span < min(3600, max(60, n_rows / _FASTEST_PACE)):
        cause = f"its {n_rows:,} rows span only {span:g} seconds. {_OTHER_COLUMN}"
        rows.doubt("time", cause, "those are the times")
    for role, noun, codes in (("user", "user", log.users), ("item", log.noun, log.items)):
        if np.bincount(codes).max() == 1:
            rows.doubt(role, f"no {noun} comes twice. {_OTHER_COLUMN}", f"those are the {noun}s")


def _doubt_lists(rows: Rows, ids: list[str]) -> None:
    """Doubt text such as `103|105`, if most items are like that or its members are items too."""
    lists = [id_ for id_ in ids if re.match(_SEVERAL, id_)]
    members = {one for id_ in lists if re.fullmatch(r"[\w|-]+", id_) for one in id_.split("|")}
    if mostly(ids[:_ENOUGH_ROWS], _SEVERAL) or (members and not members.isdisjoint(ids)):
        remedy = "Save a row for each item, or lists in JSON or Parquet."
        cause = f"cells such as {quoted(lists[0])} look like lists. {remedy}"
        rows.doubt("item", cause, "each is one item")


def _doubt_trailing_zeros(rows: Rows, ids: list[str], role: str) -> None:
    """Doubt ids like 7 beside 7.0, which is how programs write a column that has a gap."""
    pointed = {id_[:-2] for id_ in ids if id_.endswith(".0")}
    if pointed and (twins := pointed.intersection(ids)):
        cause = (
            f"{quoted(min(twins))} and {quoted(min(twins) + '.0')} may be one {role} "
            f"({counted(len(twins), 'such pair')}). If so, save them alike."
        )
        rows.doubt(role, cause, "they are two")


def _doubt_feature(rows: Rows, log: Log, name: str) -> None:
    if shares := _agreement_by_item(log, name):
        cause = (
            f"two steps with the same {log.noun} have the same value in {shares[0]:.0%} of cases, "
            f"and two with different ones in {shares[1]:.0%}"
        )
    elif re.search(_AFTER_THE_CHOICE, name):
        cause = "by its heading, it is known only after the choice"
    else:
        return
    cause = f"the feature {quoted(name)} gives the answer away: {cause}."
    remedy = "What describes an item belongs in --items."
    rows.doubt(name, f"{cause} {remedy}", "it is known before the user chooses")


def _agreement_by_item(log: Log, name: str) -> tuple[float, float] | None:
    """How often a column agrees for the same item and for another, if the first is far more often.

    Each step is compared with the next step on its item, and with the first step on another item
    after that, both by other users if there are any. The two are about equally far off, so a
    column that follows the time is not blamed.
    """
    codes, items, users = (
        one[log.is_step] for one in (log.context[name].codes, log.items, log.users)
    )
    by_item = np.argsort(items, kind="stable")
    first, same = by_item[:-1], by_item[1:]
    changes = np.flatnonzero(np.diff(items)) + 1  # the steps with another item than the last
    other = np.append(changes, 0)[np.searchsorted(changes, same, "right")]
    is_pair = (items[first] == items[same]) & (items[first] != items[other])
    if len(log.user_ids) > 1:
        is_pair &= (users[first] != users[same]) & (users[first] != users[other])
    with_same, with_other = (codes[first[is_pair]] == codes[one[is_pair]] for one in (same, other))
    lead = int(with_same.sum()) - int(with_other.sum())
    is_large = lead > _GIVEAWAY_SHARE * np.count_nonzero(~with_other)
    is_sure = lead > _GIVEAWAY_Z * np.sqrt(np.count_nonzero(with_same != with_other))
    return (with_same.mean(), with_other.mean()) if is_large and is_sure else None
