"""Measure a version through the engine that serves it."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal

from tqdm import tqdm

from madstream.models.errors import MadstreamError
from madstream.models.moderator import Moderator
from madstream.models.verdict import Verdict
from madstream.models.version import Metrics
from madstream.training.corpora import READERS, corpora_in, plain_test_splits, read_corpus
from madstream.training.corpus import ABUSIVE, NORMAL, Example
from madstream.training.metrics import character_f1, macro_f1


def evaluate(
    moderator: Moderator, data: Path, split: Literal["dev", "test"], names: Sequence[str] | None
) -> Metrics:
    """Return the figures of the named corpora, or of all in `data` with its unlabelled text."""
    splits: dict[str, list[Example]] = {
        name: getattr(read_corpus(name, data), split) for name in names or corpora_in(data)
    }
    if not names and split == "test":
        splits |= plain_test_splits(data)
    if not any(splits.values()):
        raise MadstreamError(
            f"{data} holds no corpus: point --data at a folder with one of {', '.join(READERS)}"
        )
    return {
        name: measure(examples, moderator.score(example.text for example in examples))
        for name, examples in tqdm(splits.items(), "evaluating", unit="corpus", disable=None)
        if examples
    }


def measure(examples: Sequence[Example], verdicts: Sequence[Verdict]) -> dict[str, float]:
    """Return each figure that the examples' labels allow."""
    figures = {"posts": len(examples), "share_flagged": fmean(v.flagged for v in verdicts)}
    truth = [example.labels for example in examples]
    if NORMAL in truth and all(labels == NORMAL or labels <= ABUSIVE for labels in truth):
        figures["flagged_f1"] = macro_f1(
            [t != NORMAL for t in truth], [v.flagged for v in verdicts]
        )
    if all(len(labels) == 1 for labels in truth):
        figures["label_f1"] = macro_f1(truth, [frozenset({v.label}) for v in verdicts])
    if all(example.spans is not None for example in examples):
        figures["span_f1"] = fmean(
            character_f1(example.spans or (), tuple((s.start, s.end) for s in verdict.spans))
            for example, verdict in zip(examples, verdicts, strict=True)
        )
    return {name: round(value, 4) for name, value in figures.items()}
