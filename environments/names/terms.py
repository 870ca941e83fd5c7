"""Encodes a table of item attributes as sparse vectors, without looking at the log.
A *term* is one dimension: a category value, a word, or a number's rank or quantile bin."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regretlab.environments.names.attributes import ENTRY, ITEM, TERM, Attributes
from regretlab.environments.readers.datasets import Attribute, ItemTable
from regretlab.environments.readers.text import normalise

_INDICATORS = 64  # category and list values that get a feature of their own, over all columns
_RANGES = 8  # quantile bins for a numeric column
_MOST_WORDS = 32  # an item keeps only this many words or list values per column, the rarest
_COMMON = 0.2  # the share of items beyond which a word says nothing


class Term(NamedTuple):
    feature: str  # the feature's name if the term is also a feature, else ""
    column: int  # the attribute whose item-to-item similarity the term counts in, or −1
    rows: list[int]  # the table's rows that have the term
    values: list[float]


class Vocabulary(NamedTuple):
    terms: list[Term]  # those that are features come first
    feature_names: tuple[str, ...]


def vocabulary_of(table: ItemTable | None, features: Sequence[str] | None = None) -> Vocabulary:
    """`features` names the terms that are features, in order, if a trained learner fixes them."""
    if table is None:
        return Vocabulary([], ())
    sets = sum(one.kind in ("category", "list") for one in table.attributes.values())
    terms = []
    for column, (name, attribute) in enumerate(table.attributes.items()):
        if attribute.kind == "number":
            terms += _number_terms(name, column, attribute.values)
        else:
            terms += _set_terms(name, column, attribute, _INDICATORS // max(1, sets), features)
    terms.sort(key=lambda term: not term.feature)
    if features is not None:
        named = {term.feature: term for term in terms}
        first = [named.get(name, Term(name, -1, [], [])) for name in features]
        terms = first + [term for term in terms if not term.feature]
    names = [term.feature for term in terms if term.feature]
    names += [f"{name}:like_{what}" for name in table.attributes for what in ("last", "history")]
    return Vocabulary(terms, (*names, *["newness"] * (table.available is not None)))


def attributes_of(table: ItemTable | None, vocabulary: Vocabulary, ids: list[str]) -> Attributes:
    """Build the item-to-term and term-to-item indexes for the items with these ids."""
    terms, names = vocabulary
    item_of_row = np.full(len(table.positions) if table else 0, -1)
    items = np.zeros(len(ids) + 1 if table else 0, (np.record, ITEM))
    for item, id_ in enumerate(ids if table else ()):
        if table and id_ in table.positions:
            item_of_row[table.positions[id_]] = item
    items["available"], is_dated = np.inf, table is not None and table.available is not None
    if table and table.available is not None:
        is_known = (item_of_row >= 0) & ~np.isnan(table.available)
        items["available"][item_of_row[is_known]] = table.available[is_known]

    owners = item_of_row[np.array([row for term in terms for row in term.rows], np.int64)]
    values = np.array([value for term in terms for value in term.values], float)[owners >= 0]
    indices = np.repeat(np.arange(len(terms)), [len(term.rows) for term in terms])[owners >= 0]
    owners = owners[owners >= 0]
    by_item = np.argsort(owners, kind="stable")
    items["start"] = np.searchsorted(owners[by_item], np.arange(len(items)))
    n_direct = sum(bool(term.feature) for term in terms)
    table_of_terms = np.zeros(len(terms) + 1, (np.record, TERM))
    table_of_terms["start"] = np.searchsorted(indices, np.arange(len(terms) + 1))
    table_of_terms["likeness"][:-1] = [
        n_direct + 2 * term.column if term.column >= 0 else -1 for term in terms
    ]
    return Attributes(
        items,
        _entries(indices[by_item], values[by_item]),
        table_of_terms,
        _entries(owners, values),
        n_direct,
        len(names) - 1 if is_dated else -1,
        len(names),
    )


def _entries(indices: np.ndarray, values: np.ndarray) -> Any:
    entries = np.zeros(len(indices), (np.record, ENTRY))
    entries["index"], entries["value"] = indices, values
    return entries


def _number_terms(name: str, column: int, values: list[float | None]) -> list[Term]:
    """A numeric column's terms: its rank and quantile bins, so units and outliers do not matter."""
    rows = np.flatnonzero([value is not None for value in values])
    numbers = np.array([values[row] for row in rows])
    rising = np.sort(numbers)
    ranks = rising.searchsorted(numbers, "left") + rising.searchsorted(numbers, "right")
    shares = ranks / (2 * len(rows))
    ranges = (rows[(shares * _RANGES).astype(int) == at].tolist() for at in range(_RANGES))
    return [
        Term(f"{name}:rank", -1, rows.tolist(), (2 * shares - 1).tolist()),
        *(Term("", column, members, [1.0] * len(members)) for members in ranges),
    ]


def _set_terms(
    name: str, column: int, attribute: Attribute, indicators: int, features: Sequence[str] | None
) -> list[Term]:
    """A category, list or text column's terms, of length 1 per item. Rarer words weigh more."""
    is_text = attribute.kind == "text"
    sets = [_members(value, is_text) for value in attribute.values]
    counts = Counter(member for members in sets for member in members)
    shared = [member for member, count in counts.most_common() if count > 1]
    if is_text:
        shared = [word for word in shared if counts[word] <= max(20, _COMMON * len(sets))]
    weights = {one: math.log1p(len(sets) / counts[one]) if is_text else 1.0 for one in shared}
    direct = set() if is_text else {member for member, _ in counts.most_common(indicators)}
    if features is not None:
        direct = {member for member in counts if f"{name}={member}" in features}
    weights |= dict.fromkeys(sorted(direct - weights.keys()), 1.0)
    terms = {one: Term(f"{name}={one}" if one in direct else "", column, [], []) for one in weights}
    for row, members in enumerate(sets):
        kept = sorted(filter(weights.__contains__, members), key=counts.__getitem__)[:_MOST_WORDS]
        length = math.sqrt(math.fsum(weights[member] ** 2 for member in kept))
        for member in kept:
            terms[member].rows.append(row)
            terms[member].values.append(weights[member] / length)
    return list(terms.values())


def _members(value: str | tuple[str, ...] | None, is_text: bool) -> list[str]:
    texts = [value] if isinstance(value, str) else value or ()
    members = map(normalise, texts)
    words = (word for member in members for word in re.findall(r"\w+", member))
    return list(dict.fromkeys(words if is_text else members))
