"""Each platform's events, through real Kafka and Triton, to the page; and erasing them."""

import json
import time

import pytest

from benchmarks.audit import records
from benchmarks.platforms import PLATFORMS, plain
from madstream.messages.review import Review
from madstream.ops.standing_reviews import from_topic
from tests.support.pages import MARKS, STATUS, TEXT, press, shows
from tests.support.processes import error_line, wait_for
from tests.support.sites import Site, review
from tests.support.topics import post


def send(pipeline, documents, *flags):
    result = pipeline.command(
        "send", "-", *flags, input="\n".join(map(json.dumps, documents)).encode()
    )
    assert result.returncode == 0, result.stderr


def texts(site, state="open"):
    return sorted(post["text"].removeprefix("@bob ") for post in site.view(state=state)["posts"])


@pytest.mark.parametrize("preset", PLATFORMS)
def test_creates_edits_deletes_and_other_events_reach_the_page(pipeline, preset):
    make, agent = PLATFORMS[preset], pipeline.agent("--preset", preset)
    created = [make("create", n, f"you are an idiot {n}") for n in range(1, 6)]
    changes = [make("edit", 1, "you are a moron"), make("edit", 2, "sorry about that")]
    changes += [make("delete", 3, ""), make("other", 9, ""), make("delete", 4, "")]
    with Site(pipeline, "--sample-percent", 0) as site:
        send(pipeline, created, "--preset", preset)
        assert site.decide(site.wait_for_post('"idiot 4"'), "offensive").status == 200
        doomed = site.wait_for_post('"idiot 3"')
        pipeline.send([*(json.dumps(one).encode() for one in changes), b'{"broken": true}'])
        wait_for(lambda: texts(site) == ["you are a moron", "you are an idiot 5"])
        assert site.wait_for_post("moron")["edited"]
        assert site.decide(doomed, "hate").status == 404
        wait_for(lambda: site.view(state="reviewed")["posts"][0]["fate"] == "deleted")
    pipeline.drain()
    assert [pipeline.count(kind) for kind in ("labeled", "deleted", "dead")] == [7, 2, 1]
    assert [agent.metric(name) for name in ("skipped_events_total", "deletes_total")] == [1, 2]
    assert doomed["id"] in [one.json["id"] for one in pipeline.read("deleted")]
    assert not any(b"example.org" in one.value for one in pipeline.read("labeled"))
    (saved,) = (Review.decode(one.value) for one in records(pipeline.settings, site.reviews_topic))
    assert (saved.author, saved.community) == (doomed["author"], doomed["community"])
    assert [e.text.removeprefix("@bob ") for e in from_topic(pipeline.reviews, pytest.fail)] == [
        "you are an idiot 4"
    ]


def test_erase_forgets_an_author_everywhere_and_loses_no_other_decision(pipeline):
    def stored(site):
        return b"".join(path.read_bytes() for path in site.store.parent.glob(f"{site.store.name}*"))

    def on_topic():
        return [one for one in records(pipeline.settings, site.reviews_topic) if one.value]

    pipeline.agent()
    authors = {
        "annsword": "ann",
        "annsother": "ann",
        "annsold": "ann",
        "bobsword": "bob",
        "bobsgone": "bob",
    }
    send(
        pipeline,
        [plain("create", n, f"you idiot {w}", a) for n, (w, a) in enumerate(authors.items())],
    )
    with Site(pipeline) as site:
        for word in ("annsword", "bobsword", "bobsgone"):
            assert site.decide(site.wait_for_post(word), "offensive").status == 200
        now = time.time()
        others = [review(2, "hate", now, "you idiot annsold"), review(0, "normal", now, "same id")]
        others += [review(7, "hate", now, "later"), review(7, "normal", now - 9, "later")]
        site.produce(site.reviews_topic, others, key=b"7")
        before, revision = on_topic(), site.wait_for_post("bobsword", state="reviewed")["revision"]

        said = pipeline.command("erase", "--author", "ann", "--id", 4).stdout.decode()
        assert f"{site.reviews_topic}: 3." in said
        assert f"{pipeline.topic('labeled')}  7 days" in said
        wait_for(lambda: texts(site, "all") == ["you idiot bobsword"])
        wait_for(lambda: b"anns" not in stored(site) and b"bobsgone" not in stored(site))
        kept = [one for one in before if not (b"anns" in one.value or b"bobsgone" in one.value)]
        assert [(r.key, r.value, r.timestamp) for r in on_topic()] == [
            (r.key, r.value, r.timestamp) for r in kept
        ]
        learnt = {e.text: min(e.labels) for e in from_topic(pipeline.reviews, pytest.fail)}
        assert learnt == {"you idiot bobsword": "offensive", "same id": "normal", "later": "hate"}

        send(pipeline, [plain("create", 9, "you idiot again", "ann")])
        site.wait_for_post("again")
        assert site.wait_for_post("bobsword", state="reviewed")["revision"] == revision
    with Site(pipeline) as rebuilt:
        wait_for(lambda: texts(rebuilt, "all") == ["you idiot again", "you idiot bobsword"])
        assert (texts(rebuilt), b"anns" in stored(rebuilt)) == (["you idiot again"], False)
    assert "say what to erase" in error_line(pipeline.command("erase"))


def test_enter_upholds_a_term_and_a_harm_and_saves_neither_as_harmless(site, visit):
    site.pipeline.send([post("by-term", "Ask me about free crypto later, upholdme")])
    site.wait_for_post("upholdme")
    page = visit("upholdme")
    shows(page, MARKS, "free crypto")
    shows(page, "#post .facts", "always_flag: “free crypto”")
    site.flag("by-term-only", "now buy upholdterm", 0.02, flagged=True, reasons=[{"rule": "own"}])
    harm = {"categories": {"self_harm": 0.9}, "harms": ["self_harm"], "flagged": True}
    site.flag("by-harm", "goodbye upholdharm", 0.02, **harm)
    for word, name, saved in [
        ("upholdterm", "by-term-only", ("offensive", ["own"], False)),
        ("upholdharm", "by-harm", ("normal", ["self_harm"], False)),
    ]:
        shows(page := visit(word), TEXT, word)
        press(page, "Enter")
        shows(page, STATUS, "upheld")
        assert [(one.label, one.upheld, one.learn) for one in site.reviews_of(name)] == [saved]


def test_a_moderator_marks_words_in_readable_text_and_sees_a_deleted_post_leave(site, visit):
    sent = '<p>markupword <img src=x onerror="alert(1)"><b>idiot</b> &lt;i&gt;</p>'
    part = {"path": "content", "markup": "html", "start": 0, "end": len(sent)}
    parts = [part | {"start_utf16": 0, "end_utf16": len(sent)}]
    site.flag("markup", sent, parts=parts, edited=True)
    shows(page := visit("markupword"), TEXT, "markupword idiot <i>")
    shows(page, "#post .tags", "edited")
    press(page, "e", "ArrowLeft", "Space", "2")
    shows(page, STATUS, "saved as offensive")
    (saved,) = site.reviews_of("markup")
    assert (saved.text, saved.as_shown()) == (sent, ("markupword idiot <i>", ((0, 16),)))

    site.flag("leaving", "leavingword idiot", source=None)
    shows(page := visit("leavingword"), TEXT, "leavingword")
    site.pipeline.send([json.dumps(plain("delete", "leaving", "")).encode()])
    shows(page, STATUS, "has left the queue")
