"""Each test fails without one of the corrections in stream/runtime/faust_app.py.

Those of the login are in test_security.py, those of letting go in test_delivery.py, and those of
expired posts and new topics in test_positions.py.
"""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest
from faust.types import TP, Message

from madstream.stream.runtime.faust_app import App
from madstream.stream.settings import AgentSettings
from tests.support.processes import wait_for
from tests.support.topics import post


def in_app(check, settings=None):
    settings = settings or AgentSettings()

    async def run():
        app = App(settings)
        app.finalize()
        return await check(app)

    return asyncio.run(run())


def test_aborted_records_are_skipped_and_commits_cross_every_gap_and_the_last_marker(pipeline):
    with pipeline.producer(transactional_id=pipeline.settings.group) as producer:
        producer.init_transactions()
        # Partition 0 ends on a commit, 1 on an abort, and 2 has nothing but an abort.
        for number, partition in enumerate([0] * 100 + [1] * 5 + [0] * 3 + [2]):
            producer.begin_transaction()
            producer.send(pipeline.topic("input"), post(number, "hello"), partition=partition).get()
            producer.abort_transaction() if number % 4 == 0 else producer.commit_transaction()
    agent = pipeline.agent()
    pipeline.drain()
    scored = sorted(int(record.json["id"]) for record in pipeline.read("labeled"))
    assert scored == [number for number in range(109) if number % 4]
    assert len(pipeline.committed()) == 3
    wait_for(lambda: agent.get("/health/ready")[0] == 200 and agent.metric("lag_offsets") == 0)


def message(offset, after):
    return Message("posts", 0, offset, 0, 0, [], None, b"", after, 0, 0, tp=TP("posts", 0))


def finish(app, message):
    app.finish([SimpleNamespace(message=message, ack=lambda: app.consumer.ack(message))])


def test_only_what_the_agent_finished_is_committed():
    async def check(app):
        app.topics.acking_topics.add("posts")
        finish(app, message(0, after=-1))
        app.consumer.ack(message(1, after=0))  # as Faust does to one that it skips in a rebalance
        return app.consumer._filter_committable_offsets([TP("posts", 0)])

    assert in_app(check) == {TP("posts", 0): 1}


def test_a_dropped_record_is_told_from_a_gap_and_from_a_rewind():
    async def check(app):
        for offset, after in [(5, -1), (9, 5), (5, 12), (9, 5), (10, 9)]:
            finish(app, message(offset, after))
        finish(app, message(12, after=11))

    with pytest.raises(RuntimeError, match="dropped offset 11"):
        in_app(check)


def test_records_are_linked_and_a_partition_with_no_commit_is_rewound(pipeline):
    pipeline.send([post(number, "hello") for number in range(3)], partition=0)

    async def check(app):
        seen = asyncio.Queue()

        @app.agent(app.topic(pipeline.topic("input")))
        async def note(stream):
            async for event in stream.events():  # acked by Faust, and never finished
                seen.put_nowait((event.message.checksum, event.message.offset))

        async with app, asyncio.timeout(30):
            first = [await seen.get() for _ in range(3)]
            await app.consumer.perform_seek()
            return first + [await seen.get() for _ in range(3)]

    assert in_app(check, pipeline.settings) == [(-1, 0), (0, 1), (1, 2), (2, 0), (0, 1), (1, 2)]


def test_fausts_own_variables_are_ignored(monkeypatch):
    monkeypatch.setenv("BROKER_COMMIT_INTERVAL", "600")

    async def check(app):
        return app.conf.broker_commit_interval

    assert in_app(check) == 1


def test_a_refused_commit_is_made_again():
    async def check(app):
        app.consumer.assignment = lambda: {TP("posts", 0)}
        app.consumer._commit = AsyncMock(side_effect=[False, True])
        finish(app, message(0, after=-1))
        return [await app.consumer.commit() for _ in range(3)]

    assert in_app(check) == [False, True, False]


def test_a_partition_of_long_posts_is_held_back_and_the_others_are_fetched():
    async def check(app):
        large = message(0, after=-1)
        large.serialized_value_size = 2 * 2**20
        both, asked = {large.tp, TP("posts", 1)}, AsyncMock(return_value={large.tp: [large]})
        app.consumer._thread.getmany = asked
        await app.consumer._getmany(both, 1)
        app.consumer.track_message(large)
        await app.consumer._getmany(both, 1)
        finish(app, large)
        await app.consumer._getmany(both, 1)
        return [sorted(tp.partition for tp in call.args[0]) for call in asked.call_args_list]

    assert in_app(check) == [[0, 1], [1], [0, 1]]


def test_fetching_waits_while_too_many_inputs_are_unfinished():
    async def check(app):
        app.consumer._thread.getmany = AsyncMock(return_value={})
        held = [message(offset, after=offset - 1) for offset in range(5)]
        app.consumer.unacked.update(held)
        fetch = asyncio.create_task(app.consumer._getmany({held[0].tp}, 1))
        await asyncio.wait([fetch], timeout=0.1)
        waited = not fetch.done()
        finish(app, held[0])
        return waited, await fetch

    assert in_app(check, AgentSettings(batch_size=2, batches_in_flight=2)) == (True, {})


def test_a_delivery_takes_no_task_and_still_gives_way_to_a_rebalance():
    async def check(app):
        async def count_tasks():
            return len(asyncio.all_tasks())

        never = asyncio.Event()
        app.flow_control.resume()
        added = await app.consumer.wait_first(count_tasks(), never.wait()) - await count_tasks()
        app.flow_control.suspend()
        await asyncio.wait_for(app.consumer.wait_first(never.wait(), count_tasks()), 5)
        return added

    assert in_app(check) == 0


def test_a_full_queue_takes_no_partition_off_the_fetcher():
    async def check(app):
        app.consumer._set_active_tps({TP("posts", 0)})
        app.consumer.on_buffer_full(TP("posts", 0))
        return app.consumer._get_active_partitions()

    assert in_app(check) == {TP("posts", 0)}


def test_fausts_own_watch_does_not_crash_on_a_partition_that_is_gone():
    async def check(app):
        app.consumer.assignment = lambda: {TP("posts", 0)}
        await app.consumer.verify_all_partitions_active()
        return app.crash_reason

    assert in_app(check) is None


def test_the_consumer_pauses_between_connections_and_never_leaves_for_being_idle():
    async def check(app):
        consumer = app.consumer._thread._create_worker_consumer(app.transport)
        attempt = asyncio.create_task(consumer._client.ready(1))  # a broker that it cannot find
        await asyncio.sleep(0.01)
        paused = not attempt.done()
        await consumer.stop()
        return paused, await attempt, consumer._max_poll_interval_ms

    assert in_app(check) == (True, False, float("inf"))


def test_a_gap_takes_no_memory():
    async def check(app):
        await app.consumer._add_gap(TP("posts", 0), 1, 10**9)
        return any(app.consumer._gap.values())

    assert not in_app(check)


def test_a_crash_inside_faust_is_raised():
    async def check(app):
        await app.consumer.crash(LookupError("the coordinator is gone"))
        await asyncio.wait_for(app.wait_for_crash(), 5)

    with pytest.raises(LookupError):
        in_app(check)


def test_an_agent_leaves_no_files_listens_only_on_loopback_and_makes_only_its_topics(pipeline):
    agent = pipeline.agent()
    wait_for(lambda: "agent ready" in agent.output)
    assert list(pipeline.folder.iterdir()) == [agent.log]
    listening = [c.laddr.ip for c in agent.process.net_connections() if c.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert {name for name in pipeline.admin.list_topics() if pipeline.settings.group in name} == {
        pipeline.topic("input"),
        *pipeline.settings.output_topics,
    }
