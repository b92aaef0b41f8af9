"""What passes between Triton and its clients: one text in, one verdict out, both as bytes."""

import json
import zlib

from madstream.messages.errors import InvalidPost
from madstream.messages.jsontext import encode_json
from madstream.messages.text import encode_text
from madstream.messages.verdict import Verdict

INPUT = "text"
OUTPUT = "verdict"

# A request with this parameter gets only the processor time that no other wants.
BACKGROUND = "background"

# A text past this gets processes of its own, since one can keep a process busy for seconds.
LONG_BYTES = 4000
LONG_PROCESSES = 2

# Some four times what the slowest text takes, on one core with no int8 instructions.
MOST_SECONDS_A_CHARACTER = 0.0025

# A model that fails on this is broken, whatever else it was given. It runs the span code too.
PROBE = "you idiot"


def is_long(text: str) -> bool:
    return 4 * len(text) > LONG_BYTES and len(encode_text(text)) > LONG_BYTES


def decode_text(data: bytes) -> str:
    try:
        return data.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        raise InvalidPost("invalid_utf8", "the text is not UTF-8") from None


def encode_verdict(verdict: Verdict) -> bytes:
    return encode_json(verdict.model_dump() | {"threshold": verdict.threshold})


def decode_verdict(data: bytes) -> Verdict:
    return Verdict.model_validate(json.loads(data.decode()))


def bind(verdict: bytes, text: str) -> bytes:
    """Add to an encoded verdict the checksum of the text that it is about.

    After its model has stalled for a second, Triton can answer one request with another's reply.
    """
    return _opening(text) + verdict[1:]


def is_about(verdict: bytes, text: str) -> bool:
    return verdict.startswith(_opening(text))


def _opening(text: str) -> bytes:
    return b'{"text_crc32":%d,' % zlib.crc32(encode_text(text))
