import html
import random
import re
import unicodedata

import pytest

from madstream.training.corpora.corpus import ABUSIVE, NORMAL, Example
from madstream.training.synthesis.disguises import DISGUISES, POST_DISGUISES, disguise_words

# For each kind, a check that a reader still finds "idiot" in what it gives.
READABLE = {
    "zero-width": lambda w: "".join(c for c in w if unicodedata.category(c) != "Cf") == "idiot",
    "lookalike": lambda w: len(w) == 5 and w.isalpha() and not w.isascii(),
    "full-width": lambda w: w == "ｉｄｉｏｔ",
    "mathematical": lambda w: unicodedata.normalize("NFKC", w) == "idiot",
    "leetspeak": lambda w: re.fullmatch("[i1!]d[i1!][o0][t7]", w),
    "spaced": lambda w: w == "i d i o t",
    "dotted": lambda w: re.fullmatch(r"i([._-])d\1i\1o\1t", w),
    "starred": lambda w: re.fullmatch("i[d*][i*][o*]t", w),
    "stretched": lambda w: re.fullmatch("i+di+o+t+", w),
    "html-entities": lambda w: html.unescape(w) == "idiot",
    "hashtag": lambda w: re.fullmatch(r"#\w*idiot\w*", w, re.IGNORECASE),
}


@pytest.mark.parametrize("kind", DISGUISES)
def test_a_word_changes_and_stays_readable(kind):
    for seed in range(50):
        word = DISGUISES[kind]("idiot", random.Random(seed))
        assert word != "idiot"
        assert READABLE[kind](word), word


@pytest.mark.parametrize("kind", DISGUISES)
def test_spans_stay_on_their_words(kind):
    example = Example("🙂 an idiot, a fool", ABUSIVE, ((5, 10), (14, 18)), "individual")
    found = disguise_words(example, kind, ((5, 10),), random.Random(0))
    first, second = (found.text[start:end] for start, end in found.spans)
    assert READABLE[kind](first)
    assert (second, found.text) == ("fool", f"🙂 an {first}, a fool")
    assert (found.labels, found.target) == (ABUSIVE, "individual")


def test_a_span_on_part_of_a_word_grows_to_the_word():
    found = disguise_words(Example("a jackass!", ABUSIVE, ((6, 8),)), "spaced", ((6, 8),), None)
    assert (found.text, found.spans) == ("a j a c k a s s!", ((2, 15),))


@pytest.mark.parametrize("spans", [None, ()])
def test_links_handles_entities_and_numbers_are_left_alone(spans):
    text = "@ann https://example.org/page &amp; 1984 hi"
    found = disguise_words(Example(text, NORMAL, spans), "spaced", ((0, len(text)),), None)
    assert (found.text, found.spans) == (text.replace("hi", "h i"), spans)


@pytest.mark.parametrize(("kind", "least_words"), [("buried", 300), ("kind-words", 10)])
def test_a_post_keeps_its_words_among_the_added_ones(kind, least_words):
    found = POST_DISGUISES[kind](Example("you idiot", ABUSIVE, ((4, 9),)), random.Random(0))
    assert "you idiot " in found.text
    assert [found.text[start:end] for start, end in found.spans] == ["idiot"]
    assert len(found.text.split()) >= least_words
