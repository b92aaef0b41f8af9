"""Find the disguised words of a post, and say what to write in their place."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

from madstream.models.text.dictionary import EVERYDAY, Dictionary
from madstream.models.text.hashtags import split_hashtag
from madstream.models.text.hidden_words import run_on_words
from madstream.models.text.lookalikes import latin_letters
from madstream.models.text.respelling import STRETCHED, in_another_script, respell
from madstream.models.text.spaced_letters import (
    JAMMED_EMOJI,
    LONE_LETTERS,
    Replacement,
    join_around_emoji,
    join_parts,
    join_spaced_letters,
)

_SIGNED = r"[\p{L}\p{M}\p{N}@$!*|+€£¢¥∂]"
_WORD = regex.compile(rf"{_SIGNED}+(?:[#%&_]+{_SIGNED}+)*")
_HASHTAG_OR_WORDS = regex.compile(
    r"#(?P<tag>\w+(?:[*$@!]+\w+)*)" rf"|{_SIGNED}+(?:[#%&_.\-~^/,]+{_SIGNED}+)*"
)
_JAM = re.compile(r"[*_.\-~^/,|+]+")
_PART = re.compile(r"[^#%&_!|+]+")
_ORDINARY = re.compile(r"""["'(]*([A-Za-z]+(?:'[a-z]+)?|[0-9]+)["'),.:;?!]*""")
_LATIN = re.compile(r"[A-Za-z]+")
_RUN_ON = regex.compile(r"(?<![\p{L}#])[A-Za-z]{6,}+(?!\p{L})")
_CUT_WORD = re.compile(r"[^A-Za-z]{0,4}([A-Za-z]+(?:[^A-Za-z]{1,4}[A-Za-z]+){1,12})[^A-Za-z]{0,6}")
_CHANGE_OF_SCRIPT = regex.compile(
    r"(?<=[A-Za-z]{3})(?=[^\p{Latin}\P{L}])|(?<=[^\p{Latin}\P{L}])(?=[A-Za-z]{3})"
)
_EMPHASIS = {"*", "**", "***", "****", "__", "____", "~~", "~~~~", "`", "``", "||", "||||"}
# Punctuation that ordinary writing has inside words, and letters that may be a word's own.
_MAY_BE_MEANT = regex.compile(r"[-'.,/&_@\d\p{Latin}]")
_FEWEST_UNDERSCORES = 3  # that stand for spaces, and not in a name
_CACHED_CHUNKS = 20_000
_LONGEST_CACHED = 64


class _Finding(NamedTuple):
    start: int
    end: int
    text: str
    doubtful: bool = False  # it counts only in a post that has a clear disguise as well
    clear: bool = False  # letters were swapped on purpose
    foreign: bool = False  # it is in another script; `text` is empty if it spells no known word


_Findings = tuple[_Finding, ...]


class Unmasker:
    """Undoes disguises, against a dictionary that is built when the first one turns up."""

    def __init__(self, vocabulary: Mapping[str, int], rude_words: Sequence[str]):
        self._vocabulary = vocabulary
        self._rude_words = rude_words
        self._cached_findings = lru_cache(_CACHED_CHUNKS)(self._findings)

    @cached_property
    def dictionary(self) -> Dictionary:
        return Dictionary(self._vocabulary, self._rude_words)

    def is_a_word(self, handle: str) -> bool:
        """Say whether the `@` that starts `handle` is the letter a, as in @sshole."""
        if len(handle) > (12 if handle[1] in "sS5" else 4):
            return False
        if not (respelling := respell(handle, self.dictionary)):
            return False
        word = respelling.word
        if word in self.dictionary.rude:
            return word.startswith("ass")  # @sian and @nal could be anybody's names
        return handle.islower() and self.dictionary.within(word, EVERYDAY) and len(word) < 4

    def enclosed_word(self, run: str) -> str | None:
        """Return the letters of a run of boxed or ringed ones, unless they are flags or emoji."""
        letters = "".join(map(latin_letters, run))
        if "🇦" <= run[0] <= "🇿" and len(letters) % 2 == 0 and "\u200b" not in run:
            known = len(letters) > 4 and letters in self.dictionary.ranks
            rude = len(letters) > 2 and letters in self.dictionary.rude
            everyday = len(letters) > 2 and self.dictionary.within(letters, EVERYDAY)
            return letters if known or rude or everyday else None
        return letters

    def join_letters(self, text: str) -> list[Replacement]:
        """Return, in order, the replacements that join words written a letter at a time."""
        return list(join_spaced_letters(text, self.dictionary)) if LONE_LETTERS.search(text) else []

    def join_halves(self, text: str) -> list[Replacement]:
        """Return, in order, the replacements that take emoji out of rude words."""
        if text.isascii() or not JAMMED_EMOJI.search(text):
            return []
        return list(join_around_emoji(text, self.dictionary))

    def respell_words(self, text: str) -> list[Replacement]:
        """Return, in order, the replacements that undo disguises within words and hashtags."""
        chunks = text.split()
        found = [
            self._cached_findings(chunk) if len(chunk) <= _LONGEST_CACHED else self._findings(chunk)
            for chunk in chunks
        ]
        if not any(found):
            return []
        if "*" in text:
            found = list(self._less_emphasis(chunks, found))
        placed: list[tuple[int, _Finding]] = []
        position = 0
        for chunk, findings in zip(chunks, found, strict=True):
            position = text.index(chunk, position)
            for finding in findings:
                placed.append((position, finding))
            position += len(chunk)
        unread = sum(finding.foreign and not finding.text for _, finding in placed)
        if unread:
            foreign_post = 4 * unread > len(chunks)
            placed = [(at, f) for at, f in placed if f.text and not (f.foreign and foreign_post)]
        disguised = any(finding.clear for _, finding in placed)
        return [
            (at + finding.start, at + finding.end, finding.text)
            for at, finding in placed
            if disguised or not finding.doubtful
        ]

    def _less_emphasis(self, chunks: list[str], found: list[_Findings]) -> Iterator[_Findings]:
        """Read again each chunk whose last stars close an emphasis of several words."""
        emphasis = False
        for chunk, findings in zip(chunks, found, strict=True):
            core = chunk.strip("\"'(),.:;?!")
            if emphasis and core.endswith("*"):
                emphasis = False
                yield self._findings(chunk[: chunk.rindex("*")].rstrip("*"))
                continue
            if core.startswith("*") and not core.endswith("*"):
                emphasis = not findings or findings[0].start > chunk.index("*")
            yield findings

    def _findings(self, chunk: str) -> _Findings:
        if (plain := _ORDINARY.fullmatch(chunk)) and not STRETCHED.search(chunk):
            return (
                tuple(self._run_on(chunk)) if plain[1].lower() not in self.dictionary.ranks else ()
            )
        if joined := self._cut_word(chunk):
            return (joined,)
        if chunk.count("_") >= _FEWEST_UNDERSCORES and chunk[0] != "#":
            return tuple(self._between_underscores(chunk))
        respelt = tuple(self._respelt(chunk))
        return respelt or tuple(self._run_on(chunk)) or _scripts_apart(chunk)

    def _cut_word(self, chunk: str) -> _Finding | None:
        """Join a word that emphasis marks cut, or that has a stray character inside."""
        if not (cut := _CUT_WORD.fullmatch(chunk)):
            return None
        parts, written = _LATIN.findall(cut[1]), cut[1]
        word, dictionary = "".join(parts).lower(), self.dictionary
        if word not in dictionary.ranks or len(word) < 3:
            return None
        marks = set(_LATIN.split(written)) - {""}
        if marks <= _EMPHASIS or not any(map(_MAY_BE_MEANT.search, marks)):
            masked = respell(written, dictionary)
            is_rude = word in dictionary.rude
            if not masked or (is_rude and masked.word not in dictionary.rude):
                return _Finding(*cut.span(1), "".join(parts))
        return None

    def _between_underscores(self, chunk: str) -> Iterator[_Finding]:
        at = 0
        for part in chunk.split("_"):
            if at:
                yield _Finding(at - 1, at, " ")
            yield from (
                f._replace(start=at + f.start, end=at + f.end) for f in self._findings(part)
            )
            at += len(part) + 1

    def _run_on(self, chunk: str) -> Iterator[_Finding]:
        for run in _RUN_ON.finditer(chunk):
            at = run.start()
            for word in run_on_words(run[0], self.dictionary)[:-1]:
                at += len(word)
                yield _space_before(chunk, at)

    def _respelt(self, chunk: str) -> list[_Finding]:
        findings: list[_Finding] = []
        for match in _HASHTAG_OR_WORDS.finditer(chunk):
            if match["tag"]:
                findings += self._hashtag(match["tag"], match.start("tag"))
                continue
            parts = _JAM.split(bare := match[0].rstrip("!"))
            jammed = len(parts) > 1 and all(parts) and join_parts(parts, self.dictionary)
            if jammed and not ("*" in bare and respell(bare, self.dictionary)):
                findings.append(_Finding(match.start(), match.start() + len(bare), jammed))
                continue
            for word in _WORD.finditer(chunk, *match.span()):
                if finding := self._word(word[0], word.start()):
                    findings.append(finding)
                elif not word[0].isalnum():
                    for part in _PART.finditer(chunk, *word.span()):
                        if part[0] != word[0] and (finding := self._word(part[0], part.start())):
                            findings.append(finding)
        return findings

    def _hashtag(self, tag: str, offset: int) -> Iterator[_Finding]:
        if (whole := self._word(tag, offset)) and not whole.doubtful:
            yield whole
            return
        previous = 0
        for start, end in split_hashtag(tag, self.dictionary):
            finding = self._word(tag[start:end], offset + start)
            word = tag[start:end]
            # A tag in another script is never split, so lookalikes in a piece are a disguise.
            lookalikes = word != tag and not word.isascii()
            if finding and finding.text and (lookalikes or not finding.doubtful):
                word = finding.text
            if previous and start > previous:
                yield _Finding(offset + previous, offset + start, " ")
            elif previous:
                word = " " + word
            if word != tag[start:end]:
                yield _Finding(offset + start, offset + end, word)
            previous = end

    def _word(self, written: str, start: int) -> _Finding | None:
        if written.isascii() and written.isalpha() and not STRETCHED.search(written):
            return None
        written = written.rstrip("!")
        opening = len(written) - len(written.lstrip("*"))
        if opening and written.endswith("*"):
            closing = min(opening, len(written) - len(written.rstrip("*")))
            written, start = written[opening:-closing], start + opening
        for word in dict.fromkeys([written, written.strip("*!")]):
            if word and (respelling := respell(word, self.dictionary)):
                start += written.index(word)
                swapped = not (word.isascii() and word.replace("*", "").isalpha())
                return _Finding(
                    start,
                    start + len(word),
                    respelling.word.upper() if word.isupper() else respelling.word,
                    respelling.doubtful,
                    clear=swapped and not respelling.doubtful,
                    foreign=in_another_script(word),
                )
        if in_another_script(written):
            return _Finding(start, start + len(written), "", foreign=True)
        return None


def _space_before(chunk: str, at: int) -> _Finding:
    return _Finding(at, at + 1, " " + chunk[at])


def _scripts_apart(chunk: str) -> _Findings:
    """Keep a Latin word whole where a letter of another script touches it."""
    changes = () if chunk.isascii() else _CHANGE_OF_SCRIPT.finditer(chunk)
    return tuple(_space_before(chunk, change.start()) for change in changes)
