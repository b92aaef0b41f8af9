"""Find the markup that shows as nothing, and so can cut a word that a reader sees whole."""

import re
from collections.abc import Iterator

from madstream.models.text.spaced_letters import Replacement

_INLINE = "a|b|i|u|s|q|em|tt|big|del|ins|kbd|sub|sup|var|wbr|abbr|cite|code|font|mark|span|small"
_INLINE += "|color|strike|strong|spoiler"
_LETTER = r"[^\W\d_]"
_MARKUP = re.compile(
    rf"</?(?:{_INLINE}) ?/?>|\[/?(?:[bius]|color|spoiler)(?:=#?\w+)?\](?!\()|<!--\s*-->"
    r"|(?P<block></?(?:br|p|div|li) ?/?>)"
    # These hold text of their own, which the reader does not see as part of the word.
    rf"|(?<={_LETTER})(?:<(?:{_INLINE}) (?P<attributes>[^<>]{{1,200}})>"
    rf"|<!--(?P<comment>[^<>]{{1,200}})-->)(?=(?:</\w+>)?{_LETTER})"
    r"|\[(?P<label>[^\[\]\s]{0,30})\]\((?P<address>[^()\s]{0,300})\)",
    re.IGNORECASE,
)
_REST_OF_WORD = re.compile(r"(?:[^\W_]|</?\w+>){0,40}")


def without_markup(text: str) -> Iterator[Replacement]:
    """Yield, in order, the replacements that take markup out of words.

    Any text that stood inside it moves behind the word, so that it is still read.
    """
    done = 0
    for match in _MARKUP.finditer(text):
        start, end = match.span()
        if start < done:
            continue
        hidden = match["attributes"] or match["comment"] or match["address"]
        is_in_a_word = text[start - 1 : start].isalpha() or text[end : end + 1].isalpha()
        if match["label"] is not None and not is_in_a_word:
            continue
        if not hidden:
            yield start, end, " " if match["block"] else match["label"] or ""
            continue
        rest = _REST_OF_WORD.match(text, end)
        assert rest is not None
        done = rest.end()
        yield start, done, f"{match['label'] or ''}{re.sub('<.*?>', '', rest[0])} {hidden} "
