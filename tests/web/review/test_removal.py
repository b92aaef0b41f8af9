"""What the store does with edits, deletes, erasures and actions, with no server."""

from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from madstream.messages.erasure import Erasure, author_digest, id_digest
from madstream.messages.event import bare_post
from madstream.web.review.overview import figures
from madstream.web.review.store import views
from madstream.web.review.store.database import Store
from tests.support.sites import labeled, review
from tests.support.stores import NOW, at, deleted, feed, ids, view


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "store.sqlite") as opened:
        yield opened


def test_the_queue_holds_the_last_text_in_whatever_order_the_topics_are_read(store):
    runs = count()
    steps = st.sampled_from(["first idiot", "second idiot", "harmless", "delete"])

    @given(st.lists(steps, min_size=1, max_size=5), st.randoms(use_true_random=False))
    @settings(max_examples=150)
    def check(history, rng):
        name, topics = f"run{next(runs)}", {"flagged": [], "labeled": [], "deleted": []}
        for offset, text in enumerate(history):
            facts = {"source": at(offset), "edited": offset > 0 and history[offset - 1] != "delete"}
            if text == "delete":
                topics["deleted"].append(deleted(name, at(offset)))
            else:
                message = labeled(name, text, 0.9 * ("idiot" in text), **facts)
                topics["labeled"].append(message)
                topics["flagged"] += [message] * ("idiot" in text) * rng.randint(1, 2)
        while waiting := [kind for kind in topics if topics[kind]]:
            feed(store, kind := rng.choice(waiting), [topics[kind].pop(0)])
        shown = [post["text"] for post in view(store, search=name, state="all")["posts"]]
        assert shown == history[-1:] * ("idiot" in history[-1])

    check()
    assert view(store)["counts"]["open"] == len(ids(store))


def test_across_partitions_the_platforms_time_decides_and_without_one_the_delete(store):
    feed(store, "deleted", [deleted(name, at(0, 1), 100) for name in ("old", "new", "undated")])
    times = {"old": 99, "new": 101, "undated": None}
    feed(store, "flagged", [labeled(name, source=at(5), time=time) for name, time in times.items()])
    assert ids(store) == ["new"]


def test_a_decision_outlives_a_delete_or_an_edit_until_it_is_withdrawn(store):
    feed(store, "flagged", [labeled(1), labeled(2)])
    feed(store, "reviews", [review(1, "hate", NOW), review(2, "hate", NOW)])
    feed(store, "deleted", [deleted(1, at(1))])
    feed(store, "flagged", [labeled(2, "another idiot", edited=True, source=at(2))])
    assert [
        (post["id"], post["fate"], post["edited"]) for post in view(store, state="all")["posts"]
    ] == [
        ("2", None, True),
        ("2", "replaced", False),
        ("1", "deleted", False),
    ]
    feed(store, "reviews", [review(1, None, NOW + 1)])
    assert ids(store, state="all") == ["2", "2"]


def test_an_erasure_leaves_no_word_in_the_file_and_spares_later_posts(store, tmp_path):
    def posts(*names, **fields):
        return [labeled(name, f"idiot secret{name}", author=name[0], **fields) for name in names]

    feed(store, "flagged", posts("a1", "a2", "b1", "b2"))
    feed(
        store,
        "reviews",
        [review(name, "hate", NOW, f"idiot secret{name}") for name in ("a1", "b1")],
    )
    erasure = Erasure(
        digests=[author_digest("a"), id_digest("b2")], time=NOW + 1, ends={"posts:0": 5}
    )
    feed(store, "reviews.erasures", [erasure.model_dump_json().encode()], horizon=2 * NOW)
    feed(store, "flagged", posts("a1"))
    feed(store, "flagged", [*posts("a3", source=at(4)), *posts("a4", source=at(5))], time=NOW + 9)
    assert (ids(store), ids(store, state="reviewed")) == (["a4"], ["b1"])
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert [
        name for name in ("a1", "a2", "a3", "b1", "b2") if f"secret{name}".encode() in stored
    ] == ["b1"]


def test_danger_leads_the_queue_a_term_is_not_last_and_swearing_stays_out(store):
    term = {"rule": "always_flag", "term": "buy", "start": 4, "end": 7}
    quiet = {"abuse": 0.02, "flagged": True}
    posts = [
        labeled("swearing", action="mark"),
        labeled("insult"),
        labeled("hate", abuse=1, hate=1, action="hide"),
        labeled("term", "now buy", reasons=[term], **quiet),
        labeled("self-harm", categories={"self_harm": 0.6}, harms=["self_harm"], **quiet),
        labeled("threat", abuse=0.6, categories={"threat": 0.55}),
    ]
    feed(store, "flagged", posts)
    assert ids(store) == ["self-harm", "threat", "hate", "term", "insult"]
    assert (ids(store, kind="marked"), ids(store, kind="hidden")) == (["swearing"], ["hate"])
    assert view(store)["counts"] == {"open": 5, "samples": 0, "marked": 1, "reviewed": 0}
    (row,) = view(store, search="rule:always_flag")["posts"]
    assert row["spans"] == [{"start": 4, "end": 7, "term": "buy"}]

    feed(store, "reviews", [review("self-harm", "normal", NOW, upheld=["self_harm"])])
    (agreement,) = figures(store, 60, NOW)["agreement"]
    assert (agreement["same_label"], agreement["flags_upheld"]) == (1, 1)


def test_markup_is_shown_and_searched_as_text_with_the_spans_in_their_places(store):
    sent = "<p>an <b>idiot</b> &amp; a fool</p>"
    feed(store, "flagged", [labeled(1, sent, parts=bare_post("1", sent, "html").parts)])
    (row,) = view(store, search='"an idiot"')["posts"]
    assert (row["text"], row["spans"]) == (
        "an idiot & a fool",
        [{"start": 3, "end": 8, "score": 1}],
    )
    feed(store, "reviews", [review(1, "hate", NOW, sent, spans=[{"start": 27, "end": 31}])])
    assert views.find(store, row["key"])["decision"]["spans"] == [{"start": 13, "end": 17}]


def test_a_review_may_have_fields_of_its_own_under_the_new_names(store):
    feed(store, "flagged", [labeled(1)])
    feed(store, "reviews", [review(1, "hate", NOW, author={"id": 1}, parts=3, upheld=True)])
    assert ids(store, state="reviewed") == ["1"]
