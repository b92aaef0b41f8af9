"""An agent's place in its input stays true when Kafka deletes posts, or a topic is made anew."""

import pytest
from kafka import OffsetAndMetadata, TopicPartition

from tests.support.processes import json_lines, wait_for
from tests.support.sites import Site
from tests.support.topics import post


def send(pipeline, name, count):
    pipeline.send([post(f"{name}-{number}", name) for number in range(count)], partition=0)


def ids(pipeline, name):
    return [r.json["id"] for r in pipeline.read("labeled") if r.json["text"] == name]


def first_partition(pipeline):
    return TopicPartition(pipeline.topic("input"), 0)


@pytest.mark.parametrize("earlier", [0, 7])
def test_posts_that_expire_unscored_are_logged_counted_and_shown(pipeline, earlier):
    send(pipeline, "earlier", earlier)
    agent = pipeline.agent().wait_for_output("agent ready")
    pipeline.drain()
    assert agent.stop() == 0
    send(pipeline, "later", 100)
    pipeline.admin.delete_records({first_partition(pipeline): earlier + 80})

    agent = pipeline.agent()
    with Site(pipeline) as site:
        pipeline.drain()
        wait_for(lambda: site.call("/review/overview").json["expired"] == 80)
    assert agent.metric("expired_posts_total") == 80
    assert [e["count"] for e in agent.events if e["level"] == "error" and "count" in e] == [80]
    assert ids(pipeline, "later") == [f"later-{number}" for number in range(80, 100)]
    (letter,) = json_lines(pipeline.command("dead", "list"))
    assert (letter["reason"], letter["source"]["offset"]) == ("expired", earlier + 79)


def test_what_expired_before_a_new_group_began_is_no_loss(pipeline):
    send(pipeline, "old", 10)
    pipeline.admin.delete_records({first_partition(pipeline): 8})
    agent = pipeline.agent()
    pipeline.drain()
    assert (agent.metric("expired_posts_total"), ids(pipeline, "old")) == (0, ["old-8", "old-9"])


@pytest.mark.parametrize("count", [1, 50, 200])
def test_a_topic_made_anew_under_a_frozen_agent_is_read_whole_and_in_order(pipeline, count):
    send(pipeline, "old", 50)
    agent = pipeline.agent()
    pipeline.drain()
    agent.process.suspend()  # or it sees the topic go, and joins its group afresh
    pipeline.admin.delete_topics([pipeline.topic("input")])
    wait_for(lambda: not pipeline.committed())
    send(pipeline, "new", count)
    agent.process.resume()
    wait_for(lambda: pipeline.count("labeled") >= 50 + count)
    pipeline.drain()
    assert ids(pipeline, "new") == [f"new-{number}" for number in range(count)]
    assert "made anew" in agent.output


@pytest.mark.parametrize(("offset", "topic_id"), [(3, "that of an older topic"), (30, "")])
def test_a_commit_that_does_not_fit_the_partition_skips_nothing(pipeline, offset, topic_id):
    send(pipeline, "post", 5)
    commit = {first_partition(pipeline): OffsetAndMetadata(offset, topic_id, -1)}
    pipeline.committed()  # which has a new broker make its offsets topic
    wait_for(
        lambda: (
            pipeline.admin.alter_group_offsets(pipeline.settings.group, commit)
            and pipeline.committed()
        )
    )
    pipeline.agent()
    pipeline.drain()
    assert ids(pipeline, "post") == [f"post-{number}" for number in range(5)]


def test_an_agent_that_sees_its_topic_go_commits_the_new_ones_offsets(pipeline):
    send(pipeline, "old", 20)
    agent = pipeline.agent()
    pipeline.drain()
    pipeline.admin.delete_topics([pipeline.topic("input")])
    agent.wait_for_output('"partitions": []')
    assert pipeline.topic("input") not in pipeline.admin.list_topics()
    send(pipeline, "new", 1)
    pipeline.drain()
    assert ids(pipeline, "new") == ["new-0"]
