"""No post is lost: each test breaks a real agent, or what it depends on, under load."""

import time

from kafka.admin import ConfigResource, ConfigResourceType

from madstream.ops.processes import free_port
from tests.processes import Background, wait_for
from tests.texts import mixed_posts
from tests.topics import post


def load(pipeline, count):
    pipeline.send([post(n, text) for n, text in enumerate(mixed_posts(count))])


def wait_for_progress(pipeline, total):
    before = pipeline.count("labeled")
    wait_for(lambda: pipeline.count("labeled") > before)
    assert pipeline.count("labeled") < total, "the load ended before the fault"


def assert_delivered_in_order(pipeline, count):
    pipeline.drain()
    labeled = [record.json for record in pipeline.read("labeled")]
    assert {line["id"] for line in labeled} == set(map(str, range(count)))
    assert {r.json["id"] for r in pipeline.read("flagged")} == {
        line["id"] for line in labeled if line["flagged"]
    }
    firsts = dict.fromkeys(
        (line["source"]["partition"], line["source"]["offset"]) for line in labeled
    )
    for tp, end in pipeline.end_offsets("input").items():
        assert [offset for partition, offset in firsts if partition == tp.partition] == list(
            range(end)
        )
    assert pipeline.count("dead") == 0
    return len(labeled) - count


def test_sigkill_loses_nothing(pipeline):
    load(pipeline, 8000)
    agent = pipeline.agent()
    wait_for(pipeline.committed)
    agent.process.kill()
    assert pipeline.count("labeled") < 8000
    pipeline.agent()
    assert_delivered_in_order(pipeline, 8000)


def test_sigterm_drains_with_no_duplicates(pipeline):
    load(pipeline, 8000)
    agent = pipeline.agent()
    wait_for_progress(pipeline, 8000)
    assert agent.stop() == 0
    assert sum(pipeline.committed().values()) == pipeline.count("labeled") < 8000
    pipeline.agent()
    assert assert_delivered_in_order(pipeline, 8000) == 0


def test_agents_joining_and_leaving_lose_nothing(pipeline):
    load(pipeline, 25_000)
    first = pipeline.agent()
    wait_for_progress(pipeline, 25_000)
    pipeline.agent().wait_for_output("agent ready")
    wait_for_progress(pipeline, 25_000)
    assert first.stop() == 0
    assert_delivered_in_order(pipeline, 25_000)


def test_the_agent_waits_for_triton_and_acks_nothing_meanwhile(pipeline, tmp_path):
    port = free_port()
    load(pipeline, 500)
    impatient = pipeline.agent("--triton", f"127.0.0.1:{port}").wait_for_output(
        "waiting for Triton"
    )
    assert impatient.stop() == 0
    assert (pipeline.committed(), pipeline.count("labeled"), pipeline.count("dead")) == ({}, 0, 0)

    pipeline.agent("--triton", f"127.0.0.1:{port}")
    with Background(tmp_path / "triton.log", "triton", "--triton-port", port) as triton:
        triton.wait_for_output("ready  triton=")
        assert assert_delivered_in_order(pipeline, 500) == 0


def test_an_input_is_not_acked_when_the_broker_rejects_one_of_its_outputs(pipeline):
    agent = pipeline.agent().wait_for_output("agent ready")
    limit = {"max.message.bytes": "100"}
    pipeline.admin.alter_configs(
        [ConfigResource(ConfigResourceType.TOPIC, pipeline.topic("spans"), limit)]
    )
    time.sleep(1)  # the broker applies a change some time after it accepts it
    pipeline.send([post(1, "you are an idiot")])
    assert agent.process.wait(60) == 1
    assert pipeline.committed() == {}
    assert "MessageSizeTooLarge" in agent.output
    assert "idiot" not in agent.output
