"""The envelope in which Google's clients send several calls at once: HTTP inside MIME parts."""

import re
import secrets
from collections.abc import Sequence
from email.message import Message
from email.parser import BytesHeaderParser
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from madstream.messages.jsontext import encode_json
from madstream.web.api.scoring import MAX_TEXTS
from madstream.web.replies import Refusal

BATCH_PATH = "/batch"

_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_REQUEST_LINE = re.compile(rb"POST (?:https?://[^/\s]+)?(/[^?\s]*)(?:\?(\S*))?(?: HTTP/\S+)?\r?")
_HEADER_BYTES = 4096


class Call(NamedTuple):
    name: str
    path: str
    query: dict[str, str]
    headers: Any  # a mapping in which letter case does not matter
    body: bytes


def unpack(content_type: str, body: bytes) -> list[Call]:
    envelope = Message()
    envelope["Content-Type"] = content_type
    boundary = envelope.get_boundary() or ""
    if not (boundary and boundary.isascii()):
        raise Refusal(400, "a batch is multipart/mixed, with a boundary")
    *parts, ending = (b"\n" + body).split(b"\n--" + boundary.encode())[1:] or [b""]
    if not (parts and ending.startswith(b"--")):
        raise Refusal(400, "the batch has no calls, or no closing boundary")
    if len(parts) > MAX_TEXTS:
        raise Refusal(413, f"the batch has {len(parts):,} calls; the limit is {MAX_TEXTS:,}")
    return [_call(part) for part in parts]


def _call(part: bytes) -> Call:
    outer, inner, body = [*_BLANK_LINE.split(part, 2), b"", b""][:3]
    line, _, headers = inner.partition(b"\n")
    if len(outer + inner) > _HEADER_BYTES or not (target := _REQUEST_LINE.fullmatch(line)):
        raise Refusal(400, "each part of a batch must hold one POST request")
    path, query = (piece.decode("latin-1") for piece in target.groups(b""))
    name = str(_headers(outer.lstrip()).get("Content-ID", ""))
    return Call(
        re.sub(r"[^ -~]|[<>]", "", name),
        unquote(path),
        dict(parse_qsl(query)),
        _headers(headers),
        body,
    )


def _headers(block: bytes) -> Message:
    return BytesHeaderParser().parsebytes(block.decode("ascii", "ignore").encode())


def pack(calls: Sequence[Call], answers: Sequence[dict[str, Any] | Refusal]) -> web.Response:
    boundary = f"batch_{secrets.token_hex(16)}"
    parts = []
    for call, answer in zip(calls, answers, strict=True):
        code, document = (
            (answer.code, answer.document) if isinstance(answer, Refusal) else (200, answer)
        )
        head = (
            f"--{boundary}\r\nContent-Type: application/http\r\n"
            f"Content-ID: <response-{call.name}>\r\n\r\n"
            f"HTTP/1.1 {code} {HTTPStatus(code).phrase}\r\n"
            "Content-Type: application/json; charset=UTF-8\r\n\r\n"
        )
        parts.append(head.encode() + encode_json(document) + b"\r\n")
    return web.Response(
        body=b"".join(parts) + f"--{boundary}--\r\n".encode(),
        headers={"Content-Type": f"multipart/mixed; boundary={boundary}"},
    )
