"""No post is lost: each test breaks a real agent, or what it depends on, under load."""

import json
import socket
import threading
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from benchmarks.audit import audit, records
from benchmarks.backlog import backlog
from benchmarks.faults import configure, frozen, rejecting
from benchmarks.load import Load
from benchmarks.rig import POISON
from benchmarks.soak import soak
from madstream.ops.local.processes import free_port
from madstream.stream.kafka.topics import ensure_topics
from tests.support.processes import wait_for
from tests.support.texts import INSULTS, harmless_words
from tests.support.topics import post

pytestmark = pytest.mark.slow

SHORT_SESSION = ["--session-seconds", 3]


def loaded(pipeline, count):
    ensure_topics(pipeline.settings, *pipeline.settings.topics)
    load = Load(pipeline.settings)
    load.send(count)
    return load


def delivered(pipeline, load):
    """Assert the whole guarantee, and return how many posts came twice."""
    pipeline.drain()
    found = audit(pipeline.settings, load.label_of)
    assert (found.inputs, found.passed) == (load.ends.total(), True), found
    return found.duplicated


@pytest.mark.timeout(600)
def test_a_short_soak_with_every_kind_of_fault_loses_nothing(tmp_path):
    found, recoveries, _ = soak(
        tmp_path, posts=8000, count=11, seed=0, session_seconds=3, preset="jetstream"
    )
    assert (found.inputs, found.passed) == (8000, True), found
    assert len(recoveries) == 11


def test_a_backlog_far_past_what_an_agent_holds_arrives_whole_and_once(tmp_path):
    found, _ = backlog(tmp_path, posts=15_000)
    assert found == (15_000, 0, 0, 0, 0)


def test_the_audit_sees_a_loss_a_wrong_label_a_swap_and_a_duplicate(pipeline):
    ensure_topics(pipeline.settings, *pipeline.settings.topics)
    pipeline.send([b"normal"] * 4, partition=0)
    with pipeline.producer() as producer:
        for offset, label in [(1, "normal"), (0, "normal"), (1, "normal"), (2, "hate")]:
            source = {"topic": pipeline.topic("input"), "partition": 0, "offset": offset}
            line = {"label": label, "flagged": False, "spans": [], "source": source}
            producer.send(pipeline.topic("labeled"), json.dumps(line).encode(), partition=0).get()
    assert audit(pipeline.settings, bytes.decode) == (4, 1, 1, 1, 1)


def test_a_rejected_send_is_not_acked_and_a_kill_before_the_first_commit_loses_nothing(pipeline):
    load = loaded(pipeline, 1000)
    with rejecting(pipeline.settings, pipeline.topic("spans")):
        first = pipeline.agent(*SHORT_SESSION)
        wait_for(lambda: first.metric("send_failures_total") >= 3)
        wait_for(lambda: first.get("/health/ready") == (503, "Kafka does not take the outputs\n"))
        first.process.kill()
        assert pipeline.committed() == {}
        sources = [str(record.json["source"]) for record in pipeline.read("labeled")]
        assert 0 < len(sources) == len(set(sources))  # a retry sends only what was rejected
    pipeline.agent()
    assert delivered(pipeline, load) > 0
    assert "idiot" not in first.output


def test_sigterm_to_every_agent_at_once_drains_with_no_duplicates(pipeline):
    load = loaded(pipeline, 0)
    agents = [pipeline.agent(), pipeline.agent()]
    wait_for(lambda: [len(agent.partitions) for agent in agents] == [2, 2])
    with load.flowing(20_000):
        wait_for(lambda: pipeline.count("labeled") > 1000)
        for agent in agents:
            agent.process.terminate()
        assert [agent.process.wait(60) for agent in agents] == [0, 0]
    assert all(agent.events[-1]["event"] == "agent stopped" for agent in agents)
    assert sum(pipeline.committed().values()) == sum(
        map(pipeline.count, ["labeled", "deleted", "dead"])
    )
    pipeline.agent()
    assert delivered(pipeline, load) == 0


def test_agents_wait_for_a_late_triton_and_come_and_go_meanwhile(pipeline, fragile):
    load = loaded(pipeline, 3000)
    options = ["--triton", fragile.address, "--batch-size", 50, "--stuck-seconds", 12]
    first = pipeline.agent(*options)
    wait_for(lambda: first.get("/health/ready") == (503, "waiting for Triton\n"))
    load.send(100)
    wait_for(lambda: first.metric("lag_offsets") == 3100)  # though it has stopped fetching

    second = pipeline.agent(*options)
    wait_for(lambda: len(first.partitions) == len(second.partitions) == 2)
    held = max(event["count"] for event in first.events if "given up" in event["event"])
    assert held <= 50 * (pipeline.settings.batches_in_flight + 2)
    assert first.stop() == 0
    assert first.events[-1]["event"] == "agent stopped"
    assert second.get("/health/live") == (200, "ok\n")
    assert (pipeline.committed(), pipeline.count("labeled"), pipeline.count("dead")) == ({}, 0, 0)

    fragile.start()
    assert delivered(pipeline, load) == 0
    wait_for(lambda: second.get("/health/ready") == (200, "ok\n"))


def test_bad_input_is_dead_lettered_while_triton_is_down(pipeline, fragile):
    pipeline.send([b"{not JSON"] * 3)
    pipeline.agent("--triton", fragile.address)
    pipeline.drain()
    assert pipeline.count("dead") == 3


def test_a_broken_or_confused_model_is_waited_for_and_a_poison_post_is_isolated(pipeline, fragile):
    fragile.start()
    fragile.wait_until_ready()
    load = loaded(pipeline, 0)
    agent = pipeline.agent("--triton", fragile.address)
    wait_for(lambda: agent.get("/health/ready")[0] == 200)

    (fragile.repository / "broken").touch()
    load.send(300)
    agent.wait_for_output("the model fails on any post")
    wait_for(lambda: agent.get("/health/ready") == (503, "waiting for Triton\n"))
    assert pipeline.count("labeled") == 0
    (fragile.repository / "confused").touch()
    (fragile.repository / "broken").unlink()
    agent.wait_for_output("a reply is about other texts")
    (fragile.repository / "confused").unlink()

    texts = [
        POISON if number in (0, 77, 78, 299) else "Thanks, that fixed it." for number in range(300)
    ]
    pipeline.send([post(n, text) for n, text in enumerate(texts)], partition=0)
    load.ends[0] += len(texts)
    assert delivered(pipeline, load) == 0
    failed = [
        r for r in pipeline.read("dead") if dict(r.headers)["madstream.reason"] == b"model_failed"
    ]
    assert [record.json["id"] for record in failed] == ["0", "77", "78", "299"]
    assert "ArithmeticError" in fragile.log.read_text()
    assert POISON not in agent.output + fragile.log.read_text()


def test_replicas_share_the_load_and_one_covers_for_another(pipeline, stack, fragile):
    fragile.start()
    fragile.wait_until_ready()
    load = loaded(pipeline, 0)
    agent = pipeline.agent(
        "--triton", stack.triton, "--triton", fragile.address, "--batch-size", 50
    )
    wait_for(lambda: agent.metric("triton_up") == 2 and agent.partitions)
    load.send(1000)
    pipeline.drain()
    for address in (stack.triton, fragile.address):
        assert agent.metric("inference_seconds_count", triton=address) >= 2

    with frozen([fragile]):
        load.send(500)
        pipeline.drain()  # which gives up before a request would time out
        assert agent.metric("triton_up", triton=fragile.address) == 0
        assert agent.get("/health/ready")[0] == 200
    wait_for(lambda: agent.metric("triton_up") == 2)

    # The server outlives a process of its model, and fails the requests that reach that one.
    children = psutil.Process(fragile.service.process.pid).children()
    next(child for child in children if "/mad-1/" in " ".join(child.cmdline())).kill()
    load.send(1000)
    assert delivered(pipeline, load) == 0


def test_a_limit_lowered_under_an_agent_shortens_only_what_is_past_it(pipeline):
    agent = pipeline.agent().wait_for_output("agent ready")
    configure(pipeline.settings, pipeline.topic("labeled"), "max.message.bytes", 2000)
    texts = [harmless_words(500) if number == 40 else INSULTS[0] for number in range(100)]
    pipeline.send([post(n, text) for n, text in enumerate(texts)], partition=0)
    pipeline.drain()
    labeled = [record.json for record in pipeline.read("labeled")]
    assert [int(one["id"]) for one in labeled] == [*range(100)]
    assert [one["id"] for one in labeled if "shortened" in one] == ["40"]
    assert "MessageSizeTooLarge" in agent.output
    # The broker knows a producer only if it numbers its batches, so that a retry is written once.
    (state,) = pipeline.admin.describe_producers(list(pipeline.end_offsets("labeled"))).values()
    assert state.active_producers


def test_a_compacted_input_is_read_across_its_gaps_into_a_compacted_output(pipeline):
    quickly = {"segment_ms": 100, "min_cleanable_dirty_ratio": 0}
    pipeline.create("input", partitions=1, cleanup_policy="compact", **quickly)
    pipeline.create("labeled", cleanup_policy="compact")
    with pipeline.producer() as producer:
        for number in range(300):
            key = b"edited" if number % 10 else b"%d" % number
            producer.send(pipeline.topic("input"), post(number, "hello"), key)

    def offsets():
        return [record.offset for record in records(pipeline.settings, pipeline.topic("input"))]

    def is_compacted():
        pipeline.send([post("late", "hello")], key=b"%f" % time.time())  # the cleaner skips the end
        return not {1, 298} & set(offsets())

    wait_for(is_compacted)
    pipeline.agent()
    pipeline.drain()
    assert [record.json["source"]["offset"] for record in pipeline.read("labeled")] == offsets()


@contextmanager
def relay(port, to):
    """Pass a port's connections on to a broker, which then gives its own address."""

    def pump(source, sink):
        with suppress(OSError), source:
            while data := source.recv(65536):
                sink.sendall(data)

    def accept():
        with suppress(OSError):
            while True:
                pair = server.accept()[0], socket.create_connection(to.split(":"))
                for ends in (pair, pair[::-1]):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", port)) as server:
        threading.Thread(target=accept, daemon=True).start()
        yield
        server.shutdown(socket.SHUT_RDWR)


def test_an_agent_waits_for_its_first_broker(pipeline, stack):
    load, port = loaded(pipeline, 200), free_port()
    agent = pipeline.agent("--brokers", f"127.0.0.1:{port}", "--kafka-timeout-seconds", 1)
    agent.wait_for_output("waiting for Kafka")
    assert (agent.get("/health/live")[0], agent.get("/health/ready")[0]) == (200, 503)
    with relay(port, stack.brokers):
        assert delivered(pipeline, load) == 0


def test_several_input_topics_feed_the_same_outputs(pipeline):
    topics = [pipeline.topic("input"), pipeline.topic("input") + "2"]
    pipeline.settings = pipeline.settings.model_copy(update={"input_topic": ",".join(topics)})
    ensure_topics(pipeline.settings, *pipeline.settings.topics)
    loads = [Load(pipeline.settings.model_copy(update={"input_topic": name})) for name in topics]
    for load in loads:
        load.send(300)
    pipeline.agent("--input-topic", topics[0], "--input-topic", topics[1])
    wait_for(lambda: sum(pipeline.committed().values()) == 600)
    assert audit(pipeline.settings, loads[0].label_of) == (600, 0, 0, 0, 0)
