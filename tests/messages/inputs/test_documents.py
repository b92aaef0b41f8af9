import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from madstream.messages.decision import Decision
from madstream.messages.event import Event, RefusedPost
from madstream.messages.inputs.settings import InputSettings
from madstream.messages.inputs.topic_format import TopicFormat
from madstream.messages.jsontext import encode_json
from madstream.messages.outputs import Source, labeled_post
from madstream.messages.text import MAX_CHARACTERS, encode_text
from madstream.models import InvalidPost, wire
from tests.support.texts import any_text

SOURCE = Source(topic="posts", partition=2, offset=7)


def decode(value, **settings):
    return TopicFormat(InputSettings(**{"keep": "*"} | settings)).read(value, SOURCE.position)


def nested(depth):
    return b'{"text":"a","x":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ('"abc"', "abc"),
        ("12345678901234567890123", "12345678901234567890123"),
        ("1.10", "1.10"),
        ("0", "0"),
        pytest.param("9" * 5000, "9" * 5000, id="5000 digits"),
        ("null", "posts:2:7"),
        ("[1]", "posts:2:7"),
    ],
)
def test_an_id_keeps_every_digit_or_is_the_position(written, expected):
    assert decode(f'{{"id": {written}, "text": "a"}}'.encode()).id == expected


def test_other_fields_come_out_as_they_went_in(moderator):
    extra = '{"n":1.10,"big":1e999,"deep":{"list":[12345678901234567890123,null]},"\\ud83d":"é"}'
    post = decode(b'{"id":1,"text":"a",' + extra[1:].encode())
    encoded = encode_json(
        labeled_post(post, Decision.of(moderator.score(["a"])[0], "allow", [], ""), SOURCE)
    )
    assert encoded.endswith(f'"extra":{extra}}}'.encode())
    assert encoded.startswith(b'{"schema":1,"id":"1","text":"a","label":')


def test_paths_reach_into_the_platforms_own_json():
    value = b'{"commit":{"cid":"c1"},"record":{"text":"hi","langs":["en"]}}'
    post = decode(value, text_path="record.text", id_path="commit.cid")
    assert post == Event("c1", "hi", {"commit": {}, "record": {"langs": ["en"]}})


def test_a_bare_text_is_taken_as_it_is():
    assert decode(b'{"text": 1}', input_format="text") == Event("posts:2:7", '{"text": 1}')


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b'{"text": "secret \xff"}', "invalid_utf8"),
        (b'{"text": "secret', "invalid_json"),
        (b'{"text": "secret", "n": NaN}', "invalid_json"),
        (b"", "invalid_json"),
        (b'"secret"', "missing_text"),
        (b'{"body": "secret"}', "missing_text"),
        (b'{"text": null}', "text_not_string"),
        (b'{"text": 5}', "text_not_string"),
        (b'{"text": ["secret"]}', "text_not_string"),
        (b'{"text": "' + b"a" * (MAX_CHARACTERS + 1) + b'"}', "text_too_long"),
        (nested(101), "too_deep"),
        (nested(200_000), "too_deep"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_message_is_refused_by_name_and_not_quoted(value, reason):
    with pytest.raises(InvalidPost) as caught:
        decode(value)
    assert caught.value.reason == reason
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize("depth", [101, 50_000])
@pytest.mark.parametrize("text", ['a \\"]}[ b', "a" * (MAX_CHARACTERS + 1)], ids=["signs", "long"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_a_post_that_is_too_deep_is_refused_with_only_what_is_asked_for(depth, text, wrapped):
    deep = '[{"]":' * depth + "1" + "}]" * depth
    value = f'{{"id": "7", "x": {deep}, "email": "kim@example.com", "content": {json.dumps(text)}}}'
    if wrapped:
        value = json.dumps({"event": "update", "payload": value})
    with pytest.raises(RefusedPost, match="deeper than") as caught:
        decode(value.encode(), preset="mastodon", keep=None)
    post = caught.value.event
    assert (post.id, post.text, post.extra) == ("7", text, {})


def test_the_limits_themselves_are_allowed(moderator):
    longest = "🙂" * MAX_CHARACTERS
    assert decode(json.dumps({"text": longest}).encode()).text == longest
    labeled = labeled_post(
        decode(nested(100)), Decision.of(moderator.score(["a"])[0], "allow", [], "")
    )
    assert json.loads(encode_json(labeled))["extra"]["x"] == json.loads(nested(100))["x"]


@given(st.binary(max_size=40) | st.text('{}[]":,\\u0123de.-text ', max_size=30).map(str.encode))
def test_any_bytes_are_a_post_or_a_named_refusal(value):
    try:
        outcome = decode(b'{"text":' + value + b"}")
    except InvalidPost as problem:
        outcome = problem.reason
    assert isinstance(outcome, Event) or outcome in {
        "invalid_utf8",
        "invalid_json",
        "text_not_string",
    }


@given(any_text, st.sampled_from(["text", "record.text", "a.b.c"]))
def test_what_send_writes_the_agent_reads(text, path):
    assert wire.decode_text(encode_text(text)) == text
    text = json.loads(json.dumps(text))  # JSON joins two halves that stand together
    written = TopicFormat(InputSettings(text_path=path)).write(Event("7", text, {"by": "u1"}))
    post = decode(written, text_path=path)
    assert (post.id, post.text, post.extra["by"]) == ("7", text, "u1")


@given(any_text)
def test_a_bound_verdict_reads_the_same_and_fits_no_other_text(moderator, text):
    (verdict,) = moderator.score(["hello"])
    bound = wire.bind(wire.encode_verdict(verdict), text)
    assert wire.decode_verdict(bound) == verdict
    assert (wire.is_about(bound, text), wire.is_about(bound, text + "!")) == (True, False)


def test_a_column_that_has_the_texts_name_is_kept():
    written = TopicFormat(InputSettings()).write(Event("1", "the body", {"text": "the title"}))
    assert decode(written) == Event("1", "the body", {"text_": "the title"})
