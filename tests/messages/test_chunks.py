from hypothesis import given
from hypothesis import strategies as st

from madstream.messages.chunks import chunks


@given(st.lists(st.integers(0, 20)), st.integers(1, 6), st.integers(1, 40))
def test_chunks_keep_every_item_in_order_within_bounds(items, most_items, most_size):
    cut = list(chunks(items, int, most_items=most_items, most_size=most_size))
    assert [item for chunk in cut for item in chunk] == items
    assert all(0 < len(chunk) <= most_items and sum(chunk[:-1]) < most_size for chunk in cut)
