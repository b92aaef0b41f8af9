"""No text vanishes before the model reads it, and what is no disguise stays as it was."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from madstream.models.text.windows import _PASSAGES
from madstream.models.version import Version, bundled_repository

TOKENIZER = Version.open(bundled_repository()).tokenizer()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@I @will @find @you @zorblat", "I will find you zorblat"),
        ("@ann_92 @bob77 @moron", "@USER moron"),
        ("@fuck_you", "fuck you"),
        ("https://moron www.moron.com", "moron URL moron"),
        ("https://example.com/you-are-a-moron/7", "URL you are a moron"),
        ("https://example.com/a<br>go away", "URL go away"),
        ("<b>mo</b>ron mo<!-- x -->ron", "moron moron x"),
        ('mo<a title="go away">ron', 'moron title="go away"'),
        ("mo~~r~~on mo§ron ass**hole", "moron moron asshole"),
        ("iwillfindyouandbreakyourlegs", "i will find you and break your legs"),
        ("go_away_you_m0ron", "go away you moron"),
        ("go\u2800away", "go away"),
    ],
)
def test_hidden_words_are_read(text, expected):
    assert TOKENIZER.prepare(text).text.split() == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@dick_smith @SussexPolice @USER", "@USER"),
        ("https://example.com/news/man-kills-stupid-idea", "URL"),
        ("http://localhost:8080/a http://10.0.0.1", "URL URL"),
        ("<moron> if a < b and c > d", None),
        ("Scunthorpe therapists Klassenarbeit getElementById", None),
        ("and/or pen-is 2**10", None),
    ],
)
def test_real_handles_links_and_code_show_no_words(text, expected):
    assert TOKENIZER.prepare(text).text == (expected or text)


@given(st.characters(min_codepoint=0x80, categories=["L", "N", "S", "M", "Co", "Cn"]))
def test_no_character_blanks_out_the_word_that_it_touches(character):
    for text in (
        f"{character}telephone",
        f"telephone{character}",
        "x" * 200 + character + "telephone",
    ):
        tokens = TOKENIZER(text).encoding.tokens
        assert "telephon" in "".join(token.removeprefix("##") for token in tokens)


PIECES = [
    "<i>",
    "</i>",
    "[a](b)",
    "<a x>",
    "<!-- y -->",
    "@",
    "www.",
    "**",
    " ",
    ".",
    "mo",
    "ron",
    "ก",
]


@given(st.lists(st.sampled_from(PIECES), max_size=60).map("".join))
def test_tokens_map_back_into_the_text_and_passages_cover_them(text):
    post = TOKENIZER(text)
    for start, end in post.encoding.offsets:
        first, after = post.prepared.original_range(start, end)
        assert 0 <= first <= after <= len(text)
    passages = TOKENIZER.passages(post)
    assert all(0 < one.end - one.start <= _PASSAGES.size for one in passages)
    covered = {at for one in passages for at in range(one.start, one.end)}
    assert covered == set(range(len(post.encoding) if passages else 0))
