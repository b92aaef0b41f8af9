"""Each command's settings, and their sources: a flag, then a variable, then the TOML file."""

import argparse
import codecs
import os
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import AfterValidator, Field, ValidationError

from madstream.messages.errors import MadstreamError
from madstream.messages.inputs.rows import Format, Quoting
from madstream.models.settings import EngineSettings, Settings, UserPath, from_environment, variable
from madstream.ops.settings import GateSettings, RefreshSettings, RepositorySettings
from madstream.stream.settings import (
    SEVERAL,
    BrokerSettings,
    InputSettings,
    PathSettings,
    PipelineSettings,
    PolicySettings,
    ShadowTopicSettings,
    TritonClientSettings,
    split_terms,
)


def _check_encoding(name: str) -> str:
    try:
        codec = codecs.lookup(name).name
    except LookupError:
        raise ValueError("Python knows no such encoding") from None
    return "utf-8-sig" if codec == "utf-8" else codec


class FileSettings(PathSettings):
    format: Format = Field(default="auto", description="the file's format")
    quoting: Quoting = Field(default="auto", description="whether a table's quotes enclose cells")
    text_column: str | None = Field(
        default=None, description="the file's column or field with the text (default: --text-path)"
    )
    id_column: str | None = Field(
        default=None, description="the file's column or field with the id (default: --id-path)"
    )
    encoding: Annotated[str, AfterValidator(_check_encoding)] = Field(
        default="utf-8", validate_default=True, description="the file's encoding"
    )


class ModelSettings(EngineSettings):
    model: UserPath | None = Field(
        default=None, description="version folder or model repository (default: the bundled model)"
    )


class ScoreSettings(PolicySettings, ModelSettings, FileSettings):
    pass


class SendSettings(InputSettings, FileSettings, BrokerSettings):
    pass


class TailSettings(BrokerSettings):
    labeled_topic: str = Field(
        default=PipelineSettings.model_fields["labeled_topic"].default,
        description="topic to follow when none is named",
    )


class DataSettings(Settings):
    data: UserPath = Field(description="folder of the corpora")


class OptionalDataSettings(Settings):
    data: UserPath | None = Field(default=None, description="folder of the corpora")


class EvaluateSettings(OptionalDataSettings, ScoreSettings):
    pass


class ExploreSettings(OptionalDataSettings, FileSettings):
    pass


class GateDataSettings(GateSettings, FileSettings):
    data: UserPath | None = Field(
        default=None, description="the gate's evaluation data: a labelled file, or the corpora"
    )


class RolloutSettings(
    GateDataSettings, ShadowTopicSettings, BrokerSettings, TritonClientSettings, RepositorySettings
):
    pass


class RefreshCommandSettings(RefreshSettings, GateDataSettings):
    pass


def flag(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def add_settings(parser: argparse.ArgumentParser, kind: type[Settings]) -> None:
    group = parser.add_argument_group(
        "settings", "Each can also be a variable (MADSTREAM_NAME) or a key of the --config file."
    )
    group.add_argument("--config", type=Path, metavar="FILE", help="TOML file of settings")
    for name, field in kind.model_fields.items():
        options: dict[str, Any] = {"help": field.description, "default": argparse.SUPPRESS}
        if field.annotation is bool:
            options["action"] = "store_true"
        elif get_origin(field.annotation) is Sequence:
            options |= {"action": "extend", "type": split_terms, "metavar": "TERMS"}
            options["help"] += "; comma-separated, and may be repeated"
        elif field.default is not None and not field.is_required():
            options["help"] += f" (default: {field.default})".replace("%", "%%")
        if SEVERAL in field.metadata:
            options["action"] = "append"
        for annotation in (field.annotation, *get_args(field.annotation)):  # it may be optional
            if get_origin(annotation) is Literal:
                options["choices"] = get_args(annotation)
        group.add_argument(flag(name), **options)


def read_settings(
    kind: type[Settings], arguments: argparse.Namespace, every_kind: Iterable[type[Settings]]
) -> Settings:
    """Merge the three sources. One file may hold the settings of every command."""
    config = arguments.config or os.environ.get(variable("config"))
    in_file = _read_toml(Path(config)) if config else {}
    known = {name for other in every_kind for name in other.model_fields}
    if unknown := sorted(in_file.keys() - known):
        raise MadstreamError(f"{config} has unknown settings ({', '.join(unknown)}): see --help")
    merged = in_file | from_environment(kind) | vars(arguments)
    try:
        return kind.model_validate({k: v for k, v in merged.items() if k in kind.model_fields})
    except ValidationError as error:
        problem = error.errors()[0]
        where = "".join(f"{flag(str(n))} ({variable(str(n))}): " for n in problem["loc"][:1])
        raise MadstreamError(where + problem["msg"].removeprefix("Value error, ")) from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise MadstreamError(f"{path} is not valid TOML: {error}") from None
    return {key.replace("-", "_"): value for key, value in document.items()}
