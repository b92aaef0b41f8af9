"""`madstream dead list` and `replay`."""

import json
import random

from tests.cli.test_cli import on_a_terminal
from tests.support.processes import error_line, json_lines
from tests.support.topics import post


def replay(pipeline, *arguments, status=0):
    result = pipeline.command("dead", "replay", *arguments)
    assert result.returncode == status, result.stderr.decode()
    return result.stderr.decode()


def listed(pipeline, *arguments):
    return json_lines(pipeline.command("dead", "list", *arguments))


def test_each_letter_is_replayed_once_to_where_it_came_from(pipeline):
    headers = [("trace", b"t1"), ("madstream.topic", b"elsewhere")]
    values = [b'{"body": "first"}', b"\x1b]0;not JSON", b'{"body": "second"}']
    pipeline.send(values, partition=2, key=b"k", headers=headers)
    agent = pipeline.agent()
    pipeline.drain()
    assert agent.stop() == 0
    with pipeline.producer() as producer:
        producer.send(pipeline.topic("dead"), b"written by another program").get()

    letters = listed(pipeline)
    assert [(one["reason"], one["source"]["offset"], one["value"]) for one in letters] == [
        ("missing_text", 0, '{"body": "first"}'),
        ("invalid_json", 1, "\x1b]0;not JSON"),
        ("missing_text", 2, '{"body": "second"}'),
    ]
    settings = pipeline.settings
    shown = on_a_terminal(
        "dead", "list", "--brokers", settings.brokers, "--dead-topic", settings.dead_topic
    )
    assert (r"\x1b]0;not JSON" in shown, "\x1b" in shown) == (True, False)

    pipeline.agent("--text-path", "body")
    assert "replayed 2 letters" in replay(pipeline, "--reason", "missing_text")
    pipeline.drain()
    assert [(r.json["text"], r.partition, r.key, r.headers) for r in pipeline.read("labeled")] == [
        (
            text,
            2,
            b"k",
            [*headers, ("madstream.replayed", f"{settings.input_topic}:2:{at}".encode())],
        )
        for text, at in [("first", 0), ("second", 2)]
    ]
    assert [one["replayed"] for one in listed(pipeline, "--all")] == [True, False, True]

    assert "replayed 1 letter\n" in replay(pipeline)  # the one that the filter passed over
    pipeline.drain()
    assert [(one["reason"], one["returned"]) for one in listed(pipeline)] == [
        ("invalid_json", True)
    ]
    assert "replayed 0 letters\nleft 1 that failed again" in replay(pipeline)
    assert pipeline.count("input") == 6
    assert "replayed 1 letter\n" in replay(pipeline, "--again")
    assert pipeline.count("input") == 7


def test_a_letter_too_large_for_its_topic_is_cut_and_replayed_whole(pipeline):
    pipeline.create("dead", max_message_bytes=1000)
    large = json.dumps(
        {"body": "hello", "padding": random.Random(0).randbytes(2000).hex()}
    ).encode()
    pipeline.send([large, large, post("after", "hello")], partition=1, key=b"k")
    agent = pipeline.agent()
    pipeline.drain()
    assert agent.stop() == 0
    assert [record.json["id"] for record in pipeline.read("labeled")] == ["after"]
    assert [(one["truncated"], one["key"]) for one in listed(pipeline)] == [(True, "k")] * 2

    (partition,) = pipeline.end_offsets("input")
    pipeline.admin.delete_records({partition: 1})
    report = replay(pipeline, status=1)
    assert f"{pipeline.topic('input')}:1:0 was not replayed" in report
    assert "replayed 1 letter\n" in report
    assert pipeline.read("input")[-1].value == large


def test_a_missing_dead_topic_is_named(pipeline):
    assert "has no topic" in error_line(pipeline.command("dead", "list"))
