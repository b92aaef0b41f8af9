"""Read a user's TOML file, whose keys may have dashes for underscores."""

import tomllib
from pathlib import Path
from typing import Any

from madstream.messages.errors import MadstreamError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise MadstreamError(f"{path} is not valid TOML: {error}") from None
    return {key.replace("-", "_"): value for key, value in document.items()}
