"""One test's own topics, group and agents."""

import json
import os
import uuid
from contextlib import ExitStack, closing, suppress
from http.client import HTTPConnection
from typing import NamedTuple

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import (
    CoordinatorLoadInProgressError,
    CoordinatorNotAvailableError,
    NotCoordinatorError,
    NotLeaderForPartitionError,
    UnknownTopicOrPartitionError,
)
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.audit import records
from madstream.ops.settings import ReviewSettings
from madstream.stream.kafka.topics import connect, ensure_topics
from madstream.stream.runtime.logs import AGENT_READY, SERVING_METRICS
from madstream.stream.settings import AgentSettings
from tests.support.processes import Background, madstream, wait_for


class Record(NamedTuple):
    partition: int
    key: bytes
    value: bytes
    headers: list

    @property
    def json(self):
        return json.loads(self.value)


def post(identifier, text):
    return json.dumps({"id": str(identifier), "text": text}).encode()


class Agent(Background):
    @property
    def events(self):
        return [json.loads(line) for line in self.output.split("\n")[:-1]]

    @property
    def partitions(self):
        """Those that it was last given."""
        given = [event["partitions"] for event in self.events if event["event"] == AGENT_READY]
        return given[-1] if given else []

    def get(self, path):
        """Return the status and the text of one of its pages."""
        self.wait_for_output(SERVING_METRICS)
        address = next(e["address"] for e in self.events if e["event"] == SERVING_METRICS)
        with closing(HTTPConnection(address, timeout=30)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metric(self, name, **labels):
        """Return the sum of the samples that have these labels."""
        return sum(
            sample.value
            for family in text_string_to_metric_families(self.get("/metrics")[1])
            for sample in family.samples
            if sample.name == f"madstream_{name}" and labels.items() <= sample.labels.items()
        )


class Pipeline(ExitStack):
    def __init__(self, stack, folder, **settings):
        super().__init__()
        name = uuid.uuid4().hex[:8]
        self.folder = folder
        self.settings = AgentSettings(
            brokers=stack.brokers,
            triton=stack.triton,
            group=name,
            **settings,
            **{
                f"{kind}_topic": f"{name}.{kind}"
                for kind in ("input", "labeled", "flagged", "spans", "dead", "deleted", "shadow")
            },
        )
        self.environment = os.environ | self.settings.environment(AgentSettings)
        self.environment["MADSTREAM_REVIEWS_TOPIC"] = self.reviews_topic = f"{name}.reviews"
        self.reviews = ReviewSettings(brokers=stack.brokers, reviews_topic=self.reviews_topic)
        self.admin = self.enter_context(connect(KafkaAdminClient, self.settings))

    def topic(self, kind):
        return getattr(self.settings, f"{kind}_topic")

    def create(self, kind, partitions=4, **configs):
        configs = {name.replace("_", "."): str(value) for name, value in configs.items()}
        self.admin.create_topics(
            {self.topic(kind): {"num_partitions": partitions, "configs": configs}},
            wait_for_metadata=True,
        )

    def command(self, *arguments, **options):
        return madstream(*arguments, env=self.environment, **options)

    def agent(self, *arguments, **variables):
        log = self.folder / f"agent-{uuid.uuid4().hex[:4]}.log"
        return self.enter_context(Agent(log, "run", *arguments, env=self.environment | variables))

    def producer(self, **options):
        ensure_topics(self.settings, [self.topic("input")], 4)
        return connect(
            KafkaProducer, self.settings, max_request_size=2**21, linger_ms=20, **options
        )

    def send(self, values, **options):
        with self.producer() as producer:
            deliveries = [producer.send(self.topic("input"), value, **options) for value in values]
            producer.flush()
        assert all(delivery.succeeded() for delivery in deliveries)

    def end_offsets(self, kind):
        (topic,) = self.admin.describe_topics([name := self.topic(kind)])
        partitions = [TopicPartition(name, one["partition_index"]) for one in topic["partitions"]]
        with suppress(NotLeaderForPartitionError, UnknownTopicOrPartitionError):  # of a new topic
            ends = self.admin.list_partition_offsets(dict.fromkeys(partitions, OffsetSpec.LATEST))
            return {tp: end.offset for tp, end in ends.items() if end.offset}
        return {}

    def count(self, kind):
        return sum(self.end_offsets(kind).values())

    def committed(self):
        try:
            offsets = self.admin.list_group_offsets(self.settings.group)[self.settings.group]
        except (CoordinatorNotAvailableError, CoordinatorLoadInProgressError, NotCoordinatorError):
            return {}  # a new broker makes its offsets topic on first use
        return {tp: position.offset for tp, position in offsets.items() if position.offset}

    def drain(self):
        """Wait until the group has committed the whole input."""
        ends = self.end_offsets("input")
        wait_for(lambda: self.committed() == ends)

    def read(self, kind):
        """Return all that the topic holds now, in each partition's order."""
        found = records(self.settings, self.topic(kind))
        return [Record(one.partition, one.key, one.value, one.headers) for one in found]
