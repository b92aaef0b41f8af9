"""A running `madstream web`, and made-up labeled posts for it."""

import json
import secrets
import uuid
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from typing import NamedTuple
from urllib.parse import urlencode

from kafka import KafkaProducer

from benchmarks.audit import records
from madstream.messages.dead_letter import dead_letter_headers
from madstream.messages.jsontext import encode_json
from madstream.messages.outputs import Source
from madstream.messages.review import Review
from madstream.models import InvalidPost
from madstream.ops.local.processes import free_port
from madstream.stream.kafka.topics import connect
from madstream.web.settings import WEB_READY
from tests.support.processes import Background, wait_for

SCORE, REVIEW = secrets.token_hex(16), secrets.token_hex(16)


class Answer(NamedTuple):
    status: int
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def message(self):
        return self.json["error"]["message"]


def call(port, path, body=None, method=None, **headers):
    """Send bytes as they are, and anything else as JSON."""
    if isinstance(body, dict | list):
        body = json.dumps(body)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
        response = connection.getresponse()
        return Answer(response.status, dict(response.headers), response.read())


class Site(Background):
    """The page and the API over a pipeline's topics, with a store of its own unless told one."""

    def __init__(self, pipeline, *arguments, **variables):
        self.pipeline, self.port = pipeline, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.reviews_topic = f"{pipeline.settings.group}.reviews"
        name = pipeline.folder / f"web-{uuid.uuid4().hex[:4]}"
        self.store = name.with_suffix(".sqlite")
        own = ["--web-port", self.port, "--web-store", self.store]
        own += ["--reviews-topic", self.reviews_topic]
        environment = pipeline.environment | variables
        super().__init__(name.with_suffix(".log"), "web", *own, *arguments, env=environment)

    def __enter__(self):
        return self.wait_for_output(WEB_READY)

    def call(self, path, *arguments, **options):
        return call(self.port, path, *arguments, **options)

    def wait_for_triton(self):
        wait_for(lambda: self.call("/health/ready").status == 200)
        return self

    def view(self, **filters):
        return self.call(f"/review/posts?{urlencode(filters)}").json

    def wait_for_post(self, search, **filters):
        return wait_for(lambda: self.view(search=search, **filters)["posts"])[0]

    def decide(self, post, label, spans=None, **headers):
        choice = {"label": label, "spans": spans, "revision": post["revision"]}
        return self.call(f"/review/posts/{post['key']}/decision", choice, **headers)

    def flag(self, identifier, *arguments, **fields):
        self.produce(self.pipeline.topic("flagged"), [labeled(identifier, *arguments, **fields)])
        return self.wait_for_post(identifier)

    def reviews_of(self, identifier):
        found = records(self.pipeline.settings, self.reviews_topic)
        return [Review.decode(one.value) for one in found if one.key == identifier.encode()]

    def produce(self, topic, values, **options):
        with connect(KafkaProducer, self.pipeline.settings) as producer:
            for delivery in [producer.send(topic, value, **options) for value in values]:
                delivery.get(30)


def labeled(identifier, text="you are an idiot", abuse=0.9, hate=0.0, version=1, **fields):
    """A message of `posts.labeled`, in which each `idiot` is a span."""
    flagged = abuse >= 0.5
    starts = [n for n in range(len(text)) if flagged and text.startswith("idiot", n)]
    spans = [
        {
            "start": n,
            "end": n + 5,
            "start_utf16": n,
            "end_utf16": n + 5,
            "text": "idiot",
            "score": 1,
        }
        for n in starts
    ]
    message = {
        "schema": 1,
        "id": str(identifier),
        "text": text,
        "label": "normal" if not flagged else "hate" if hate > abuse / 2 else "offensive",
        "flagged": flagged,
        "scores": {"normal": 1 - abuse, "offensive": abuse - hate, "hate": hate},
        "categories": {"insult": abuse, "threat": 0, "profanity": 0, "identity_attack": hate},
        "target": "individual" if flagged else None,
        "language": "en",
        "spans": spans,
        "model": {"name": "mad", "version": version},
        "source": {"topic": "posts", "partition": 0, "offset": 0},
        "extra": {},
    }
    return encode_json(message | fields)


def review(identifier, label, time, text="you are an idiot", **fields):
    when = datetime.fromtimestamp(time, UTC).isoformat()
    message = {
        "id": str(identifier),
        "text": text,
        "label": label,
        "reviewer": "other",
        "time": when,
    }
    return encode_json(message | fields)


def letter_headers(reason):
    source = Source(topic="posts", partition=0, offset=0)
    return dead_letter_headers(InvalidPost(reason, "it cannot be scored"), source)
