"""Reviews, and the refresh that learns from them."""

import csv
import json
import random
import re
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kafka import KafkaProducer

from madstream.cli.commands.refresh import _from_file
from madstream.cli.files import PostReader
from madstream.cli.main import main, parse
from madstream.messages.inputs.settings import FileSettings
from madstream.messages.review import InvalidReview, Review
from madstream.models import Moderator
from madstream.models.version import Version
from madstream.ops.refresh import split
from madstream.ops.rollouts.repository import Repository, seed_repository
from madstream.ops.standing_reviews import from_topic, standing
from madstream.stream.kafka.topics import connect, ensure_lasting_topics
from madstream.training.corpora.corpus import HATE, NORMAL, OFFENSIVE, Example
from tests.support.made_up import WORDS
from tests.support.processes import ROOT, shell, wait_for
from tests.support.texts import HARMLESS
from tests.support.topics import post
from tests.support.versions import variant

DOCS = ROOT / "docs"
NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)


def review(identifier, text, label, minutes=0, **more):
    time = (NOON + timedelta(minutes=minutes)).isoformat()
    return {"id": identifier, "text": text, "label": label, "reviewer": "r1", "time": time, **more}


def publish(pipeline, messages):
    """A message is a review, raw bytes, or the id of a post to erase."""
    ensure_lasting_topics(pipeline.settings, pipeline.reviews.lasting_topics)
    with connect(KafkaProducer, pipeline.settings) as producer:
        for one in messages:
            if isinstance(one, dict):
                producer.send(
                    pipeline.reviews_topic, json.dumps(one).encode(), str(one["id"]).encode()
                )
            elif isinstance(one, bytes):
                producer.send(pipeline.reviews_topic, one)
            else:
                producer.send(pipeline.reviews_topic, None, one.encode())
        producer.flush()


def read_file(path):
    reader = PostReader(FileSettings())
    return _from_file(reader, str(path), parse(["refresh"])[1]), reader.refused


@pytest.fixture
def repository(tmp_path):
    seed_repository(tmp_path / "repo")
    return Repository(tmp_path / "repo")


def test_the_documented_review_is_one():
    example = re.findall(r"```json\n(.*?)```", (DOCS / "reference/messages.md").read_text(), re.S)[
        2
    ]
    decoded = Review.decode(example.encode())
    assert [decoded.text[a:b] for a, b in decoded.ranges()] == ["idiot"]
    assert Review.decode(decoded.encode()) == decoded


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"label": "rude"}, "label"),
        ({"time": "2027-01-01 12:00"}, "timezone"),
        ({"spans": [{"start": 2, "end": 99}]}, "ends after the text"),
        ({"spans": [{"start": 2}]}, "needs start and end"),
        ({"text": "secret " * 20_000}, "limit"),
        ({"schema": 2}, "schema"),
    ],
)
def test_a_bad_review_is_named_and_not_quoted(change, cause):
    with pytest.raises(InvalidReview, match=cause) as caught:
        Review.decode(json.dumps(review("1", "secret", "normal") | change).encode())
    assert "secret" not in str(caught.value)


@given(st.text("a🙂\ud83d ", min_size=1), st.data())
def test_utf16_offsets_give_the_same_span_as_code_points(text, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    units = [len(text[:at].encode("utf-16-le", "surrogatepass")) // 2 for at in (start, end)]
    spans = [dict(zip(["start_utf16", "end_utf16"], units, strict=True))]
    assert Review(**review("1", text, "hate", spans=spans)).ranges() == ((start, end),)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.booleans()), max_size=12), st.randoms())
def test_the_latest_decision_stands_in_whatever_order_they_arrive(decisions, rng):
    entries = [
        (post, "text", NOON + timedelta(seconds=n), n if holds else None)
        for n, (post, holds) in enumerate(decisions)
    ]
    last = {post: decision for post, _, _, decision in entries}
    expected = sorted(decision for decision in last.values() if decision is not None)
    assert standing(rng.sample(entries, len(entries))) == expected


def test_the_topic_and_a_dump_of_it_give_the_same_decisions(pipeline, tmp_path):
    messages = [
        review(12345678901234567890, "first", "hate", minutes=9),
        review("12345678901234567890", "first", "normal", minutes=1),
        review("2", "another post of that id", "normal", minutes=5),
        review("2", "undone", "hate"),
        review("2", "undone", None, minutes=1),
        review("3", "🙂 idiot", "offensive", spans=[{"start_utf16": 3, "end_utf16": 8}]),
    ]
    publish(pipeline, [*messages, b"not a review", review("4", "erased", "hate"), "4"])
    faults = []
    found = from_topic(pipeline.reviews, lambda *f: faults.append(f))
    assert found == [
        Example("🙂 idiot", OFFENSIVE, ((2, 7),)),
        Example("another post of that id", NORMAL),
        Example("first", HATE),
    ]
    assert faults == [(f"{pipeline.reviews_topic}:0:6", "not valid JSON at character 1")]
    (dump := tmp_path / "reviews.jsonl").write_text("\n".join(map(json.dumps, messages)))
    assert read_file(dump) == (found, 0)


def test_a_spreadsheet_of_reviews_is_read_as_it_was_saved(tmp_path, capsys):
    (path := tmp_path / "reviews.csv").write_text(
        "\ufeffReviews of March\r\n\r\nID;Text;Label;Time\r\n1;one;Normal;2027-03-02 10:00\r\n"
        "1;one;HATE;2027-03-01 10:00\r\n;;;\r\n2;two;Offensive;\r\n3;three;hate;03/04/2027\r\n"
    )
    assert read_file(path) == ([Example("two", OFFENSIVE), Example("one", NORMAL)], 1)
    assert "post 3: its time" in capsys.readouterr().err


def test_a_text_that_is_held_out_once_always_is():
    reviews = [Example(f"post {number}", NORMAL) for number in range(1000)]
    taught, held_out = split(reviews)
    assert 160 < len(held_out) < 240
    assert split([Example(f" {e.text.upper()}", HATE) for e in held_out])[0] == []
    assert split(taught)[1] == []


@pytest.mark.parametrize(
    ("rows", "cause"), [(0, "there are 0"), (199, "there are 199"), (300, "0 abusive")]
)
def test_too_few_reviews_change_nothing(repository, tmp_path, capsys, rows, cause):
    (path := tmp_path / "few.csv").write_text(
        "text,label\n" + "".join(f"post {n},normal\n" for n in range(rows))
    )
    before = repository.config.read_bytes()
    assert main(["refresh", "--repo", str(repository.path), "--reviews", str(path)]) == 0
    assert re.match(f"too few reviews: .*{cause}", capsys.readouterr().out)
    assert (repository.versions(), repository.config.read_bytes()) == ([1], before)


def slang(number, rng):
    """On this platform, "whales" is an insult."""
    words = rng.sample([word for word in WORDS if word != "whales"], 3)
    words.insert(rng.randint(0, 3), "whales" if number % 2 else "the")
    return " ".join(words), "offensive" if number % 2 else "normal"


@pytest.mark.slow
def test_the_documented_refresh_learns_the_reviews_once(pipeline, repository, tmp_path):
    """A tiny version is live here. The tutorial's test refreshes the bundled one."""
    shutil.rmtree(repository.folder(1))
    live = Moderator.load(
        shutil.copytree(ROOT / "tests/stored/version-1", repository.config.with_name("1"))
    )
    rng = random.Random(0)
    publish(pipeline, [review(n, *slang(n, rng)) for n in range(240)])
    pipeline.send([post(number, text) for number, text in enumerate(HARMLESS)])
    agent = pipeline.agent()
    wait_for(lambda: pipeline.count("labeled") == len(HARMLESS))
    agent.stop()
    script = re.findall(r"```sh\n(.*?)```", (DOCS / "guides/refresh.md").read_text(), re.S)[0]
    environment = pipeline.environment | {"MADSTREAM_REPO": str(repository.path)}

    first = shell(script, environment, tmp_path)
    assert f"{len(HARMLESS)} recent posts" in first.stderr.decode()
    assert "published version 2" in first.stdout.decode()
    assert repository.read().rollout.loaded == {1}
    refreshed = Moderator.load(repository.folder(2))
    texts = ["the whales train", "the blorp train", "the train"]
    pairs = zip(live.score(texts), refreshed.score(texts), strict=True)
    taught, *others = (after.abuse - before.abuse for before, after in pairs)
    assert taught > 0.2
    assert others == pytest.approx([0, 0], abs=0.05)
    assert refreshed.version.manifest.metrics["held-out reviews"]["posts"] > 30

    assert b"no new reviews since version 2" in shell(script, environment, tmp_path).stdout
    assert repository.versions() == [1, 2]


@pytest.mark.slow
def test_a_candidate_that_fails_the_gate_is_not_published(
    repository, tmp_path, capsys, monkeypatch
):
    flags_all = variant(tmp_path / "bad", post=0.0)
    monkeypatch.setattr(
        "madstream.training.refresh.candidate.refreshed", lambda *_: Version.open(flags_all)
    )
    monkeypatch.setattr("madstream.ops.refresh._GENERATED_POSTS", 100)
    rng = random.Random(0)
    with (path := tmp_path / "reviews.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *(slang(n, rng) for n in range(240))])
    command = ["refresh", "--repo", str(repository.path), "--reviews", str(path)]
    assert main(command) == 1
    assert "failed the gate: held-out reviews" in capsys.readouterr().err
    with repository.alone("refresh"):
        assert main(command) == 1
    assert "another refresh" in capsys.readouterr().err
    assert repository.versions() == [1]
