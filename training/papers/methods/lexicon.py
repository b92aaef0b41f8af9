"""Mark the words of a list, found with a trie: Sarkar 2021, 4.3.1."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import ahocorasick

from madstream.messages.errors import MadstreamError
from madstream.training.corpora.corpus import Example, offsets_of, ranges_of
from madstream.training.corpora.splitting import WORD
from madstream.training.papers.methods.guesses import Guess


class Lexicon:
    """The words of the lists, and those that the training posts mark more often than not."""

    def __init__(self, lists: Iterable[Path], train: Iterable[Example], whole_words: bool) -> None:
        self._whole_words = whole_words
        self._trie = ahocorasick.Automaton(ahocorasick.STORE_LENGTH)
        for word in [*(word for path in lists for word in _listed(path)), *_marked(train)]:
            self._trie.add_word(_lowered(word))
        self._trie.make_automaton()

    def __call__(self, texts: Sequence[str]) -> list[Guess]:
        return [Guess({}, ranges_of(offsets_of(tuple(self._matches(text))))) for text in texts]

    def _matches(self, text: str) -> Iterator[tuple[int, int]]:
        for last, length in self._trie.iter(_lowered(text)) if len(self._trie) else ():
            start, end = last + 1 - length, last + 1
            around = text[max(start - 1, 0) : start] + text[end : end + 1]
            if not (self._whole_words and WORD.search(around)):
                yield start, end


def _listed(path: Path) -> list[str]:
    try:
        return [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except (OSError, UnicodeError):
        raise MadstreamError(
            f"cannot read {path}: put a UTF-8 word list there, or change `lexicons`"
        ) from None


def _marked(examples: Iterable[Example]) -> list[str]:
    # A marked clause holds words such as "the", which would then match everywhere.
    lead: Counter[str] = Counter()
    for example in examples:
        marked = offsets_of(example.spans or ())
        for word in WORD.finditer(_lowered(example.text)):
            lead[word[0]] += 1 if word.start() in marked else -1
    return list(+lead)


def _lowered(text: str) -> str:
    return text.replace("İ", "i").lower()  # the one letter that would grow, and shift the offsets
