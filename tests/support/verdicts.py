"""Made-up verdicts, for the policy."""

import re

from madstream.models import Span, Verdict
from madstream.training.corpora.corpus import ABUSE_CATEGORIES


def verdict(label="offensive", offensive=None, hate=None, target="individual", **categories):
    if offensive is None:
        offensive = 0.8 if label == "offensive" else 0.05
    if hate is None:
        hate = 0.8 if label == "hate" else 0.05
    return Verdict(
        label=label,
        scores={"normal": round(1 - offensive - hate, 4), "offensive": offensive, "hate": hate},
        categories=dict.fromkeys(ABUSE_CATEGORIES, 0.01) | categories,
        target=None if label == "normal" else target,
        language="en",
        spans=[],
        model={"name": "mad", "version": 1},
    )


def changed(said, **fields):
    return said.model_copy(update=fields)


def with_spans(marked, said):
    """Return the text without its « and », and the verdict with a span for each pair of them."""
    text, spans = "", []
    for number, part in enumerate(re.split("[«»]", marked)):
        start, text = len(text), text + part
        if number % 2:
            spans.append(
                Span(start=start, end=len(text), start_utf16=0, end_utf16=0, text=part, score=0.9)
            )
    return text, changed(said, spans=spans)


NORMAL = verdict("normal")
SWEARING = verdict(target="untargeted", profanity=0.9)
