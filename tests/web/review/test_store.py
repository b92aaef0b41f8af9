"""The store and its views, with no server."""

import csv
import io
import json
import re
import sqlite3
import stat
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from madstream.models import MadstreamError
from madstream.web.review.claims import Claims
from madstream.web.review.export import inert
from madstream.web.review.overview import figures
from madstream.web.review.store import views
from madstream.web.review.store.database import Store
from madstream.web.review.store.entries import excerpt
from madstream.web.review.store.intake import take_in
from madstream.web.review.store.upgrades import FORMAT
from madstream.web.settings import WebSettings
from tests.support.sites import labeled, letter_headers, review
from tests.support.stores import NOW, export, feed, ids, view
from tests.support.texts import any_text


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "a ?#% folder" / "store.sqlite") as opened:
        yield opened


def test_the_worst_post_is_first_and_the_oldest_among_equals(store):
    threat = {"insult": 0, "threat": 0.9, "profanity": 0, "identity_attack": 0}
    feed(store, "flagged", [labeled("mild", abuse=0.6), labeled("rude", abuse=0.99)])
    feed(store, "flagged", [labeled("hate", hate=0.8), labeled("threat", categories=threat)])
    feed(store, "flagged", [labeled("as rude", abuse=0.99)])
    assert ids(store) == ["threat", "hate", "rude", "as rude", "mild"]
    assert ids(store, limit=2) == ["threat", "hate"]
    assert (view(store, limit=4)["more"], view(store, limit=5)["more"]) == (True, False)


def test_danger_to_life_comes_before_an_insult_and_spam_after_it(store):
    def harmful(name):
        return labeled(name, abuse=0.02, flagged=True, categories={name: 0.9}, harms=[name])

    feed(store, "flagged", [harmful("spam"), labeled("rude", abuse=0.99), harmful("self_harm")])
    assert ids(store) == ["self_harm", "rude", "spam"]
    assert ids(store, category="spam") == ["spam"]


def test_a_duplicate_shows_once_and_an_edit_shows_again(store):
    resent = {"topic": "posts", "partition": 1, "offset": 9}
    feed(store, "flagged", [labeled(1), labeled(1)])
    feed(store, "reviews", [review(1, "offensive", NOW)])
    feed(store, "flagged", [labeled(1), labeled(1, source=resent), labeled(1, "an edited idiot")])
    assert [post["text"] for post in view(store)["posts"]] == ["an edited idiot"]
    assert view(store)["counts"] == {"open": 1, "samples": 0, "marked": 0, "reviewed": 1}


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"label": "hate"}, ["b"]),
        ({"category": "identity_attack"}, ["b"]),
        ({"target": "individual"}, ["a"]),
        ({"version": 2}, ["b"]),
        ({"kind": "sample"}, ["c"]),
        ({"kind": "flagged"}, ["b", "a"]),
        ({"search": "IDIOT"}, ["b", "a"]),
        ({"search": "cafe idiot"}, ["a"]),
        ({"search": "🙂"}, ["a"]),
        ({"search": "don't"}, ["c"]),
        ({"search": " b "}, ["b"]),
        ({"search": "author:9007199254740993"}, ["a"]),
        ({"search": "idiot", "label": "offensive", "version": 2}, []),
        ({"search": "label:hate"}, []),
        ({"search": 'idiot" OR "know'}, []),
        ({"search": "*"}, []),
    ],
)
def test_filters_and_search(store, filters, expected):
    author = {"author": {"id": 2**53 + 1}}
    feed(store, "flagged", [labeled("a", "🙂 The Café idiot", extra=author)])
    feed(store, "flagged", [labeled("b", "those idiots", hate=0.8, version=2, target="group")])
    feed(store, "labeled", [labeled("c", "I don't know", abuse=0.4)], sample_percent=100)
    assert ids(store, **filters) == expected


def test_any_text_is_kept_as_it_is_and_found_by_its_own_words(store):
    numbers = count()

    @given(any_text)
    @settings(max_examples=60)
    def check(text):
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        name = f"n{next(numbers)}"
        feed(store, "flagged", [labeled(name, f"{name} {text}")])
        # A query is UTF-8, and so has no half of an emoji.
        search = f"{name} {text}".encode("utf-8", "replace").decode()[:300]
        (post,) = view(store, search=search.rpartition(" ")[0])["posts"]
        assert views.find(store, post["key"])["text"] == f"{name} {text}"

    check()


@given(st.integers(0, 600), st.integers(1, 400), st.integers(0, 600))
def test_an_excerpt_opens_at_the_first_span(before, length, after):
    text = "🙂" * before + "x" * length + "." * after
    card = excerpt({"id": "1", "text": text, "spans": [{"start": before, "end": before + length}]})
    (span,) = card["spans"]
    assert span["start"] <= 41
    assert card["text"][span["start"] : span["end"]] == "x" * card["text"].count("x") != ""
    assert len(card["text"]) <= 242


def test_a_share_of_the_posts_near_the_threshold_is_sampled(store):
    near = [labeled(f"near-{n}", abuse=0.4, extra={"flagged": True}) for n in range(1000)]
    far = [labeled(f"far-{n}", abuse=0.1) for n in range(1000)]
    feed(store, "labeled", [*near, *far, labeled("flagged")])
    assert 70 < len(ids(store)) < 130
    assert all(name.startswith("near") for name in ids(store))
    assert [figures(store, 60, NOW)[name] for name in ("posts", "flagged")] == [2001, 1]


def test_a_moderator_who_works_from_the_top_of_a_backlog_meets_the_samples(store):
    feed(store, "flagged", [labeled(n) for n in range(100)])
    feed(store, "labeled", [labeled(f"s{n}", abuse=0.4) for n in range(9)], sample_percent=100)
    for _ in range(30):
        feed(store, "reviews", [review(ids(store, limit=1)[0], "offensive", NOW)])
    assert ids(store, state="reviewed", kind="sample") == ["s2", "s1", "s0"]


EVENTS = st.tuples(
    st.sampled_from("ab"),
    st.sampled_from(["post", "normal", "hate", None]),
    st.integers(NOW, NOW + 2),
)


def test_the_latest_decision_stands_in_any_order_of_arrival(store):
    runs = count()

    @given(st.lists(EVENTS, max_size=8))
    @settings(max_examples=60)
    def check(events):
        run, standing = f"run{next(runs)}", {}
        for name, what, time in [*events, ("a", "post", 0), ("b", "post", 0)]:
            if what == "post":
                feed(store, "flagged", [labeled(name, run)])
            else:
                feed(store, "reviews", [review(name, what, time, run)])
                if time >= standing.get(name, (0,))[0]:
                    standing[name] = time, what
        expected = {name: label for name, (_, label) in standing.items() if label}
        reviewed = view(store, state="reviewed", search=run)["posts"]
        assert {post["id"]: post["decision"]["label"] for post in reviewed} == expected
        assert set(ids(store, search=run)) == {"a", "b"} - expected.keys()

    check()
    counts = view(store)["counts"]
    assert [counts[state] for state in ("open", "reviewed")] == [
        len(ids(store, state=state)) for state in ("open", "reviewed")
    ]


def test_a_tombstone_withdraws(store):
    feed(store, "flagged", [labeled(1), labeled(2)])
    feed(store, "reviews", [review(1, "hate", NOW), review(2, "hate", NOW)])
    feed(store, "reviews", [None], key=b"1")
    assert (ids(store), ids(store, state="reviewed")) == (["1"], ["2"])


def test_a_message_that_makes_no_sense_is_counted_and_stops_nothing(store):
    junk = [b"", b"\xff", b"[]", b"[" * 100_000, b'{"schema":1}', labeled(1, schema=2)]
    feed(store, "flagged", [*junk, labeled(2, abuse=7), None, labeled("good")])
    feed(store, "labeled", junk[:2])
    feed(store, "reviews", [*junk, review("good", "hate", NOW, spans=[{"start": 0, "end": 99}])])
    assert ids(store) == ["good"]
    assert figures(store, 60, NOW)["unreadable"] == 16


def test_the_overview_counts_traffic_and_agreement_by_version(store):
    feed(store, "labeled", [labeled(1), labeled(2, abuse=0)], time=NOW - 600)
    feed(store, "labeled", [labeled(3, abuse=0)] * 6, time=NOW - 7200)
    feed(store, "labeled", [labeled("s", abuse=0.4, version=2)] * 30, sample_percent=100)
    feed(store, "dead", [b"{"], headers=letter_headers("invalid_json"))
    feed(store, "flagged", [labeled("a"), labeled("b"), labeled("c"), labeled("d", version=2)])
    verdicts = {"a": "offensive", "b": "hate", "c": "normal", "s": "hate"}
    feed(store, "reviews", [review(name, label, NOW) for name, label in verdicts.items()])

    hour = figures(store, 60, NOW)
    assert (hour["posts"], hour["flagged"], hour["per_second"]) == (32, 1, 0.5)
    assert hour["points"][-11] == {"time": NOW - 600, "posts": 2, "flagged": 1}
    assert hour["dead"] == {"invalid_json": 1}
    assert figures(store, 1440, NOW)["posts"] == 38
    names = ["version", "reviewed", "same_label", "flags", "flags_upheld", "samples_abusive"]
    assert [[one[name] for name in names] for one in hour["agreement"]] == [
        [2, 1, 0, 0, 0, 1],
        [1, 3, 1, 3, 2, 0],
    ]


def test_what_is_past_the_retention_leaves_every_view(store):
    feed(store, "flagged", [labeled(n) for n in range(1500)], time=NOW - 200)
    feed(store, "reviews", [review(1, "hate", NOW), review("new", "hate", NOW)], time=NOW - 200)
    feed(store, "flagged", [labeled("new")])
    assert [store.expire(NOW - 100), store.expire(NOW - 100)] == [True, False]
    feed(store, "flagged", [labeled("late")], time=NOW - 200, horizon=NOW - 100)
    assert ids(store, state="all", search="idiot") == ["new"]
    assert view(store)["counts"] == {"open": 0, "samples": 0, "marked": 0, "reviewed": 1}
    with store.reading() as db:
        for table in ("decisions", "search('idiot')"):
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone() == (1,)


def test_a_store_is_private_and_is_refused_rather_than_misread(tmp_path):
    path = tmp_path / "store.sqlite"
    with Store(path) as store:
        feed(store, "flagged", [labeled(1)])
        assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}
        store.belong_to("one cluster")
        with pytest.raises(MadstreamError, match="another review page"):
            Store(path)
    with Store(path) as store:
        assert ids(store) == ["1"]
        with pytest.raises(MadstreamError, match="holds one cluster, not another"):
            store.belong_to("another")
    for pragma, cause in [
        (f"user_version = {FORMAT + 1}", "upgrade madstream"),
        ("application_id = 0", "another program's"),
    ]:
        with closing(sqlite3.connect(path)) as db:
            db.execute(f"PRAGMA {pragma}")
        with pytest.raises(MadstreamError, match=cause):
            Store(path)
    path.write_text("somebody's notes, and no database" * 10)
    with pytest.raises(MadstreamError, match="not a database"):
        Store(path)
    assert path.read_text().startswith("somebody's notes")


def table(pieces):
    return list(csv.DictReader(io.StringIO(b"".join(pieces).decode("utf-8-sig"), newline="")))


def test_an_export_has_each_post_once_while_others_decide(store):
    feed(store, "flagged", [labeled(n) for n in range(4200)])
    pieces = export(store)
    begun = [next(pieces), next(pieces)]
    feed(store, "reviews", [review(n, "hate", NOW) for n in (0, 1, 4199)])
    assert [row["id"] for row in table([*begun, *pieces])] == [str(n) for n in range(4200)]


def test_every_field_is_kept_found_and_exported_or_else_counted(store):
    fields = {"user": {"name": "=will"}} | {f"f{n}": f"v{n}" for n in range(1100)}
    feed(store, "flagged", [labeled("a", extra=fields), labeled("b", extra={"f1": "w" * 900})])
    (row,) = view(store, search="f900:v900")["posts"]
    assert (row["author"], views.find(store, row["key"])["fields_left_out"]) == ("=will", 101)
    a, b = table(export(store))
    assert (a["author"], a["extra.f60"], b["extra.f1"]) == ("'=will", "v60", "w" * 900)
    assert (json.loads(a["extra"])["f900"], b["extra"]) == ("v900", "")


POSTS = {
    "by-will": ("you should die", {"author": "Will", "likes": 3}),
    "will": ("they will be dying in the news", {"author": "ana", "likes": 17}),
    "died": ("the new community died, hated by 17", {"by": {"full name": "Will Smith"}}),
    "hat": ("a hat for communism, see http://ex.org at 12:30", {"tags": ["x", "y"]}),
    "zh": ("你这个白痴去死吧", {}),
    "ko": ("너는 바보야 🇫🇷🇩🇪", {}),
    "th": ("แกมันโง่จริงๆ", {}),
    "hi": ("काम करो", {}),
    "ru": ("Мой ИДИОТЫ", {}),
    "ar": ("أنتَ غَبي", {}),
}


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        ("author:will", "by-will"),
        ("AUTHOR:WILL die", "by-will"),
        ("author:will news", ""),
        ('full_name:"will smith" community', "died"),
        ("by.full_name:will", ""),
        ("tags:y", "hat"),
        ("will", "will"),
        ("17", "died"),
        ("likes:17", "will"),
        ("id:zh", "zh"),
        ("die", "by-will will died"),
        ('"die"', "by-will"),
        ("communism", "hat"),
        ("communi*", "died hat"),
        ("news", "will"),
        ("new", "died"),
        ("hat", "hat"),
        ("hate", "died"),
        ('"should die"', "by-will"),
        ('"die should"', ""),
        ("“should die” you", "by-will"),
        ("http://ex.org 12:30", "hat"),
        ("白痴", "zh"),
        ("痴白", ""),
        ("바보", "ko"),
        ("🇩🇪", "ko"),
        ("🇷🇩", ""),
        ("โง่", "th"),
        ("काम", "hi"),
        ("कम", ""),
        ("идиот*", "ru"),
        ("мои", ""),
        ("غبي", "ar"),
    ],
)
def test_a_search_finds_words_phrases_and_fields_in_any_script(store, search, expected):
    feed(store, "flagged", [labeled(n, text, extra=extra) for n, (text, extra) in POSTS.items()])
    assert ids(store, search=search) == expected.split()
    assert view(store, limit=1, search=search)["matches"] == len(expected.split())


def test_no_search_is_an_error(store):
    @given(st.text('ab:"* .(-白“', max_size=12))
    def check(search):
        assert ids(store, search=search) == []

    check()


def test_an_export_has_every_post_whole_and_in_order(store):
    long = 'a, "b"\n' * 10_000 + "idiot"
    feed(store, "flagged", [labeled("=1", long, abuse=1), *(labeled(n) for n in range(1100))])
    overlapping = [{"start": 1, "end": 3}, {"start": 0, "end": 2}]
    feed(store, "reviews", [review(0, "hate", NOW, spans=overlapping, reviewer="@x")])
    first, *middle, last = table(export(store))
    assert (first["id"], first["text"], first["spans"]) == ("'=1", long, "idiot")
    assert [row["id"] for row in middle] == [str(n) for n in range(1, 1100)]
    assert (last["review_label"], last["review_spans"], last["reviewer"]) == ("hate", "you", "'@x")


@given(st.lists(st.sampled_from([*'=+-@＝;\t\r\n ",a\x00\ud83d\xa0'])).map("".join))
def test_no_cell_starts_a_formula_wherever_a_spreadsheet_splits(text):
    for cell in re.split(r"[;\t\r\n]", inert(text)):
        assert not cell.lstrip(' "\xa0\x00').startswith(tuple("=+-@＝"))
    assert len(inert(text).replace("'", "").encode().decode()) == len(text)


def test_a_claim_holds_until_it_is_moved_taken_or_left_to_lapse():
    now = 0
    claims = Claims(lambda: now)
    assert claims.take("post", "tab 1", "ana") is None
    assert claims.take("post", "tab 2", "ben") == "ana"
    assert claims.take("post", "tab 2", "ben", force=True) is None
    assert claims.rival("post", "tab 1") == "ben"
    claims.take("other", "tab 2", "ben")
    assert (claims.rival("post", "tab 1"), claims.rival("other", "tab 1")) == (None, "ben")
    now = 31
    assert claims.rival("other", "tab 1") is None


def test_a_flag_replaces_the_sample_of_its_post_and_never_the_reverse(store):
    sample, flag = labeled("post", abuse=0.4), labeled("post", abuse=0.9, version=2)
    for kind, value in [("labeled", sample), ("flagged", flag), ("labeled", sample)]:
        feed(store, kind, [value], sample_percent=100)
    found = view(store)
    assert [(post["flagged"], post["model"]["version"]) for post in found["posts"]] == [(True, 2)]
    assert (found["counts"]["samples"], found["versions"], ids(store, kind="sample")) == (
        0,
        [2],
        [],
    )


def test_a_labeled_post_is_counted_by_its_own_fields_in_any_order_and_spacing(store):
    message = json.loads(labeled("post", abuse=0.1, version=7))
    extra = {"flagged": True, "model": {"version": 9}}
    value = json.dumps({"extra": extra} | message | {"extra": extra}, indent=1).encode()
    record = SimpleNamespace(topic="posts.labeled", value=value, timestamp=1000 * NOW)
    intake = take_in([record], WebSettings(), 0)
    assert (intake.versions, [kind for _, kind in intake.traffic]) == ([7], ["posts"])
