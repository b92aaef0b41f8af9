"""Mark text that is clearly not English."""

import pycld2
import regex

from madstream.messages.verdict import Language

# CLD2 refuses these outright.
_UNREADABLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]")
# "un" is unknown, and what CLD2 calls Scots is mostly English slang.
_ENGLISH = {"en", "sco", "un"}


def language_of(text: str) -> Language:
    """Return `other` only if CLD2 is sure of another language."""
    reliable, _, guesses = pycld2.detect(_UNREADABLE.sub(" ", text), isPlainText=True)
    return "other" if reliable and guesses[0][1] not in _ENGLISH else "en"
