"""Real Kafka, Triton servers and agents, each of which can be stopped, killed and frozen."""

import os
import shutil
import signal
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from madstream.messages.errors import Unavailable
from madstream.messages.settings import LOOPBACK
from madstream.models.version import BACKEND, Version, bundled_repository
from madstream.ops.local.kafka_jars import fetch_kafka
from madstream.ops.local.kafka_server import find_java, kafka_server
from madstream.ops.local.processes import MADSTREAM, Service, free_port, is_listening, running
from madstream.ops.local.triton_keeper import Triton
from madstream.ops.local.triton_server import find_triton, triton_server
from madstream.ops.settings import TritonSettings
from madstream.stream.kafka.topics import connect, ensure_topics
from madstream.stream.runtime.logs import AGENT_READY
from madstream.stream.settings import AgentSettings

POISON = "a post that makes the model raise"
CRASH = "a post that ends the model's process"
HANG = "a post on which the model never returns"

_PATIENCE_SECONDS = 180
_FRAGILE_MODEL = f"""\
import os
import re
from pathlib import Path

from madstream.models import Moderator
from madstream.models import backend
from madstream.models.backend import TritonPythonModel

repository = Path(__file__).resolve().parents[2]
score, read = Moderator.score, backend._texts
if (repository / "impatient").exists():
    backend._HANG_SECONDS = 3


def score_or_raise(self, texts):
    texts = list(texts)
    if any(text.endswith({POISON!r}) for text in texts) or (repository / "broken").exists():
        raise ArithmeticError(texts)
    if {CRASH!r} in texts:
        os._exit(1)
    if {HANG!r} in texts:
        re.match("(a+)+b", "a" * 99)  # in C, and with Python's lock held
    return score(self, texts)


Moderator.score = score_or_raise
backend._texts = lambda request: read(request)[:: -1 if (repository / "confused").exists() else 1]
"""


def fragile_repository(folder: Path) -> Path:
    """Copy the bundled model so that it raises on POISON, and does as CRASH and HANG say.

    While `folder` has a file `broken`, it raises on everything. With `confused`, it mixes posts up.
    With `impatient` at its start, a hang ends sooner.
    """
    shutil.copytree(bundled_repository(), folder)
    version = Version.open(folder)
    (version.folder / BACKEND).write_text(_FRAGILE_MODEL, "utf-8")
    version.including(BACKEND)
    return folder


class Part:
    """A process that can be started again and again. Each start has a log of its own."""

    def __init__(
        self,
        logs: Path,
        launch: Callable[[Path], AbstractContextManager[Service]],
        is_ready: Callable[[Path], bool],
    ) -> None:
        self._logs, self._launch, self._is_ready = logs, launch, is_ready
        self._running = ExitStack()
        self._starts = 0

    def start(self) -> None:
        self._starts += 1
        self.log = self._logs.with_suffix(f".{self._starts}.log")
        self.service = self._running.enter_context(self._launch(self.log))

    def wait_until_ready(self) -> None:
        self.service.wait_until(lambda: self._is_ready(self.log))

    @property
    def has_crashed(self) -> bool:
        return isinstance(self.service, Triton) and self.service.has_crashed()

    def send(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.service.process.pid, number)

    def stop(self) -> None:
        self._running.close()

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        self.stop()


def triton_part(logs: Path, repository: Path, port: int, instances: int | None = None) -> Part:
    settings = TritonSettings(repo=repository, triton_port=port, instances=instances)
    return Part(
        logs, lambda log: triton_server(find_triton(), settings, log), lambda _: is_listening(port)
    )


def broker_part(folder: Path, port: int, **options: Any) -> Part:
    java, jars = find_java(), fetch_kafka(TritonSettings().cache, None)
    return Part(
        folder / "kafka",
        lambda log: kafka_server(java, jars, folder / "kafka", port, log, **options),
        lambda _: is_listening(port),
    )


def cluster_parts(folder: Path, ports: Sequence[int], session_ms: int | None) -> list[Part]:
    """Brokers that are each a controller too, and copy every partition to all of them."""
    cluster, voters = uuid.uuid4(), [f"{LOOPBACK}:{free_port()}" for _ in ports]
    shared = {
        "controller.quorum.voters": ",".join(f"{n}@{one}" for n, one in enumerate(voters, 1)),
        "default.replication.factor": len(ports),
        "offsets.topic.replication.factor": len(ports),
        "min.insync.replicas": len(ports) // 2 + 1,
        "log.message.timestamp.type": "LogAppendTime",
    }
    if session_ms:
        shared["broker.session.timeout.ms"] = session_ms
        shared["broker.heartbeat.interval.ms"] = session_ms // 8
    parts = []
    for node, (port, voter) in enumerate(zip(ports, voters, strict=True), 1):
        own = {"node.id": node, "listeners": f"PLAINTEXT://{LOOPBACK}:{port},CONTROLLER://{voter}"}
        (home := folder / f"broker-{node}").mkdir()
        parts.append(broker_part(home, port, properties=shared | own, cluster=cluster))
    return parts


class Rig(ExitStack):
    """Some brokers and some Triton servers. Agents come from `new_agent`."""

    def __init__(
        self,
        folder: Path,
        tritons: int,
        brokers: int = 1,
        broker_session_ms: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__()
        self._folder = folder
        self._agents_made = 0
        kafka_ports, ports = ([free_port() for _ in range(count)] for count in (brokers, tritons))
        self.settings = AgentSettings(
            brokers=",".join(f"{LOOPBACK}:{port}" for port in kafka_ports),
            triton=",".join(f"{LOOPBACK}:{port}" for port in ports or [free_port()]),
            **settings,
        )
        self.repository = fragile_repository(folder / "repository")
        self.brokers = cluster_parts(folder, kafka_ports, broker_session_ms)
        self.tritons = [
            triton_part(folder / f"triton-{port}", self.repository, port) for port in ports
        ]

    def start(self) -> None:
        for part in (*self.brokers, *self.tritons):
            self.callback(part.kill)
            part.start()
        for part in self.tritons:
            part.wait_until_ready()
        self.wait_for_replicas()
        ensure_topics(self.settings, *self.settings.topics)

    def wait_for_replicas(self) -> None:
        """Wait until every broker is in the cluster, and has caught up on every partition."""

        def is_whole() -> bool:
            with suppress(Unavailable), connect(KafkaAdminClient, self.settings) as admin:
                partitions = [p for topic in admin.describe_topics() for p in topic["partitions"]]
                members = [
                    admin.describe_cluster()["brokers"],
                    *(p["isr_nodes"] for p in partitions),
                ]
                return all(len(nodes) == len(self.brokers) for nodes in members)
            return False

        for broker in self.brokers:  # a killed broker counts as in sync until its session ends
            broker.wait_until_ready()
        self.brokers[0].service.wait_until(is_whole)

    def new_agent(self) -> Part:
        self._agents_made += 1
        command = [*MADSTREAM, "run"]
        environment = self.settings.environment(AgentSettings)
        agent = Part(
            self._folder / f"agent-{self._agents_made}",
            lambda log: running("an agent", command, log, environment),
            lambda log: AGENT_READY.encode() in log.read_bytes(),
        )
        self.callback(agent.stop)
        agent.start()
        return agent

    def wait_for_commits(self, ends: Mapping[int, int], check: Callable[[], object]) -> None:
        """Wait until the group has committed these offsets, calling `check` meanwhile."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        with connect(KafkaAdminClient, self.settings) as admin:
            while self._commits(admin) != ends:
                check()
                if time.monotonic() > deadline:
                    raise TimeoutError(f"the commits stand still: see the logs in {self._folder}")
                time.sleep(0.1)

    def commits(self) -> dict[int, int]:
        with connect(KafkaAdminClient, self.settings) as admin:
            return self._commits(admin)

    def _commits(self, admin: Any) -> dict[int, int]:
        group = self.settings.group
        commits = dict.fromkeys(range(self.settings.partitions), 0)
        with suppress(KafkaError):  # a broker that has just started is loading its groups
            for tp, commit in admin.list_group_offsets(group)[group].items():
                commits[tp.partition] = commit.offset
        return commits
