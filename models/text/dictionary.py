"""The words that a disguise may stand for, and ways to search them."""

import math
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice

# A word's rank is its place by frequency, from 0 for "the".
EVERYDAY = 400
COMMON = 4000
LONGEST_WORD = 24
RUDEST = 300  # the later rude words are names and ordinary words too

# A vocabulary has nearly every pair of letters, and with those anything splits into "words".
_SHORT_WORDS = (
    "a i u r am an as at be by do go he hi if im in is it me my no of oh ok on or so to up ur us we"
)
_ENDINGS = ("s", "es", "d", "ed", "ing", "er", "ers", "ly", "y", "ness")
_FIRST_ADDED_RANK = 2500
_FIRST_RUDE_RANK = 2000
_RUDE_RANK_STEP = 10
# Costs in nats, on top of a word's Zipf cost.
_WORD_COST = 3.0
_RUDE_COST = 1.0
_PLURAL_COST = 2.0
_STRAY_LETTER_COST = 14.0


class Dictionary:
    """A tokenizer's whole words, ranked by their ids, and a model version's rude words."""

    def __init__(self, vocabulary: Mapping[str, int], rude_words: Sequence[str]):
        self.ranks = _rank(vocabulary)
        self.rude: dict[str, int] = {}
        for word in filter(_is_word, rude_words):
            place = self.rude.setdefault(word, len(self.rude))
            rank = _FIRST_RUDE_RANK + _RUDE_RANK_STEP * place
            self.ranks[word] = min(rank, self.ranks.get(word, rank))
        self._short = frozenset(_SHORT_WORDS.split())
        self._sorted = sorted(self.ranks)
        self._by_first_letter: dict[str, dict[str, float]] = {}
        self._crosswords: dict[int, tuple[list[str], dict[tuple[int, str], int]]] = {}

    @cached_property
    def rudest(self) -> re.Pattern[str]:
        """Finds one of the rudest words anywhere in a run of letters."""
        words = [word for word in islice(self.rude, RUDEST) if len(word) > 3]
        return re.compile("|".join(words) or "$^")

    def within(self, word: str, rank: int) -> bool:
        """Say whether `word` is known, and more frequent than `rank`."""
        return self.ranks.get(word, rank) < rank

    def knows_a_form_of(self, word: str) -> bool:
        """Say whether `word` is known, or is a known word with a regular ending."""
        return word in self.ranks or any(
            word.endswith(ending)
            and len(stem := word.removesuffix(ending)) > 3
            and stem in self.ranks
            for ending in _ENDINGS
        )

    def stands_alone(self, word: str) -> bool:
        """Say whether `word` is likelier to be a word than an abbreviation or a syllable."""
        if len(word) < 3:
            return word in self._short
        if len(word) == 3:
            return word in self.rude or self.within(word, 2 * COMMON)
        return word in self.ranks

    def spell(self, choices: Iterable[Sequence[str]]) -> list[str]:
        """Return the words that come of taking one of each of `choices`, in order."""
        beginnings = [""]
        for options in choices:
            longer = dict.fromkeys(start + option for start in beginnings for option in options)
            beginnings = [start for start in longer if start in self._beginnings(start[0])]
            if not beginnings:
                break
        return [word for word in beginnings if word in self.ranks]

    def fill(self, pattern: str) -> str | None:
        """Return the best word that has a letter for each `*` of `pattern`, rude ones first."""
        words, having = self._crossword(len(pattern))
        fitting = (1 << len(words)) - 1
        for place, letter in enumerate(pattern):
            if letter != "*":
                fitting &= having.get((place, letter), 0)
        return words[(fitting & -fitting).bit_length() - 1] if fitting else None

    def segment(self, letters: str) -> list[str]:
        """Cut `letters` into the likeliest words. A letter that fits in none is left alone."""
        costs = [0.0] + [math.inf] * len(letters)
        starts = [0] * len(costs)
        for start, first in enumerate(letters):
            cost_of, so_far = self._beginnings(first).get, costs[start]
            for end in range(start + 1, len(costs)):
                cost = cost_of(letters[start:end])
                if cost is None:
                    break
                if so_far + cost < costs[end]:
                    costs[end], starts[end] = so_far + cost, start
        pieces = []
        end = len(letters)
        while end:
            pieces.append(letters[starts[end] : end])
            end = starts[end]
        pieces.reverse()
        # The one confusion of single-word costs that insults run into all the time.
        for index in reversed(range(1, len(pieces) - 1)):
            if pieces[index] == "area" and pieces[index - 1] in ("you", "u", "they", "we"):
                pieces[index : index + 1] = ["are", "a"]
        return pieces

    def _beginnings(self, first: str) -> dict[str, float]:
        """Return what words begin with, from `first` on, and the cost of each as a whole word."""
        if not "a" <= first <= "z":
            return {first: _STRAY_LETTER_COST}
        if first not in self._by_first_letter:
            low, high = bisect_left(self._sorted, first), bisect_left(self._sorted, first + "~")
            words = self._sorted[low:high]
            costs = {word[:end]: math.inf for word in words for end in range(1, len(word) + 1)}
            costs[first] = _STRAY_LETTER_COST
            for word in filter(self.stands_alone, words):
                rank = COMMON if word in ("u", "r") else self.ranks[word]
                costs[word] = _WORD_COST + math.log(rank + 10) + _RUDE_COST * (word in self.rude)
                if len(word) > 3 and word[-1] != "s":
                    costs[word + "s"] = costs[word] + _PLURAL_COST
            self._by_first_letter[first] = costs
        return self._by_first_letter[first]

    def _crossword(self, length: int) -> tuple[list[str], dict[tuple[int, str], int]]:
        """Return the words of a length, best first, and a bit set for each letter in each place."""
        if length not in self._crosswords:
            words = sorted(
                (word for word in self.ranks if len(word) == length),
                key=lambda word: (self.rude.get(word, len(self.rude)), self.ranks[word]),
            )
            having: dict[tuple[int, str], int] = defaultdict(int)
            for index, word in enumerate(words):
                for key in enumerate(word):
                    having[key] |= 1 << index
            self._crosswords[length] = words, having
        return self._crosswords[length]


def _is_word(token: str) -> bool:
    return token.isascii() and token.isalpha() and token.islower() and len(token) <= LONGEST_WORD


def _rank(vocabulary: Mapping[str, int]) -> dict[str, int]:
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    # SentencePiece marks the tokens that start a word, where WordPiece marks the others.
    if "▁the" in vocabulary:
        tokens = [token[1:] for token in tokens if token[0] == "▁"]
    # WordPiece ends on its rarest pieces, so words after those were added for being frequent.
    added = next((at + 1 for at in reversed(range(len(tokens))) if tokens[at][:2] == "##"), None)
    ranks = {word: rank for rank, word in enumerate(filter(_is_word, tokens[:added]))}
    for rank, word in enumerate(filter(_is_word, tokens[added:] if added else ())):
        ranks[word] = _FIRST_ADDED_RANK + 4 * rank
    return ranks
