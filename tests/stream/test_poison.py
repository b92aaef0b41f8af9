"""A post that no model scores costs no other, and still reaches a moderator."""

import json

import pytest

from benchmarks.rig import CRASH, HANG, POISON, fragile_repository
from madstream.messages.text import MAX_CHARACTERS
from madstream.ops import standing_reviews
from madstream.ops.local.processes import free_port
from tests.support.processes import Background, wait_for
from tests.support.sites import Site
from tests.support.topics import post


@pytest.mark.parametrize("poison", [CRASH, HANG], ids=["crash", "hang"])
def test_a_post_that_takes_triton_down_is_isolated(pipeline, tmp_path, poison):
    port, repository = free_port(), fragile_repository(tmp_path / "repository")
    (repository / "impatient").touch()
    options = ["--repo", repository, "--triton-port", port, "--instances", 1]
    texts = [poison if number == 17 else "Thanks, that fixed it." for number in range(60)]
    pipeline.send([post(n, text) for n, text in enumerate(texts)], partition=0)
    with Background(tmp_path / "triton.log", "triton", *options) as triton:
        agent = pipeline.agent("--triton", f"127.0.0.1:{port}")
        wait_for(pipeline.committed, 200)
        pipeline.drain()
        assert "Triton crashed, and starts again" in triton.output
    assert [int(r.json["id"]) for r in pipeline.read("labeled")] == [*range(17), *range(18, 60)]
    (letter,) = pipeline.read("dead")
    assert (letter.json["id"], dict(letter.headers)["madstream.reason"]) == ("17", b"model_failed")
    assert ("in score_or_raise" in triton.output) == (poison == HANG)
    assert poison not in agent.output + triton.output


def test_a_post_with_no_verdict_is_reviewed_as_unscored_and_never_learnt(pipeline, fragile):
    fragile.start()
    padded = "you idiot".rjust(MAX_CHARACTERS + 1)
    events = [
        {"post": {"key": "padded", "body": padded}, "author": "u17"},
        {"post": {"key": "poison", "body": POISON}},
        {
            "post": {"key": "hidden", "body": "you clown"},
            "email": "kim@example.com",
            "deep": json.loads("[" * 101 + "]" * 101),
        },
        {"no": "post"},
    ]
    pipeline.send([json.dumps(event).encode() for event in events], partition=0)
    pipeline.agent("--triton", fragile.address, "--text-path", "post.body", "--id-path", "post.key")
    pipeline.drain()
    with Site(pipeline) as site:
        wait_for(lambda: sum(site.call("/review/overview").json["dead"].values()) == 4)
        long, failed, deep = site.view(kind="unscored")["posts"]
        assert site.view()["counts"] == {"open": 3, "samples": 0, "marked": 0, "reviewed": 0}
        assert (failed["id"], failed["text"], failed["unscored"]) == (
            "poison",
            POISON,
            "model_failed",
        )
        assert (deep["id"], deep["text"]) == ("hidden", "you clown")
        assert b"kim@" not in site.call(f"/review/posts/{deep['key']}").body
        whole = site.call(f"/review/posts/{long['key']}").json
        assert (whole["id"], whole["text"], whole["author"]) == ("padded", padded, "u17")

        assert site.decide(long, "offensive").status == 200
        (review,) = site.reviews_of("padded")
        assert (review.text, review.label, review.learn) == (padded, "offensive", False)
        assert standing_reviews.from_topic(pipeline.reviews, pytest.fail) == []
        assert site.call("/review/overview").json["agreement"] == []
        assert b"text_too_long" in site.call("/review/export.csv?state=all").body
