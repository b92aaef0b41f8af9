"""The base of all settings, and the types that they share."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, InitSettingsSource, SettingsConfigDict

from madstream.messages.errors import MadstreamError

_PREFIX = "MADSTREAM_"
_NESTING = "__"
LOOPBACK = "127.0.0.1"
_TOPIC_NAME = r"^[A-Za-z0-9._-]{1,249}$"


class Settings(BaseSettings):
    """Made directly, it takes only its arguments. A field may be a table, or more settings."""

    model_config = SettingsConfigDict(
        frozen=True,
        defer_build=True,
        validate_default=False,
        env_prefix=_PREFIX,
        env_nested_delimiter=_NESTING,
        env_ignore_empty=True,
        enable_decoding=False,  # or a list would have to be JSON
    )

    @classmethod
    def settings_customise_sources(cls, _: Any, /, **sources: Any) -> Any:  # type: ignore[override]
        given = sources["init_settings"]
        if (file := given.init_kwargs.pop("_file", None)) is None:
            return (given,)
        return given, sources["env_settings"], InitSettingsSource(cls, file)

    @classmethod
    def read(cls, flags: Mapping[str, Any] = {}, file: Mapping[str, Any] = {}) -> Self:
        """Take each setting from `flags`, or its variable, or `file`. Tables merge key by key."""

        def own(given: Mapping[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in given.items() if name in cls.model_fields}

        try:
            return cls.model_validate(own(flags) | {"_file": own(file)})
        except ValidationError as error:
            problem = error.errors()[0]
            where = "".join(f"{flag(str(n))} ({variable(str(n))}): " for n in problem["loc"][:1])
            raise MadstreamError(where + problem["msg"].removeprefix("Value error, ")) from None

    def environment(self, kind: type["Settings"]) -> dict[str, str]:
        """Return the variables that hand the settings of `kind` on to a child process."""
        return dict(_variables(_PREFIX, {name: getattr(self, name) for name in kind.model_fields}))


def option(default: object, meaning: str, **limits: Any) -> Any:
    """Declare a setting. `meaning` is its flag's help."""
    return Field(default, description=meaning, **limits)


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def variable(setting: str) -> str:
    return _PREFIX + setting.upper()


def _variables(prefix: str, values: Any) -> Iterator[tuple[str, str]]:
    """An empty one hides a variable that the child would inherit."""
    for key, value in dict(values).items():
        name = prefix + key.upper()
        if isinstance(value, dict | BaseModel):
            yield from [(name, ""), *_variables(name + _NESTING, value)]
        elif isinstance(value, SecretStr):
            yield name, value.get_secret_value()
        elif isinstance(value, tuple):
            yield name, json.dumps(value)
        else:
            yield name, "" if value is None else str(value)


def _check_address(address: str) -> str:
    host, _, port = address.strip().rpartition(":")
    if not host or "/" in host or "," in host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("write it as HOST:PORT")
    return address.strip()


def _check_addresses(addresses: str) -> str:
    return ",".join(dict.fromkeys(map(_check_address, addresses.split(","))))


def _check_topics(topics: str) -> str:
    names = dict.fromkeys(name.strip() for name in topics.split(","))
    if not all(re.fullmatch(_TOPIC_NAME, name) for name in names):
        raise ValueError("a topic's name has 1 to 249 letters, digits, dots, dashes or underscores")
    return ",".join(names)


def _join(values: object) -> object:
    is_list = isinstance(values, list) and all(isinstance(value, str) for value in values)
    return ",".join(cast(list[str], values)) if is_list else values


def _listed(values: object, separator: str | None) -> object:
    """A variable holds a JSON array, or what one flag would."""
    if isinstance(values, str):
        values = json.loads(values) if re.match(r'\[["\]]', values) else [values]
    if not (isinstance(values, list | tuple) and all(isinstance(one, str) for one in values)):
        return values
    names = (n.strip() for one in values for n in one.split(separator)) if separator else values
    return tuple(dict.fromkeys(filter(None, names)))


def _refuse_boolean(threshold: object) -> object:
    if isinstance(threshold, bool):
        raise ValueError("give a number from 0 to 1")
    return threshold


# Marks a comma-separated setting that a repeated flag or a TOML array can give too.
SEVERAL = BeforeValidator(_join)
Addresses = Annotated[str, AfterValidator(_check_addresses), SEVERAL]
Topic = Annotated[str, Field(pattern=_TOPIC_NAME)]
Paths = Annotated[tuple[str, ...] | None, BeforeValidator(partial(_listed, separator=","))]
Names = Annotated[tuple[str, ...] | None, BeforeValidator(partial(_listed, separator=None))]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Threshold = Annotated[
    float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_refuse_boolean)
]
Topics = Annotated[str, AfterValidator(_check_topics), SEVERAL]
UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
