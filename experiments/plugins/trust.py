"""Signs the files that this user's regretlab writes, since loading another's could run any code.

The signature is an HMAC, made with a key that never leaves the user's data folder.
"""

import contextlib
import contextvars
import functools
import hashlib
import hmac
import secrets
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import platformdirs
from filelock import FileLock

from regretlab.experiments.plugins.opened_files import unwatched

Result = TypeVar("Result")
SIGNATURE_SIZE = 2 * hashlib.sha256().digest_size  # in hexadecimal
_KEY_SIZE = 32
_trusts_all = contextvars.ContextVar("trusts_all", default=False)


@contextlib.contextmanager
def trusting(trust: bool | None) -> Iterator[None]:
    """Inside this block, if `trust` is true, `is_trusted` accepts any file."""
    token = _trusts_all.set(bool(trust) or _trusts_all.get())
    try:
        yield
    finally:
        _trusts_all.reset(token)


def taking_trust(function: Callable[..., Result]) -> Callable[..., Result]:
    """Decorate a function to take the keyword `trust`, and to run inside `trusting(trust)`."""

    @functools.wraps(function)
    def command(*arguments: Any, trust: bool | None = None, **keywords: Any) -> Result:
        with trusting(trust):
            return function(*arguments, **keywords)

    return command


def signer() -> hmac.HMAC:
    return hmac.new(_key(_folder()), digestmod=hashlib.sha256)


def signature_of(content: bytes) -> bytes:
    (signing := signer()).update(content)
    return signing.hexdigest().encode()


def is_trusted(content: bytes) -> bool:
    """Whether the content ends in this user's signature of the rest, or `trusting` is on."""
    rest, signature = content[:-SIGNATURE_SIZE], content[-SIGNATURE_SIZE:]
    return _trusts_all.get() or hmac.compare_digest(signature_of(rest), signature)


def remember_folder(folder: Path) -> str:
    """Store the folder's path locally, and return a token that only this user can resolve."""
    token = signature_of(str(folder).encode()).decode()
    with unwatched(), contextlib.suppress(OSError):
        (_folder() / f"folder-{token}").write_text(str(folder), "utf-8")
    return token


def remembered_folder(token: str) -> Path | None:
    file = _folder() / f"folder-{token}"
    return Path(file.read_text("utf-8")) if token.isalnum() and file.is_file() else None


def _folder() -> Path:
    return platformdirs.user_data_path("regretlab")


@functools.cache
def _key(folder: Path) -> bytes:
    """Read or create the signing key. If it cannot be stored, it lasts for this process only."""
    file, key = folder / "key", secrets.token_bytes(_KEY_SIZE)
    with unwatched(), contextlib.suppress(OSError):
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(folder / "key.lock"):
            if not file.exists() or file.stat().st_size != _KEY_SIZE:
                file.touch(0o600)
                file.write_bytes(key)
            key = file.read_bytes()
    return key
