"""What an agent writes is what the classes, and so the schemas, say."""

from hypothesis import given
from hypothesis import strategies as st

from madstream.messages.decision import Decision
from madstream.messages.event import Event
from madstream.messages.jsontext import encode_json
from madstream.messages.outputs import (
    LabeledPost,
    PostSpans,
    Source,
    UnscoredPost,
    labeled_post,
    post_spans,
    unscored_post,
)
from madstream.messages.verdict import Verdict
from tests.support.texts import any_text

SOURCE = Source(topic="posts", partition=2, offset=7)


@given(any_text, st.booleans(), st.sampled_from([SOURCE, None]))
def test_each_document_is_its_class_field_for_field_and_in_order(moderator, text, flagged, source):
    event = Event("7", text, {"by": "u1"})
    decision = Decision.of(
        moderator.score_events([event])[0], "review" if flagged else "allow", [], ""
    )
    for kind, document in [
        (LabeledPost, labeled_post(event, decision, source)),
        (PostSpans, post_spans(labeled_post(event, decision, SOURCE))),
        (UnscoredPost, unscored_post(event)),
    ]:
        assert encode_json(kind.model_validate(document).model_dump()) == encode_json(document)


def test_a_verdict_has_no_say_in_flagged(moderator):
    (verdict,) = moderator.score(["you idiot"])
    assert "flagged" not in Verdict.model_fields
    assert Verdict.model_validate(verdict.model_dump() | {"flagged": False}).flagged
    assert (Decision.of(verdict, "allow", [], "").flagged, verdict.flagged) == (False, True)
