"""Each platform's events, and the paths that a preset is written in."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.platforms import PLATFORMS, debezium, jetstream, mastodon, reddit
from madstream.messages.event import Delete, Event, Skipped
from madstream.messages.inputs.preset import BUNDLED
from madstream.messages.inputs.settings import InputSettings
from madstream.messages.inputs.topic_format import TopicFormat
from madstream.models import InvalidPost, MadstreamError
from tests.support.processes import error_line, json_lines, madstream


def read(document, **settings):
    return TopicFormat(InputSettings(**settings)).read(json.dumps(document).encode(), "position")


def refusal(document, **settings):
    with pytest.raises(InvalidPost) as caught:
        read(document, **settings)
    return caught.value.reason


def fields(post):
    return {part["path"]: post.text[part["start"] : part["end"]] for part in post.parts}


@pytest.mark.parametrize(
    ("preset", "facts"),
    [
        (
            "jetstream",
            (
                "at://did:plc:ann/app.bsky.feed.post/3k1",
                "did:plc:ann",
                "at://did:plc:bob/app.bsky.feed.post/3root",
                "did:plc:bob",
                None,
            ),
        ),
        ("mastodon", ("1", "ann", "7", "bob", None)),
        ("reddit", ("t1_1", "ann", "t3_root", None, "trains")),
        ("debezium", ("1", "ann", None, None, None)),
    ],
)
def test_a_preset_tells_posts_edits_deletes_and_the_rest(preset, facts):
    post, edit, delete, other = (
        read(PLATFORMS[preset](step, 1, "hello"), preset=preset)
        for step in ("create", "edit", "delete", "other")
    )
    assert (post.id, post.author, post.thread, post.reply_to, post.community) == facts
    assert (post.shown.removeprefix("@bob "), post.extra, post.edited) == ("hello", {}, False)
    assert (edit.id, edit.edited, type(delete), delete.id) == (post.id, True, Delete, post.id)
    assert isinstance(other, Skipped)
    assert refusal({"unheard": "of"}, preset=preset) == "missing_text"


def test_jetstreams_second_version_reads_as_its_first():
    first = jetstream("create", 1, "hello")
    first["commit"]["record"]["embed"] = {"images": [{"alt": ""}, {"alt": "a cat"}, {"alt": 5}]}
    payload = first["commit"] | {"did": first["did"], "time": "2027-01-15T08:00:00Z"}
    post = read({"$type": "message", "payload": payload}, preset="jetstream")
    assert post == read(first, preset="jetstream")
    assert fields(post) == {"record.text": "hello", "record.embed.images.1.alt": "a cat"}
    identity = {"$type": "network.bsky.jetstream.subscribeEvents#identity", "did": "d"}
    for other in ({"did": "d", "kind": "account"}, {"$type": "message", "payload": identity}):
        assert read(other, preset="jetstream") == Skipped()
    del first["commit"]["record"]
    assert refusal(first, preset="jetstream") == "missing_text"


def test_a_status_is_read_alone_in_a_webhook_and_in_all_its_fields():
    status = json.loads(mastodon("create", 1, "hello")["payload"]) | {
        "spoiler_text": "<not a tag>",
        "media_attachments": [{"description": None}, {"description": "🙂 a cat"}],
        "poll": {"options": [{"title": "yes"}, {"title": "no"}]},
    }
    post = read(status, preset="mastodon")
    assert post == read({"event": "status.created", "object": status}, preset="mastodon")
    assert post.shown == "<not a tag>\n\n@bob hello\n\n🙂 a cat\n\nyes\n\nno"
    assert post.parts[-1]["start_utf16"] == post.parts[-1]["start"] + 1
    assert read(status | {"edited_at": "2027"}, preset="mastodon").edited
    assert read({"id": "2", "content": "", "reblog": status}, preset="mastodon") == Skipped()
    assert refusal({"event": "update", "payload": '{"cut'}, preset="mastodon") == "invalid_json"
    assert refusal({"event": "delete"}, preset="mastodon") == "missing_id"


def test_no_author_can_pass_a_submission_off_as_a_delete():
    data = {"name": "t3_a", "title": "you *idiot*", "selftext": "[deleted]", "author": "ann"}
    assert read(data, preset="reddit").shown.startswith("you *idiot*")
    assert isinstance(read(data | {"author": "[deleted]"}, preset="reddit"), Delete)
    assert read(reddit("create", 1, "you *idiot*"), preset="reddit").shown == "you idiot"


def test_debezium_takes_a_tables_own_columns():
    change = debezium("edit", 1, "")
    change["after"] = {"key": 5, "title": "one", "body": "two", "op": "d"}
    columns = {"preset": "debezium", "text_path": ["title", "after.body"], "id_path": "key"}
    post = read({"schema": {}, "payload": change}, **columns)
    assert (post.id, post.text, post.edited) == ("5", "one\n\ntwo", True)
    change["after"]["body"] = "__debezium_unavailable_value"
    assert (read(change, **columns).text, read(change, **columns).edited) == ("one", False)
    assert read(change, preset="debezium", text_path="body") == Skipped()
    assert read({"ts_ms": 1}, preset="debezium") == Skipped()


def test_an_id_has_parts_and_a_plain_post_can_be_edited_or_deleted():
    assert read({"a": "x", "b": 7, "text": ""}, id_path=["a", "b"]).id == "x/7"
    assert read({"a": "x", "text": ""}, id_path=["a", "b"]).id == "position"
    assert read({"id": 1, "text": "new", "edited": True}).edited
    assert read({"id": 1, "deleted": True, "author": 9}) == Delete("1", "9")
    assert read({"id": 1, "deleted": True, "text": "still here"}).text == "still here"


@pytest.mark.parametrize(
    "written", [1_800_000_000, 1_800_000_000_000, "1800000000000000", "2027-01-15T09:00:00+01:00"]
)
def test_a_time_is_read_in_any_usual_unit(written):
    assert read({"text": "", "at": written}, time_path="at").time == 1_800_000_000


@pytest.mark.parametrize(
    ("keep", "extra"),
    [
        (None, {}),
        ("user.name, tags.*.name", {"user": {"name": "ann"}, "tags": [{"name": "a"}]}),
        (["missing", "user.name.deeper"], {}),
        ("*", {"user": {"name": "ann", "email": "e"}, "tags": [{"name": "a", "ip": "i"}, 3.5]}),
    ],
)
def test_only_what_is_asked_for_is_copied(keep, extra):
    document = {"id": "1", "text": "", "user": {"name": "ann", "email": "e"}}
    kept = read(document | {"tags": [{"name": "a", "ip": "i"}, 3.5]}, keep=keep).extra
    assert json.loads(json.dumps(kept, default=lambda n: float(n.encoded_json))) == extra


NAMES = "record text embed images alt commit payload collection operation did event content "
NAMES += "account id poll options title data body selftext edited after before op ts_ms time_us"
VALUES = st.none() | st.booleans() | st.integers() | st.text(max_size=3)
VALUES |= st.sampled_from(["app.bsky.feed.post", "delete", "update", "u", "d", "{", "<p>a", "inf"])
OBJECTS = st.recursive(
    VALUES,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES.split()), inner)
    ),
    max_leaves=12,
)


@given(OBJECTS, st.sampled_from(list(BUNDLED)), st.sampled_from([None, "*", "record.*.alt"]))
def test_any_document_is_an_event_or_a_named_refusal(document, preset, keep):
    try:
        outcome = read(document, preset=preset, keep=keep)
    except InvalidPost as problem:
        outcome = problem.reason
    reasons = ("missing_text", "missing_id", "text_not_string", "invalid_json")
    assert isinstance(outcome, Event | Delete | Skipped) or outcome in reasons


def test_a_preset_is_copied_and_changed_and_a_bad_one_is_named(tmp_path):
    own = tmp_path / "own.toml"
    own.write_bytes(madstream("preset", "reddit").stdout.replace(b'"subreddit"', b'"subreddit_id"'))
    assert read(reddit("create", 1, ""), preset=str(own)).community == "t5_2qh1i"
    own.write_text('[[events]]\nkind = "remove"')
    with pytest.raises(MadstreamError, match=r"own\.toml: events\.0\.kind"):
        read({}, preset=str(own))
    assert "jetstream, mastodon" in error_line(madstream("score", "--preset=bluesky", "--text=a"))


def test_score_reads_every_text_and_says_what_it_skipped(tmp_path):
    steps = [mastodon(step, 1, "https://ex.org/a<br>fuck you") for step in ("create", "delete")]
    result = madstream(
        "score", "--preset=mastodon", "-", input="\n".join(map(json.dumps, steps)).encode()
    )
    (post,) = json_lines(result)
    assert (post["flagged"], b"skipped deletes: 1" in result.stderr) == (True, True)
    assert "fuck" in post["text"][post["spans"][0]["start"] : post["spans"][0]["end"]]

    (table := tmp_path / "posts.csv").write_text("Title,Body,Author\nyou idiot,nice day, ann\n")
    (post,) = json_lines(madstream("score", table, "--text-path=title", "--text-path=body"))
    assert (post["text"], post["flagged"], post["author"]) == ("you idiot\n\nnice day", True, "ann")
    assert "no column 'bdy'" in error_line(madstream("score", table, "--text-path=title,bdy"))
