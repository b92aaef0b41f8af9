"""The decision: what a platform's policy does about a verdict."""

from typing import Any, Self, cast

from pydantic import BaseModel, Field

from madstream.messages.verdict import Findings, Name


class _Outcome(BaseModel):
    """A base of its own puts these first in a message."""

    label: Name
    flagged: bool = Field(
        description="The policy's decision; by default, whether the post is abusive or has a harm."
    )


class Decision(Findings, _Outcome):
    """Whether the policy flags a post, with the verdict that it went by."""

    @classmethod
    def of(cls, verdict: Findings, flagged: bool) -> Self:
        """It shares the verdict's parts, which are valid already."""
        fields: dict[str, Any] = vars(verdict) | {"flagged": flagged}
        return cast(Self, cls.model_construct(**fields))
