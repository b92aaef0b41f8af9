"""Avro and Protobuf that Confluent's own serializers wrote.

The registry is a stand-in that answers the four calls of its REST API which they and we make.
"""

import base64
import datetime
import decimal
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

import pytest
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from hypothesis import given
from hypothesis import strategies as st

from madstream.messages.errors import Unavailable
from madstream.messages.jsontext import encode_json
from madstream.models import InvalidPost
from madstream.stream.kafka.registry import Registry
from madstream.stream.kafka.settings import RegistrySettings
from tests.support.processes import error_line, wait_for

LOGIN = "reader:hunter2"
BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
AUTHOR = {"type": "record", "name": "Author", "fields": [{"name": "name", "type": "string"}]}
AVRO_FIELDS = {
    "id": "long",
    "text": ["null", "string"],
    "by": "Author",
    "at": {"type": "long", "logicalType": "timestamp-millis"},
    "price": {"type": "bytes", "logicalType": "decimal", "precision": 5, "scale": 2},
    "avatar": "bytes",
    "weight": "double",
}
PROTO_FILES = [
    """name: "author.proto" syntax: "proto3"
    message_type { name: "Author" field { name: "name" number: 1 type: TYPE_STRING } }""",
    """name: "post.proto" syntax: "proto3" dependency: "author.proto"
    message_type { name: "Other" }
    message_type { name: "Feed" nested_type { name: "Post"
        field { name: "id" number: 1 type: TYPE_INT64 }
        field { name: "text" number: 2 type: TYPE_STRING }
        field { name: "written_by" number: 3 type: TYPE_MESSAGE type_name: ".Author" } } }""",
]


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        schemas, path = self.server.schemas, unquote(urlparse(self.path).path).split("/")
        if self.server.is_down:
            return self.answer(500, {"error_code": 50001, "message": "no store"})
        if self.headers["Authorization"] != f"Basic {base64.b64encode(LOGIN.encode()).decode()}":
            return self.answer(401, {"error_code": 401, "message": "Unauthorized"})
        if path[1] not in ("schemas", "subjects"):
            return self.answer(404, {"error_code": 404, "message": "Not Found"})
        key, wanted = ("id", path[3]) if path[1] == "schemas" else ("subject", path[2])
        found = [schema for schema in schemas if str(schema[key]) == wanted]
        return self.answer(200, found[0]) if found else self.answer(404, {"error_code": 40403})

    def do_POST(self):
        schemas = self.server.schemas
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        subject = unquote(urlparse(self.path).path.split("/")[2])
        schemas.append(schema | {"id": len(schemas) + 1, "subject": subject, "version": 1})
        self.answer(200, schemas[-1])

    def answer(self, status, document):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(document).encode())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(certificates):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates.server_cert, certificates.server_key)
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.schemas, server.is_down = [], False
        url = f"https://127.0.0.1:{server.server_port}"
        server.settings = {
            "registry_url": url,
            "registry_ca_file": str(certificates.ca),
            "registry_login": LOGIN,
        }
        server.client = SchemaRegistryClient(
            {"url": url, "ssl.ca.location": str(certificates.ca), "basic.auth.user.info": LOGIN}
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def writers(server):
    """For each format, a function from a text to its record."""
    server.client.register_schema("author", Schema(json.dumps(AUTHOR), "AVRO"))
    fields = [{"name": name, "type": kind} for name, kind in AVRO_FIELDS.items()]
    schema = json.dumps({"type": "record", "name": "Post", "fields": fields})
    references = [SchemaReference("Author", "author", 1)]
    avro = AvroSerializer(server.client, Schema(schema, "AVRO", references), conf=BY_TOPIC)
    others = {
        "id": 2**62 + 1,
        "by": {"name": "u1"},
        "at": datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC),
        "price": decimal.Decimal("1.10"),
        "avatar": b"\xff",
        "weight": float("nan"),
    }

    pool = descriptor_pool.DescriptorPool()
    for file in PROTO_FILES:
        pool.Add(text_format.Parse(file, descriptor_pb2.FileDescriptorProto()))
    post = message_factory.GetMessageClass(pool.FindMessageTypeByName("Feed.Post"))
    protobuf = ProtobufSerializer(post, server.client, BY_TOPIC)
    return {
        "avro": lambda text: avro(
            others | {"text": text}, SerializationContext("avro", MessageField.VALUE)
        ),
        "protobuf": lambda text: protobuf(
            post(id=2**62 + 1, text=text, written_by={"name": "u1"}),
            SerializationContext("protobuf", MessageField.VALUE),
        ),
    }


EXTRA = {
    "avro": {
        "by": {"name": "u1"},
        "at": "2020-01-02T00:00:00+00:00",
        "price": 1.1,
        "avatar": "/w==",
        "weight": None,
    },
    "protobuf": {"written_by": {"name": "u1"}},
}


def registry(server, kind, **changes):
    return Registry(RegistrySettings(input_format=kind, **server.settings | changes))


@pytest.mark.parametrize("kind", EXTRA)
def test_records_are_scored_and_an_outage_of_the_registry_makes_no_dead_letter(
    kind, server, writers, pipeline
):
    good = writers[kind]("🙂 hello")
    foreign = writers["protobuf" if kind == "avro" else "avro"]("hello")
    unknown = b"\0\0\0\1\0" + good[5:]
    values = [good, b'{"text": "secret"}', good[:-2], foreign, unknown, writers[kind]("")]
    pipeline.send(values, partition=0)
    variables = {f"MADSTREAM_{name.upper()}": value for name, value in server.settings.items()}
    server.is_down = True
    try:
        agent = pipeline.agent("--input-format", kind, "--keep", "*", **variables)
        wait_for(lambda: agent.get("/health/ready") == (503, "waiting for the Schema Registry\n"))
        assert (pipeline.count("labeled"), pipeline.count("dead")) == (0, 0)
    finally:
        server.is_down = False
    pipeline.drain()

    assert [(r.json["id"], r.json["text"], r.json["extra"]) for r in pipeline.read("labeled")] == [
        (str(2**62 + 1), text, EXTRA[kind]) for text in ("🙂 hello", "")
    ]
    assert [dict(r.headers)["madstream.reason"] for r in pipeline.read("dead")] == [
        *[b"invalid_record"] * 3,
        b"unknown_schema",
    ]
    assert not any(word in agent.output for word in ["secret", "hunter2"])


def test_a_wrong_login_address_or_authority_is_no_fault_of_the_record(
    server, writers, certificates
):
    for changes in [
        {"registry_login": "reader:wrong"},
        {"registry_url": server.settings["registry_url"] + "/elsewhere"},
        {"registry_ca_file": certificates.other_ca},
    ]:
        with pytest.raises(Unavailable, match="--registry-url"):
            registry(server, "avro", **changes).document(writers["avro"]("hello"))


@pytest.mark.parametrize("kind", EXTRA)
def test_any_bytes_after_the_framing_are_json_or_a_named_refusal(kind, server, writers):
    reader, good = registry(server, kind), writers[kind]("hello")

    @given(st.integers(5, len(good)), st.binary(max_size=20))
    def check(cut, tail):
        try:
            outcome = json.loads(encode_json(reader.document(good[:cut] + tail)))
        except InvalidPost as problem:
            outcome = problem.reason
        assert isinstance(outcome, dict) or outcome == "invalid_record"

    check()


def test_send_refuses_a_format_that_it_cannot_write(pipeline):
    result = pipeline.command("send", "-", "--input-format", "avro", input=b"hello\n")
    assert "does not write it" in error_line(result)
