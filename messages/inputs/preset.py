"""A preset: a platform's format as data. The bundled ones are the files in presets/."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from madstream.messages.errors import MadstreamError, describe
from madstream.messages.inputs.paths import fields_in
from madstream.messages.inputs.settings import FieldSettings, KeepSettings, PathSettings
from madstream.messages.inputs.toml import read_toml
from madstream.messages.settings import Paths

BUNDLED = {path.stem: path for path in sorted(Path(__file__).with_name("presets").glob("*.toml"))}

Kind = Literal["post", "edit", "delete", "skip"]


class Rule(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    """`when` has, for each path, the values that it may hold, or whether it must be set."""

    kind: Kind
    when: dict[str, bool | str | list[str]] = {}
    id_path: Paths = None  # where this kind of event has its id elsewhere


class Preset(KeepSettings, FieldSettings):
    unwrap: Paths = None
    unchanged: str | None = None
    events: tuple[Rule, ...] | None = None

    @property
    def names_the_id(self) -> bool:
        """Whether it is somewhere unusual, so that a post with none points to a mistake."""
        return self.id_path not in (None, (), _USUAL.id_path)

    def fields(self) -> list[str]:
        """Return every path that a post's fields are read from."""
        settings = (getattr(self, name) for name in Preset.model_fields if name.endswith("_path"))
        return [name for paths in settings for path in paths or () for name in fields_in(path)]


_USUAL = Preset(
    text_path=("text",),
    id_path=("id",),
    author_path=("author",),
    thread_path=("thread",),
    reply_to_path=("reply_to",),
    community_path=("community",),
    markup="plain",
)


def preset_of(settings: PathSettings) -> Preset:
    """Take each value from the settings, or else from their preset. Raises MadstreamError."""
    layers = [_USUAL, *([_read(settings.preset)] if settings.preset else []), settings]
    values = {
        name: value
        for layer in layers
        for name in Preset.model_fields
        if (value := getattr(layer, name, None)) is not None
    }
    if not values["text_path"]:
        raise MadstreamError("--text-path is empty: name the field that holds the text")
    if settings.plain_path and (others := set(settings.plain_path) - set(values["text_path"])):
        raise MadstreamError(f"--plain-path {min(others)} is no text: give it as --text-path too")
    return _USUAL.model_copy(update=values)


def _read(name: str) -> Preset:
    if not (path := BUNDLED.get(name) or Path(name).expanduser()).is_file():
        raise MadstreamError(
            f"there is no preset {name!r}: give a file, or one of {', '.join(BUNDLED)}"
        )
    try:
        return Preset.model_validate(read_toml(path))
    except ValidationError as error:
        raise MadstreamError(f"{path}: {describe(error)}") from None
