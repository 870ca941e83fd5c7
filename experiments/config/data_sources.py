"""Loads the data of a configuration, and says which settings its kind of world can use."""

import functools
import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regretlab.environments.impressions.candidates import Candidates
from regretlab.environments.impressions.world import FittedQueries
from regretlab.environments.names.given_names import GivenNames
from regretlab.environments.names.past import Rules
from regretlab.environments.names.search_log import SearchLog, head_of
from regretlab.environments.names.searchers import Searchers
from regretlab.environments.plugin.environment import PlainEnvironment
from regretlab.environments.protocols import Environment
from regretlab.environments.queries.overlap import held_out_from
from regretlab.environments.queries.preparing import ridge_fit, scaled
from regretlab.environments.queries.world import Queries
from regretlab.environments.readers.datasets import Log, NameList
from regretlab.environments.readers.files import file_digest, log_digests
from regretlab.environments.readers.impressions.logs import read_impressions
from regretlab.environments.readers.in_memory import ENDING, InMemory, content_of
from regretlab.environments.readers.inspection import evident_setting
from regretlab.environments.readers.logs import read_log
from regretlab.environments.readers.names import read_name_list
from regretlab.environments.readers.queries import read_queries
from regretlab.environments.readers.query_arrays import read_arrays
from regretlab.experiments.config.components import Component
from regretlab.experiments.config.data_settings import Data
from regretlab.experiments.config.declarations import Source
from regretlab.experiments.config.settings import (
    FILES,
    IMPRESSION_FORMAT,
    Settings,
    declaration_of_setting,
)
from regretlab.experiments.plugins.opened_files import OpenedFiles
from regretlab.simulator.errors import InputError

# Values that are accepted for any world, since worlds other than a log behave so anyway.
_AS_IN_ANY_WORLD = {"ties": "file", "catalogue": "whole"}
_USES = {
    "data": "ranking data, which goes to `simulate --data`",
    "log": "a log, which goes to `replay`",
    "items": "a table of items, which goes to `--items`",
    "names": "a name list, which goes to `--names`",
}


@dataclass(frozen=True)
class DataSource:
    """Where the requests of a run come from."""

    world: Component
    data: Data

    @property
    def kind(self) -> str:
        if self.world.code:
            return "plug-in world"
        if self.world.name == "impressions":
            return "impression log"
        if self.world.name == "names":
            return "log" if self.data.log else "synthetic searchers"
        if self.world.name == "adversary":
            return "synthetic adversary"
        return "query file" if self.data.data else "synthetic queries"

    def check(self, settings: Settings) -> None:
        """Refuse settings that do not apply to this kind of data."""
        source = Source[re.sub("[ -]", "_", self.kind.upper())]
        for name, field in Settings.model_fields.items():
            sources, usual = (
                declaration_of_setting(name).sources,
                _AS_IN_ANY_WORLD.get(name, field.default),
            )
            if source in sources or getattr(settings, name) in (field.default, usual):
                continue
            if sources == Source.IMPRESSION_LOG:
                raise InputError(f"the setting `{name}` needs an impression log and --user fitted")
            raise InputError(f"the setting `{name}` does not apply to {self._kind_in_words}")
        if self.kind == "impression log" and not self.data.log:
            raise InputError("a fitted user needs an impression log: give it with --log")
        if self.kind in ("log", "query file") and self.world.parameters:
            raise InputError(f"{self.world.label}: parameters shape synthetic data, not a file's")
        if settings.names_encoding and not settings.names:
            raise InputError("the setting `names_encoding` needs a name list: give `names` too")
        self.world.make()

    @functools.cached_property
    def digests(self) -> dict[str, list[str]]:
        """Digests of the content of the data files, by the setting that names them."""
        files = {name: getattr(self.data, name) for name in FILES}
        return {name: digests_of(name, paths) for name, paths in files.items() if paths}

    def load(self) -> Environment:
        try:
            return self._load()
        except InputError as error:
            given = [("log", self.data.log), *(("data", file) for file in self.data.data)]
            for setting, file in ((name, one) for name, one in given if isinstance(one, Path)):
                evident = evident_setting(file, self.data.encoding)
                if evident and evident != setting:
                    # Ranking data has no columns, so a list of them would only confuse.
                    cause = "" if evident == "data" else f" {error}"
                    raise InputError(f"{file.name} looks like {_USES[evident]}.{cause}") from error
            raise

    def _load(self) -> Environment:
        data = self.data
        listed = self.read_names()
        match self.kind:
            case "query file":
                training = [self._readable("data", one) for one in data.data]
                table, test = read_queries(
                    training, self._readable("test", data.test), data.encoding
                )
                test = test and held_out_from(table, test)
                if data.scale:
                    table, test = scaled(table), test and scaled(test)
                return Queries(table, ridge_fit(table), test, is_fitted=True)
            case "log":
                log = self.read_log(listed)
                counts = listed.counts if listed else None
                rules = Rules(data.exclude_seen, data.catalogue == "growing")
                return SearchLog.of(log, counts, data.utility, data.ties == "shuffle", rules)
            case "impression log":
                return FittedQueries.of(
                    self.read_candidates(), data.click_model
                ).checked_with_fit_error()
            case "synthetic queries" | "synthetic adversary":
                return self.world.make().draw()
            case "synthetic searchers":
                config = self.world.make()
                given = (
                    GivenNames.from_list(listed) if listed else GivenNames.most_common(config.names)
                )
                return Searchers(config, given, data.utility, listed.notes if listed else ())
        with OpenedFiles().watching() as opened:
            world = self.world.make()
        return PlainEnvironment(world, opened.digests)

    def _readable(self, setting: str, given: Any) -> Any:
        """A path as it is, and data in memory as arrays, if it is still what it was."""
        if not isinstance(given, InMemory):
            return given
        arrays = read_arrays(given.content, setting)
        if [arrays.digest] != self.digests[setting]:
            raise InputError(f"`{setting}` has changed since the experiment was run")
        return arrays

    def read_names(self) -> NameList | None:
        file, encoding = self.data.names, self.data.names_encoding or self.data.encoding
        return read_name_list(file, encoding) if file else None

    def read_log(self, listed: NameList | None) -> Log:
        log = read_log(content_of(self.data.log), names=listed, **self.data.log_options)
        return head_of(log, self.data.head, listed is not None) if self.data.head else log

    def read_candidates(self) -> Candidates:
        form = self.data.model_dump(include=set(IMPRESSION_FORMAT))
        log = read_impressions(content_of(self.data.log), **form)
        return Candidates.of(log, self.data.scale, self.data.prior)

    @property
    def _kind_in_words(self) -> str:
        article = "an" if self.kind == "impression log" else "a"
        return self.kind if self.kind.endswith("s") else f"{article} {self.kind}"


def digests_of(setting: str, given: Any) -> list[str]:
    paths = given if isinstance(given, tuple) else [given]
    if isinstance(paths[0], InMemory):
        content = paths[0].content
        if setting != "log":
            return [read_arrays(content, setting).digest]
        if not hasattr(content, "to_csv"):
            raise InputError("a log in memory must be one pandas DataFrame")
        return [hashlib.sha256(content.to_csv().encode()).hexdigest()]
    for path in paths:
        if str(path).endswith(ENDING):
            raise InputError(f"`{setting}` was given in Python and is not stored; give it again")
        if "," in str(path) and not path.exists():
            advice = "name each after `replay`" if setting == "log" else f"repeat --{setting}"
            raise InputError(f"{path}: no such file. For several files, {advice}.")
    return log_digests(paths) if setting == "log" else list(map(file_digest, paths))
