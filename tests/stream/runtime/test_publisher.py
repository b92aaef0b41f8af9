from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from madstream.stream.runtime.publisher import fitting


@given(st.lists(st.integers(1, 30)), st.integers(1, 40))
def test_kafka_batches_keep_every_output_in_order_within_their_room(sizes, room):
    outputs = [SimpleNamespace(size=size, number=n) for n, size in enumerate(sizes)]
    batches = fitting(outputs, room)
    assert [output for batch in batches for output in batch] == outputs
    assert all(len(batch) == 1 or 0 < sum(o.size for o in batch) <= room for batch in batches)
