"""The one corpus type: labelled examples in three splits."""

from dataclasses import dataclass

from madstream.models.verdict import LABELS, Category, Label, Target

Labels = frozenset[Label]
Ranges = tuple[tuple[int, int], ...]

NORMAL: Labels = frozenset({"normal"})
OFFENSIVE: Labels = frozenset({"offensive"})
HATE: Labels = frozenset({"hate"})
ABUSIVE: Labels = OFFENSIVE | HATE
NOT_HATE: Labels = NORMAL | OFFENSIVE
UNKNOWN: Labels = frozenset(LABELS)


@dataclass(frozen=True, slots=True)
class Example:
    """A post and what its corpus knows about it."""

    text: str
    labels: Labels  # the labels that it may have: a two-class corpus cannot tell hate apart
    spans: Ranges | None = None  # toxic code points, end exclusive; None where nobody marked them
    target: Target | None = None  # of an abusive post, where the corpus says
    categories: frozenset[Category] | None = None  # all that apply; None where nobody said


@dataclass(frozen=True, slots=True)
class Corpus:
    train: list[Example]
    dev: list[Example]
    test: list[Example]
