"""Texts in, verdicts out: `Moderator.load().score(["text"])`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from madstream.messages.errors import InvalidPost, MadstreamError
from madstream.messages.verdict import Span, Verdict

if TYPE_CHECKING:
    from madstream.models.moderator import Moderator

__all__ = ["InvalidPost", "MadstreamError", "Moderator", "Span", "Verdict"]


def __getattr__(name: str) -> Any:
    # Agents import this package for its types, and should not load an inference engine with them.
    if name == "Moderator":
        return import_module("madstream.models.moderator").Moderator
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
