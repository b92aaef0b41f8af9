"""Measure a version on the corpora, through the engine that serves it."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from madstream.messages.errors import MadstreamError
from madstream.models.moderator import Moderator
from madstream.models.version import Metrics
from madstream.training.corpora.corpus import Example
from madstream.training.corpora.data_folder import READERS, corpora_in, read_corpus
from madstream.training.evaluation.figures import Scored, measure
from madstream.training.evaluation.predictions import Scorer, predict

Split = Literal["dev", "test"]

# Calibration is judged on both together: one is mostly harmless and the other mostly abuse.
POOLED = "olid+davidson"


def evaluate(moderator: Moderator, splits: Mapping[str, Sequence[Example]]) -> Metrics:
    """Return the headline figures of each split that has posts."""
    present = {name: examples for name, examples in splits.items() if examples}
    sets = score_corpora(partial(predict, moderator), present)
    return {name: measure(scored).flat() for name, scored in sets.items()}


def read_splits(data: Path, split: Split, names: Sequence[str] | None) -> dict[str, list[Example]]:
    """Return that split of each named corpus, or of each in `data`, that has one."""
    names = names or corpora_in(data)
    if not names:
        raise MadstreamError(
            f"{data} holds no corpus: point --data at a folder with one of {', '.join(READERS)}"
        )
    splits = {name: found for name in names if (found := getattr(read_corpus(name, data), split))}
    if not splits:
        raise MadstreamError(
            f"there is no {split} split of {', '.join(names)}: choose another split or corpus"
        )
    return splits


def score_corpora(scorer: Scorer, splits: Mapping[str, Sequence[Example]]) -> dict[str, Scored]:
    """Score each corpus, and add POOLED if its parts are among them."""
    sets = {name: Scored(examples, scorer(examples)) for name, examples in splits.items()}
    parts = POOLED.split("+")
    if all(name in sets for name in parts):
        sets[POOLED] = Scored(
            # Only the label is common to both, so spans and targets stay with their own corpus.
            [Example(e.text, e.labels) for name in parts for e in sets[name].examples],
            [prediction for name in parts for prediction in sets[name].predictions],
        )
    return sets
