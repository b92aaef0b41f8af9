"""Find the words that a post hides in handles, in links, or by leaving out its spaces."""

import re

from madstream.models.text.dictionary import LONGEST_WORD, RUDEST, Dictionary
from madstream.models.text.hashtags import split_hashtag

# A name or a foreign word that happens to be made of English words seldom has these among them.
_SECOND_PERSON = frozenset({"you", "your", "youre", "yourself", "u", "ur"})
_SMALL_WORDS = (
    "me my we he she they them his her this that the are is was will all and of to off up"
)
_JOINING = _SECOND_PERSON | frozenset(_SMALL_WORDS.split())
_SHORTEST_RUN_ON, _LONGEST_RUN_ON = 6, 600
_LONGEST_HOST = 253
_SHORTEST_SENTENCE = 12  # letters, of one with no rude word
_HANDLE = re.compile(r"(?<![\w@])@([A-Za-z0-9_]+)")
_LINK = re.compile(r"(?i:https?://)?(?i:www\.)?(?P<host>[^/?#]*)")
_HOST = re.compile(r"(?i:[\w.:@-]+\.[a-z][\w-]+|localhost|[\d.]+|\[[\w:]+\])(?::\d+)?\W*")
_PHRASE = re.compile(r"[A-Za-z]+(?:(?:[-_+,.]|%20)[A-Za-z]+)*")
_LETTERS = re.compile(r"[A-Za-z]+")


def run_on_words(letters: str, dictionary: Dictionary) -> list[str]:
    """Return the words of a sentence that was written with no spaces; none if it is not one."""
    letters = letters.lower()
    if not _SHORTEST_RUN_ON <= len(letters) <= _LONGEST_RUN_ON:
        return []
    is_too_short = len(letters) < _SHORTEST_SENTENCE and not dictionary.rudest.search(letters)
    if is_too_short or dictionary.knows_a_form_of(letters):
        return []
    words = dictionary.segment(letters)
    if len(letters) > LONGEST_WORD and len(letters) >= 2 * len(words):
        return words
    strays = sum(not dictionary.stands_alone(word) and len(word) < 3 for word in words)
    if strays > len(letters) // 14 or len(letters) < 2.4 * len(words):
        return []
    return words if _is_a_sentence(words, dictionary) else []


def words_of_handle(name: str, dictionary: Dictionary) -> str | None:
    """Return what a handle says, if it is one word or a sentence and so hardly an account."""
    if name.lower() in dictionary.ranks:
        return name
    if not name.replace("_", "").isalpha():
        return None
    words = [name[start:end] for start, end in split_hashtag(name, dictionary)]
    return " ".join(words) if _is_aimed([word.lower() for word in words], dictionary) else None


def is_written_in_handles(text: str, dictionary: Dictionary) -> bool:
    """Say whether a post puts `@` before its words, rather than naming accounts."""
    if text.count("@") < 3:
        return False
    names = [name.lower() for name in _HANDLE.findall(text)]
    words = sum(name in dictionary.ranks and name != "user" for name in names)
    return 2 * words >= len(names) > len(text.split()) / 2


def is_a_link(written: str) -> bool:
    """Say whether what follows `www.` or `https://` could be an address."""
    return bool((parts := _LINK.match(written)) and _HOST.fullmatch(parts["host"][:_LONGEST_HOST]))


def words_of_link(link: str, dictionary: Dictionary) -> list[str]:
    """Return what an address says to its reader. A headline in its path is not the author's."""
    parts = _LINK.match(link)
    assert parts is not None
    labels = _LETTERS.findall(parts["host"].lower())
    if len(labels) > 1 and _is_rude(labels[0], dictionary):
        return labels[:1] if labels[1:] == ["com"] else labels
    said: list[str] = []
    for phrase in _PHRASE.findall(link.lower(), parts.start("host")):
        pieces = _LETTERS.findall(phrase)
        words = [word for piece in pieces for word in run_on_words(piece, dictionary) or [piece]]
        if _is_aimed(words, dictionary):
            said += words
    return said


def _is_a_sentence(words: list[str], dictionary: Dictionary) -> bool:
    joining = sum(word in _JOINING and len(word) > 1 for word in words)
    rude = sum(_is_rude(word, dictionary) and len(word) > 3 for word in words)
    return (rude > 0 and rude + joining > 1) or (joining > 1 and len(words) > 3)


def _is_aimed(words: list[str], dictionary: Dictionary) -> bool:
    rude = sum(_is_rude(word, dictionary) for word in words)
    at_the_reader = not _SECOND_PERSON.isdisjoint(words)
    return rude > 1 or (at_the_reader and (rude > 0 or len(words) > 3))


def _is_rude(word: str, dictionary: Dictionary) -> bool:
    return dictionary.rude.get(word, RUDEST) < RUDEST
