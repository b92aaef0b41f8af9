"""What each example teaches the served heads, since corpora disagree on what is normal."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import exp
from typing import NamedTuple, Self

from madstream.training.corpora.corpus import (
    ABUSE_CATEGORIES,
    ABUSIVE,
    HARMS,
    HATE,
    NORMAL,
    NOT_HATE,
    OFFENSIVE,
    TARGETS,
    UNKNOWN,
    Example,
    Labels,
    Ranges,
)
from madstream.training.corpora.identities import terms_in
from madstream.training.corpora.splitting import WORD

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
# The probability of abuse that parts the likely normal from the perhaps abusive.
DOUBTFUL = 0.25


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
    categories: Mapping[str, float] = field(default_factory=dict)  # the probability of each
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
    return bool(_SELF_DEPRECATING.search(lesson.text)) and (lesson.abusiveness or 0) > DOUBTFUL


def firm_lesson(example: Example, corpus: int | None = None) -> Lesson:
    """Teach an example just as it is labelled."""
    known = dict.fromkeys(ABUSE_CATEGORIES if example.labels == NORMAL else (), 0.0)
    return Lesson(
        example.text,
        example.labels,
        spans=example.spans,
        target=example.target and tuple(float(each == example.target) for each in TARGETS),
        categories=known | _as_judged(example),
        corpus=corpus,
        given=example.labels,
    )


class TeacherView(NamedTuple):
    """What a classifier with Detoxify's outputs says of a post."""

    toxicity: float
    categories: dict[str, float]

    @classmethod
    def of(cls, scores: Sequence[float]) -> Self:
        return cls(scores[0], dict(zip(ABUSE_CATEGORIES, scores[1:], strict=True)))


def reconcile(
    example: Example,
    corpus: int,
    swear_words: frozenset[str],
    teacher: TeacherView | None,
    presumed: float | None = None,
) -> Lesson:
    """Reconcile a corpus's label with the served meaning of the labels, and with a teacher.

    `presumed` is the chance of abuse in a post that does not swear, where its labels leave it open.
    """
    lesson = firm_lesson(example, corpus)
    swears = holds_any(example.text, swear_words)
    if presumed is not None and example.labels >= NOT_HATE and not swears:
        categories = dict.fromkeys(ABUSE_CATEGORIES, 0.0) | _as_judged(example)
        return replace(lesson, labels=OFFENSIVE, chance=presumed, categories=categories)
    if example.labels == NORMAL and swears:
        # People found it harmless, and the served labels call swearing offensive: leave it open.
        own = {n: p for n, p in lesson.categories.items() if n not in ABUSE_CATEGORIES}
        lesson = replace(lesson, labels=NOT_HATE, spans=None, categories=own)
    if teacher is None:
        return lesson
    labels, chance = _labels_with(teacher, example, swears)
    is_doubted = "normal" in labels and not swears
    guessed = {} if is_doubted else _categories_with(teacher, example, chance)
    categories = guessed | _as_judged(example)
    return replace(
        lesson, labels=labels, chance=chance, categories=categories, toxicity=teacher.toxicity
    )


def holds_any(text: str, words: frozenset[str]) -> bool:
    return not words.isdisjoint(WORD.findall(text.lower()))


def with_harms(lesson: Lesson, lewd_words: frozenset[str]) -> Lesson:
    """The harms are rare, so a post is taken to be of none that its corpus did not judge.

    Abuse is often violent and a post with a listed word often sexual, so those stay open.
    """
    presumed = dict.fromkeys(HARMS, 0.0)
    if holds_any(lesson.text, lewd_words):
        del presumed["sexual"]
    if lesson.abusiveness is None or lesson.abusiveness > DOUBTFUL:
        del presumed["violence"]
        if "threat" in lesson.categories:
            presumed["violence"] = lesson.categories["threat"]
    return replace(lesson, categories=presumed | dict(lesson.categories))


def _labels_with(
    teacher: TeacherView, example: Example, swears: bool
) -> tuple[Labels, float | None]:
    """Return a lesson's `labels` and `chance`.

    The teacher flags too much. Cubing its score keeps only what it is sure of.
    """
    given, toxicity, text = example.labels, teacher.toxicity, example.text.lower()
    if given == HATE:
        return HATE, None
    if given == NORMAL:
        return (NOT_HATE, None) if swears else (OFFENSIVE, _TEACHERS_SAY * toxicity**3)
    names_identity = bool(terms_in(text) - _EVERYDAY)
    may_be_hate = names_identity or teacher.categories["identity_attack"] > 0.05
    abusive = given & (ABUSIVE if may_be_hate else OFFENSIVE)
    if given <= ABUSIVE:
        return abusive, 1 - _TEACHERS_SAY * (1 - toxicity)
    # Nobody said whether it is abusive.
    if swears:
        return abusive, toxicity
    is_known_to_err = given == NOT_HATE or names_identity or _ABOUT_ONESELF.search(text)
    return (given, None) if toxicity >= 0.5 and is_known_to_err else (abusive, toxicity**3)


def _categories_with(
    teacher: TeacherView, example: Example, chance: float | None
) -> dict[str, float]:
    """No category is likelier than abuse itself."""
    attack = teacher.categories["identity_attack"]
    if example.labels == HATE:
        attack = max(attack, 1 - _TEACHERS_SAY)  # the teacher misses hate in polite words
    elif "hate" not in example.labels:
        attack *= _TEACHERS_SAY
    scores = teacher.categories | {"identity_attack": attack}
    return {name: min(p, 1.0 if chance is None else chance) for name, p in scores.items()}


def _as_judged(example: Example) -> dict[str, float]:
    return {name: float(applies) for name, applies in example.categories}
