"""The agent's metrics, liveness and readiness."""

import socket
import subprocess

import pytest

from benchmarks.faults import rejecting
from madstream.stream.runtime.health import Health, Standing
from tests.support.processes import error_line, needs_program, wait_for
from tests.support.texts import mixed_posts
from tests.support.topics import post


def test_the_metrics_agree_with_the_topics_and_liveness_fails_while_nothing_moves(pipeline):
    agent = pipeline.agent("--stuck-seconds", 3)
    pipeline.send([*(post(n, text) for n, text in enumerate(mixed_posts(200))), b"{", b"{}", b"{"])
    pipeline.drain()
    labeled = [record.json for record in pipeline.read("labeled")]
    for label in ("normal", "offensive", "hate"):
        assert agent.metric("posts_total", label=label, model_version="1") == sum(
            line["label"] == label for line in labeled
        )
    assert agent.metric("flagged_posts_total") == pipeline.count("flagged") > 0
    assert agent.metric("dead_letters_total", reason="invalid_json") == 2
    assert agent.metric("dead_letters_total") == 3
    assert agent.metric("abuse_score_sum") == pytest.approx(
        sum(1 - line["scores"]["normal"] for line in labeled)
    )
    assert agent.metric("batch_posts_sum") == 203
    assert agent.metric("end_to_end_seconds_bucket", le="300.0") == 200
    assert agent.metric("inference_seconds_sum") > 0
    wait_for(lambda: (agent.metric("live"), agent.metric("ready")) == (1, 1))
    wait_for(lambda: agent.metric("lag_offsets") == 0)

    with rejecting(pipeline.settings, pipeline.topic("labeled")):
        pipeline.send([post(n, text) for n, text in enumerate(mixed_posts(400))])
        wait_for(lambda: agent.get("/health/live")[0] == 503)
        assert (agent.metric("live"), agent.metric("ready")) == (0, 0)
        assert agent.metric("lag_offsets") > 0
    wait_for(lambda: agent.get("/health/live") == (200, "ok\n"))
    pipeline.drain()
    assert pipeline.count("labeled") == 600

    check = [needs_program("promtool"), "check", "metrics"]
    subprocess.run(check, input=agent.get("/metrics")[1], text=True, check=True)


def test_a_taken_metrics_port_gets_one_line_with_the_cure(pipeline):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = pipeline.command("run", "--metrics-port", taken.getsockname()[1])
    assert "--metrics-port" in error_line(result)


@pytest.mark.parametrize(
    ("lag", "moves", "waiting_for", "live", "ready"),
    [
        (0, False, None, True, True),  # idle
        (9, True, None, True, True),  # behind, and working
        (9, False, None, False, False),  # stuck
        (9, False, "Triton", True, False),  # a restart would not help
        (None, False, None, False, False),  # out of the group
        (None, False, "Triton", False, False),
    ],
)
def test_what_a_minute_in_each_state_does_to_the_checks(lag, moves, waiting_for, live, ready):
    now = 0
    health = Health(stuck_seconds=30, clock=lambda: now)
    assert (health.why_stuck(), bool(health.why_not_ready())) == (None, True)
    health.start()
    for now in range(60):
        health.observe(Standing(lag, now * moves, waiting_for, rejected=False))
        assert now >= 30 or not health.why_stuck()
    assert (not health.why_stuck(), not health.why_not_ready()) == (live, ready)
    now += 30  # with no look at all
    assert health.why_stuck()
