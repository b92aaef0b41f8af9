"""What an earlier release wrote opens whole. docs/development.md says how the files were made."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from madstream.messages.dead_letter import DeadLetter
from madstream.messages.decision import Decision
from madstream.messages.inputs.settings import InputSettings
from madstream.messages.inputs.topic_format import TopicFormat
from madstream.messages.jsontext import encode_json
from madstream.messages.outputs import LabeledPost, PostSpans, labeled_post
from madstream.messages.review import Review
from madstream.models import version as layout
from madstream.models.moderator import Moderator
from madstream.models.roles import Candidate
from madstream.models.version import MANIFEST, Version
from madstream.ops.rollouts.listing import listing
from madstream.ops.rollouts.repository import Repository
from madstream.ops.rollouts.role_changes import RoleChanger, smoke_test
from madstream.stream.shadow import Comparison
from madstream.web.review.overview import figures
from madstream.web.review.store import upgrades, views
from madstream.web.review.store.database import Store
from madstream.web.review.store.intake import take_in
from madstream.web.settings import WebSettings
from tests.support.processes import ROOT
from tests.support.sites import labeled
from tests.support.stores import NOW, feed, ids, view

STORED = ROOT / "tests/stored"
VERSION_FORMATS = range(1, layout.FORMAT + 1)


def lines_of(name):
    return [json.loads(line) for line in (STORED / name).read_text("utf-8").splitlines()]


@pytest.mark.parametrize("number", VERSION_FORMATS)
@pytest.mark.parametrize("engine", ["cpu", pytest.param("torch", marks=pytest.mark.slow)])
def test_a_version_of_each_format_gives_the_verdicts_that_it_gave(number, engine):
    version, then = Version.open(STORED / f"version-{number}"), lines_of(f"verdicts-{number}.jsonl")
    assert json.loads((version.folder / MANIFEST).read_bytes())["format"] == number
    moderator, tolerance = Moderator.load(version.folder), 0.002  # another CPU rounds otherwise
    if engine == "torch":  # as CUDA and a refresh load it
        from madstream.models.engines.cuda import TorchEngine

        moderator, tolerance = (
            Moderator(version, lambda one: TorchEngine(one, "cpu")),
            0.05,
        )
    for old, new in zip(then, moderator.score(line["text"] for line in then), strict=True):
        now = new.model_dump()
        for field in ("label", "flagged", "target"):
            assert now[field] == old[field]
        if "supported" in old:  # before format 3, a language was English or not
            assert all(now[field] == old[field] for field in ("harms", "language", "supported"))
        for field in ("scores", "categories"):
            assert list(now[field]) == list(old[field])
            assert now[field] == pytest.approx(old[field], abs=tolerance)
        assert now["spans"] == [pytest.approx(span, abs=tolerance) for span in old["spans"]]
    assert {line["label"] for line in then} == set(version.manifest.heads.labels)


def test_a_repository_keeps_its_roles_and_history_and_takes_the_next_step(tmp_path):
    for number in (1, 2, 3):
        shutil.copytree(STORED / "version-1", tmp_path / f"mad/{number}")
    shutil.copy(STORED / "repository-1.pbtxt", tmp_path / "mad/config.pbtxt")
    repository = Repository(tmp_path)
    before = listing(repository)
    assert (before.live, before.previous) == (3, 1)
    assert before.candidate == Candidate(version=2, mode="canary", percent=25)
    assert [entry.problem for entry in before.versions] == [None] * 3
    actions = ["publish"] * 3 + ["shadow", "promote", "canary", "prune"]
    assert [(entry.action, entry.user) for entry in before.history] == [(a, "ops") for a in actions]

    assert repository.publish(STORED / f"version-{layout.FORMAT}", smoke_test) == 5  # 4 was pruned
    assert RoleChanger(repository, []).roll_back().candidate is None
    assert listing(repository).history[: len(actions)] == before.history


@pytest.fixture(scope="module")
def records():
    def record(key, value, headers, **rest):
        headers = [(name, text.encode()) for name, text in headers]
        return SimpleNamespace(
            key=key and key.encode(), value=value.encode(), headers=headers, **rest
        )

    return {line["topic"]: record(**line) for line in lines_of("messages-1.jsonl")}


@pytest.mark.parametrize(
    ("topic", "kind"),
    [
        ("labeled", LabeledPost),
        ("flagged", LabeledPost),
        ("spans", PostSpans),
        ("shadow", Comparison),
    ],
)
def test_an_agents_message_keeps_every_field(records, topic, kind):
    value = records[f"posts.{topic}"].value
    assert less_what_was_added(kind.model_validate_json(value).model_dump()) == value


def less_what_was_added(message):
    if "language" in message:
        assert (message.pop("harms"), message.pop("supported")) == ([], True)
        assert (message.pop("action"), message.pop("reasons")) == ("review", [])
        for name in (
            "policy",
            "author",
            "thread",
            "reply_to",
            "community",
            "parts",
            "edited",
            "time",
        ):
            del message[name]
    return encode_json(message)


def test_a_message_that_says_other_is_of_no_supported_language(records):
    value = records["posts.labeled"].value.replace(b'"language":"en"', b'"language":"other"')
    post = LabeledPost.model_validate_json(value)
    assert (post.language, post.supported) == ("other", False)


def test_an_input_a_review_and_a_dead_letter_keep_every_field(records):
    event = TopicFormat(InputSettings(keep="*")).read(records["posts"].value, "")
    labeled = LabeledPost.model_validate_json(records["posts.labeled"].value)
    assert (
        less_what_was_added(
            labeled_post(event, Decision.of(labeled, "review", [], ""), labeled.source)
        )
        == records["posts.labeled"].value
    )
    assert Review.decode(records["posts.reviews"].value).encode() == records["posts.reviews"].value
    letter = DeadLetter.of(records["posts.dead"])
    assert (letter.reason, letter.key, letter.value) == ("missing_text", b"p2", b'{"id":"p2"}')
    assert (letter.source.topic, letter.headers) == ("posts", [("trace", b"abd")])


def test_a_new_store_is_built_from_those_messages(records, tmp_path):
    followed = [records[topic] for topic in WebSettings().followed_topics if topic in records]
    with Store(tmp_path / "store.sqlite") as store:
        store.add(take_in(followed, WebSettings(), 0))
        (row,) = view(store, state="reviewed")["posts"]
        post = views.find(store, row["key"])
    assert (post["id"], post["author"], post["decision"]["label"]) == ("p1", "user_104", "hate")
    assert post["extra"]["likes"] == "12345678901234567890"


@pytest.mark.parametrize("number", range(1, upgrades.FORMAT + 1))
def test_a_store_of_each_format_opens_whole(number, tmp_path):
    with Store(Path(shutil.copy(STORED / f"store-{number}.sqlite", tmp_path))) as store:
        assert ids(store) == ["long", "open", "sample"]
        (done,) = view(store, state="reviewed")["posts"]
        assert views.find(store, done["key"])["decision"] == {
            "label": "hate",
            "reviewer": "other",
            "spans": [{"start": 0, "end": 3}],
        }
        assert ids(store, search="author:will die") == ids(store, search="🙂") == ["open"]
        assert ids(store, category="insult", label="offensive") == ["open"]
        assert "identity_attack" in view(store)["names"]["category"]
        assert store.positions() == {("posts.flagged:x", 0): 3}
        assert figures(store, 60, NOW)["dead"] == {"invalid_json": 1}
        feed(store, "flagged", [labeled("early")])
        assert ids(store, state="reviewed") == ["early", "done"]
