"""However batches are cut and whenever they are scored, each partition is published in order."""

from concurrent.futures import Future
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from madstream.models.wire import LONG_BYTES
from madstream.stream.runtime.batching import Batch, Batches


def event(offset, partition, is_long=False):
    value = b"x" * (LONG_BYTES + is_long)
    return SimpleNamespace(message=SimpleNamespace(tp=partition, offset=offset, value=value))


def add(batches, events):
    added = [Batch(lane, Future()) for lane in batches.cut(events)]
    for batch in added:
        batches.add(batch)
    return added


def published(batches):
    return [one.message for batch in batches.take_ready() for one in batch.events]


@given(st.lists(st.lists(st.tuples(st.integers(0, 3), st.booleans()), max_size=6)), st.randoms())
def test_every_input_is_published_once_and_in_its_partitions_order(arrivals, rng):
    batches, out, count = Batches(), [], 0
    for arrival in arrivals:
        add(batches, [event(count + n, *each) for n, each in enumerate(arrival)])
        count += len(arrival)
        for work in batches.running:
            if rng.random() < 0.4:
                work.set_result(None)
        out += published(batches)
    for work in rng.sample(batches.running, len(batches.running)):
        work.set_result(None)
        out += published(batches)
    assert sorted(message.offset for message in out) == list(range(count))
    for partition in range(4):
        offsets = [message.offset for message in out if message.tp == partition]
        assert offsets == sorted(offsets)


def test_a_long_post_holds_up_only_its_own_partition():
    batches = Batches()
    slow, *others = add(batches, [event(0, "a", is_long=True), event(1, "b")])
    for batch in others + add(batches, [event(2, "b"), event(3, "a"), event(4, "c")]):
        batch.work.set_result(None)
    assert [message.offset for message in published(batches)] == [1, 2, 4]
    slow.work.set_result(None)
    assert [message.offset for message in published(batches)] == [0, 3]
    assert len(batches.cut([event(5, "a"), event(6, "b")])) == 1
