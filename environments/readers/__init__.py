"""Read ranking data, logs and name lists."""

import hashlib
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from environments.readers.tables import Log, NameList, QueryTable

__all__ = [
    "Log",
    "NameList",
    "QueryTable",
    "file_digest",
    "normalise",
    "read_log",
    "read_name_list",
    "read_queries",
]


def normalise(name: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold()).strip()


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def read_queries(
    paths: Sequence[Path], test: Path | None = None, encoding: str = "utf-8"
) -> tuple[QueryTable, QueryTable | None]:
    train, held_out = _rows(paths, encoding), _rows([test] if test else [], encoding)
    columns = sorted({index for _, _, row, _ in train + held_out for index in row})
    return _table(train, columns), _table(held_out, columns) if test else None


def _rows(paths: Sequence[Path], encoding: str) -> list[Any]:
    rows = []
    for path in paths:
        side = Path(f"{path}.query")
        sizes = side.read_text().split() if side.exists() else []
        ids = [f"{path.name}:{q}" for q, size in enumerate(sizes, 1) for _ in range(int(size))]
        for line, text in enumerate(path.read_text(encoding).splitlines()):
            label, *words = text.partition("#")[0].split()
            pairs = dict(word.split(":") for word in words)
            query = ids[line] if ids else pairs.pop("qid")
            row = {int(index): float(value) for index, value in pairs.items()}
            rows.append((query, float(label), row, f"{path}, line {line + 1}"))
    return rows


def _table(rows: list[Any], columns: list[int]) -> QueryTable:
    groups: dict[str, list[Any]] = {}
    for row in rows:
        groups.setdefault(row[0], []).append(row)
    rows = [row for group in groups.values() for row in group]
    labels = np.array([row[1] for row in rows])
    features = np.array([[row[2].get(column, 0.0) for column in columns] for row in rows])
    starts = np.cumsum([0, *map(len, groups.values())])
    return QueryTable(features, labels, starts, list(groups), (), rows[labels.argmax()][3])


def read_name_list(path: Path, encoding: str = "utf-8") -> NameList:
    lines = path.read_text(encoding).splitlines()
    rows = (
        [line.rsplit(",", 2) for line in lines[1:]]
        if "," in lines[0]
        else [[n, "0", ""] for n in lines]
    )
    counts: dict[str, float] = {}
    genders: dict[str, str] = {}
    for name, count, gender in rows:
        counts[normalise(name)] = counts.get(normalise(name), 0) + float(count)
        genders.setdefault(normalise(name), gender.replace("w", "f"))
    names = sorted(filter(None, counts))
    return NameList(names, np.array([counts[n] for n in names]), [genders[n] for n in names])


def read_log(
    source: Any, *, names: NameList | None = None, encoding: str = "utf-8", **options: Any
) -> Log:
    import pandas as pd

    rows = source
    if not isinstance(source, pd.DataFrame):
        separator = "," if source.suffix == ".csv" else "\t"
        rows = pd.read_csv(
            source, sep=separator, dtype=str, na_filter=False, quoting=3, encoding=encoding
        )
    rows = pd.DataFrame(
        {
            "user": rows.iloc[:, 0].astype(str),
            "activity": rows.get("activity", "ENTER_SEARCH"),
            "name": rows.get("name", rows.iloc[:, 1]).astype(str).map(normalise),
            "time": rows.iloc[:, -1].astype(float),
        }
    )
    catalogue = names.names if names else sorted(set(rows.name) - {""})
    rows = rows[rows.name.isin(catalogue) & (rows.activity != "LINK_CATEGORY_SEARCH")].sort_values(
        "time", kind="stable"
    )
    users, user_ids = pd.factorize(rows.user)
    return Log(
        users.astype(np.int32),
        pd.Index(catalogue).get_indexer(rows.name).astype(np.int32),
        rows.time.to_numpy(copy=True),
        (rows.activity == "ENTER_SEARCH").to_numpy(copy=True),
        (rows.activity == "ADD_FAVORITE").to_numpy(copy=True),
        list(user_ids),
        catalogue,
    )
