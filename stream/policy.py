"""Make the decision on a post, from the model's verdict and a platform's own rules."""

import logging
from bisect import bisect_right
from collections.abc import Callable

from madstream.messages.decision import Decision
from madstream.messages.errors import MadstreamError
from madstream.messages.verdict import HARMLESS, LIKELY, Findings, Span, likeliest_abuse
from madstream.stream.settings import PolicySettings
from madstream.stream.terms import Pieces, Terms, read_terms

__all__ = ["Policy", "PolicySettings"]

log = logging.getLogger(__name__)

# No allowed word excuses these, where a version has them.
_GRAVE = frozenset({"hate", "threat", "identity_attack"})
_SEVERITY = "severe_toxic"


class Policy:
    """The first of these rules that speaks decides:

    1. An always-term flags, unless it stands inside a longer never-term.
    2. A harm flags, unless it is ignored or has a threshold of its own that is not reached.
    3. Never-terms that cover all that the model objects to clear, as does allowed swearing.
    4. A threshold of a label or a category that is reached flags.
    5. One that is not reached clears the posts of its own kind.
    6. The abusive threshold decides, or without one the model's label.

    Raises MadstreamError for a bad list of terms. Where a model lacks the head that a setting
    needs, the other rules decide, and `warn` gets one line for that model version.
    """

    def __init__(
        self,
        settings: PolicySettings | None = None,
        warn: Callable[[str], object] = log.warning,
    ) -> None:
        settings = settings or PolicySettings()
        self._abusive = settings.abusive_threshold
        self._thresholds = settings.threshold_by_name
        self._allow_swearing = settings.allow_swearing
        self._ignored = frozenset(settings.ignore_harms)
        self._always = Terms(read_terms(settings.always_flag, settings.always_flag_file))
        self._never = Terms(read_terms(settings.never_flag, settings.never_flag_file))
        if both := self._always.by_keys.keys() & self._never.by_keys.keys():
            raise MadstreamError(
                f"the term {self._always.by_keys[min(both)]!r} is both always and never flagged: "
                "take it off one list"
            )
        self._is_default = self._abusive is None and not (
            self._thresholds or self._ignored or self._allow_swearing or self._always or self._never
        )
        self._warn = warn
        self._warned: set[tuple[int, str]] = set()

    @property
    def needs_heads(self) -> bool:
        """Whether a setting depends on a score or a target, which not every version gives."""
        return self._allow_swearing or bool(self._thresholds)

    def apply(self, text: str, verdict: Findings) -> Decision:
        """Decide on the model's verdict about `text`."""
        if self._is_default:
            return Decision.of(verdict, verdict.is_harmful)
        scores = verdict.scores.by_name | verdict.category_scores
        self._check_heads(verdict, scores)
        return Decision.of(verdict, self._flags(text, verdict, scores))

    def _flags(self, text: str, verdict: Findings, scores: dict[str, float]) -> bool:
        reached = {kind for kind, at in self._thresholds.items() if scores.get(kind, -1) >= at}
        if any(
            harm in reached or not (harm in self._thresholds or harm in self._ignored)
            for harm in verdict.harms
        ):
            return True
        # A harm says nothing of the kind of abuse, and severity only how much of it there is.
        likely = {kind for kind, score in verdict.category_scores.items() if score >= LIKELY}
        likely -= {*verdict.harms, _SEVERITY}
        # What the post is by the platform's standard: a threshold replaces the model's own line.
        kinds = reached | (likely | {verdict.label}) - self._thresholds.keys()

        flagged = bool(reached) or (
            self._is_abusive(verdict) and not self._is_tolerated(verdict, likely)
        )
        if self._allow_swearing and _is_mere_swearing(verdict, kinds):
            flagged = False
        if not (self._always or (flagged and self._never and verdict.spans)):
            return flagged

        pieces = Pieces(text)
        allowed_until = self._allowed_until(pieces)
        if any(allowed_until[first] < after for first, after in self._always.find(pieces)):
            return True
        if not (flagged and verdict.spans and any(allowed_until)):
            return flagged
        if kinds & _GRAVE:
            # Threats and hate need no rude word, so an allowed one may well be their only span.
            return not all(allowed_until)
        return not _covers(pieces, allowed_until, verdict.spans)

    def _is_abusive(self, verdict: Findings) -> bool:
        if self._abusive is None:
            return verdict.label != HARMLESS
        return verdict.abuse >= self._abusive

    def _is_tolerated(self, verdict: Findings, likely: set[str]) -> bool:
        """Whether the post is of a kind that has its own threshold, given that none is reached."""
        label = (
            likeliest_abuse(verdict.scores.by_name) if verdict.label == HARMLESS else verdict.label
        )
        if label in self._thresholds:
            return True
        return label not in _GRAVE and bool(likely) and likely <= self._thresholds.keys()

    def _allowed_until(self, pieces: Pieces) -> list[int]:
        """For each piece, where the furthest never-term that holds it ends; 0 if none holds it."""
        ends = [0] * len(pieces.keys)
        if self._never:
            for first, after in self._never.find(pieces):
                ends[first:after] = (max(end, after) for end in ends[first:after])
        return ends

    def _check_heads(self, verdict: Findings, scores: dict[str, float]) -> None:
        unscored = [name for name in self._thresholds if name not in scores]
        idle = [f"{name}_threshold" for name in unscored]
        if verdict.categories is None:
            head, idle = "categories", idle + ["allow_swearing"] * self._allow_swearing
        elif unscored:
            head = f"score for {', '.join(unscored)} (it has {', '.join(scores)})"
        else:
            is_aimless = verdict.target is None and verdict.label != HARMLESS
            head, idle = "target", ["allow_swearing"] * (self._allow_swearing and is_aimless)
        if idle and (key := (verdict.model.version, head)) not in self._warned:
            self._warned.add(key)
            self._warn(
                f"model {verdict.model.name} version {verdict.model.version} gives no {head}, so "
                f"the policy decides without {', '.join(idle)}: use a model with that head"
            )


def _is_mere_swearing(verdict: Findings, kinds: set[str]) -> bool:
    return (
        verdict.label == "offensive"
        and verdict.target == "untargeted"
        and verdict.categories is not None
        and kinds <= {"offensive", "profanity"}
    )


def _covers(pieces: Pieces, allowed_until: list[int], spans: list[Span]) -> bool:
    """Whether every piece in a span is allowed. One span may hold several neighbouring words."""
    ends = [span.end for span in spans]
    for number, allowed in enumerate(allowed_until):
        if not allowed:
            start, end = pieces.place(number)
            nearest = bisect_right(ends, start)
            if nearest < len(spans) and spans[nearest].start < end:
                return False
    return True
