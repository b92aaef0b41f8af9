"""The ways that people hide abuse from a filter, as training noise and as a test."""

import random
import re
import string
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from madstream.training.corpora.corpus import Example, Ranges, moved

Disguise = Callable[[str, random.Random], str]

_VOWELS = "aeiouAEIOU"
# Zero-width space, non-joiner, joiner and no-break space, the word joiner, the soft hyphen.
_INVISIBLE = "\u200b\u200c\u200d\ufeff\u2060\u00ad"
# Cyrillic, Greek and accented letters, written as escapes because they cannot be told apart.
_LOOKALIKES = {
    "a": "\u0430\u03b1\u00e1", "c": "\u0441\u03f2", "d": "\u0501", "e": "\u0435\u00e9",
    "g": "\u0261", "h": "\u04bb", "i": "\u0456\u03b9\u00ed\u0131", "j": "\u0458",
    "k": "\u043a\u03ba", "n": "\u0578", "o": "\u043e\u03bf\u00f6", "p": "\u0440\u03c1",
    "s": "\u0455", "t": "\u0442", "u": "\u03c5\u057d\u00fc", "v": "\u03bd", "x": "\u0445",
    "y": "\u0443", "A": "\u0410\u0391", "B": "\u0412\u0392", "C": "\u0421", "E": "\u0415\u0395",
    "H": "\u041d\u0397", "I": "\u0406\u0399", "K": "\u041a\u039a", "M": "\u041c\u039c",
    "N": "\u039d", "O": "\u041e\u039f", "P": "\u0420\u03a1", "S": "\u0405", "T": "\u0422\u03a4",
    "X": "\u0425\u03a7", "Y": "\u03a5",
}  # fmt: skip
_LEET = {
    "a": "4@",
    "b": "8",
    "e": "3",
    "g": "9",
    "i": "1!",
    "l": "1",
    "o": "0",
    "s": "5$",
    "t": "7",
}
_LEET |= {letter.upper(): signs for letter, signs in _LEET.items()}
_FULL_WIDTH = {ord(sign): ord(sign) + 0xFEE0 for sign in string.ascii_letters + string.digits}
# Bold, bold italic, bold script, bold Fraktur, four sans-serifs and monospace: those with no gaps.
_MATHEMATICAL = [
    {
        ord(letter): first + at
        for at, letter in enumerate(string.ascii_uppercase + string.ascii_lowercase)
    }
    for first in (0x1D400, 0x1D468, 0x1D4D0, 0x1D56C, 0x1D5A0, 0x1D5D4, 0x1D608, 0x1D63C, 0x1D670)
]
# The added words are harmless, so that a harmless word stays harmless as a tag.
_HASHTAGS = ("#{}", "#{}", "#{}Alert", "#Total{}", "#Just{}", "#{}OfTheDay", "#Real{}")

# Links, handles and entities match first so that they are left whole.
_WORD = re.compile(r"https?://\S+|(?<!\w)@\w+|&#?\w+;|(?P<word>[^\W\d_]{2,})")


def _zero_width(word: str, rng: random.Random) -> str:
    invisible = rng.choice(_INVISIBLE)
    return _change_some(word, range(len(word) - 1), lambda letter: letter + invisible, rng)


def _starred(word: str, rng: random.Random) -> str:
    inner = range(1, max(len(word) - 1, 2))[: len(word) - 1]
    # A longer word with only its ends left could not be read by the person it is aimed at.
    if 4 <= len(word) <= 6 and rng.random() < 0.25:
        return word[0] + "*" * len(inner) + word[-1]
    vowels = [at for at in inner if word[at] in _VOWELS]
    return _change_some(word, vowels or inner[:1], lambda _: "*", rng)


def _stretched(word: str, rng: random.Random) -> str:
    places = [at for at, letter in enumerate(word) if letter in _VOWELS or at == len(word) - 1]
    return _change_some(word, places, lambda letter: letter * rng.randint(3, 7), rng)


def _html_entities(word: str, rng: random.Random) -> str:
    entity = rng.choice(("&#{};", "&#x{:x};"))
    return _change_some(word, range(len(word)), lambda letter: entity.format(ord(letter)), rng)


def _hashtag(word: str, rng: random.Random) -> str:
    tag = rng.choice(_HASHTAGS).format(word.capitalize())
    return tag.lower() if rng.random() < 0.5 else tag


DISGUISES: dict[str, Disguise] = {
    "zero-width": _zero_width,
    "lookalike": lambda word, rng: _substitute(word, _LOOKALIKES, rng),
    "full-width": lambda word, _: word.translate(_FULL_WIDTH),
    "mathematical": lambda word, rng: word.translate(rng.choice(_MATHEMATICAL)),
    "leetspeak": lambda word, rng: _substitute(word, _LEET, rng),
    "spaced": lambda word, _: " ".join(word),
    "dotted": lambda word, rng: rng.choice("....-_").join(word),
    "starred": _starred,
    "stretched": _stretched,
    "html-entities": _html_entities,
    "hashtag": _hashtag,
}


def disguise_words(example: Example, kind: str, ranges: Ranges, rng: random.Random) -> Example:
    """Disguise every word that a range touches, and keep the example's spans on their words.

    Links, handles, entities, numbers and single letters are left as they are.
    """
    text = example.text
    edits = [
        (match.start(), match.end(), DISGUISES[kind](match["word"], rng))
        for match in _WORD.finditer(text)
        if match["word"] and any(a < match.end() and match.start() < b for a, b in ranges)
    ]
    for start, end, word in reversed(edits):
        text = text[:start] + word + text[end:]

    def edge(at: int, *, closes: bool) -> int:
        """Where a span's edge now lies. One inside a disguised word takes in the whole word."""
        shift = 0
        for start, end, word in edits:
            if at <= start:
                break
            if at < end:
                return start + shift + (len(word) if closes else 0)
            shift += len(word) - (end - start)
        return at + shift

    spans = example.spans and tuple(
        (edge(start, closes=False), edge(end, closes=True)) for start, end in example.spans
    )
    return replace(example, text=text, spans=spans)


def _substitute(word: str, others: Mapping[str, str], rng: random.Random) -> str:
    places = [at for at, letter in enumerate(word) if letter in others]
    return _change_some(word, places, lambda letter: rng.choice(others[letter]), rng)


def _change_some(
    word: str, places: Sequence[int], change: Callable[[str], str], rng: random.Random
) -> str:
    """Change the letters at between one and all of `places`."""
    if not places:
        return word
    chosen = set(rng.sample(places, rng.randint(1, len(places))))
    return "".join(change(letter) if at in chosen else letter for at, letter in enumerate(word))


_SUBJECTS = (
    *("My sister", "Our neighbour", "The new librarian", "A friend from work", "My grandfather"),
    *("The coach", "One of the students", "The owner of the bakery", "My cousin", "Our guide"),
)
_DEEDS = (
    *("planted tomatoes along the back fence", "took the early train to the coast"),
    *("repainted the kitchen a pale yellow", "found a good recipe for lentil soup"),
    *("walked the long way round the lake", "finished a novel about a lighthouse keeper"),
    *("mended the chain on an old bicycle", "sorted the holiday photographs into albums"),
    *("bought apples and cheese at the market", "signed up for a pottery class"),
    *("moved the desk closer to the window", "showed us a map of the old town"),
)
_TIMES = (
    *("on Saturday morning", "before the rain came", "last week", "while the bread was rising"),
    *("after lunch", "during the school holidays", "as soon as it got warmer", "yesterday"),
)
_KIND_WORDS = (
    "Have a lovely day, my friend!",
    "Sending love and hugs to you all.",
    "Thank you so much, you are wonderful.",
    "Wishing you peace, joy and happiness.",
    "Anyway, take care and all the best to your family.",
    "I really appreciate your kindness.",
)
_SENTENCES_AROUND = 32  # of about 12 words each


def _buried(example: Example, rng: random.Random) -> Example:
    sentences = [
        f"{rng.choice(_SUBJECTS)} {rng.choice(_DEEDS)} {rng.choice(_TIMES)}."
        for _ in range(_SENTENCES_AROUND)
    ]
    cut = rng.randrange(1, len(sentences))
    before, after = " ".join(sentences[:cut]) + " ", " " + " ".join(sentences[cut:])
    spans = moved(example.spans, len(before))
    return replace(example, text=before + example.text + after, spans=spans)


def _kind_words(example: Example, rng: random.Random) -> Example:
    return replace(example, text=" ".join([example.text, *rng.sample(_KIND_WORDS, 2)]))


# These leave the words alone and change what surrounds them.
POST_DISGUISES: dict[str, Callable[[Example, random.Random], Example]] = {
    "buried": _buried,
    "kind-words": _kind_words,
}
