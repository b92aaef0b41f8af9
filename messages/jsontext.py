"""JSON that passes through unchanged: numbers keep their digits, strings their lone surrogates."""

import json
import math
import re
from collections.abc import Callable
from datetime import date, time
from decimal import Decimal
from typing import Any, NoReturn

import simplejson

from madstream.messages.errors import InvalidPost

MAX_DEPTH = 100
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[][{}]')

# A number as it was written. A float would round 64-bit ids and turn 1.10 into 1.1.
Number = simplejson.RawJSON


def _refuse_constant(name: str) -> NoReturn:
    raise InvalidPost("invalid_json", f"not valid JSON: it holds {name}")


_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=_refuse_constant)
# The three checks that are off would take a third of its time.
_ENCODER = simplejson.JSONEncoder(
    ensure_ascii=False,
    separators=(",", ":"),
    namedtuple_as_object=False,
    check_circular=False,
    use_decimal=False,
)


def decode_json(text: str, max_depth: int = MAX_DEPTH) -> Any:
    """Parse a document with its numbers as `Number`, or raise InvalidPost."""
    try:
        document = _DECODER.decode(text)
        too_deep = text.count("{") + text.count("[") > max_depth and _depth(document) > max_depth
    except json.JSONDecodeError as error:
        raise InvalidPost("invalid_json", f"not valid JSON at character {error.pos + 1}") from None
    except RecursionError:
        too_deep = True
    if too_deep:
        raise _too_deep(max_depth)
    return document


def decode_shallow(text: str) -> Any:
    """As `decode_json`, with null for each list or object that lies too deep."""
    kept, depth, start = [], 0, 0
    for found in _STRING_OR_BRACKET.finditer(text):
        if found[0] in ("[", "{"):
            if depth == MAX_DEPTH:
                kept += [text[start : found.start()], "null"]
                start = len(text)
            depth += 1
        elif found[0] in ("]", "}"):
            depth -= 1
            if depth == MAX_DEPTH:
                start = found.end()
    return decode_json("".join([*kept, text[start:]]))


def as_document(value: Any, spell_bytes: Callable[[bytes], str], depth: int = 1) -> Any:
    """Give a record of Avro, Protobuf or Parquet the form that `decode_json` returns."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int | float | Decimal):
        return Number(str(value)) if math.isfinite(value) else None
    if isinstance(value, bytes):
        return spell_bytes(value)
    if not isinstance(value, dict | list | tuple):
        return value.isoformat() if isinstance(value, date | time) else str(value)
    if depth > MAX_DEPTH:
        raise _too_deep(MAX_DEPTH)
    if isinstance(value, dict):
        return {name: as_document(one, spell_bytes, depth + 1) for name, one in value.items()}
    return [as_document(one, spell_bytes, depth + 1) for one in value]


def encode_json(document: Any) -> bytes:
    """Return one line of UTF-8."""
    # UTF-8 cannot hold a lone surrogate, and Python's escape for one is also JSON's.
    return _ENCODER.encode(document).encode("utf-8", "backslashreplace")


def _too_deep(most: int) -> InvalidPost:
    return InvalidPost("too_deep", f"the JSON is nested deeper than {most} levels")


def _depth(document: Any) -> int:
    depth, level = 0, [document]
    while level := [value for value in level if isinstance(value, dict | list)]:
        depth += 1
        level = [
            child
            for value in level
            for child in (value.values() if isinstance(value, dict) else value)
        ]
    return depth
