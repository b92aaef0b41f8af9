"""The gate: whether a candidate is, within tolerances, as good as the live version."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from madstream.messages.errors import MadstreamError
from madstream.training.corpora.corpus import ABUSIVE, Example
from madstream.training.evaluation.figures import Scored, measure
from madstream.training.evaluation.predictions import Scorer

# The figures of the targets rest on too few posts to stop a version by.
_F1 = ("flagged_f1", "hate_f1", "label_f1", "span_f1")


class Tolerances(NamedTuple):
    f1_drop: float
    false_flag_rise: float


@dataclass(frozen=True)
class Check:
    name: str  # of the set of posts
    posts: int
    figure: str
    live: float
    candidate: float
    passed: bool

    def __str__(self) -> str:
        return f"{self.name} {self.figure} {self.live:.3f} to {self.candidate:.3f}"


def compare(
    live: Scorer, candidate: Scorer, sets: Mapping[str, Sequence[Example]], allowed: Tolerances
) -> list[Check]:
    """Check each set's F1 figures and its false flags."""
    checks = []
    for name, examples in sets.items():
        before, after = (measure(Scored(examples, s(examples))).flat() for s in (live, candidate))
        # Where no post is known to be abusive, as in plain traffic, every flag counts as false.
        has_abuse = any(example.labels <= ABUSIVE for example in examples)
        false_flags = "harmless_flagged" if has_abuse else "share_flagged"
        for figure in filter(before.__contains__, (*_F1, false_flags)):
            rise = round(after[figure] - before[figure], 6)
            passed = -rise <= allowed.f1_drop if figure in _F1 else rise <= allowed.false_flag_rise
            checks.append(Check(name, len(examples), figure, before[figure], after[figure], passed))
    if not any(check.figure in _F1 for check in checks):
        raise MadstreamError(
            "the evaluation data gives no F1, so a model that flags all or nothing would pass: "
            "give it both harmless and abusive posts"
        )
    return checks
