"""Reviews, rebuilding and access, over HTTP and real Kafka."""

import json
import socket
import ssl
import time
from contextlib import closing
from http.client import HTTPSConnection

import psutil
import pytest
from googleapiclient.errors import HttpError
from kafka.admin import ConfigResource, ConfigResourceType

from madstream.stream.kafka.topics import ensure_topics
from tests.support.processes import error_line, madstream, wait_for
from tests.support.sites import REVIEW, SCORE, Site, labeled, letter_headers, review
from tests.support.topics import post
from tests.web.api.test_api import MODERATE, comment, google_client


def test_a_decision_is_refused_if_another_came_between_or_has_the_post_open(site):
    seen = site.flag("contested")
    ana, ben = ({"Madstream-Session": one, "Madstream-Reviewer": one} for one in ("ana", "ben"))
    claim = f"/review/posts/{seen['key']}/claim"
    assert [site.call(claim, b"", **who).json["rival"] for who in (ana, ben)] == [None, "ana"]
    assert site.decide(seen, "hate", **ben).message.startswith("ana has this post open")
    assert site.decide(seen, "hate", [{"start": 3, "end": 99}], **ana).status == 400
    assert site.decide(seen, "normal", **ana).status == 200
    site.call("/review/claim", method="DELETE", **ana)
    assert site.decide(seen, "hate", **ben).message.startswith("ana has decided")
    assert [(one.reviewer, one.label) for one in site.reviews_of("contested")] == [
        ("ana", "normal")
    ]


def test_a_decision_replaces_that_of_a_dashboard_whose_clock_is_ahead(site):
    site.flag("ahead")
    site.produce(site.reviews_topic, [review("ahead", "hate", time.time() + 3600)], key=b"ahead")
    seen = site.wait_for_post("ahead", state="reviewed")
    assert site.decide(seen, "normal").json["decision"]["label"] == "normal"
    theirs, ours = site.reviews_of("ahead")
    assert theirs.time < ours.time


def test_a_restart_counts_nothing_twice_and_a_new_store_is_rebuilt(pipeline):
    def state(site):
        overview = site.call("/review/overview").json
        posts = site.view(state="all")["posts"]
        return (
            [
                (one["id"], site.call(f"/review/posts/{one['key']}").json["decision"])
                for one in posts
            ],
            [overview[name] for name in ("posts", "flagged", "dead", "lag", "live", "agreement")],
        )

    sampling = ["--sample-percent", 100]
    with Site(pipeline, *sampling) as site:
        wait_for(lambda: "no topic" in site.view()["trouble"])
        ensure_topics(pipeline.settings, *pipeline.settings.topics)
        pipeline.send([post(n, "waits for an agent") for n in range(3)])
        rude = [labeled("a"), labeled("b", abuse=0.7), labeled("c", abuse=0.6)]
        site.produce(pipeline.topic("flagged"), rude * 2)
        site.produce(pipeline.topic("labeled"), [*rude, labeled("near", abuse=0.4)])
        site.produce(pipeline.topic("dead"), [b"{"], headers=letter_headers("invalid_json"))
        site.decide(site.wait_for_post("a"), "hate", [{"start_utf16": 0, "end_utf16": 3}])
        site.decide(site.decide(site.wait_for_post("b"), "normal").json, None)
        wait_for(lambda: state(site)[1][:5] == [4, 3, {"invalid_json": 1}, 3, 1])
        wait_for(lambda: len(state(site)[0]) == 4)
        before = state(site)
        site.process.kill()
    decision = {"label": "hate", "reviewer": "moderator", "spans": [{"start": 0, "end": 3}]}
    assert before[0] == [("b", None), ("c", None), ("near", None), ("a", decision)]

    with Site(pipeline, *sampling) as rebuilt, Site(pipeline, "--web-store", site.store) as again:
        wait_for(lambda: state(rebuilt) == before)
        late = [labeled("late", abuse=0)]
        for partition in range(4):
            again.produce(pipeline.topic("labeled"), late, partition=partition)
        wait_for(lambda: state(again)[1][0] >= 8)
        assert state(again) == (before[0], [8, *before[1][1:]])
        assert again.stop() == 0


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example.org"},
        {"Host": "127.0.0.1.example.org:80"},
        {"Host": "192.0.2.1"},
        {"Host": ""},
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
    ids=str,
)
def test_another_site_can_neither_read_nor_review_nor_score(site, headers):
    assert site.call("/review/posts", **headers).status == 403
    assert site.call("/review/export.csv", **headers).status == 403
    assert site.decide({"key": "0", "revision": 0}, "hate", **headers).status == 403
    assert site.call(MODERATE, {"text": "hello"}, **headers).status == 403


def test_the_page_opens_by_any_loopback_name_and_from_a_link(site):
    for host in ("localhost:9", "[::1]:8080"):
        assert site.call("/review/posts", Host=host, Origin=f"http://{host}").status == 200
    assert site.call("/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document").status == 200
    for path in ("/", "/docs", "/review/export.csv", "/static/main.js", "/missing"):
        assert "default-src 'none'" in site.call(path).headers["Content-Security-Policy"]


@pytest.mark.parametrize("query", ["limit=0", "limit=501", "label=B%22d", "version=x", "labl=hate"])
def test_a_bad_filter_is_named(site, query):
    answer = site.call(f"/review/posts?{query}")
    assert (answer.status, answer.message.split(":")[0]) == (400, query.split("=")[0])


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["web", "--web-host", "0.0.0.0"], "--review-tokens"),
        (["up", "--web-names", "mod.example.org"], "--review-tokens"),
        (["web", "--score-tokens", "hunter2"], "at least 16"),
        (["web", "--reviews-topic", "posts"], "names of their own"),
    ],
)
def test_an_unsafe_setting_is_refused(arguments, cure):
    line = error_line(madstream(*arguments))
    assert cure in line
    assert "hunter2" not in line


def test_scoring_and_reviewing_are_separate_rights_and_no_token_is_logged(guarded):
    site = guarded

    def statuses(**headers):
        requests = [(MODERATE, {"text": "you idiot"}), ("/review/posts",), ("/review/export.csv",)]
        return [site.call(*request, **headers).status for request in requests]

    assert statuses() == statuses(Authorization=f"Bearer {SCORE[::-1]}") == [401, 401, 401]
    assert statuses(Authorization=f"Bearer {SCORE}") == [200, 403, 403]
    reviewing = {"Authorization": f"Bearer {REVIEW}"}
    assert statuses(**reviewing, Host="mod.example.org") == [403, 200, 200]
    assert statuses(**reviewing, Host="other.example.org") == [403, 403, 403]
    assert site.call(f"/review/posts?key={REVIEW}").status == 401

    for key, status in [(SCORE, 200), (REVIEW, 403), (None, 401)]:
        with google_client(site, key) as google:
            found = []
            analysis = google.comments().analyze(body=comment("you idiot"))
            calls = google.new_batch_http_request(lambda *answer, to=found: to.append(answer[2]))
            calls.add(analysis)
            calls.execute()
            try:
                found.append(analysis.execute() and None)
            except HttpError as error:
                found.append(error)
            assert [error.status_code if error else 200 for error in found] == [status, status]

    with socket.create_connection(("127.0.0.1", site.port)) as raw:
        raw.sendall(f"POST /?key={SCORE} NOT-HTTP\r\n\r\n".encode())
        assert b" 400 " in raw.recv(100)
    assert not any(word in site.output for word in (SCORE, REVIEW, "idiot"))


def test_it_serves_https_and_tells_googles_clients_so(pipeline, certificates):
    files = ["--web-cert-file", certificates.server_cert, "--web-key-file", certificates.server_key]
    context = ssl.create_default_context(cafile=certificates.ca)
    with (
        Site(pipeline, *files) as site,
        closing(HTTPSConnection("127.0.0.1", site.port, context=context)) as connection,
    ):
        connection.request("GET", "/$discovery/rest?version=v1alpha1")
        assert json.load(connection.getresponse())["rootUrl"] == f"https://127.0.0.1:{site.port}/"


def test_a_reviews_topic_that_a_dashboard_made_is_mended_and_stays_so(pipeline):
    def kept():
        resource = ConfigResource(ConfigResourceType.TOPIC, topic)
        config = pipeline.admin.describe_configs([resource], config_filter="all")["topic"][topic]
        return [config[name]["value"] for name in ("retention.ms", "retention.bytes")] == ["-1"] * 2

    topic = pipeline.reviews_topic
    with pipeline.producer() as producer:
        producer.send(topic, review("early", "hate", 1)).get()
    assert not kept()
    with Site(pipeline) as site:
        wait_for(kept)
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, {"retention.bytes": "1000"})
        pipeline.admin.alter_configs([resource])
        wait_for(lambda: "retention.bytes=-1" in site.output and kept())


def test_a_full_store_leaves_the_api_up_and_catches_up_once_it_has_room(pipeline):
    ensure_topics(pipeline.settings, *pipeline.settings.topics)
    with Site(pipeline) as site:
        site.wait_for_triton().flag("before")
        # As on a full disk, no file of this process can grow.
        soft, hard = site.process.rlimit(psutil.RLIMIT_FSIZE)
        site.process.rlimit(psutil.RLIMIT_FSIZE, (site.log.stat().st_size + 20_000, hard))
        site.produce(pipeline.topic("flagged"), [labeled("during")])
        wait_for(lambda: "has room" in (site.view().get("trouble") or ""))
        assert site.call("/v1/moderate", {"text": "hello"}).status == 200
        site.process.rlimit(psutil.RLIMIT_FSIZE, (soft, hard))
        site.wait_for_post("during")
        wait_for(lambda: not site.view()["trouble"])
