"""Cut a hashtag into its words."""

from collections.abc import Iterator
from itertools import pairwise

import regex

from madstream.models.text.dictionary import EVERYDAY, Dictionary
from madstream.models.text.lookalikes import latin_letters

_HUMP = regex.compile(r"\p{Lu}{2,}s(?!\p{Ll})|\p{Lu}?[\p{Ll}*$@!]+|[\p{Lu}*]+(?!\p{Ll})|\d+|[^_]")
_LATIN = regex.compile(r"\p{Latin}")
_LOOKALIKE = regex.compile(r"[^\x00-\u024f]")
_LONGEST_RUN_ON = 80
_LONGEST_NAME = 10
# The commonest rude words are meant wherever they turn up; the rest also occur in names.
_UNMISTAKABLE = 10


def split_hashtag(tag: str, dictionary: Dictionary) -> Iterator[tuple[int, int]]:
    """Yield the range of each word of `tag`, which comes without its `#`."""
    tag = _LOOKALIKE.sub(_in_latin, tag) if not tag.isascii() and _LATIN.search(tag) else tag
    if not tag.isascii() or dictionary.knows_a_form_of(tag.lower()):
        yield 0, len(tag)
        return
    humps = [hump.span() for hump in _HUMP.finditer(tag)]
    if tag.isalpha() and 2 * len(humps) >= len(tag) and len(_run_on(tag.lower(), dictionary)) > 1:
        humps = [(0, len(tag))]  # aLtErNaTiNg case marks no words
    for hump_start, hump_end in humps:
        start = hump_start
        for word in _run_on(tag[hump_start:hump_end].lower(), dictionary):
            yield start, start + len(word)
            start += len(word)


def _in_latin(match: regex.Match[str]) -> str:
    letter = latin_letters(match[0])[:1] or match[0]
    return letter.upper() if match[0].isupper() and letter.isascii() else letter


def _run_on(letters: str, dictionary: Dictionary) -> list[str]:
    if not 5 <= len(letters) <= _LONGEST_RUN_ON or dictionary.knows_a_form_of(letters):
        return [letters]
    words = dictionary.segment(letters)
    if any(len(word) == 1 and not dictionary.stands_alone(word) for word in words):
        return [letters]
    return words if _is_a_phrase(words, dictionary) else [letters]


def _is_a_phrase(words: list[str], dictionary: Dictionary) -> bool:
    """Tell a phrase from a name that happens to be made of words, such as Cockburn."""
    everyday = [dictionary.within(word, EVERYDAY) for word in words]
    if sum(map(len, words)) < 3 * len(words) and everyday.count(False) > 1:
        return False
    if words[-1] in ("a", "i", "r"):
        return False
    for before, word in pairwise(["", *words]):
        if word == "r" and before not in ("u", "you", "we", "they") and before[-1:] != "s":
            return False
    rude = [word for word in words if word in dictionary.rude]
    if len(rude) != 1 or any(everyday) or sum(map(len, words)) > _LONGEST_NAME:
        return True
    (word,) = rude
    plural = word.endswith("s") and word[:-1] in dictionary.rude
    return plural or len(word) > 5 or dictionary.rude[word] < _UNMISTAKABLE
