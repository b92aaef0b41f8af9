import pytest
from hypothesis import given
from hypothesis import strategies as st

from madstream.models.text.preparation import Preparation, prepare
from madstream.models.text.spans import decode_spans
from tests.support.texts import any_text, assert_spans_index


def spans_of(text, *pieces):
    prepared = prepare(text, Preparation())
    starts = [prepared.text.index(piece) for piece in pieces]
    tokens = [
        (at, at + len(piece), 0.5 + n / 10)
        for n, (at, piece) in enumerate(zip(starts, pieces, strict=True))
    ]
    return decode_spans(text, prepared, tokens)


@pytest.mark.parametrize(
    ("text", "pieces", "expected"),
    [
        ("such idiots!", ["iot"], ["idiots"]),
        ("a stupid  moron, a fool", ["stupid", "mor", "fool"], ["stupid  moron", "fool"]),
        ("dumb-ass here", ["dumb", "ass"], ["dumb-ass"]),
        ("fool\nmoron", ["fool", "moron"], ["fool", "moron"]),
        ("oh f*ck, a$$", ["ck", "$"], ["f*ck", "a$$"]),
        ("an *idiot*", ["idiot"], ["idiot"]),
        ("an id\u200biot&amp;", ["id"], ["id\u200biot"]),
        ("hi 🖕🏽 there", ["🖕"], ["🖕🏽"]),
        ("well ... no", ["..."], []),
    ],
)
def test_spans_are_whole_words_with_neighbours_merged(text, pieces, expected):
    assert [span.text for span in spans_of(text, *pieces)] == expected


def test_a_span_has_both_kinds_of_offset_and_its_best_score():
    (span,) = spans_of("🙂 you are an idiot", "id", "iot")
    assert (span.start, span.end, span.start_utf16, span.end_utf16) == (13, 18, 14, 19)
    assert span.score == 0.6


@given(any_text, st.randoms())
def test_offsets_slice_to_the_text_whichever_characters_are_toxic(text, rng):
    prepared = prepare(text, Preparation())
    tokens = [(at, at + 1, 0.9) for at in range(len(prepared.text)) if rng.random() < 0.4]
    assert_spans_index(text, decode_spans(text, prepared, tokens))
