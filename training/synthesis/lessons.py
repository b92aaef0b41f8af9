"""What each example teaches the served heads, since corpora disagree on what is normal."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import exp

from madstream.messages.verdict import CATEGORIES, TARGETS
from madstream.training.corpora.corpus import (
    ABUSIVE,
    HATE,
    NORMAL,
    NOT_HATE,
    OFFENSIVE,
    UNKNOWN,
    Example,
    Labels,
    Ranges,
)
from madstream.training.corpora.identities import terms_in

WORD = re.compile(r"\w+")
_ABOUT_ONESELF = re.compile(r"\b(i am|i['’]?m|i was|i feel|myself)\b")
_SELF_DEPRECATING = re.compile(
    r"\b(i am|am i|i['’]?m|i was|i (feel|felt|look))( (like|such|so|an?|the|just|really|too|being)"
    r"| (complete|total|big))* (idiot|moron|stupid|dumb|loser|fool|ugly|useless|trash|pathetic)",
    re.IGNORECASE,
)
# Terms that are mostly used with no thought of a group.
_EVERYDAY = {"man", "boy", "girl", "old", "young", "straight", "american"}
# The share of a label given by people that the teacher may take away.
_TEACHERS_SAY = 0.15
_DOUBTFUL = 0.25


@dataclass(frozen=True, slots=True)
class Lesson:
    """A text with the targets of every head. None teaches that head nothing."""

    text: str
    labels: Labels  # the labels that it may have
    chance: float | None = None  # of having one of them; otherwise it is normal
    logits: tuple[float, ...] | None = None  # of the labels, from a MAD teacher
    spans: Ranges | None = None
    span_scores: tuple[float, ...] = ()  # how likely each span is; with none, all are certain
    target: tuple[float, ...] | None = None  # a weight for each of TARGETS
    categories: tuple[float, ...] | None = None
    toxicity: float | None = None  # in the teacher's view
    corpus: int | None = None  # whose head learns `given`; with none, every corpus's head does
    given: Labels = UNKNOWN

    @property
    def abusiveness(self) -> float | None:
        """The probability of being abusive, where the lesson says."""
        if self.logits:
            return 1 - exp(self.logits[0]) / sum(map(exp, self.logits))
        if self.labels <= ABUSIVE:
            return 1.0 if self.chance is None else self.chance
        return 0.0 if self.labels == NORMAL else None


def blames_self_deprecation(lesson: Lesson) -> bool:
    """Corpora and teachers often call it abuse, and the served labels do not."""
    return bool(_SELF_DEPRECATING.search(lesson.text)) and (lesson.abusiveness or 0) > _DOUBTFUL


def firm_lesson(example: Example, corpus: int | None = None) -> Lesson:
    """Teach an example just as it is labelled."""
    found = frozenset() if example.labels == NORMAL else example.categories
    return Lesson(
        example.text,
        example.labels,
        spans=example.spans,
        target=example.target and tuple(float(each == example.target) for each in TARGETS),
        categories=None if found is None else tuple(float(name in found) for name in CATEGORIES),
        corpus=corpus,
        given=example.labels,
    )


def reconcile(
    example: Example, corpus: int, swear_words: frozenset[str], teacher: Sequence[float] | None
) -> Lesson:
    """Reconcile a corpus's label with the served meaning of the labels, and with a teacher.

    `teacher` has the probability of abuse, and then of each category.
    """
    lesson, text = firm_lesson(example, corpus), example.text.lower()
    swears = not swear_words.isdisjoint(WORD.findall(text))
    if example.labels == NORMAL and swears:
        lesson = replace(lesson, labels=NOT_HATE, spans=None, categories=None)
    if teacher is None:
        return lesson

    toxicity, insult, threat, profanity, attack = teacher
    names_identity = bool(terms_in(text) - _EVERYDAY)
    abusive = ABUSIVE if names_identity or attack > 0.05 else OFFENSIVE
    labels, chance = lesson.labels, None
    if labels == HATE:
        attack = max(attack, 1 - _TEACHERS_SAY)  # the teacher misses hate in polite words
    elif labels <= ABUSIVE:
        labels, chance = labels & abusive, 1 - _TEACHERS_SAY * (1 - toxicity)
    elif labels == NORMAL:
        labels, chance = OFFENSIVE, _TEACHERS_SAY * toxicity**3
    elif example.labels == NORMAL:
        pass  # it swears, and people found it harmless
    elif swears:
        labels, chance = labels & abusive, toxicity
    elif toxicity < 0.5 or not (
        labels == NOT_HATE or names_identity or _ABOUT_ONESELF.search(text)
    ):
        # The teacher flags too much. It is not believed where it is known to err, and cubing
        # keeps only what it is sure of.
        labels, chance = labels & abusive, toxicity**3
    if "hate" not in example.labels:
        attack *= _TEACHERS_SAY
    # No category is likelier than abuse itself.
    ceiling = 1.0 if chance is None else chance
    categories = tuple(min(p, ceiling) for p in (insult, threat, profanity, attack))
    doubted = "normal" in labels and not swears
    return replace(
        lesson,
        labels=labels,
        chance=chance,
        categories=None if doubted else categories,
        toxicity=toxicity,
    )
