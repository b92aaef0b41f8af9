"""The one corpus type: labelled examples in three splits."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, get_args

from madstream.messages.review import Label

# The terms in which the public corpora are labelled. A recipe may name more categories.
LABELS: tuple[Label, ...] = get_args(Label)
Target = Literal["untargeted", "individual", "group", "other"]  # OLID's levels B and C
TARGETS: tuple[Target, ...] = get_args(Target)
JIGSAW_NAMES = {"insult": "insult", "threat": "threat"}
JIGSAW_NAMES |= {"profanity": "obscene", "identity_attack": "identity_hate"}
JIGSAW_NAMES |= {"severe_toxic": "severe_toxic"}
ABUSE_CATEGORIES = tuple(JIGSAW_NAMES)  # a normal post is of none of them
HARMS = ("sexual", "self_harm", "violence", "spam")  # a normal post may be of any

Labels = frozenset[Label]
Ranges = tuple[tuple[int, int], ...]

NORMAL: Labels = frozenset({"normal"})
OFFENSIVE: Labels = frozenset({"offensive"})
HATE: Labels = frozenset({"hate"})
ABUSIVE: Labels = OFFENSIVE | HATE
NOT_HATE: Labels = NORMAL | OFFENSIVE
UNKNOWN: Labels = frozenset(LABELS)

# The ways to sort posts into classes. The last two are OLID's levels B and C.
Classes = Literal["own", "binary", "targeted", "target"]
_NAMES = {NORMAL: "normal", OFFENSIVE: "offensive", HATE: "hate"}
_NAMES |= {ABUSIVE: "abusive", NOT_HATE: "not hate"}


@dataclass(frozen=True, slots=True)
class Example:
    """A post and what its corpus knows about it."""

    text: str
    labels: Labels  # the labels that it may have: a two-class corpus cannot tell hate apart
    spans: Ranges | None = None  # toxic code points, end exclusive; None where nobody marked them
    target: Target | None = None  # of an abusive post, where the corpus says
    categories: tuple[tuple[str, bool], ...] = ()  # each that somebody judged, and if it applies
    kind: str | None = None  # the class that its publisher gave, where `labels` does not tell it


@dataclass(frozen=True, slots=True)
class Corpus:
    train: list[Example]
    dev: list[Example]
    test: list[Example]

    def whole(self) -> list[Example]:
        return self.train + self.dev + self.test


def class_of(example: Example, classes: Classes = "own") -> str | None:
    """Return None where the corpus does not say, or the classes do not apply."""
    target = example.target
    if classes == "targeted":
        return target if target in (None, "untargeted") else "targeted"
    if classes == "target":
        return None if target == "untargeted" else target
    if example.labels == UNKNOWN:
        return None
    if classes == "binary":
        return "abusive" if example.labels <= ABUSIVE else "normal"
    return example.kind or _NAMES[example.labels]


def ranges_of(offsets: Iterable[int]) -> Ranges:
    """Join offsets that follow one another."""
    runs = groupby(enumerate(sorted(offsets)), key=lambda pair: pair[1] - pair[0])
    return tuple((run[0][1], run[-1][1] + 1) for run in (list(pairs) for _, pairs in runs))


def offsets_of(ranges: Ranges) -> set[int]:
    return {at for start, end in ranges for at in range(start, end)}


def moved(ranges: Ranges | None, by: int) -> Ranges | None:
    return ranges and tuple((start + by, end + by) for start, end in ranges)
