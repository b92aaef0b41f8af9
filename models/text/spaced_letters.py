"""Join words that were written a letter at a time, or with something jammed inside."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from madstream.models.text.dictionary import COMMON, EVERYDAY, LONGEST_WORD, Dictionary
from madstream.models.text.lookalikes import latin_letters
from madstream.models.text.respelling import in_another_script, respell

Replacement = tuple[int, int, str]

_LETTER = r"[\p{L}\d@$!]"
_GAP = r"[ .\-_*/\\|~+,·•\p{So}]"
_RUN = regex.compile(
    rf"(?<![\p{{L}}\p{{M}}\d@$]|\w['*])[\p{{L}}\d@$]"
    rf"(?:{_GAP}{{1,3}}{_LETTER}(?![\p{{L}}\p{{M}}\d]|['*]\p{{L}}{{2}}|'\p{{L}})){{2,}}"
)
_LETTERS = regex.compile(_LETTER)
# Far quicker than the patterns that they stand guard for, and true wherever those match.
LONE_LETTERS = re.compile(r"[\W_](?<!['!])[\w@$!](?:[^\w'!]|_){1,3}[\w@$!](?![^\W_])")
JAMMED_EMOJI = re.compile(r" [^\x00-\x7f] [A-Za-z](?<=[A-Za-z]....)")
# Preparation puts one space on each side of an emoji, so these had none of their own.
_AROUND_EMOJI = regex.compile(r"(?<![\w'])[A-Za-z]{1,12}(?: \p{So} [A-Za-z]{1,12}){1,3}(?!\w)")


def join_spaced_letters(text: str, dictionary: Dictionary) -> Iterator[Replacement]:
    """Yield, in order, the words that runs of single letters spell."""
    for run in _RUN.finditer(text):
        places = [letter.start() for letter in _LETTERS.finditer(text, *run.span())]
        while places and text[places[-1]] == "!":
            places.pop()
        previous = -2
        for first, last, word in _words_of_run(text, places, dictionary):
            if first == previous + 1:
                yield places[previous] + 1, places[first], " "
            yield places[first], places[last] + 1, word
            previous = last


def join_around_emoji(text: str, dictionary: Dictionary) -> Iterator[Replacement]:
    """Yield, in order, the rude words that have an emoji inside."""
    for match in _AROUND_EMOJI.finditer(text):
        if word := join_parts(match[0].split(" ")[::2], dictionary):
            yield *match.span(), word


def join_parts(parts: Sequence[str], dictionary: Dictionary) -> str | None:
    """Return the rude word that `parts` spell, unless they are words in their own right."""
    word = "".join(parts).lower()
    if len(word) < 4 or word not in dictionary.rude:
        return None
    lower = [part.lower() for part in parts]
    if lower[-1] == "re":  # who,re is a slip for who're
        return None
    if all(map(dictionary.stands_alone, lower)) or any(
        part in dictionary.rude or (len(part) > 4 and part in dictionary.ranks) for part in lower
    ):
        return None
    return word


def _words_of_run(text: str, places: list[int], dictionary: Dictionary) -> Iterator[Replacement]:
    """Yield each word with the indices into `places` of its first and last letters."""
    if len(places) < 3:
        return
    letters = "".join(text[place] for place in places)
    if word := _one_word(letters, dictionary, alone=True):
        yield 0, len(places) - 1, word
        return
    # The usual gap parts letters, so any other parts words: y.o.u a.r.e
    gaps = [text[places[at] + 1 : places[at + 1]] for at in range(len(places) - 1)]
    usual = Counter(gaps).most_common(1)[0][0]
    ends = [at + 1 for at, gap in enumerate(gaps) if gap != usual] + [len(places)]
    for group_start, end in zip([0, *ends], ends, strict=False):
        start, group = group_start, letters[group_start:end]
        word = _one_word(group, dictionary, alone=len(places) < 6)
        if word:
            yield start, end - 1, word
            continue
        for word in _several_words(group, dictionary):
            if len(word) > 1:
                yield start, start + len(word) - 1, word
            start += len(word)


def _one_word(letters: str, dictionary: Dictionary, alone: bool) -> str | None:
    if not 1 < len(letters) <= 2 * LONGEST_WORD or in_another_script(letters):
        return None
    word = letters.lower()
    if word not in dictionary.ranks:
        respelling = respell(letters, dictionary)
        if not respelling or respelling.doubtful:
            return None
        word = respelling.word
    if len(word) == 2:
        return word if not alone and dictionary.stands_alone(word) else None
    likely = len(word) > 3 or word in dictionary.rude or dictionary.within(word, COMMON)
    return word if likely else None


def _several_words(letters: str, dictionary: Dictionary) -> list[str]:
    if len(letters) < 4 or in_another_script(letters):
        return []
    plain = "".join(c.lower() if c.isascii() else latin_letters(c)[:1] or "?" for c in letters)
    words = dictionary.segment(plain)
    rude = any(len(word) > 3 and word in dictionary.rude for word in words)
    everyday = len(plain) > 5 and all(dictionary.within(word, EVERYDAY) for word in words)
    whole = all(map(dictionary.stands_alone, words))
    return words if rude or (whole and everyday) or 2 * len(plain) >= 5 * len(words) else []
