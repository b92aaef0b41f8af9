import json
from types import SimpleNamespace

import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from hypothesis import given
from hypothesis import strategies as st

from madstream.messages.dead_letter import DeadLetter
from madstream.messages.decision import Decision
from madstream.messages.errors import InvalidPost, MadstreamError
from madstream.messages.event import Event
from madstream.messages.outputs import LabeledPost, Source, labeled_post
from madstream.stream.kafka.topics import TopicShape
from madstream.stream.routing import Router
from madstream.stream.runtime.records import Input
from madstream.stream.settings import PipelineSettings

SOURCE = Source(topic="posts", partition=2, offset=7)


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


@given(st.integers(900, 6000), *[st.integers(0, 300)] * 3)
def test_a_flagged_post_fits_any_topic_and_says_what_it_lacks(moderator, limit, lines, words, junk):
    post = Event(
        "7", "idiot\n" * (1 + lines // 3) + "and " * words, {"by": "u", "junk": "x" * 9 * junk}
    )
    (verdict,) = moderator.score([post.text])
    verdict = Decision.of(verdict, "review", [], "")
    settings = PipelineSettings()
    router = Router(settings, dict.fromkeys(settings.output_topics, TopicShape(1, limit)))
    outputs = router.decided(Input(SOURCE, b"key", b"", []), post, verdict)
    assert all(out.size <= limit for out in outputs)
    found = LabeledPost.model_validate_json({o.topic: o.value for o in outputs}["posts.flagged"])
    whole = LabeledPost.model_validate(labeled_post(post, verdict, SOURCE))
    changed = [
        part for part in ("extra", "spans", "text") if getattr(found, part) != getattr(whole, part)
    ]
    assert (found.shortened, found.scores, found.flagged) == (changed, verdict.scores, True)
    assert all(found.text[span.start : span.end] == span.text for span in found.spans)


@given(st.integers(700, 3000), st.integers(0, 3000))
def test_the_letter_of_an_unscored_post_holds_as_much_of_it_as_fits(limit, length):
    router = Router(PipelineSettings(), {"posts.dead": TopicShape(1, limit)})
    post, problem = Event("7", "x" * length), InvalidPost("model_failed", "it fails")
    out = router.dead(Input(SOURCE, None, post.text.encode(), []), problem, post)
    kept = json.loads(DeadLetter.of(SimpleNamespace(**out._asdict(), offset=0)).post)
    assert out.size <= limit
    assert (kept["id"], "shortened" in kept) == ("7", kept["text"] != post.text)
