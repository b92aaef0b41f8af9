"""The base of all settings, and the engine's own. Each description is its flag's help."""

import json
import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr

VARIABLE_PREFIX = "MADSTREAM_"

Device = Literal["cpu", "cuda"]
UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def environment(self, kind: type["Settings"]) -> dict[str, str]:
        """Return the variables that hand the settings of `kind` on to a child process."""
        return {variable(name): _as_variable(getattr(self, name)) for name in kind.model_fields}


class EngineSettings(Settings):
    device: Device = Field(default="cpu", description="where the model runs")
    threads: int | None = Field(
        default=None,
        ge=1,
        description="CPU workers of each process (default: its share of the cores)",
    )
    no_screen: bool = Field(
        default=False, description="run the whole model on plainly harmless posts too"
    )

    @property
    def engine(self) -> dict[str, Any]:
        """The options of `Moderator.load`."""
        return self.model_dump(include=set(EngineSettings.model_fields))


def variable(setting: str) -> str:
    return VARIABLE_PREFIX + setting.upper()


def _as_variable(value: object) -> str:
    """None is the empty string, which hides a variable that the child would inherit."""
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    if isinstance(value, tuple):
        return json.dumps(value)
    return "" if value is None else str(value)


def from_environment(kind: type[Settings]) -> dict[str, str]:
    """Return the settings of `kind` that have a non-empty variable."""
    return {name: value for name in kind.model_fields if (value := os.environ.get(variable(name)))}
