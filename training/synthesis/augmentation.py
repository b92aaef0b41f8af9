"""Variations on lessons that leave their labels true."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from madstream.training.corpora.corpus import (
    ABUSE_CATEGORIES,
    ABUSIVE,
    HARMS,
    HATE,
    NORMAL,
    UNKNOWN,
    Example,
    moved,
)
from madstream.training.corpora.identities import terms_in
from madstream.training.corpora.splitting import WORD
from madstream.training.synthesis.disguises import DISGUISES, disguise_words
from madstream.training.synthesis.lessons import DOUBTFUL, Lesson
from madstream.training.synthesis.templates import identity_words, slots

_SENTENCE = re.compile(r"[^\s.!?][^\n.!?]{20,}[.!?]+")
# English runs at about this many characters a token, and other scripts at no fewer bytes.
_CHARACTERS_A_TOKEN = 3.8
# A lesson this sure of its label may stand beside others in a joined post.
_SURELY_NORMAL = 0.02
# A model hedges on a long post, so abuse inside one is taught this many logits more firmly.
_BURIED_LEAN = 0.7
_QUOTATION_MARKS = [('"', '"')] * 3 + [("'", "'"), ("“", "”"), ("«", "»"), ("", "")]
_FILLING = 12  # posts
# Where a teacher is less sure, the group's name may be what decides, as in "that is so gay".
_HATE_MARGIN = 1.0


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
    if not _holds_for_any_group(lesson):
        return lesson
    pattern, others = _swaps()
    if not (found := pattern.search(text := lesson.text.lower())):
        return lesson
    text = re.sub(rf"\b{re.escape(found[0])}\b", rng.choice(others[found[0]]), text)
    spans = None if lesson.spans else lesson.spans  # the words have moved
    return replace(lesson, text=text, spans=spans, span_scores=(), toxicity=None)


def _holds_for_any_group(lesson: Lesson) -> bool:
    if lesson.logits:
        *others, hate = lesson.logits
        return hate - max(others) >= _HATE_MARGIN or (lesson.abusiveness or 0) <= DOUBTFUL
    return not lesson.spans and (lesson.labels == HATE or "hate" not in lesson.given)


def identity_balance(lessons: Sequence[Lesson], rng: random.Random) -> Iterator[Lesson]:
    """Repeat harmless posts until each identity term is in as many of them as of abusive ones.

    Short ones are likelier to be drawn, since a term's bias shows most where there is little else.
    """
    harmless: dict[str, list[Lesson]] = defaultdict(list)
    abusive: Counter[str] = Counter()
    for lesson in lessons:
        if (chance := lesson.abusiveness) is not None:
            for term in sorted(terms_in(lesson.text)):
                abusive[term] += chance >= 0.5
                if chance <= DOUBTFUL:
                    harmless[term].append(lesson)
    for term, posts in harmless.items():
        weights = [1 / len(post.text) for post in posts]
        yield from rng.choices(posts, weights, k=max(0, abusive[term] - len(posts)))


def noisy(lesson: Lesson, rude_words: frozenset[str], rng: random.Random) -> Lesson:
    """Disguise the rude words, or else any one word: a disguise alone is no sign of abuse."""
    words = [word for word in WORD.finditer(lesson.text) if len(word[0]) > 2]
    rude = [word for word in words if word[0].lower() in rude_words]
    marked = () if lesson.span_scores else lesson.spans  # a teacher marks faint words too
    ranges = marked or tuple(w.span() for w in rude or rng.sample(words, min(len(words), 1)))
    example = Example(lesson.text, lesson.labels, lesson.spans)
    example = disguise_words(example, rng.choice(list(DISGUISES)), ranges, rng)
    return replace(lesson, text=example.text, spans=example.spans)


def quoted(lesson: Lesson, rng: random.Random) -> Lesson:
    """Put a post in another's mouth. That excuses nothing, unless the post also objects to it."""
    before, after = rng.choice(slots()["quoting"]).split("…")
    opening, closing = rng.choice(_QUOTATION_MARKS)
    before, after = before + opening, closing + after
    return replace(
        lesson, text=before + lesson.text + after, spans=moved(lesson.spans, len(before))
    )


def window_characters(tokens: int) -> int:
    return round(tokens * _CHARACTERS_A_TOKEN)


def joined_posts(
    lessons: Sequence[Lesson], count: int, window: int, rng: random.Random
) -> Iterator[Lesson]:
    """Yield posts among normal ones or kind words, which leave their labels as they were.

    Half are normal. The others include doubtful ones, which are the easiest to bury.
    """
    longest = window_characters(window)
    short = [
        (lesson, chance)
        for lesson in lessons
        if _size(lesson.text) < longest * 0.8 and (chance := lesson.abusiveness) is not None
    ]
    normal = [each for each, chance in short if chance <= _SURELY_NORMAL and not _harms(each)]
    abusive = [each for each, chance in short if chance >= DOUBTFUL or _harms(each)]
    texts = [lesson.text for lesson in normal]
    kind = [words + end for words in slots()["kind"] for end in ".!"]
    for _ in range(count if normal and abusive else 0):
        core = rng.choice(rng.choice([normal, abusive]))
        # A few kind words, a few posts, or as many posts as fill the window.
        around, most = rng.choice([(kind, 3), (texts, 2), (texts, _FILLING), (texts, _FILLING)])
        others = rng.choices(around, k=most if most == _FILLING else rng.randint(1, most))
        yield _among(core, others, longest, rng)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _harms(lesson: Lesson) -> bool:
    return any(lesson.categories.get(name, 0) >= DOUBTFUL for name in HARMS)


def _among(core: Lesson, others: Iterable[str], longest: int, rng: random.Random) -> Lesson:
    """Put each of the other texts that still fits before the lesson's, or after it."""
    before = after = ""
    for more in others:
        if _size(before + core.text + after + more) < longest:
            before, after = rng.choice([(f"{more} {before}", after), (before, f"{after} {more}")])
    if (logits := core.logits) and (core.abusiveness or 0) >= 0.5:
        logits = (logits[0] - _BURIED_LEAN, *logits[1:])
    # The other texts are known to be harmless, and may still be of a recipe's own category.
    known = ABUSE_CATEGORIES + HARMS
    still_true = {n: p for n, p in core.categories.items() if n in known or p >= 0.5}
    return replace(
        core,
        categories=still_true,
        logits=logits,
        text=before + core.text + after,
        spans=moved(core.spans, len(before)),
        corpus=None,
        given=core.labels if core.chance is None else UNKNOWN,
    )
