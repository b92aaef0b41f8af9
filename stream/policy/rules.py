"""A rule of a policy's file: conditions on a post, and an action."""

from functools import cached_property

from pydantic import BaseModel, Field

from madstream.messages.decision import Action, Reason
from madstream.messages.settings import Threshold
from madstream.messages.verdict import LIKELY, Findings, Name
from madstream.stream.policy.flagging import scored
from madstream.stream.policy.terms import Pieces, Terms
from madstream.stream.settings import NameList, TermList

ABUSE = "abuse"  # names 1 - scores.normal


class Rule(BaseModel, frozen=True, extra="forbid"):
    """Every condition that it has must hold. Of a list, any one item will do."""

    name: str = Field(min_length=1, max_length=100)
    action: Action
    label: NameList = ()
    category: NameList = ()
    scores: dict[Name, Threshold] = {}
    target: NameList = ()
    language: NameList = ()
    supported: bool | None = None
    terms: TermList = ()

    @cached_property
    def listed(self) -> Terms:
        return Terms(self.terms)

    @property
    def score_names(self) -> list[str]:
        return [name for name in (*self.label, *self.category, *self.scores) if name != ABUSE]

    def reasons(self, pieces: Pieces, verdict: Findings, scores: dict[str, float]) -> list[Reason]:
        """Return why it applies, or nothing if it does not."""
        if (
            (self.label and verdict.label not in self.label)
            or (self.target and verdict.target not in self.target)
            or (self.language and verdict.language not in self.language)
            or self.supported not in (None, verdict.supported)
            or any(scores.get(name, -1) < at for name, at in self.scores.items())
        ):
            return []
        likely = {name: LIKELY for name in self.category if scores.get(name, -1) >= LIKELY}
        if self.category and not likely:
            return []
        matches = pieces.reasons(self.name, self.listed.find(pieces))
        if self.terms and not matches:
            return []
        reached = (scored(self.name, n, scores[n], at) for n, at in (likely | self.scores).items())
        return [*reached, *matches] or [{"rule": self.name}]
