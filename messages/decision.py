"""The decision: what a platform's policy does about a verdict, and why."""

from typing import Any, Literal, Required, Self, cast

from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from madstream.messages.verdict import Findings, Name

Action = Literal["allow", "mark", "review", "hide"]

SELF_HARM = "self_harm"


class Reason(TypedDict, total=False):
    """A rule that decided: with a score and its threshold, or a term and its place in the text."""

    rule: Required[str]
    name: str
    score: float
    threshold: float
    term: str
    start: int
    end: int
    start_utf16: int
    end_utf16: int


class _Outcome(BaseModel):
    """A base of its own puts these first in a message."""

    label: Name
    flagged: bool = Field(description="Whether `action` is other than `allow`.")
    action: Action = Field(
        default_factory=lambda fields: "review" if fields.get("flagged") else "allow",
        description="What the policy asks for. `mark` is flagged, and needs no moderator.",
    )
    reasons: list[Reason] = Field(default=[], description="The rules that decided.")
    policy: str | None = Field(default=None, description="The digest of the policy that decided.")


class Decision(Findings, _Outcome):
    """What the policy does about a post, with the verdict that it went by."""

    @classmethod
    def of(cls, verdict: Findings, action: Action, reasons: list[Reason], policy: str) -> Self:
        """It shares the verdict's parts, which are valid already."""
        outcome = {"flagged": action != "allow", "action": action, "reasons": reasons}
        fields: dict[str, Any] = vars(verdict) | outcome | {"policy": policy}
        return cast(Self, cls.model_construct(**fields))
