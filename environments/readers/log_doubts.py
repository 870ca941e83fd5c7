"""Notes on readings of a log that are possible, but are probably not what its owner meant."""

import re

import numpy as np
from numpy.typing import NDArray

from regretlab.environments.readers.datasets import Log
from regretlab.environments.readers.rows import Rows
from regretlab.environments.readers.text import NO_VALUE, counted, mostly, quoted

ANONYMOUS = (*NO_VALUE, "none", "\\n", "-1", "anonymous", "guest", "unknown", "undefined")
_ENOUGH_ROWS = 100  # for a share or a pace to mean anything
_FASTEST_PACE = 100  # rows a second, kept up for a whole log of under an hour
_SEVERAL = r"[\[{]|[^|\s]+\|\S"  # a list or a record in one cell
_AFTER_THE_CHOICE = r"(?i)price|quantity|qty|amount|revenue|rating|score|dwell|watch|click"


def note_doubts(rows: Rows, log: Log, times: NDArray[np.int64]) -> None:
    """`times` are the log's, in nanoseconds."""
    _note_ties(rows, times)
    _note_heavy_users(rows, log)
    span = log.times[-1] - log.times[0]
    if len(times) >= _ENOUGH_ROWS and span < min(3600, max(60, len(times) / _FASTEST_PACE)):
        rows.note(
            f"its {len(times):,} rows span only {span:g} seconds. If the times are days or dates, "
            "name the right column with --columns time=..., or give --time-format."
        )
    _note_odd_items(rows, log)
    _note_twins(rows, log.user_ids, "user")
    _note_twins(rows, log.item_ids, log.noun)
    for name in log.context:
        _note_giveaway(rows, log, name)


def _note_ties(rows: Rows, times: NDArray[np.int64]) -> None:
    is_repeat = np.diff(times) == 0
    if tied := int(np.count_nonzero(np.append(is_repeat, False) | np.append(False, is_repeat))):
        rows.note(
            f"{tied:,} rows ({tied / len(times):.1%}) share their time with another. "
            "They keep the file's order unless --ties shuffle is given."
        )


def _note_heavy_users(rows: Rows, log: Log) -> None:
    counts = np.bincount(log.users)
    doubted = [at for at, user in enumerate(log.user_ids) if user.lower() in ANONYMOUS]
    if len(counts) > 1 and len(log.users) >= _ENOUGH_ROWS and 2 * counts.max() > len(log.users):
        doubted.append(int(counts.argmax()))
    for at in dict.fromkeys(doubted):
        rows.note(
            f"the user {quoted(log.user_ids[at])} holds {counted(int(counts[at]), 'row')} "
            f"({counts[at] / len(log.users):.0%}) and counts as one person. If that stands for "
            "unknown visitors, leave them out with --where, or name a --columns session=... ."
        )


def _note_odd_items(rows: Rows, log: Log) -> None:
    advice = "If that is the wrong column, name the right one with --columns."
    if mostly(log.item_ids[:_ENOUGH_ROWS], _SEVERAL):
        example = quoted(next(id_ for id_ in log.item_ids if re.match(_SEVERAL, id_)))
        rows.note(f"cells such as {example} look like lists, but each is one {log.noun}. {advice}")
    for noun, codes in (("user", log.users), (log.noun, log.items)):
        if len(codes) >= _ENOUGH_ROWS and np.bincount(codes).max() == 1:
            rows.note(f"no {noun} comes twice, so there is little to learn. {advice}")


def _note_twins(rows: Rows, ids: list[str], noun: str) -> None:
    """Programs write whole numbers with a point if their column has a gap."""
    pointed = {id_[:-2] for id_ in ids if id_.endswith(".0")}
    if pointed and (twins := pointed.intersection(ids)):
        rows.note(
            f"{quoted(min(twins))} and {quoted(min(twins) + '.0')} count as two {noun}s "
            f"({counted(len(twins), 'such pair')}). If they are one, save them alike."
        )


def _note_giveaway(rows: Rows, log: Log, name: str) -> None:
    """A column describes the item if two users who chose the same one agree far beyond chance."""
    codes, items, users = (
        one[log.is_step] for one in (log.context[name].codes, log.items, log.users)
    )
    by_item = np.argsort(items, kind="stable")
    is_pair = np.diff(items[by_item]) == 0
    if len(log.user_ids) > 1:
        is_pair &= np.diff(users[by_item]) != 0
    shares = np.bincount(codes) / len(codes)
    chance = float((shares**2).sum())
    agreement = float((np.diff(codes[by_item]) == 0)[is_pair].mean()) if is_pair.any() else 0.0
    if chance < 1 and agreement - chance > (1 - chance) / 2:
        cause = (
            f"two steps with the same {log.noun} have the same value in {agreement:.0%} of cases, "
            f"and any two steps in {chance:.0%}"
        )
    elif re.search(_AFTER_THE_CHOICE, name):
        cause = "by its heading, it is known only after the choice"
    else:
        return
    rows.note(
        f"the feature {quoted(name)} may give the answer away: {cause}. Unless it is known before "
        "the user chooses, the results are too good. What describes an item belongs in --items."
    )
