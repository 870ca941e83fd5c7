"""Find the data files that a path stands for, read them as text, and hash their content.

A *fold* is a folder with one split of learning-to-rank data: train.txt, vali.txt and test.txt.
"""

import gzip
import hashlib
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from regretlab.environments.readers.limits import MAX_FILES, MAX_LINE_LENGTH
from regretlab.simulator.errors import InputError

_FOLD_FILE = r"(.*\.)?{part}(set|ingset|d|dation)?(\.txt)?(\.gz)?"
_PARQUET = (".parquet", ".pq")
_TEXT_TABLE = re.compile(r".*\.(csv|tsv|jsonl?|ndjson)(\.gz)?", re.IGNORECASE)
_PACKED = {".xlsx", ".xls", ".ods", ".zip", ".rar", ".7z", ".tar", ".tgz", ".bz2", ".xz"}
# Table formats that keep deleted rows in their Parquet files, by the path that reveals each.
_VERSIONED_TABLES = {
    "_delta_log": "Delta",
    ".hoodie": "Hudi",
    "metadata/*.metadata.json": "Iceberg",
}
_NAME_THE_ENCODING = (
    "Give its encoding with --encoding, such as utf-16 or windows-1252 "
    "(--names-encoding is for a name list that differs from its log)."
)


def text_blocks(path: Path, encoding: str) -> Iterator[tuple[int, bytes]]:
    """A file as blocks of whole lines in UTF-8, each with the number of its first line."""
    if path.suffix.lower() in _PACKED:
        raise InputError(f"{path}: {path.suffix} files are not read. Unpack it, or save it as CSV.")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    line = 1
    try:
        # Bytes that do not decode are let through, so that `encode` can say where they are.
        with reading(path), opener(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            while text := file.read(MAX_LINE_LENGTH) + file.readline(MAX_LINE_LENGTH + 1):
                if line == 1 and "\0" in text.partition("\n")[0]:
                    raise UnicodeError  # UTF-16 or binary data, even if it happens to decode
                block = (text.removeprefix("\ufeff") if line == 1 else text).encode()
                _check_last_line(text, path, line)
                yield line, block if block.endswith(b"\n") else block + b"\n"
                line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    except UnicodeError as error:
        if isinstance(error, UnicodeEncodeError):
            line += error.object.count("\n", 0, error.start)
        cause = f"this is not {encoding} text. {_NAME_THE_ENCODING}"
        raise InputError(f"{path}, line {line}: {cause}") from None
    except LookupError:
        raise InputError(f"{path}: unknown encoding {encoding!r}. {_NAME_THE_ENCODING}") from None


def first_block(path: Path, encoding: str) -> str:
    """About the first megabyte of a file, in whole lines."""
    return next(text_blocks(path, encoding), (1, b""))[1].decode()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read a file into a message."""
    try:
        # A pipe could not be read twice, for its digest and for its content.
        if not path.is_file():
            raise InputError(f"{path}: {'not a regular' if path.exists() else 'no such'} file.")
        yield
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read: {cause}.") from None


def fold_file(path: Path, part: str) -> Path:
    """The "train", "vali" or "test" file of a fold's folder. Any other path stands for itself."""
    if not path.is_dir():
        return path
    files = _fold_files(path, part)
    if len(files) != 1:
        found = " and ".join(file.name for file in files) or "none"
        raise InputError(
            f"{path}: a fold's folder holds one {part}.txt, but this one has {found}. "
            "Give one fold, such as Fold1, or a file."
        )
    return files[0]


def side_file(path: Path) -> Path | None:
    """A ranking file's .query or .group file, which gives each query's number of rows, if any."""
    unpacked = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    candidates = (Path(f"{stem}.{end}") for end in ("query", "group") for stem in (path, unpacked))
    return next((file for file in candidates if file.is_file()), None)


def file_digest(path: Path) -> str:
    """A digest of the content of a file or a fold, with any side files of group sizes."""
    files = _fold_files(path, "(train|test)") if path.is_dir() else []
    digest = hashlib.sha256()
    for file in files or [fold_file(path, "train")]:
        for part in filter(None, (file, side_file(file))):
            with reading(part), part.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


def is_fold(path: Path) -> bool:
    return path.is_dir() and bool(_fold_files(path, "(train|test)"))


def parquet_files(path: Path) -> list[Path]:
    """The Parquet files below a folder, or the path itself if it is such a file."""
    files = _files_below(path) if path.is_dir() else [path]
    return [file for file in files if file.suffix.lower() in _PARQUET]


def log_sources(given: Any) -> list[Path]:
    """The tables that a path or a list of them stands for. A folder of Parquet files is one."""
    sources = []
    for path in map(Path, given if isinstance(given, list | tuple) else [given]):
        if not path.is_dir() or parquet_files(path):
            sources.append(path)
        elif files := [file for file in _files_below(path) if _TEXT_TABLE.fullmatch(file.name)]:
            sources += files
        else:
            raise InputError(f"{path}: holds no Parquet, CSV, TSV or JSON Lines files.")
    if not 0 < len(sources) <= MAX_FILES:
        raise InputError(f"A log is made of 1 to {MAX_FILES:,} files, not {len(sources):,}.")
    for path, count in Counter(source.resolve() for source in sources).items():
        if count > 1:
            raise InputError(f"{path}: is given twice.")
    return sources


def log_digests(given: Any) -> list[str]:
    """A digest for each of `log_sources`. That of a folder covers its subfolders' names."""
    digests = []
    for path in log_sources(given):
        files = parquet_files(path) if path.is_dir() else []
        listing = repr([(file.relative_to(path).parts, file_digest(file)) for file in files])
        digests.append(hashlib.sha256(listing.encode()).hexdigest() if files else file_digest(path))
    return digests


def _files_below(folder: Path) -> list[Path]:
    """The data files, sorted by name. A name that starts with . or _ marks a program's own file."""
    visible = (
        f for f in folder.rglob("*") if all(p[0] not in "._" for p in f.relative_to(folder).parts)
    )
    files = list(islice(filter(Path.is_file, visible), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(f"{folder}: holds more than {MAX_FILES:,} files.")
    _refuse_versioned_table({folder.resolve(), *(file.resolve().parent for file in files)})
    return sorted(files)


def _refuse_versioned_table(folders: set[Path]) -> None:
    for folder in folders.union(*(one.parents for one in folders)):
        for sign, name in _VERSIONED_TABLES.items():
            if any(folder.glob(sign)):
                raise InputError(
                    f"{folder}: is a table in the {name} format, whose files also hold deleted "
                    f"rows. Read it with a {name} library, and save its rows as plain Parquet."
                )


def _fold_files(folder: Path, part: str) -> list[Path]:
    pattern = re.compile(_FOLD_FILE.format(part=part), re.IGNORECASE)
    return sorted(file for file in folder.glob("[!.]*") if pattern.fullmatch(file.name))


def _check_last_line(text: str, path: Path, first_line: int) -> None:
    """Refuse a line that is too long. Only the last of a block can be."""
    earlier, _, last = text.removesuffix("\n").rpartition("\n")
    if len(last) > MAX_LINE_LENGTH:
        line = first_line + text.count("\n", 0, len(earlier) + 1)
        raise InputError(f"{path}, line {line}: longer than {MAX_LINE_LENGTH:,} characters.")
