"""Read one disguised word as the word that it stands for."""

import re
import unicodedata
from itertools import groupby
from typing import NamedTuple

import regex

from madstream.models.text.dictionary import COMMON, EVERYDAY, LONGEST_WORD, Dictionary
from madstream.models.text.lookalikes import latin_letters

_LEET = {
    "0": "o",
    "1": "il",
    "3": "e",
    "4": "a",
    "5": "s",
    "6": "gb",
    "7": "t",
    "8": "b",
    "9": "g",
    "@": "a",
    "$": "s",
    "!": "il",
    "|": "il",
    "+": "t",
}
# Three of a letter, or two of one that English does not double.
STRETCHED = re.compile(r"([a-z])\1\1|([ahikuy])\2", re.IGNORECASE)
_STRETCHABLE = 2500
_MARKS = regex.compile(r"\p{M}+")
_PILE_OF_MARKS = regex.compile(r"(\p{M}{3})\p{M}+")
_ACCENTED = regex.compile(r"\p{Latin}+")
_OTHER_SCRIPT = regex.compile(r"[^\p{Latin}\P{L}]+")
_RUSSIAN_OR_GREEK = regex.compile(r"[А-яЁё]+|\p{Greek}+")
_QUANTITY = re.compile(
    r"[$£€+]\d+[a-z]{0,2}|\d+(?:st|nd|rd|th|[ap]m|[kmgt]b|[kcm]m|ft|lbs?|mins?|hrs?|[a-z])\+?",
    re.IGNORECASE,
)
_MODEL_NUMBER = re.compile(r"[A-Z]{1,2}\d+|[A-Za-z]+\d{4}")
_TRIPLED_BY_RIGHT = re.compile(r"[xvl]+iii|ww+iii|ieee")
_GRAWLIX = re.compile(r"[*#%@$!&_]")


class Respelling(NamedTuple):
    """A known word. A doubtful one is as likely to be a code or foreign as to be disguised."""

    word: str
    doubtful: bool = False


def respell(written: str, dictionary: Dictionary) -> Respelling | None:
    """Return the known word that `written` disguises, if it disguises one."""
    if not written.isascii():
        # Normalizing takes quadratic time on a pile of marks.
        composed = unicodedata.normalize("NFC", _PILE_OF_MARKS.sub(r"\1", written))
        written = _MARKS.sub("", composed)
        if written == composed and _only_accented(written):
            return None
        if written.lower() in dictionary.ranks:
            return Respelling(written.lower())
    elif written.isalpha():
        return _unstretch(written, dictionary)
    if not any(map(str.isalpha, written)):
        return Respelling("ass") if written == "@$$" and "ass" in dictionary.rude else None
    return _decipher(written, dictionary) or _fill_in(written, dictionary)


def in_another_script(written: str) -> bool:
    """Say whether `written` is all letters, none of them Latin."""
    return bool(_OTHER_SCRIPT.fullmatch(written))


def _only_accented(written: str) -> bool:
    # The tokenizer drops accents by itself, and the language detector needs them.
    bare = _MARKS.sub("", unicodedata.normalize("NFD", written))
    return bare.isascii() and bare.isalpha() and not STRETCHED.search(bare)


def _unstretch(written: str, dictionary: Dictionary) -> Respelling | None:
    lower = written.lower()
    # One letter over and over is an abbreviation or a noise: www, xxx, zzzz.
    if not STRETCHED.search(lower) or len(set(lower)) == 1:
        return None
    if any(len(list(run)) > 2 for _, run in groupby(lower)):
        if _TRIPLED_BY_RIGHT.fullmatch(lower):
            return None
        word = _spell(lower, dictionary) or _spell(lower, dictionary, undouble=True)
        return Respelling(word) if word else None
    if written.istitle() or dictionary.knows_a_form_of(lower):
        return None
    word = _spell(lower, dictionary, undouble=True)
    return Respelling(word) if word and word in dictionary.rude and len(word) > 3 else None


def _decipher(written: str, dictionary: Dictionary) -> Respelling | None:
    """Read digits, signs and lookalikes as letters, and ask what else the writing could be."""
    is_model_number = _MODEL_NUMBER.fullmatch(written)
    if is_model_number and len(written) != 2:
        return None
    word = _spell(written, dictionary)
    if not word or (len(word) == 1 and written.isascii()):
        return None
    if in_another_script(written) or _ACCENTED.fullmatch(written):
        return Respelling(word, doubtful=_may_be_foreign(written, word, dictionary))
    if is_model_number or _QUANTITY.fullmatch(written):
        likely = dictionary.within(word, EVERYDAY) if len(word) <= 3 else word in dictionary.rude
        return Respelling(word, doubtful=True) if likely else None
    if len(word) < 3:
        return Respelling(word, doubtful=True) if dictionary.stands_alone(word) else None
    return Respelling(word, doubtful=_may_be_a_code(written, word, dictionary))


def _may_be_foreign(written: str, word: str, dictionary: Dictionary) -> bool:
    """A short word of another language can look like an English one by chance."""
    rude = word in dictionary.rude
    if in_another_script(written):
        shortest_rude = 4 if _RUSSIAN_OR_GREEK.fullmatch(written) else 3
        return len(word) < (shortest_rude if rude else 6)
    has_odd_letters = any(letter > "\u024f" for letter in written)
    return not (has_odd_letters or (rude and len(word) > 3))


def _may_be_a_code(written: str, word: str, dictionary: Dictionary) -> bool:
    """Such as a share's symbol, or a part's number."""
    digits = sum(map(str.isdigit, written))
    if word in dictionary.rude or not (digits or written.isascii()):
        return False
    if written.isupper() and (written[0] == "$" or 2 * digits >= len(written)):
        return True
    if written[-1].isdigit() and not dictionary.within(word, EVERYDAY):
        return True
    return len(word) < 5 and not dictionary.within(word, COMMON)


def _spell(written: str, dictionary: Dictionary, undouble: bool = False) -> str | None:
    choices: list[list[str]] = []
    for character, run in groupby(written, key=lambda c: c.lower() if c.isascii() else c):
        letters = _letters_for(character)
        count = len(list(run))
        if not letters or len(choices) > LONGEST_WORD:
            return None
        if count > 2 and character.isdigit():
            return None
        if count > 2 or (count == 2 and undouble):
            choices.append([letter * times for letter in letters for times in (1, 2)])
        else:
            choices += [list(letters)] * count

    def preference(word: str) -> tuple[int, int]:
        # Of two common words the longer fits a stretch better: "too" for tooo, "ass" for asss.
        # Only buttt is the other way round.
        rank = dictionary.ranks[word]
        return (-len(word) if rank < _STRETCHABLE else 0), rank

    words = dictionary.spell(choices)
    return "but" if "but" in words else min(words, key=preference, default=None)


def _letters_for(character: str) -> str:
    if not character.isascii():
        return latin_letters(character)
    return character.lower() if character.isalpha() else _LEET.get(character, "")


def _fill_in(written: str, dictionary: Dictionary) -> Respelling | None:
    """Read stars, and the other signs that stand in for them, as any letter."""
    if len(written) > LONGEST_WORD or not _GRAWLIX.search(written):
        return None
    starred = "*" in written
    # Beside a star, a sign may still be leetspeak: a$$h*le.
    patterns = [written] * starred + [_GRAWLIX.sub("*", written)]
    for masked in dict.fromkeys(patterns):
        pattern = "".join(c if c == "*" else _letters_for(c)[:1] or "?" for c in masked)
        word = dictionary.fill(pattern)
        if word and _is_masked(pattern, word, starred, dictionary):
            return Respelling(word)
    return None


def _is_masked(pattern: str, word: str, starred: bool, dictionary: Dictionary) -> bool:
    shown = pattern.strip("*")
    rude = word in dictionary.rude
    if not starred:
        parts = pattern.split("*")
        return (
            rude
            and len(word) > 3
            and shown == pattern
            and not all(map(dictionary.stands_alone, filter(None, parts)))
        )
    if "*" in shown:
        letters = len(pattern) - pattern.count("*")
        if len(word) == 3 or letters < 3:
            return rude or dictionary.within(word, EVERYDAY)
        return rude or shown == pattern
    # Stars at the edge of a real word are a footnote, a correction or emphasis.
    if len(shown) > 1 and (
        dictionary.within(shown, COMMON) or (len(shown) > 2 and dictionary.stands_alone(shown))
    ):
        return False
    if len(shown) > 3 and dictionary.knows_a_form_of(shown):
        return False
    return rude and len(word) > 2 and (pattern[0] != "*" or len(shown) > 1)
