"""What counts as a word in a search, in any script, and which English forms go with it."""

import unicodedata

import regex

# Accents, and the vowel signs that Arabic and Hebrew may leave out. Other marks make other words.
_OPTIONAL = regex.compile(
    r"(?<![иИ])\u0306|[\u0300-\u0305\u0307-\u036f\p{Default_Ignorable_Code_Point}\p{Cf}\u0640]"
    r"|[[\u0591-\u06ff]&&\p{Mn}]",
    regex.VERSION1,
)
# These put no space between words, or before endings, so each character counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_WORD = regex.compile(
    rf"[a-z0-9]{{1,64}}(?!\w)|[{_UNSPACED}]|[\w--[_{_UNSPACED}]]{{1,64}}"
    r"|\p{Regional_Indicator}{2}|\p{So}",
    regex.VERSION1,
)
_DOUBLING = regex.compile(r"(?P<more_syllables>.*[aeiou])?[^aeiou]+[aeiou][^aeiouwxy]")
_NO_FORMS_OF_OTHERS = {"news", "thing", "seed", "feed", "weed", "herring", "wicked", "goods"}


def words_of(text: str) -> list[str]:
    """Return the words and emoji in order, without their case and accents."""
    if not text.isascii():
        text = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", text)
    return _WORD.findall(text.casefold())


def forms_of(word: str) -> list[str]:
    """Add the regular English endings. None is taken off, so `news` never finds `new`."""
    if not (len(word) > 2 and word.isascii() and word.isalpha()):
        return [word]
    plural = word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
    if word.endswith("e"):
        stem = word[:-2] + "y" if word.endswith("ie") else word if word[-2] == "e" else word[:-1]
        forms = [plural, word + "d", stem + "ing"]
    elif word[-1] == "y" and word[-2] not in "aeiou":
        forms = [word[:-1] + "ies", word[:-1] + "ied", word + "ing"]
    else:
        stems = [word]
        if doubling := _DOUBLING.fullmatch(word):  # "hat" has "hatted", and "hated" is another's
            stems = [word + word[-1], *stems * bool(doubling["more_syllables"])]
        forms = [plural, *(stem + ending for stem in stems for ending in ("ed", "ing"))]
    return [word, *(form for form in forms if form not in _NO_FORMS_OF_OTHERS)]
