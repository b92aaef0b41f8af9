"""Posts through real Kafka, a real agent and real Triton."""

import json
from collections import Counter

import numpy as np
import pytest
from tritonclient.grpc import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException

from madstream.messages.text import MAX_CHARACTERS
from madstream.models.version import digest_of
from madstream.stream.settings import AgentSettings
from tests.support.processes import Stack, error_line, json_lines, madstream
from tests.support.texts import HARMLESS, INSULTS, harmless_words, mixed_posts
from tests.support.topics import Pipeline, post
from tests.support.versions import BUNDLED


def test_every_id_arrives_with_the_verdict_that_score_gives(pipeline, tmp_path):
    odd = [
        "",
        " ",
        "nul\0",
        "half \ud83d idiot",
        "you stu\ud83dpid moron",
        harmless_words(5000) + " You idiot.",
    ]
    texts = mixed_posts(600) + odd
    file = tmp_path / "posts.jsonl"
    file.write_text(
        "".join(json.dumps({"id": n, "text": t, "by": n % 3}) + "\n" for n, t in enumerate(texts))
    )
    assert pipeline.command("send", file).returncode == 0
    agent = pipeline.agent("--keep", "*")
    pipeline.drain()

    expected = {line["id"]: line for line in json_lines(pipeline.command("score", file))}
    labeled = [record.json for record in pipeline.read("labeled")]
    assert len(labeled) == len(texts)
    assert {line["id"]: line | {"source": None} for line in labeled} == expected

    def by_id(lines):
        return sorted(lines, key=lambda line: line["id"])

    flagged = [line for line in labeled if line["flagged"]]
    assert 50 < len(flagged) < 400
    assert by_id(record.json for record in pipeline.read("flagged")) == by_id(flagged)
    assert by_id(record.json for record in pipeline.read("spans")) == by_id(
        {name: line[name] for name in ("schema", "id", "spans", "model", "source")}
        for line in labeled
        if line["spans"]
    )
    assert pipeline.count("dead") == 0
    assert agent.stop() == 0
    assert all(json.loads(line)["event"] for line in agent.output.splitlines())
    assert not any(text in agent.output for text in ["idiot", "tomatoes"])


def test_up_hands_its_policy_to_the_agent_and_the_flagged_topic_follows_it(tmp_path):
    too_long_for_a_variable = [f"forbidden phrase {n}" for n in range(10_000)]
    (tmp_path / "madstream.toml").write_text(
        f"always_flag = {json.dumps(too_long_for_a_variable)}\n"
        'never_flag = ["moron"]\n'
        "threat_threshold = 0.99\n"
    )
    (tmp_path / "more.txt").write_text("lentil soup\n")
    policy = ["--config", tmp_path / "madstream.toml", "--always-flag-file", tmp_path / "more.txt"]
    policy += ["--never-flag", "idiot"]  # which replaces the file's list
    expected = {
        "This is Forbidden Phrase 9999, thanks.": True,
        "A recipe for len\u200btil soup, please": True,
        "A recipe for lentil stew, please": False,
        "you are an idiot": False,
        "you are a moron": True,
        "you are an idiot and a moron": True,
    }
    with Stack(tmp_path, *policy, "--instances", 1) as stack, Pipeline(stack, tmp_path) as pipeline:
        pipeline.settings = AgentSettings(brokers=stack.brokers)
        pipeline.send([post(n, text) for n, text in enumerate(expected)], partition=0)
        pipeline.drain()
        labeled = [record.json for record in pipeline.read("labeled")]
        flagged = [record.json for record in pipeline.read("flagged")]
        with_spans = [record.json["id"] for record in pipeline.read("spans")]

    assert {line["text"]: line["flagged"] for line in labeled} == expected
    assert flagged == [line for line in labeled if line["flagged"]]
    assert with_spans == ["3", "4", "5"]
    texts = [f"--text={text}" for text in expected]
    scored = json_lines(madstream("score", *texts, *policy))
    assert [line["flagged"] for line in scored] == list(expected.values())
    log = (stack.home / "logs" / "agent.log").read_text()
    assert not any(word in log.lower() for word in ["forbidden", "recipe", "idiot", "moron"])
    warnings = int(labeled[0]["categories"] is None)
    assert log.count("threat_threshold") == stack.output.count("threat_threshold") == warnings


def test_outputs_keep_key_headers_and_order_even_with_no_key(pipeline):
    headers = [("trace", b"t1"), ("trace", b"\xff")]
    pipeline.send([post(n, INSULTS[0]) for n in range(300)], partition=1, headers=headers)
    pipeline.send([post("keyed", INSULTS[0])], partition=3, key=b"\x00key")
    pipeline.agent("--batch-size", 16)
    pipeline.drain()
    for kind in ("labeled", "flagged", "spans"):
        *unkeyed, keyed = sorted(pipeline.read(kind), key=lambda record: record.partition)
        assert [record.json["source"]["offset"] for record in unkeyed] == list(range(300))
        assert all((r.partition, r.key, r.headers) == (1, None, headers) for r in unkeyed)
        assert (keyed.partition, keyed.key) == (3, b"\x00key")


def test_bad_input_is_dead_lettered_whole_and_the_partition_moves_on(pipeline):
    bad = {
        b'{"text": "secret': "invalid_json",
        b"": "invalid_json",
        b'{"text": "secret \xff"}': "invalid_utf8",
        b'{"body": "secret"}': "missing_text",
        b'{"text": ["secret"]}': "text_not_string",
        post(1, "secret " * MAX_CHARACTERS): "text_too_long",
        b"[" * 5000: "too_deep",
    }
    tombstone = None
    values = [*bad, tombstone, post("empty", ""), b'{"text": "last"}', tombstone]
    pipeline.send(values, partition=0, key=b"k", headers=[("trace", b"t1")])
    agent = pipeline.agent()
    pipeline.drain()

    for offset, (letter, value) in enumerate(zip(pipeline.read("dead"), bad, strict=True)):
        assert (letter.key, letter.value, letter.headers[0]) == (b"k", value, ("trace", b"t1"))
        added = {name: data.decode() for name, data in letter.headers[1:]}
        assert added.pop("madstream.detail")
        assert bool(added.pop("madstream.post", None)) == (bad[value] == "text_too_long")
        assert added == {
            "madstream.reason": bad[value],
            "madstream.topic": pipeline.topic("input"),
            "madstream.partition": "0",
            "madstream.offset": str(offset),
        }
    assert [(r.json["id"], r.json["label"]) for r in pipeline.read("labeled")] == [
        ("empty", "normal"),
        (f"{pipeline.topic('input')}:0:9", "normal"),
    ]
    assert "dead letters" in agent.output
    assert "secret" not in agent.output
    (shown,) = json_lines(pipeline.command("tail", pipeline.topic("dead"), "--count", 1))
    assert (shown["value"], shown["headers"]["madstream.reason"]) == (
        '{"text": "secret',
        "invalid_json",
    )


def test_the_largest_posts_fit_the_topics_that_the_agent_creates(pipeline):
    texts = ["🙂" * MAX_CHARACTERS, ("you idiot, " * MAX_CHARACTERS)[:MAX_CHARACTERS]]
    pipeline.send([post(n, text) for n, text in enumerate(texts)], partition=0)
    pipeline.agent()
    pipeline.drain()
    labeled = pipeline.read("labeled")
    assert [record.json["text"] for record in labeled] == texts
    assert len(labeled[1].json["spans"]) > 1000
    assert len(pipeline.read("input")[0].value) > 2**20  # past Kafka's default limit


def test_an_output_too_large_for_its_topic_is_shortened_and_still_flagged(pipeline):
    for kind in ("labeled", "flagged", "spans"):
        pipeline.create(kind, partitions=1)  # with Kafka's default limit
    text = "fuck\n" * 15_000
    pipeline.send([json.dumps({"id": "big", "text": text, "author": "u17"}).encode()])
    pipeline.agent()
    pipeline.drain()
    (labeled,), (flagged,), (spans,) = map(pipeline.read, ("labeled", "flagged", "spans"))
    assert labeled.value == flagged.value
    assert (flagged.json["text"], flagged.json["author"]) == (text, "u17")
    assert flagged.json["shortened"] == spans.json["shortened"] == ["spans"]
    assert 1000 < len(flagged.json["spans"]) < 15_000
    assert pipeline.count("dead") == 0


@pytest.mark.parametrize("shape", [["--text-path", "record.text"], ["--input-format", "text"]])
def test_send_and_tail_work_with_the_agents_settings(pipeline, shape):
    table = f"Comment;by\n{HARMLESS[0]};u1\n{INSULTS[0]};u2\n".encode()
    sent = pipeline.command("send", "-", "--text-column", "comment", *shape, input=table)
    assert (sent.returncode, b"sent 2 posts" in sent.stderr) == (0, True)
    pipeline.agent(*shape)
    pipeline.drain()
    lines = json_lines(pipeline.command("tail", "--from-beginning", "--count", 2))
    assert {line["text"]: line["flagged"] for line in lines} == {
        HARMLESS[0]: False,
        INSULTS[0]: True,
    }


def test_send_names_a_post_that_the_topic_cannot_hold(pipeline):
    pipeline.create("input", max_message_bytes=1000)
    result = pipeline.command("send", "-", input=f"one\n{'a' * 2000}\nthree\n".encode())
    assert (result.returncode, b"post 2 was not sent" in result.stderr) == (1, True)
    assert pipeline.count("input") == 2


def test_compressed_input_is_scored_and_tailed(pipeline):
    codecs = ["gzip", "snappy", "lz4", "zstd"]
    for codec in codecs:
        with pipeline.producer(compression_type=codec) as producer:
            for _ in range(20):  # or the batch would be sent as it is, being smaller so
                producer.send(pipeline.topic("input"), post(codec, HARMLESS[0]), partition=0)
    pipeline.agent()
    pipeline.drain()
    tailed = json_lines(
        pipeline.command("tail", pipeline.topic("input"), "--from-beginning", "--count", 80)
    )
    labeled = [record.json for record in pipeline.read("labeled")]
    for lines in (tailed, labeled):
        assert Counter(line["id"] for line in lines) == dict.fromkeys(codecs, 20)


def test_tail_names_a_missing_topic_and_does_not_create_it(pipeline):
    assert "has no topic" in error_line(pipeline.command("tail"))
    assert pipeline.topic("labeled") not in pipeline.admin.list_topics()


def test_triton_serves_any_client_and_refuses_a_bad_text(stack):
    def infer(data):
        tensor = InferInput("text", [1, 1], "BYTES")
        tensor.set_data_from_numpy(np.array([[data]], dtype=object))
        with InferenceServerClient(stack.triton) as client:
            return json.loads(client.infer("mad", [tensor]).as_numpy("verdict")[0, 0])

    with pytest.raises(InferenceServerException, match="invalid_utf8"):
        infer(b"\xff")
    assert infer(b"you idiot")["model"] == {
        "name": "mad",
        "version": 1,
        "digest": digest_of(BUNDLED),
    }


@pytest.mark.parametrize(
    "call",
    [
        ["get_system_shared_memory_status"],
        ["register_system_shared_memory", "region", "/key", 8],
        ["get_cuda_shared_memory_status"],
        ["get_model_repository_index"],
        ["unload_model", "mad"],
        ["get_server_metadata"],
        ["get_inference_statistics"],
        ["get_trace_settings"],
        ["get_log_settings"],
    ],
    ids=lambda call: call[0],
)
def test_triton_refuses_every_api_that_madstream_does_not_use(stack, call):
    client = InferenceServerClient(stack.triton)
    with client, pytest.raises(InferenceServerException, match="restricted"):
        getattr(client, call[0])(*call[1:])
