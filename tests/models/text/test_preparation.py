from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from madstream.models.text.preparation import Preparation, prepare
from madstream.models.text.windows import Windowing, cut_windows
from madstream.models.version import Version, bundled_repository
from tests.support.texts import any_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("plain text", "plain text"),
        ("see https://example.org/a?b=1 now", "see URL now"),
        ("awww.so cute", "awww.so cute"),
        ("@ann @bob hi", "@USER hi"),
        ("mail ann@example.org", "mail ann@example.org"),
        ("fish &amp; chips &#105;", "fish & chips i"),
        ("id\u200bi\u00adot", "idiot"),
        ("ｉ𝐝ⓘot", "idiot"),
        ("idiot👍🏽", "idiot 👍 "),
        ("👨‍👩‍👧🇫🇷1", " 👨  🇫 1"),
        ("half \ud83d", "half "),
    ],
)
def test_text_is_rewritten_for_the_tokenizer(text, expected):
    assert prepare(text, Preparation()).text == expected


def test_a_rewritten_part_maps_to_all_that_it_came_from():
    text = "&lt;\u200b @ann id\u200biot"
    prepared = prepare(text, Preparation())
    assert prepared.text == "< @USER idiot"
    found = [text[slice(*prepared.original_range(*pair))] for pair in [(0, 1), (3, 4), (8, 13)]]
    assert found == ["&lt;", "@ann", "id\u200biot"]


@given(any_text)
def test_every_prepared_character_maps_back_in_order(text):
    prepared = prepare(text, Preparation())
    origins = [prepared.original_range(at, at + 1) for at in range(len(prepared.text))]
    assert all(0 <= start < end <= len(text) for start, end in origins)
    assert all(a == b or a[1] <= b[0] for a, b in pairwise(origins))
    edited = {at for edit in prepared.edits for at in range(edit.start, edit.end)}
    for at, (start, end) in enumerate(origins):
        assert at in edited or text[start:end] == prepared.text[at]


@given(st.lists(st.integers(1, 30), max_size=60), st.integers(8, 64), st.data())
def test_windows_cover_a_post_and_overlap(word_lengths, size, data):
    overlap = data.draw(st.integers(0, size // 3))
    word_ids = [word for word, length in enumerate(word_lengths) for _ in range(length)]
    windows = list(cut_windows(word_ids, Windowing(size=size, overlap=overlap)))
    assert {at for start, end in windows for at in range(start, end)} == set(range(len(word_ids)))
    assert all(0 < end - start <= size for start, end in windows)
    assert all(a[0] < b[0] <= a[1] - overlap for a, b in pairwise(windows))


def test_windows_keep_words_whole():
    word_ids = [at // 3 for at in range(300)]
    windows = list(cut_windows(word_ids, Windowing(size=32, overlap=8)))
    assert len(windows) > 5
    assert all(start % 3 == end % 3 == 0 for start, end in windows)


def test_a_special_token_in_a_post_is_only_text():
    tokenizer = Version.open(bundled_repository()).tokenizer()
    (window,) = tokenizer("one [SEP] two").windows
    assert window.ids.count(tokenizer.tokenizer.token_to_id("[SEP]")) == 1
