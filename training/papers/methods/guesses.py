"""What any method says of a post, and how several models vote."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from madstream.models.text.preparation import Preparation, PreparedText, prepare
from madstream.models.text.spans import Scored, decode_spans
from madstream.training.corpora.corpus import Ranges, offsets_of, ranges_of

PREPARATION = Preparation()  # every network's, so that they all score the same words


class Guess(NamedTuple):
    scores: dict[str, float]  # the probability of each class; none from a model of spans alone
    spans: Ranges = ()
    label: str | None = None  # once it is decided
    words: Sequence[Scored] = ()  # a network's probabilities, by place in the prepared text


Model = Callable[[Sequence[str]], list[Guess]]


def decided(guess: Guess, thresholds: Mapping[str, float]) -> Guess:
    """Choose the first class that passes its threshold, or else the likeliest (Swamy, 6)."""
    scores = guess.scores
    passed = (name for name, least in thresholds.items() if scores.get(name, 0) > least)
    return guess._replace(label=next(passed, max(scores, key=scores.__getitem__, default=None)))


def marked(guess: Guess, text: str, threshold: float) -> Guess:
    """Give a network's guess the spans of the words that pass the threshold."""
    if not guess.words:
        return guess
    toxic = [(start, end, score) for start, end, score in guess.words if score > threshold]
    spans = decode_spans(text, _prepared(text), toxic)
    return guess._replace(spans=tuple((span.start, span.end) for span in spans))


@lru_cache(maxsize=2**14)  # every member of a cell marks the same texts
def _prepared(text: str) -> PreparedText:
    return prepare(text, PREPARATION)


def average(guesses: Sequence[Guess]) -> Guess:
    """The mean probability of each class and each word, which is still to be decided."""
    words: dict[tuple[int, int], float] = defaultdict(float)
    for guess in guesses:
        for start, end, score in guess.words:
            words[start, end] += score / len(guesses)
    return vote(guesses)._replace(words=[(*place, words[place]) for place in sorted(words)])


def vote(guesses: Sequence[Guess]) -> Guess:
    """The commonest label, of equals the likeliest, and the characters that most members mark."""
    scores = {name: fmean(g.scores.get(name, 0) for g in guesses) for name in guesses[0].scores}
    votes = Counter(guess.label for guess in guesses)
    marks = Counter(at for guess in guesses for at in offsets_of(guess.spans))
    return Guess(
        scores,
        ranges_of(at for at, count in marks.items() if 2 * count > len(guesses)),
        max(scores, key=lambda name: (votes[name], scores[name]), default=None),
    )
