"""Read what a policy is made of: the settings, its file, and the files of terms."""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from madstream.messages.errors import MadstreamError, describe
from madstream.messages.inputs.toml import read_toml
from madstream.stream.policy.rules import Rule
from madstream.stream.policy.terms import read_terms
from madstream.stream.settings import FlagSettings, PolicySettings

_LISTS = ("always_flag", "never_flag")


class Layer(FlagSettings):
    """The top of a policy's file, or a community in it."""

    rules: tuple[Rule, ...] = ()


class Definition(NamedTuple):
    """Each layer holds its terms, and names no file."""

    common: list[Layer]  # the later overrides the earlier
    communities: dict[str, Layer]
    files: list[Path]  # that it was read from

    @property
    def digest(self) -> str:
        """It depends only on what is set, and so is the same on every machine."""
        common = [_facts(layer) for layer in self.common]
        own = {name: _facts(layer) for name, layer in self.communities.items()}
        written = json.dumps([[facts for facts in common if facts], own], sort_keys=True)
        return hashlib.sha256(written.encode()).hexdigest()[:16]


def stamps(files: list[Path]) -> list[object]:
    """Return something that differs once any of them has changed."""
    with suppress(OSError):
        return [(one.st_ino, one.st_mtime_ns, one.st_size) for one in map(Path.stat, files)]
    return []


def read_definition(settings: PolicySettings) -> Definition:
    """Raises MadstreamError."""
    given = settings.model_dump(include=set(FlagSettings.model_fields), exclude_defaults=True)
    files = [settings.policy] if settings.policy else []
    common = [_layer(given, Path(), "the policy", files)]
    if not (path := settings.policy):
        return Definition(common, {}, files)
    try:
        document = read_toml(path)
    except OSError as error:
        raise MadstreamError(f"cannot read the policy {path}: {error.strerror}") from None
    tables = document.pop("communities", {})
    if not (isinstance(tables, dict) and all(isinstance(one, dict) for one in tables.values())):
        raise MadstreamError(f"{path}: write each community as a table, [communities.NAME]")
    if len({name.casefold() for name in tables}) < len(tables):
        raise MadstreamError(f"{path}: two communities differ only in letter case: merge them")
    communities = {
        name.casefold(): _layer(table, path.parent, f"{path}, community {name}", files)
        for name, table in tables.items()
    }
    return Definition(
        [*common, _layer(document, path.parent, str(path), files)], communities, files
    )


def _layer(table: dict[str, Any], folder: Path, where: str, files: list[Path]) -> Layer:
    """It adds those that it reads to `files`."""
    table = {key.replace("-", "_"): value for key, value in table.items()}
    for key in (f"{name}_file" for name in _LISTS):
        if isinstance(table.get(key), str):
            table[key] = folder / Path(table[key]).expanduser()
    try:
        layer = Layer.model_validate(table)
    except ValidationError as error:
        raise MadstreamError(f"{where}: {describe(error)}") from None
    if twice := [name for name, n in Counter(r.name for r in layer.rules).items() if n > 1]:
        raise MadstreamError(f"{where}: two rules are named {twice[0]!r}: rename one")
    for name in _LISTS:
        file = getattr(layer, f"{name}_file")
        files += [file] if file else []
        terms = tuple(read_terms(getattr(layer, name), file))
        layer = layer.model_copy(update={name: terms, f"{name}_file": None})
    return layer


def _facts(layer: Layer) -> dict[str, Any]:
    facts = layer.model_dump(mode="json", exclude_unset=True)
    return {name: value for name, value in facts.items() if value or "_flag" not in name}


def merged(layers: list[Layer]) -> Layer:
    """Thresholds merge by name, and terms add up. A later layer's rules come first."""
    result = Layer()
    for layer in layers:
        values = {name: getattr(layer, name) for name in layer.model_fields_set}
        values = {name: value for name, value in values.items() if "_threshold" not in name}
        if layer.abusive_threshold is not None:
            values["abusive_threshold"] = layer.abusive_threshold
        values["thresholds"] = result.thresholds | layer.threshold_by_name
        values["rules"] = layer.rules + result.rules
        for name, other in (_LISTS, _LISTS[::-1]):
            moved = {term.casefold() for term in getattr(layer, other)}
            kept = (term for term in getattr(result, name) if term.casefold() not in moved)
            values[name] = (*kept, *getattr(layer, name))
        result = result.model_copy(update=values)
    return result
