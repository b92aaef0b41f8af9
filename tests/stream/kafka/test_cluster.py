"""Three real brokers, of which one lags, stops, freezes or hands its partitions on."""

import time
from types import SimpleNamespace

import pytest

from benchmarks.audit import audit
from benchmarks.faults import frozen, lacking_replicas, move_leaders
from benchmarks.load import Load
from benchmarks.rig import Rig
from madstream.stream.kafka.topics import TopicShape, ensure_topics
from tests.support.processes import wait_for
from tests.support.topics import Pipeline

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("cluster"), 0, brokers=3, broker_session_ms=4000) as running:
        running.start()
        yield running


def test_a_new_topic_is_never_read_from_a_broker_that_does_not_know_it(rig):
    for number in range(30):
        shapes = ensure_topics(rig.settings, [f"new-{number}"], 1)
        assert shapes == {f"new-{number}": TopicShape(1, 2 * 2**20)}


def test_no_post_is_lost_or_held_while_leaders_move_replicas_lack_and_a_broker_freezes(
    rig, stack, tmp_path
):
    with Pipeline(
        SimpleNamespace(brokers=rig.settings.brokers, triton=stack.triton), tmp_path
    ) as pipeline:
        ensure_topics(settings := pipeline.settings, *settings.topics)
        load, agent = Load(settings), pipeline.agent()
        with load.flowing(2000):
            wait_for(lambda: agent.metric("posts_total"))
            move_leaders(settings)
            time.sleep(1)

        with lacking_replicas(settings, rig, rig.brokers[0]):
            load.send(100)
            wait_for(
                lambda: agent.get("/health/ready") == (503, "Kafka does not take the outputs\n")
            )
            assert agent.metric("send_failures_total") > 0
        wait_for(lambda: agent.get("/health/ready")[0] == 200)

        move_leaders(settings)
        (group,) = pipeline.admin.describe_topics(["__consumer_offsets"])
        coordinator = rig.brokers[group["partitions"][0]["leader_id"] - 1]
        load.send(3000)
        with frozen([coordinator]):
            # The agent's requests to it would time out only after 40 seconds and more.
            wait_for(
                lambda: (
                    sum(
                        agent.metric(f"{kind}_total")
                        for kind in ("posts", "deletes", "dead_letters")
                    )
                    >= load.ends.total()
                ),
                35,
            )
            wait_for(
                lambda: agent.get("/health/ready")[0] == 200 and not agent.metric("lag_offsets"), 30
            )
        rig.wait_for_replicas()
        found = audit(settings, load.label_of)
        assert (found.inputs, found.passed) == (load.ends.total(), True), found
