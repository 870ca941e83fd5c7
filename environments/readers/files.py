"""Find the files that a path stands for, and read them as text."""

import gzip
import hashlib
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from regretlab.environments.readers.limits import MAX_LINE_LENGTH
from regretlab.simulator.errors import InputError

_FOLD_FILE = r"(.*\.)?{part}(set|ingset)?(\.txt)?(\.gz)?"
_PACKED = {".xlsx", ".xls", ".ods", ".zip", ".rar", ".7z", ".tar", ".tgz", ".bz2", ".xz"}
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
    """The "train" or "test" file of a fold's folder. Any other path stands for itself."""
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
    """The file of group sizes that belongs to a ranking file, if there is one."""
    unpacked = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    candidates = (Path(f"{stem}.query") for stem in (path, unpacked))
    return next((file for file in candidates if file.is_file()), None)


def file_digest(path: Path) -> str:
    """A digest of the content of a file or a fold, with any `.query` side files."""
    files = _fold_files(path, "(train|test)") if path.is_dir() else []
    digest = hashlib.sha256()
    for file in files or [fold_file(path, "train")]:
        for part in filter(None, (file, side_file(file))):
            with reading(part), part.open("rb") as content:
                digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


def _fold_files(folder: Path, part: str) -> list[Path]:
    pattern = re.compile(_FOLD_FILE.format(part=part), re.IGNORECASE)
    return sorted(file for file in folder.glob("[!.]*") if pattern.fullmatch(file.name))


def _check_last_line(text: str, path: Path, first_line: int) -> None:
    """The other lines of a block came from one read of the largest length."""
    earlier, _, last = text.removesuffix("\n").rpartition("\n")
    if len(last) > MAX_LINE_LENGTH:
        line = first_line + text.count("\n", 0, len(earlier) + 1)
        raise InputError(f"{path}, line {line}: longer than {MAX_LINE_LENGTH:,} characters.")
