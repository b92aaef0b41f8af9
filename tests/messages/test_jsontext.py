import json
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from madstream.messages.errors import InvalidPost
from madstream.messages.jsontext import MAX_DEPTH, as_document, decode_json, encode_json

documents = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(documents)
def test_a_record_becomes_what_its_json_would(record):
    through_json = decode_json(json.dumps(record))
    assert encode_json(as_document(record, bytes.hex)) == encode_json(through_json)


def test_what_json_lacks_is_spelt_out_and_depth_has_the_same_limit():
    record = [b"\xff", date(2020, 1, 2), Decimal("1.10"), float("nan"), ("k", 1)]
    assert encode_json(as_document(record, bytes.hex)) == b'["ff","2020-01-02",1.10,null,["k",1]]'
    deepest = json.loads("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    assert as_document(deepest, bytes.hex) == deepest
    with pytest.raises(InvalidPost, match="deeper than"):
        as_document([deepest], bytes.hex)
