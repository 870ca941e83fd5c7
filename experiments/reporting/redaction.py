"""Takes user ids and this machine's folders out of all that goes into a report.

A report is made to be mailed. The terminal, the manifest and the CSV files keep the full text.
"""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import pandas as pd

from regretlab.environments.readers.columns import LOG, heading_key, known_keys
from regretlab.environments.readers.conditions import parse_conditions
from regretlab.experiments.config.definition import WITHHELD
from regretlab.experiments.config.paths import map_texts, replacer, short_names, without_folders

CONDITIONS = ("where", "steps_where", "clicks_where")
_PEOPLE = known_keys({role: LOG[role] for role in ("user", "session")})
_OTHER_ROLES = known_keys(LOG) - _PEOPLE
_USER_PARAMETERS = {
    key + end for key in known_keys({"user": LOG["user"][:1]}) for end in ("", "ids")
}
_ID = "(id|uuid|no|number|key|code|hash|name)?"
_FLAG = re.compile(r"(is|has)[_ A-Z]")  # as in is_member
_PERSONAL_HEADING = re.compile(
    rf"({'|'.join(sorted(_PEOPLE))}|login|author|cookie){_ID}$|(mail|phone|^ip)(address|number)?$"
)
_ADDRESS = re.compile(r"(?<![\w.+%'-])[\w.+%'-]+@[\w-]+(\.[\w-]+)*\.[^\W\d_]{2,}")
_QUOTED = re.compile(r"""(?<!\w)(['"])(\\.|(?!\1).)*\1""")
_QUOTES_HEADINGS = re.compile(r"[^'\"]*: did not use \d")
_ERROR_TEXT = re.compile(r"(?s)(raised \w+|\b[A-Z]\w*Error): .*?( \([^()]*, line \d+\))?$")
_TEST_USER = re.compile(r"(?s)for the test user .*?(?=: the learner raised)")


class Redaction:
    """A callable that returns a redacted copy of a text, a DataFrame, or lists and dicts of texts.

    Each hidden value gets a number of its own, so that different labels stay different.
    """

    def __init__(self, settings: dict[str, Any], user_ids: Callable[[], Collection[str]]) -> None:
        """`settings` are a manifest's. `user_ids` lazily gives the user ids in the results."""
        self._user_ids, self._numbers = functools.cache(user_ids), dict[str, int]()
        self._tables: list[dict[str, Any]] = settings.get("parts", [settings])
        given = ",".join(str(one) for one in self._values("columns")).lower()
        named = re.findall(r"(?:^|,)\s*(?:user|session)\s*=([^,]*)", given)
        self._user_columns = {heading_key(one) for text in named for one in text.split("|")}
        self._parameters = set(self._personal_parameters())
        short = short_names(settings)
        self.files = sorted(set(short.values()))
        self._replace = replacer(short | dict(self._personal_conditions()))

    def __call__(self, value: Any) -> Any:
        if isinstance(value, pd.DataFrame):
            texts = value.select_dtypes(exclude=["number", "bool"])
            return value.assign(**{name: value[name].map(self) for name in texts})
        if isinstance(value, Mapping):
            return {self(name): self(one) for name, one in value.items()}
        return map_texts(self._text, value)

    def settings(self, value: Any) -> Any:
        """Redact a manifest's settings, where a parameter is a dict entry and not `name=value`."""
        if isinstance(value, list):
            return list(map(self.settings, value))
        if not isinstance(value, Mapping):
            return self(value)
        hidden = self._parameters - {"name", "label"} if "label" in value else ()
        return {
            name: [self._withheld(str(one[0]))] if name in hidden else self.settings(one)
            for name, one in value.items()
        }

    def note(self, text: str) -> str:
        """Redact a note. On a log, quoted cells are hidden too, as any may be a user's id."""
        text = without_folders(self(text))
        if not self._values("log") or _QUOTES_HEADINGS.match(text):
            return text
        return _QUOTED.sub(f"{WITHHELD})", text)

    def failure(self, text: str) -> str:
        """Redact a failure. On a log the error's text is dropped: a KeyError may name a user."""
        if self._values("log"):
            text = _ERROR_TEXT.sub(r"\1\2", _TEST_USER.sub("for a test user", text))
        return without_folders(self(text))

    @staticmethod
    def note_on_segments(columns: Collection[str]) -> list[str]:
        """The notes which say that the report leaves out the results by these columns."""
        cause = "since their labels may name users"
        return [f"The results by {one} are only in segments.csv, {cause}." for one in columns]

    def is_personal(self, column: str, values: Collection[Any], by_equality: bool = True) -> bool:
        """Whether these cells of a log's column may tell who somebody is."""
        key = heading_key(column)
        # Where columns go by number, a heading does not tell which of them is the user's.
        is_in_doubt = any(map(str.isdecimal, (key, *self._user_columns))) and by_equality
        return (
            key in self._user_columns
            or (is_in_doubt and key not in _OTHER_ROLES)
            or bool(_PERSONAL_HEADING.search(key) and not _FLAG.match(column))
            or self._has_user(values)
        )

    def _has_user(self, values: Collection[Any]) -> bool:
        """Whether a value is an email address or user id. A number is not: 4 may be a rating."""
        words = [one for one in values if isinstance(one, str) and re.search(r"[^\d.+-]", one)]
        return any(_ADDRESS.search(one) or one in self._user_ids() for one in words)

    def _values(self, setting: str) -> list[Any]:
        given = (table.get(setting) or [] for table in self._tables)
        return [one for value in given for one in (value if isinstance(value, list) else [value])]

    def _personal_conditions(self) -> Iterator[tuple[str, str]]:
        for text in (one for name in CONDITIONS for one in self._values(name)):
            [one] = parse_conditions("--where", text)
            by_equality = one.comparison in ("=", "==", "!=")
            if any(one.values) and self.is_personal(one.column, one.values, by_equality):
                yield text, f"{one.column}{one.comparison}{self._withheld(text)}"

    def _personal_parameters(self) -> Iterator[str]:
        roles = ("learner", "user", "world", "measure", "ranker") if self._values("log") else ()
        for table in (one for role in roles for one in self._values(role) if isinstance(one, dict)):
            given = {name: one[0] for name, one in table.items() if isinstance(one, list)}
            given |= dict(re.findall(r",(name|label)=([^,]*)", str(table["name"])))
            for name, value in given.items():
                values = value if isinstance(value, list) else [value]
                is_for_users = heading_key(name) in _USER_PARAMETERS and type(value) is not bool
                if is_for_users or self._has_user(values):
                    yield name

    def _text(self, text: str) -> str:
        text = self._replace(text)
        for name in self._parameters:
            parameter = rf"(?<=,{re.escape(name)}=)(?!{re.escape(WITHHELD)})(\[.*?\]|[^,\s]+)"
            text = re.sub(parameter, lambda found: self._withheld(found[0]), text)
        return _ADDRESS.sub(lambda found: self._withheld(found[0]), text)

    def _withheld(self, text: str) -> str:
        return f"{WITHHELD}-{self._numbers.setdefault(text, len(self._numbers) + 1)})"
