"""Each command's settings, and their sources: a flag, then a variable, then the TOML file."""

import argparse
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import Field

from madstream.messages.errors import MadstreamError
from madstream.messages.inputs.settings import FileSettings, InputSettings, KeepSettings
from madstream.messages.inputs.toml import read_toml
from madstream.messages.settings import SEVERAL, Settings, UserPath, flag, option, variable
from madstream.models.settings import EngineSettings
from madstream.ops.settings import GateSettings, RefreshSettings, RepositorySettings
from madstream.stream.kafka.settings import BrokerSettings
from madstream.stream.settings import (
    PipelineSettings,
    PolicySettings,
    ShadowTopicSettings,
    split_terms,
)
from madstream.stream.triton.settings import TritonClientSettings


class ModelSettings(EngineSettings):
    model: UserPath | None = option(
        None, "version folder or model repository (default: the bundled model)"
    )


class ScoreSettings(PolicySettings, ModelSettings, KeepSettings, FileSettings):
    pass


class SendSettings(InputSettings, FileSettings, BrokerSettings):
    pass


class TailSettings(BrokerSettings):
    labeled_topic: str = option(
        PipelineSettings.model_fields["labeled_topic"].default, "topic to follow when none is named"
    )


class DataSettings(Settings):
    data: UserPath = Field(description="folder of the corpora")


class OptionalDataSettings(Settings):
    data: UserPath | None = option(None, "folder of the corpora")


class EvaluateSettings(OptionalDataSettings, PolicySettings, ModelSettings, FileSettings):
    pass


class ExploreSettings(OptionalDataSettings, FileSettings):
    pass


class GateDataSettings(GateSettings, FileSettings):
    data: UserPath | None = option(
        None, "the gate's evaluation data: a labelled file, or the corpora"
    )


class RolloutSettings(
    GateDataSettings, ShadowTopicSettings, BrokerSettings, TritonClientSettings, RepositorySettings
):
    pass


class RefreshCommandSettings(RefreshSettings, GateDataSettings):
    pass


class _Entries(argparse.Action):
    def __call__(self, _: object, namespace: object, text: Any, __: object = None) -> None:
        pairs = (entry.partition("=") for entry in text.split(","))
        vars(namespace).setdefault(self.dest, {}).update((k.strip(), v) for k, _, v in pairs)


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
        elif get_origin(field.annotation) is dict:
            options |= {"action": _Entries, "metavar": "NAME=VALUE"}
            options["help"] += "; comma-separated, and may be repeated"
        elif field.default is not None and not field.is_required():
            options["help"] += f" (default: {field.default})".replace("%", "%%")
        if field.annotation == tuple[str, ...] | None:
            options |= {"action": "append", "help": f"{field.description}; may be repeated"}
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
    in_file = read_toml(Path(config)) if config else {}
    known = {name for other in every_kind for name in other.model_fields}
    if unknown := sorted(in_file.keys() - known):
        raise MadstreamError(f"{config} has unknown settings ({', '.join(unknown)}): see --help")
    return kind.read(vars(arguments), in_file)
