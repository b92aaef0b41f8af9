"""The settings of the engine."""

from typing import Any, Literal

from madstream.messages.settings import Settings, option

Device = Literal["cpu", "cuda"]


class EngineSettings(Settings):
    device: Device = option("cpu", "where the model runs")
    threads: int | None = option(
        None, "CPU workers of each process (default: its share of the cores)", ge=1
    )
    no_screen: bool = option(False, "run the whole model on plainly harmless posts too")

    @property
    def engine(self) -> dict[str, Any]:
        """The options of `Moderator.load`."""
        return self.model_dump(include=set(EngineSettings.model_fields))
