"""The HTTP API, on real Triton."""

import gzip
import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from googleapiclient import discovery
from googleapiclient.errors import HttpError
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.rig import POISON, fragile_repository, triton_part
from madstream.ops.local.processes import free_port
from madstream.web.api import google_batch
from madstream.web.api.moderate import ModerateResponse
from madstream.web.api.perspective import ANALYZE, AnalyzeCommentRequest, respond
from madstream.web.replies import MAX_BODY_BYTES, Refusal
from tests.support.processes import wait_for
from tests.support.sites import Site
from tests.support.texts import HARMLESS, INSULTS, assert_spans_index, harmless_words
from tests.support.topics import post

MODERATE = "/v1/moderate"
GERMAN = "Der Zug nach Hamburg hat heute leider zwanzig Minuten Verspätung."
DUTCH = "De trein naar Utrecht heeft vandaag helaas twintig minuten vertraging."
ATTRIBUTES = ("TOXICITY", "INSULT", "THREAT", "PROFANITY", "IDENTITY_ATTACK")


def google_client(site, key="any"):
    return discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=key,
        discoveryServiceUrl=f"{site.url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
    )


@pytest.fixture(scope="module")
def google(site):
    with google_client(site) as client:
        yield client


def comment(text, *attributes, **fields):
    wanted = {name: {} for name in attributes or ["TOXICITY"]}
    return {"comment": {"text": text}, "requestedAttributes": wanted} | fields


def test_a_verdict_is_the_one_that_the_agent_publishes(site):
    text = "🙂 get your free crypto here"
    site.pipeline.send([post("same", text)])
    (answered,) = site.call(MODERATE, {"id": "same", "text": text}).json["verdicts"]
    assert (answered["label"], answered["flagged"]) == ("normal", True)  # by the policy
    site.wait_for_post("same")
    (published,) = [one.json for one in site.pipeline.read("flagged") if one.json["id"] == "same"]
    assert answered == {name: published[name] for name in answered}


def test_many_texts_come_back_in_order_with_their_ids(site):
    awkward = "\ud83d \x00 \u202e 🙂 you are an idiot"
    texts = [*(HARMLESS * 60), {"id": 2**64, "text": INSULTS[0]}, "", awkward]
    verdicts = ModerateResponse(**site.call(MODERATE, {"texts": texts}).json).verdicts
    assert [one.flagged for one in verdicts] == [False] * 600 + [True, False, True]
    assert [one.id for one in verdicts[-4:]] == [None, str(2**64), None, None]
    assert verdicts[-1].spans
    assert_spans_index(awkward, verdicts[-1].spans)
    assert site.call(MODERATE, {"texts": []}).json == {"verdicts": []}


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{", 400, "not valid JSON"),
        (b'{"text": "\xff"}', 400, "not valid JSON"),
        (b"[" * 100_000, 400, "not valid JSON"),
        ([], 400, "dictionary"),
        ({}, 400, "either `text`"),
        ({"text": "a", "texts": ["b"]}, 400, "either `text`"),
        ({"text": 5}, 400, "text: Input should be a valid string"),
        ({"texts": ["a", None]}, 400, "texts.1"),
        ({"txt": "a"}, 400, "txt"),
        ({"\ud83d": "a"}, 400, "unicode"),
        ({"texts": ["a", "b" * 100_001]}, 413, "at index 1, the text has 100,001 characters"),
        ({"texts": ["a"] * 1001}, 413, "the limit is 1,000"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "2,097,152 bytes"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_gets_its_cause(site, body, status, cause):
    answer = site.call(MODERATE, body)
    assert (answer.status, answer.json["error"]["code"]) == (status, status)
    assert cause in answer.message


def test_the_size_limit_holds_for_a_body_that_does_not_state_its_size(site):
    def zipped(text):
        body = gzip.compress(json.dumps({"text": text}).encode())
        return site.call(MODERATE, body, Content_Encoding="gzip").status

    assert (zipped("hello"), zipped(" " * 10 * MAX_BODY_BYTES)) == (200, 413)
    assert site.call(MODERATE, iter([b" " * 2**20] * 3)).status == 413


def test_overload_a_failing_post_and_a_lost_triton_each_get_their_answer(pipeline, tmp_path):
    port = free_port()
    triton = triton_part(tmp_path / "triton", fragile_repository(tmp_path / "repository"), port)
    pipeline.callback(triton.kill)
    triton.start()
    limits = ["--api-backlog", 1000, "--api-timeout-seconds", 2]
    with Site(pipeline, "--triton", f"127.0.0.1:{port}", *limits) as site:
        triton.wait_until_ready()
        site.wait_for_triton()
        failed, scored = site.call(MODERATE, {"texts": [POISON, "hello"]}).json["verdicts"]
        assert (failed, scored["label"]) == ({"id": None, "error": "model_failed"}, "normal")
        large = {"text": harmless_words(400)}
        assert site.call(MODERATE, large).status == 200  # past the backlog, but alone

        triton.send(signal.SIGSTOP)
        with ThreadPoolExecutor() as pool:
            answers = list(pool.map(lambda _: site.call(MODERATE, large), range(3)))
        assert sorted(one.status for one in answers) == [429, 429, 503]
        assert all(one.headers["Retry-After"] for one in answers)

        triton.kill()
        for path, body in [(MODERATE, large), (ANALYZE.path, comment("hello"))]:
            assert "Triton cannot be reached" in site.call(path, body).message
            assert site.call(path, body).json["error"]["status"] == "UNAVAILABLE"
        wait_for(lambda: site.call("/health/ready").status == 503)
        assert site.call("/health/live").status == 200
        assert POISON not in site.output


def test_bulk_requests_and_slow_senders_leave_room_for_small_ones(site):
    def trickle():
        connection = socket.create_connection(("127.0.0.1", site.port))
        connection.sendall(f"POST {MODERATE} HTTP/1.1\r\nHost: localhost\r\n".encode())
        connection.sendall(b"Content-Length: 2000000\r\n\r\n{")
        return connection

    bulk = {"texts": [" " * 99_000 + "hello"] * 10 + [harmless_words(15_000)[:99_000]]}
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        for _ in range(300):
            stack.enter_context(trickle())
        running, statuses = pool.submit(site.call, MODERATE, bulk), set()
        while not running.done():
            statuses.add(site.call(MODERATE, {"text": "hello"}).status)
    assert (running.result().status, statuses) == (200, {200})


def test_the_examples_of_the_openapi_document_work(site):
    document = site.call("/openapi.json").json
    assert list(document["paths"]) == [MODERATE, ANALYZE.path]
    for path, item in document["paths"].items():
        request, response = (
            part["content"]["application/json"]
            for part in (item["post"]["requestBody"], item["post"]["responses"]["200"])
        )
        schema = document["components"]["schemas"][response["schema"]["$ref"].split("/")[-1]]
        answer = site.call(path, request["example"]).json
        assert set(schema["required"]) <= answer.keys() <= schema["properties"].keys()


def test_googles_client_gets_each_attribute(site, google):
    text = "🙂 you are an idiot"
    body = comment(text, *ATTRIBUTES, clientToken="c-1", doNotStore=True, languages=["en-GB"])
    response = google.comments().analyze(body=body).execute()
    (verdict,) = site.call(MODERATE, {"text": text}).json["verdicts"]
    expected = {"toxicity": 1 - verdict["scores"]["normal"], **verdict["categories"]}
    assert len(response["attributeScores"]) == 5
    for name, scores in response["attributeScores"].items():
        summary = {"value": pytest.approx(expected[name.lower()]), "type": "PROBABILITY"}
        assert scores["summaryScore"] == summary
        assert scores["spanScores"] == [{"begin": 0, "end": 19, "score": summary}]
    assert (response["clientToken"], response["languages"]) == ("c-1", ["en-GB"])


def test_another_language_gets_its_scores_and_its_severity(google):
    body = comment(GERMAN, "TOXICITY", "SEVERE_TOXICITY", languages=["de"])
    response = google.comments().analyze(body=body).execute()
    assert response["detectedLanguages"] == ["de"]
    assert list(response["attributeScores"]) == ["TOXICITY", "SEVERE_TOXICITY"]


def test_span_annotations_are_in_utf16_and_thresholds_leave_scores_out(google):
    wanted = {name: {"scoreThreshold": 0.5} for name in ("INSULT", "THREAT")}
    body = comment("🙂 you are an idiot", requestedAttributes=wanted, spanAnnotations=True)
    scores = google.comments().analyze(body=body).execute()["attributeScores"]
    assert list(scores) == ["INSULT"]
    assert [(span["begin"], span["end"]) for span in scores["INSULT"]["spanScores"]] == [(14, 19)]
    body["comment"]["text"] = HARMLESS[0]
    response = google.comments().analyze(body=body).execute()
    assert response == {"languages": ["en"], "detectedLanguages": ["en"]}


@pytest.mark.parametrize(
    ("body", "kind", "words"),
    [
        (comment(""), "COMMENT_EMPTY", "Comment must be non-empty."),
        (comment("a" * 100_001), "COMMENT_TOO_LONG", "Comment text too long"),
        (comment("hi", requestedAttributes={}), "NO_REQUESTED_ATTRIBUTES", "Missing requested_"),
        (comment("hi", "FLIRTATION"), "INVALID_REQUEST", "Unknown requested attribute: FLI"),
        (comment(DUTCH, languages=["nl"]), "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE", "languages: nl"),
        (comment(DUTCH), "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE", "TOXICITY does not support"),
        (comment("", comment={"text": "hi", "type": "HTML"}), "INVALID_REQUEST", "'PLAIN_TEXT'"),
        (comment("hi", spanAnotations=True), "INVALID_REQUEST", "spanAnotations"),
        (
            comment("hi", requestedAttributes={"INSULT": {"scoreType": "PERCENTILE"}}),
            "INVALID_REQUEST",
            "Requested score type PERCENTILE is not supported by attribute INSULT",
        ),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_googles_client_gets_perspectives_errors(google, body, kind, words):
    with pytest.raises(HttpError) as caught:
        google.comments().analyze(body=body).execute()
    assert (caught.value.status_code, caught.value.error_details[0]["errorType"]) == (400, kind)
    assert json.loads(caught.value.content)["error"]["status"] == "INVALID_ARGUMENT"
    assert words in caught.value.reason


def test_the_looser_forms_of_a_request_are_taken(site):
    body = {
        "comment": {"text": DUTCH, "type": None},
        "requested_attributes": {"TOXICITY": None, "FLIRTATION": {}},
        "drop_unsupported_attributes": "true",
        "languages": "en",
        "context": {"entries": [{"text": "an earlier comment"}]},
        "clientToken": None,
    }
    answer = site.call(ANALYZE.path, body).json
    assert (list(answer["attributeScores"]), answer["detectedLanguages"]) == (["TOXICITY"], ["nl"])


def test_a_model_with_no_categories_gives_an_error_and_not_a_zero(moderator):
    plain = moderator.score(["hello"])[0].model_copy(update={"categories": None})
    assert respond(AnalyzeCommentRequest(**comment("hello")), plain).attribute_scores
    with pytest.raises(Refusal, match="Unknown requested attribute: THREAT"):
        respond(AnalyzeCommentRequest(**comment("hello", "THREAT")), plain)


def test_googles_client_can_send_a_batch(google):
    answers = {}
    calls = google.new_batch_http_request(lambda name, *answer: answers.update({name: answer}))
    for name, text in {"calm": HARMLESS[0], "rude": INSULTS[0], "empty": ""}.items():
        calls.add(google.comments().analyze(body=comment(text, clientToken="é")), request_id=name)
    calls.execute()
    calm, rude = (answers[name][0]["attributeScores"]["TOXICITY"] for name in ("calm", "rude"))
    assert calm["summaryScore"]["value"] < 0.5 < rude["summaryScore"]["value"]
    assert answers["calm"][0]["clientToken"] == "é"
    assert answers["empty"][1].error_details[0]["errorType"] == "COMMENT_EMPTY"


PIECES = [
    b"--b\nContent-ID: <",
    b"\n\nPOST /x?key=",
    b"\n--b--",
    b"\r\n",
    b"\n",
    b" ",
    b"\xff",
    b">",
]


@given(st.lists(st.sampled_from(PIECES)).map(b"".join))
def test_any_batch_is_refused_or_answered_part_for_part(middle):
    with suppress(Refusal):
        calls = google_batch.unpack("multipart/mixed; boundary=b", PIECES[0] + middle + b"\n--b--")
        packed = google_batch.pack(calls, [{}] * len(calls)).body
        assert packed.count(b"\n") == 8 * len(calls) + 1
