"""The soak's faults. Each returns once its cause is gone, and does not wait for recovery."""

import random
import signal
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from kafka import KafkaAdminClient, TopicPartition
from kafka.admin import ConfigResource, ConfigResourceType
from kafka.protocol.admin.topics import ElectionType

from benchmarks.rig import Part, Rig
from madstream.stream.kafka.settings import BrokerSettings
from madstream.stream.kafka.topics import connect
from madstream.stream.settings import AgentSettings

_SEGMENT_BYTES = "internal.segment.bytes"


class Faults:
    def __init__(self, rig: Rig, rng: random.Random) -> None:
        self.agents = [rig.new_agent(), rig.new_agent()]
        self._rig = rig
        self._random = rng
        self.by_name: dict[str, Callable[[], None]] = {
            "agent killed": self._kill_agent,
            "agent killed, and again as it starts": self._kill_agent_twice,
            "agent stopped": self._stop_agent,
            "agent frozen past its session": self._freeze_agent,
            "agent joins and another leaves": self._swap_agent,
            "the same, with every Triton down": self._swap_agent_without_triton,
            "one Triton killed": self._kill_triton,
            "every Triton frozen": self._freeze_tritons,
            "broker stopped": lambda: self._restart_broker(Part.stop),
            "broker killed": lambda: self._restart_broker(Part.kill),
            "sends rejected": self._reject_sends,
        }
        if len(rig.brokers) > 1:
            del self.by_name["sends rejected"]  # its means stop followers for good
            self.by_name |= {
                "broker frozen": self._freeze_broker,
                "every leader moved": lambda: move_leaders(rig.settings),
                "too few replicas": self._lack_replicas,
            }

    def supervise(self) -> None:
        """Restart a Triton that crashed, as one may when it thaws. No agent may exit unasked."""
        with _killed([triton for triton in self._rig.tritons if triton.has_crashed]):
            for agent in self.agents:
                agent.service.check_alive()

    def _pause(self, least: float = 0.5, most: float = 3) -> None:
        time.sleep(self._random.uniform(least, most))

    def _kill_agent(self) -> None:
        agent = self._random.choice(self.agents)
        agent.kill()
        agent.start()

    def _kill_agent_twice(self) -> None:
        agent = self._random.choice(self.agents)
        agent.kill()
        agent.start()
        agent.wait_until_ready()
        self._pause(0, 0.9)  # commits are a second apart
        agent.kill()
        agent.start()

    def _stop_agent(self) -> None:
        agent = self._random.choice(self.agents)
        _stop_cleanly(agent)
        agent.start()

    def _freeze_agent(self) -> None:
        session = self._rig.settings.session_seconds
        with frozen([self._random.choice(self.agents)]):
            self._pause(session + 1, session + 3)

    def _swap_agent(self) -> None:
        self.agents.append(self._rig.new_agent())
        self.agents[-1].wait_until_ready()
        self._pause(0, 1)
        _stop_cleanly(self.agents.pop(0))

    def _swap_agent_without_triton(self) -> None:
        with _killed(self._rig.tritons):
            self._swap_agent()

    def _kill_triton(self) -> None:
        with _killed([self._random.choice(self._rig.tritons)]):
            self._pause()

    def _freeze_tritons(self) -> None:
        with frozen(self._rig.tritons):
            self._pause(2, 8)

    def _restart_broker(self, end: Callable[[Part], None]) -> None:
        end(broker := self._random.choice(self._rig.brokers))
        self._pause()
        broker.start()
        self._rig.wait_for_replicas()

    def _freeze_broker(self) -> None:
        with frozen([self._random.choice(self._rig.brokers)]):
            self._pause(25, 30)
        self._rig.wait_for_replicas()

    def _lack_replicas(self) -> None:
        with lacking_replicas(
            self._rig.settings, self._rig, self._random.choice(self._rig.brokers)
        ):
            self._pause(6, 8)

    def _reject_sends(self) -> None:
        topic = self._random.choice(self._rig.settings.output_topics)
        with rejecting(self._rig.settings, topic):
            self._pause(1.5, 3)


def configure(broker: BrokerSettings, topic: str, name: str, value: object) -> None:
    """Change a topic, and wait until the broker shows the change."""
    resource = ConfigResource(ConfigResourceType.TOPIC, topic, {name: str(value)})
    with connect(KafkaAdminClient, broker) as admin:
        admin.alter_configs([resource], raise_on_unknown=False)
        while True:
            shown = admin.describe_configs([resource], config_filter="all")["topic"][topic]
            if shown.get(name, {}).get("value") == str(value):
                return
            time.sleep(0.05)


@contextmanager
def rejecting(broker: BrokerSettings, topic: str) -> Iterator[None]:
    """Have the broker refuse all of a topic's messages, with an error that no producer retries."""
    configure(broker, topic, _SEGMENT_BYTES, 20)  # which no batch fits
    yield
    configure(broker, topic, _SEGMENT_BYTES, 2**30)


@contextmanager
def lacking_replicas(settings: AgentSettings, rig: Rig, broker: Part) -> Iterator[None]:
    """Have the labeled topic need every broker, and stop one. Producers retry that error."""
    topic, count = settings.labeled_topic, len(rig.brokers)
    configure(rig.settings, topic, "min.insync.replicas", count)
    broker.stop()
    yield
    broker.start()
    rig.wait_for_replicas()
    configure(rig.settings, topic, "min.insync.replicas", count // 2 + 1)


def move_leaders(broker: BrokerSettings) -> None:
    """Give each partition to its leader's neighbour, that of the group's commits included."""
    with connect(KafkaAdminClient, broker) as admin:
        wanted = {}
        for topic in admin.describe_topics():
            for one in topic["partitions"]:
                nodes = one["replica_nodes"]
                first = nodes.index(one["leader_id"]) + 1
                place = TopicPartition(topic["name"], one["partition_index"])
                wanted[place] = nodes[first:] + nodes[:first]
        admin.alter_partition_reassignments(wanted)
        admin.elect_leaders(ElectionType.PREFERRED)


def _stop_cleanly(agent: Part) -> None:
    agent.stop()
    if agent.service.process.returncode != 0:
        raise RuntimeError(f"an agent did not stop cleanly: see {agent.log}")


@contextmanager
def frozen(parts: Sequence[Part]) -> Iterator[None]:
    for part in parts:
        part.send(signal.SIGSTOP)
    try:
        yield
    finally:
        for part in parts:
            part.send(signal.SIGCONT)


@contextmanager
def _killed(parts: Sequence[Part]) -> Iterator[None]:
    for part in parts:
        part.kill()
    yield
    for part in parts:
        part.start()
    for part in parts:
        part.wait_until_ready()
