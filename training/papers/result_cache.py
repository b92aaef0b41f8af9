"""Keep results under a digest of what made them, so that a stopped command goes on from them."""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from madstream.messages.errors import MadstreamError
from madstream.training.fitting.parallel import publish


class Skipped(MadstreamError):
    """A figure is left out by the user's choice, or for want of hardware. Nothing went wrong."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()[:12]


def write_json(path: Path, document: object, indent: int | None = None) -> None:
    publish(path, lambda draft: draft.write_text(json.dumps(document, indent=indent) + "\n"))


def remembered(path: Path, compute: Callable[[], object], may_run: bool = True) -> Any:
    """Return the JSON at `path`, computing it first if it is not there."""
    if not path.exists():
        require(may_run)
        write_json(path, compute())
    return json.loads(path.read_bytes())


def require(may_run: bool) -> None:
    if not may_run:
        raise Skipped("not finished: run it without --finished")
