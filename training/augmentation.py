"""Variations on lessons that leave their labels true."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from madstream.training.corpus import ABUSIVE, HATE, NORMAL, UNKNOWN, Example
from madstream.training.disguises import DISGUISES, disguise_words
from madstream.training.generation import identity_words
from madstream.training.lessons import WORD, Lesson

_SENTENCE = re.compile(r"[^\s.!?][^\n.!?]{20,}[.!?]+")
# English runs at about this many characters a token.
_CHARACTERS_A_TOKEN = 3.8
# A lesson this sure of its label may stand beside others in a joined post.
_SURELY_NORMAL, _SURELY_ABUSIVE = 0.001, 0.95


def clean_sentences(example: Example) -> Iterator[Example]:
    """Yield an abusive post's unmarked sentences, lest its style alone be learnt as abusive."""
    if example.labels == ABUSIVE and example.spans:
        for sentence in _SENTENCE.finditer(example.text):
            if all(
                end <= sentence.start() or sentence.end() <= start for start, end in example.spans
            ):
                yield Example(sentence[0], NORMAL)


@cache
def _swaps() -> tuple[re.Pattern[str], dict[str, list[str]]]:
    others = {word: words for words in reversed(identity_words()) for word in words}
    longest_first = sorted(others, key=len, reverse=True)
    return re.compile(rf"\b({'|'.join(map(re.escape, longest_first))})\b"), others


def counterfactual(lesson: Lesson, rng: random.Random) -> Lesson:
    """Name another protected group, so that no group's name predicts the label."""
    if lesson.spans or not (lesson.labels == HATE or "hate" not in lesson.given):
        return lesson
    pattern, others = _swaps()
    if not (found := pattern.search(text := lesson.text.lower())):
        return lesson
    text = re.sub(rf"\b{re.escape(found[0])}\b", rng.choice(others[found[0]]), text)
    return replace(lesson, text=text, toxicity=None)


def noisy(lesson: Lesson, rude_words: frozenset[str], rng: random.Random) -> Lesson:
    """Disguise the rude words, or else any one word: a disguise alone is no sign of abuse."""
    words = [word for word in WORD.finditer(lesson.text) if len(word[0]) > 2]
    rude = [word for word in words if word[0].lower() in rude_words]
    ranges = lesson.spans or tuple(w.span() for w in rude or rng.sample(words, min(len(words), 1)))
    example = Example(lesson.text, lesson.labels, lesson.spans)
    example = disguise_words(example, rng.choice(list(DISGUISES)), ranges, rng)
    return replace(lesson, text=example.text, spans=example.spans)


def joined_posts(
    lessons: Sequence[Lesson], count: int, window: int, rng: random.Random
) -> Iterator[Lesson]:
    """Yield runs of normal posts, up to a window long; an abusive one is buried in half of them."""
    longest = window * _CHARACTERS_A_TOKEN
    short = [
        (lesson, chance)
        for lesson in lessons
        if len(lesson.text) < longest / 3 and (chance := lesson.abusiveness) is not None
    ]
    normal = [lesson for lesson, chance in short if chance <= _SURELY_NORMAL]
    abusive = [lesson for lesson, chance in short if chance >= _SURELY_ABUSIVE]
    for _ in range(count if normal and abusive else 0):
        core = rng.choice(rng.choice([normal, abusive]))
        length = longest * min(1, rng.uniform(0.3, 1.3))
        before = after = ""
        while len(before + core.text + after + (more := rng.choice(normal).text)) < length:
            before, after = rng.choice([(f"{more} {before}", after), (before, f"{after} {more}")])
        spans = core.spans and tuple((a + len(before), b + len(before)) for a, b in core.spans)
        yield replace(
            core,
            text=before + core.text + after,
            spans=spans,
            corpus=None,
            given=core.labels if core.chance is None else UNKNOWN,
        )
