"""Which figures a set of posts allows, given what its labels say and what the scorer gives."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from madstream.training.corpora.corpus import (
    ABUSIVE,
    HARMS,
    HATE,
    LABELS,
    NORMAL,
    NOT_HATE,
    TARGETS,
    Example,
)
from madstream.training.evaluation import metrics
from madstream.training.evaluation.metrics import Classification, Estimate
from madstream.training.evaluation.predictions import Prediction


@dataclass(frozen=True)
class Scored:
    """A set of posts with their predictions. Without `ids`, a post goes by its count from 1."""

    examples: Sequence[Example]
    predictions: Sequence[Prediction]
    ids: Sequence[str] = ()

    def pairs(self) -> "zip[tuple[Example, Prediction]]":
        return zip(self.examples, self.predictions, strict=True)


@dataclass(frozen=True)
class Question:
    """A yes-or-no question, over the posts whose labels answer it."""

    no: str
    yes: str
    places: list[int] = field(default_factory=list)
    truth: list[bool] = field(default_factory=list)
    answers: list[bool] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)

    def add(self, place: int, truth: bool, answer: bool, score: float) -> None:
        self.places.append(place)
        self.truth.append(truth)
        self.answers.append(answer)
        self.scores.append(score)

    @property
    def has_both_classes(self) -> bool:
        return len(set(self.truth)) == 2

    def classification(self) -> Classification:
        names = (self.no, self.yes)
        truth, answers = ([names[yes] for yes in side] for side in (self.truth, self.answers))
        return metrics.classification(truth, answers, names)


@dataclass(frozen=True)
class Figures:
    posts: int
    estimates: dict[str, Estimate]
    classifications: dict[str, Classification]  # that of NAME is behind the estimate NAME_f1

    def flat(self) -> dict[str, float]:
        return {"posts": self.posts} | {name: e.value for name, e in self.estimates.items()}


def abuse_question(scored: Scored) -> Question:
    """`flagged` against the labels. It is empty for a set that marks only hate and its absence."""
    question = Question("harmless", "abusive")
    present = {example.labels for example in scored.examples}
    if NORMAL in present or NOT_HATE not in present:
        for at, (example, said) in enumerate(scored.pairs()):
            # A post that is no abuse is still rightly flagged for a harm.
            has_harm = any(applies and name in HARMS for name, applies in example.categories)
            if (example.labels == NORMAL and not has_harm) or example.labels <= ABUSIVE:
                question.add(at, example.labels != NORMAL, said.flagged, said.abuse)
    return question


def hate_question(scored: Scored) -> Question:
    """`label` hate against the rest. It is empty unless every post's labels tell the two apart."""
    question = Question("not hate", "hate")
    if all(example.labels == HATE or example.labels <= NOT_HATE for example in scored.examples):
        for at, (example, said) in enumerate(scored.pairs()):
            if said.hate is not None:
                question.add(at, example.labels == HATE, said.label == "hate", said.hate)
    return question


def measure(scored: Scored) -> Figures:
    """Return each figure that the labels allow; docs/guides/evaluation.md defines them."""
    posts, abuse = len(scored.examples), abuse_question(scored)
    estimates = {"share_flagged": metrics.share(sum(p.flagged for p in scored.predictions), posts)}
    harmless = [said for truth, said in zip(abuse.truth, abuse.answers, strict=True) if not truth]
    if harmless:
        estimates["harmless_flagged"] = metrics.share(sum(harmless), len(harmless))
    classifications = {
        name: question.classification()
        for name, question in (("flagged", abuse), ("hate", hate_question(scored)))
        if question.has_both_classes
    }
    classifications |= _labels(scored) | _targets(scored)
    estimates |= {f"{name}_f1": found.macro_f1 for name, found in classifications.items()}
    estimates |= _spans(scored) | _categories(scored)
    if abuse.has_both_classes:
        estimates["ece"] = metrics.expected_calibration_error(abuse.truth, abuse.scores)
    return Figures(posts, estimates, classifications)


def _labels(scored: Scored) -> dict[str, Classification]:
    predicted = [said.label for said in scored.predictions if said.label]
    present = {example.labels for example in scored.examples}
    if not predicted or present != {frozenset({label}) for label in LABELS}:
        return {}
    truth = [label for example in scored.examples for label in example.labels]
    return {"label": metrics.classification(truth, predicted, LABELS)}


def _targets(scored: Scored) -> dict[str, Classification]:
    """OLID's level B over the abusive posts, and its level C over the targeted ones."""
    pairs = [(e.target, said.target) for e, said in scored.pairs() if e.target and said.target]
    found = {}
    if pairs:
        truth, predicted = (
            [target if target == "untargeted" else "targeted" for target in side]
            for side in zip(*pairs, strict=True)
        )
        found["targeted"] = metrics.classification(truth, predicted, ("untargeted", "targeted"))
    if aimed := [pair for pair in pairs if pair[0] != "untargeted"]:
        kinds = [target for target in TARGETS if target != "untargeted"]
        found["target"] = metrics.classification(
            [a for a, _ in aimed], [b for _, b in aimed], kinds
        )
    return found


def _spans(scored: Scored) -> dict[str, Estimate]:
    scores = [
        metrics.character_f1(example.spans, said.spans)
        for example, said in scored.pairs()
        if example.spans is not None and said.spans is not None
    ]
    return {"span_f1": metrics.mean(scores)} if scores else {}


def _categories(scored: Scored) -> dict[str, Estimate]:
    """Each category that the scorer gives, over the posts that were judged for it."""
    pairs: dict[str, list[tuple[bool, float]]] = defaultdict(list)
    for example, said in scored.pairs():
        for name, applies in example.categories:
            if said.categories and name in said.categories:
                pairs[name].append((applies, said.categories[name]))
    return {
        f"{name}_auc": metrics.roc_auc(*zip(*found, strict=True))
        for name, found in pairs.items()
        if len({applies for applies, _ in found}) == 2
    }
