"""The Latin letters that other characters pass for."""

import re
import unicodedata
from functools import lru_cache

# Unicode's confusables list only what could pass for the letter in a domain name, so it lacks
# much that a reader takes in at once, such as к, т, я and η.
_BY_SHAPE = {
    "a": "аАαΑдДΔΛλɑᎪꓮ",
    "b": "ВвЬьъбΒβßᏴꓐ",
    "c": "сСϲϹςᏟꓚ¢",
    "d": "ԁԀ∂ðÐᎠꓓ",
    "e": "еЕєЄэЭҽεΕΣξəɛǝᎬꓰ€",
    "f": "ϜϝғҒꓝ",
    "g": "ԍԌցᏀꓖ",
    "h": "һҺнНΗհᎻꓧ",
    "i": "іІӏӀιΙɩᎥꓲ",
    "j": "јЈϳͿᎫꓙ",
    "k": "кКκΚĸᏦꓗ",
    "l": "ӏӀІΙℓᏞꓡ£",
    "m": "мМΜϺᎷꓟ",
    "n": "пПиИηΝπոռŋꓠ",
    "o": "оОοΟσθΘΩօՕꓳ",
    "p": "рРρΡþᏢꓑ",
    "q": "ԛԚզ",
    "r": "гГяЯΓᎡꓣ",
    "s": "ѕЅՏᏚꓢ",
    "t": "тТτΤᎢꓔ",
    "u": "υμцЦиսՍʊꓴ",
    "v": "νѵѴᏙꓦ",
    "w": "ԝԜωшШщѡᎳꓪ",
    "x": "хХχΧꓫ",
    "y": "уУүҮγΥᎩꓬ¥",
    "z": "ΖᏃꓜ",
}
_LETTER_IN_NAME = re.compile(
    r"(?:LATIN (?:SMALL |CAPITAL )*|INDICATOR SYMBOL )LETTER "
    r"(?:SMALL CAPITAL |DOTLESS |SCRIPT )?([A-Z])(?: WITH .*| BAR)?$"
)


@lru_cache(maxsize=4096)
def latin_letters(character: str) -> str:
    """Return each lower-case ASCII letter that `character` may be read as."""
    if named := _LETTER_IN_NAME.search(unicodedata.name(character, "")):
        return named[1].lower()
    bare = unicodedata.normalize("NFD", character)[0]
    return "".join(letter for letter, shapes in _BY_SHAPE.items() if bare in shapes)
