import json
from types import SimpleNamespace

import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from hypothesis import given
from hypothesis import strategies as st

from madstream.messages.event import MAX_CHARACTERS, Post, chunks
from madstream.messages.outputs import LabeledPost, Source, decode_post, encode_post
from madstream.models import InvalidPost, MadstreamError, wire
from madstream.stream.kafka.dead_letters import DeadLetter
from madstream.stream.kafka.topics import TopicShape
from madstream.stream.routing import Input, Router
from madstream.stream.runtime.publisher import fitting
from madstream.stream.settings import InputSettings, PipelineSettings
from tests.support.texts import any_text

SOURCE = Source(topic="posts", partition=2, offset=7)


def decode(value, **settings):
    return decode_post(value, SOURCE, InputSettings(**settings))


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
    encoded = LabeledPost.of(post, moderator.score(["a"])[0], SOURCE).encode()
    assert encoded.endswith(f'"extra":{extra}}}'.encode())
    assert encoded.startswith(b'{"schema":1,"id":"1","text":"a","label":')


def test_paths_reach_into_the_platforms_own_json():
    value = b'{"commit":{"cid":"c1"},"record":{"text":"hi","langs":["en"]}}'
    post = decode(value, text_path="record.text", id_path="commit.cid")
    assert post == Post("c1", "hi", {"commit": {}, "record": {"langs": ["en"]}})


def test_a_bare_text_is_taken_as_it_is():
    assert decode(b'{"text": 1}', input_format="text") == Post("posts:2:7", '{"text": 1}')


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


def test_the_limits_themselves_are_allowed(moderator):
    longest = "🙂" * MAX_CHARACTERS
    assert decode(json.dumps({"text": longest}).encode()).text == longest
    labeled = LabeledPost.of(decode(nested(100)), moderator.score(["a"])[0])
    assert json.loads(labeled.encode())["extra"]["x"] == json.loads(nested(100))["x"]


@given(st.binary(max_size=40) | st.text('{}[]":,\\u0123de.-text ', max_size=30).map(str.encode))
def test_any_bytes_are_a_post_or_a_named_refusal(value):
    try:
        outcome = decode(b'{"text":' + value + b"}")
    except InvalidPost as problem:
        outcome = problem.reason
    assert isinstance(outcome, Post) or outcome in {
        "invalid_utf8",
        "invalid_json",
        "text_not_string",
    }


@given(any_text, st.sampled_from(["text", "record.text", "a.b.c"]))
def test_what_send_writes_the_agent_reads(text, path):
    assert wire.decode_text(wire.encode_text(text)) == text
    text = json.loads(json.dumps(text))  # JSON joins two halves that stand together
    settings = InputSettings(text_path=path)
    post = decode_post(encode_post(Post("7", text, {"by": "u1"}), settings), SOURCE, settings)
    assert (post.id, post.text, post.extra["by"]) == ("7", text, "u1")


@given(any_text)
def test_a_bound_verdict_reads_the_same_and_fits_no_other_text(moderator, text):
    (verdict,) = moderator.score(["hello"])
    bound = wire.bind(wire.encode_verdict(verdict), text)
    assert wire.decode_verdict(bound) == verdict
    assert (wire.is_about(bound, text), wire.is_about(bound, text + "!")) == (True, False)


def test_a_column_that_has_the_texts_name_is_kept():
    written = encode_post(Post("1", "the body", {"text": "the title"}), InputSettings())
    assert decode(written) == Post("1", "the body", {"text_": "the title"})


@given(st.lists(st.integers(0, 20)), st.integers(1, 6), st.integers(1, 40))
def test_chunks_keep_every_item_in_order_within_bounds(items, most_items, most_size):
    cut = list(chunks(items, int, most_items=most_items, most_size=most_size))
    assert [item for chunk in cut for item in chunk] == items
    assert all(0 < len(chunk) <= most_items and sum(chunk[:-1]) < most_size for chunk in cut)


def dead_letter(limit, key, value, headers):
    router = Router(PipelineSettings(), {"posts.dead": TopicShape(1, limit)})
    return router.dead(Input(SOURCE, key, value, headers), InvalidPost("invalid_json", "bad"))


@given(st.integers(400, 3000), *[st.integers(0, 3000)] * 3)
def test_a_dead_letter_always_fits_and_says_when_it_is_not_whole(limit, key, value, header):
    original = (b"k" * key, b"v" * value, [("madstream.truncated", b"h" * header)])
    out = dead_letter(limit, *original)
    assert (
        DefaultRecordBatchBuilder.estimate_size_in_bytes(out.key, out.value, out.headers) <= limit
    )
    record = SimpleNamespace(**out._asdict(), offset=0)
    letter = DeadLetter.of(record)
    assert (letter.source, letter.reason) == (SOURCE, "invalid_json")
    assert letter.truncated == ((letter.key, letter.value, letter.headers) != original)
    assert original[1].startswith(letter.value)


def test_a_dead_topic_with_no_room_at_all_stops_the_agent_with_the_cure():
    with pytest.raises(MadstreamError, match=r"max\.message\.bytes"):
        dead_letter(100, None, b"x", [])


@given(st.lists(st.integers(1, 30)), st.integers(1, 40))
def test_kafka_batches_keep_every_output_in_order_within_their_room(sizes, room):
    outputs = [SimpleNamespace(size=size, number=n) for n, size in enumerate(sizes)]
    batches = fitting(outputs, room)
    assert [output for batch in batches for output in batch] == outputs
    assert all(len(batch) == 1 or 0 < sum(o.size for o in batch) <= room for batch in batches)


@given(st.integers(900, 6000), *[st.integers(0, 300)] * 3)
def test_a_flagged_post_fits_any_topic_and_says_what_it_lacks(moderator, limit, lines, words, junk):
    post = Post(
        "7", "idiot\n" * (1 + lines // 3) + "and " * words, {"by": "u", "junk": "x" * 9 * junk}
    )
    (verdict,) = moderator.score([post.text])
    verdict = verdict.model_copy(update={"flagged": True})
    settings = PipelineSettings()
    router = Router(settings, dict.fromkeys(settings.output_topics, TopicShape(1, limit)))
    outputs = router.scored(Input(SOURCE, b"key", b"", []), post, verdict)
    assert all(out.size <= limit for out in outputs)
    found = LabeledPost.model_validate_json({o.topic: o.value for o in outputs}["posts.flagged"])
    whole = LabeledPost.of(post, verdict, SOURCE)
    changed = [
        part for part in ("extra", "spans", "text") if getattr(found, part) != getattr(whole, part)
    ]
    assert (found.shortened, found.scores, found.flagged) == (changed, verdict.scores, True)
    assert all(found.text[span.start : span.end] == span.text for span in found.spans)


@given(st.integers(700, 3000), st.integers(0, 3000))
def test_the_letter_of_an_unscored_post_holds_as_much_of_it_as_fits(limit, length):
    router = Router(PipelineSettings(), {"posts.dead": TopicShape(1, limit)})
    post, problem = Post("7", "x" * length), InvalidPost("model_failed", "it fails")
    out = router.dead(Input(SOURCE, None, post.text.encode(), []), problem, post)
    kept = json.loads(DeadLetter.of(SimpleNamespace(**out._asdict(), offset=0)).post)
    assert out.size <= limit
    assert (kept["id"], "shortened" in kept) == ("7", kept["text"] != post.text)
