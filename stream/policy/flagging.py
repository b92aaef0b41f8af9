"""What the settings do about a post: thresholds, harms, swearing and lists of terms."""

from bisect import bisect_right

from madstream.messages.decision import Action, Reason
from madstream.messages.errors import MadstreamError
from madstream.messages.verdict import HARMLESS, LIKELY, Findings, Span, likeliest_abuse
from madstream.stream.policy.terms import Match, Pieces, shared_terms
from madstream.stream.settings import FlagSettings

Outcome = tuple[Action, list[Reason]]

# No allowed word excuses these, where a version has them.
_GRAVE = frozenset({"hate", "threat", "identity_attack"})
_SEVERITY = "severe_toxic"


class Flagging:
    """The first of these rules that speaks decides:

    1. An always-term flags, unless it stands inside a longer never-term.
    2. A harm flags, unless it is ignored or has a threshold of its own that is not reached.
    3. Never-terms that cover all that the model objects to clear, as does allowed swearing.
    4. A threshold of a label or a category that is reached flags.
    5. One that is not reached clears the posts of its own kind.
    6. The abusive threshold decides, or without one the model's label.

    What is flagged goes to review, but for swearing that is aimed at nobody.
    """

    def __init__(self, settings: FlagSettings) -> None:
        """Raises MadstreamError for a bad list of terms. It reads no file of them."""
        self.thresholds, self.allows_swearing = settings.threshold_by_name, settings.allow_swearing
        self._abusive = settings.abusive_threshold
        self._ignored = frozenset(settings.ignore_harms)
        self._always, self._never = map(shared_terms, (settings.always_flag, settings.never_flag))
        if both := self._always.by_keys.keys() & self._never.by_keys.keys():
            raise MadstreamError(
                f"the term {self._always.by_keys[min(both)]!r} is both always and never flagged: "
                "take it off one list"
            )
        self._only_clears = self._abusive is None and not (self.thresholds or self._always)

    def decide(self, pieces: Pieces, verdict: Findings) -> Outcome:
        if self._only_clears and not verdict.is_harmful:
            return "allow", []
        scores = verdict.scores.by_name | verdict.category_scores
        reached = [kind for kind, at in self.thresholds.items() if scores.get(kind, -1) >= at]
        reasons = pieces.reasons("always_flag", self._always_matches(pieces))
        reasons += (
            scored(harm, harm, scores[harm], LIKELY)
            for harm in verdict.harms
            if harm not in self.thresholds and harm not in self._ignored
        )
        reasons += (self._threshold(kind, scores) for kind in reached if kind in verdict.harms)
        action, of_abuse = self._of_abuse(pieces, verdict, scores, reached)
        if not reasons:
            return action, of_abuse
        more = (one for one in of_abuse if one not in reasons and one["rule"] != "swearing")
        return "review", [*reasons, *(more if action != "allow" else ())]

    def _of_abuse(
        self, pieces: Pieces, verdict: Findings, scores: dict[str, float], reached: list[str]
    ) -> Outcome:
        # A harm says nothing of the kind of abuse, and severity only how much of it there is.
        likely = {kind for kind, score in verdict.category_scores.items() if score >= LIKELY}
        likely -= {*verdict.harms, _SEVERITY}
        # What the post is by the platform's standard: a threshold replaces the model's own line.
        kinds = {*reached} | (likely | {verdict.label}) - self.thresholds.keys()

        is_abusive, by_abuse = self._abusiveness(verdict)
        missed = self._tolerated_as(verdict, likely) if is_abusive else []
        reasons = [self._threshold(kind, scores) for kind in reached]
        reasons += [by_abuse] * (is_abusive and not missed)
        if not reasons:
            missed += (harm for harm in verdict.harms if harm in self.thresholds)
            reasons = [self._threshold(kind, scores) for kind in missed]
            reasons += (
                {"rule": "ignore_harms", "name": h} for h in verdict.harms if h in self._ignored
            )
            return "allow", reasons + [by_abuse] * (verdict.label != HARMLESS and not is_abusive)
        is_swearing = _is_mere_swearing(verdict, kinds)
        if is_swearing and self.allows_swearing:
            return "allow", [{"rule": "allow_swearing"}]
        if excusing := self._excusing_matches(pieces, verdict.spans, bool(kinds & _GRAVE)):
            return "allow", pieces.reasons("never_flag", excusing)
        return ("mark", [*reasons, {"rule": "swearing"}]) if is_swearing else ("review", reasons)

    def _threshold(self, kind: str, scores: dict[str, float]) -> Reason:
        return scored(f"{kind}_threshold", kind, scores.get(kind, 0), self.thresholds[kind])

    def _abusiveness(self, verdict: Findings) -> tuple[bool, Reason]:
        abuse = round(verdict.abuse, 4)
        if self._abusive is not None:
            reason = scored("abusive_threshold", "abuse", abuse, self._abusive)
            return verdict.abuse >= self._abusive, reason
        threshold = getattr(verdict, "threshold", None) or LIKELY
        return verdict.label != HARMLESS, scored("label", "abuse", abuse, threshold)

    def _tolerated_as(self, verdict: Findings, likely: set[str]) -> list[str]:
        """Return the post's kinds, if they have thresholds of their own that then decide."""
        label = (
            likeliest_abuse(verdict.scores.by_name) if verdict.label == HARMLESS else verdict.label
        )
        if label in self.thresholds:
            return [label]
        return sorted(likely) if label not in _GRAVE and likely <= self.thresholds.keys() else []

    def _always_matches(self, pieces: Pieces) -> list[Match]:
        if not (matches := list(self._always.find(pieces))):
            return []
        allowed_until = _allowed_until(pieces, list(self._never.find(pieces)))
        return [match for match in matches if allowed_until[match.first] < match.after]

    def _excusing_matches(self, pieces: Pieces, spans: list[Span], is_grave: bool) -> list[Match]:
        """Return the never-terms, if they cover all that the model objects to."""
        if not (spans and (matches := list(self._never.find(pieces)))):
            return []
        allowed_until = _allowed_until(pieces, matches)
        # Threats and hate need no rude word, so an allowed one may well be their only span.
        covers = all(allowed_until) if is_grave else _covers(pieces, allowed_until, spans)
        return matches if covers else []


def scored(rule: str, name: str, score: float, threshold: float) -> Reason:
    return {"rule": rule, "name": name, "score": score, "threshold": threshold}


def _is_mere_swearing(verdict: Findings, kinds: set[str]) -> bool:
    return (
        verdict.label == "offensive"
        and verdict.target == "untargeted"
        and verdict.categories is not None
        and kinds <= {"offensive", "profanity"}
    )


def _allowed_until(pieces: Pieces, never_terms: list[Match]) -> list[int]:
    """For each piece, where the furthest never-term that holds it ends; 0 if none holds it."""
    ends = [0] * len(pieces.keys)
    for first, after, _ in never_terms:
        ends[first:after] = (max(end, after) for end in ends[first:after])
    return ends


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
