"""What a scorer says of a post, as far as evaluation needs it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from tqdm import tqdm

from madstream.messages.chunks import chunks
from madstream.messages.decision import Decision
from madstream.messages.verdict import Verdict
from madstream.models.moderator import Moderator
from madstream.training.corpora.corpus import Example, Ranges


@dataclass(frozen=True, slots=True)
class Prediction:
    """Small enough to keep a million of. What a scorer does not give is None, and not measured."""

    flagged: bool
    abuse: float  # the probability of any abuse
    label: str | None = None
    hate: float | None = None
    spans: Ranges | None = None
    categories: Mapping[str, float] | None = None
    target: str | None = None

    @classmethod
    def of(cls, verdict: Verdict | Decision) -> Self:
        return cls(
            flagged=verdict.flagged,
            abuse=verdict.abuse,
            label=verdict.label,
            hate=verdict.scores.by_name.get("hate"),
            spans=tuple((span.start, span.end) for span in verdict.spans),
            categories=verdict.category_scores,
            target=verdict.target,
        )


Scorer = Callable[[Sequence[Example]], list[Prediction]]
Decide = Callable[[str, Verdict], Decision]  # as a policy does, given a post's text


def predict(
    moderator: Moderator, examples: Sequence[Example], decide: Decide | None = None
) -> list[Prediction]:
    """Score the examples through the engine that serves."""
    predictions: list[Prediction] = []
    with tqdm(total=len(examples), unit="post", leave=False, disable=None) as progress:
        for texts in chunks((example.text for example in examples), len):
            verdicts = moderator.score(texts)
            predictions += map(Prediction.of, map(decide, texts, verdicts) if decide else verdicts)
            progress.update(len(texts))
    return with_targets(moderator, examples, predictions)


def with_targets(
    moderator: Moderator, examples: Sequence[Example], predictions: list[Prediction]
) -> list[Prediction]:
    """Ask the target head about the posts that have a true target but were called normal."""
    missed = [
        at
        for at, (example, prediction) in enumerate(zip(examples, predictions, strict=True))
        if example.target and prediction.label == "normal"
    ]
    if not missed:
        return predictions
    thresholds = moderator.version.manifest.thresholds.model_copy(update={"post": 0.0})
    verdicts = moderator.with_thresholds(thresholds).score(examples[at].text for at in missed)
    completed = list(predictions)
    for at, verdict in zip(missed, verdicts, strict=True):
        completed[at] = replace(completed[at], target=verdict.target)
    return completed
