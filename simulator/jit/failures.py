"""Shortens numba's long compile errors to one line, with the plug-in's file and line number."""

import re
from typing import NamedTuple

from numba.core import errors

WRITES = "it writes to a read-only array; inputs and globals must be copied first"

_MARKED = re.compile(r"cannot compile (.+?), line (\d+): (.+)")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_WRAPPING = re.compile(r"Failed in \w+ mode pipeline|- Resolution failure|Internal error at")
_NO_MATCH = re.compile(r"No implementation of function .*? found for signature:\s+>>> (.+)")
_WRITE = re.compile(r"Cannot modify readonly|" + re.escape(WRITES))
_ASSIGNMENT = re.compile(r"No definition for lowering .*\)\.(\w+) = ")
_LONGEST = 200


class CompileFailure(NamedTuple):
    message: str
    file: str | None  # None if it lies in no line of a plug-in, as with a missing method
    line: int | None


def compile_failure(error: BaseException) -> CompileFailure | None:
    """What a numba error comes down to, and where. None for any other error."""
    if not isinstance(error, errors.NumbaError):
        return None
    text = _COLOURS.sub("", str(error))
    if marked := _MARKED.search(text):
        return CompileFailure(marked[3], marked[1], int(marked[2]))
    return CompileFailure(_reason(text), None, None)


def in_one_line(error: BaseException) -> str:
    failure = compile_failure(error)
    if failure is None:
        return f"{type(error).__name__}: {error}"
    place = f" ({failure.file}, line {failure.line})" if failure.file else ""
    return f"an error in compiling: {failure.message}{place}"


def placed(error: Exception, file: str, line: int) -> Exception:
    """A new error with the innermost file and line in its text, since callers keep only that."""
    failure = compile_failure(error) or CompileFailure(_reason(str(error)), None, None)
    message = failure.message or f"numba failed with {type(error).__name__}"
    place = f"{failure.file or file}, line {failure.line or line}"
    return errors.TypingError(f"cannot compile {place}: {message}")


def _reason(text: str) -> str:
    if _WRITE.search(text):
        return WRITES
    if field := _ASSIGNMENT.search(text):
        return f"the field `{field[1]}` cannot be assigned; keep it in an array, and change that"
    if calls := _NO_MATCH.findall(text):
        reason = f"numba does not support {calls[-1]}"
    else:
        lines = (line.strip() for line in text.splitlines())
        reason = next((line for line in lines if line and not _WRAPPING.match(line)), "")
    reason = _without_fields(re.sub(r"Literal\[\w+\]\((.*?)\)", r"\1", reason))
    return reason if len(reason) <= _LONGEST else f"{reason[:_LONGEST]}..."


def _without_fields(text: str) -> str:
    """Shorten each named tuple in a message to its name. numba lists all its fields' types."""
    opening = re.search(r"\b(?!Function|Module)([A-Z]\w*?)(?:_[0-9a-f]{8})?\(", text)
    if not opening:
        return text
    end, depth = opening.end(), 1
    while depth and end < len(text):
        depth += (text[end] == "(") - (text[end] == ")")
        end += 1
    return text[: opening.start()] + opening[1] + _without_fields(text[end:])
