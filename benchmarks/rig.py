"""Real Kafka, Triton servers and agents, each of which can be stopped, killed and frozen."""

import os
import shutil
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from madstream.models.version import BACKEND, Version, bundled_repository, checksums
from madstream.ops.kafka_jars import fetch_kafka
from madstream.ops.kafka_server import find_java, kafka_server
from madstream.ops.processes import Service, free_port, is_listening, running
from madstream.ops.settings import TritonSettings
from madstream.ops.triton_server import find_triton, triton_server
from madstream.stream.logs import AGENT_READY
from madstream.stream.settings import LOOPBACK, AgentSettings
from madstream.stream.topics import connect, ensure_pipeline_topics

POISON = "a post that makes the model raise"

_PATIENCE_SECONDS = 180
_FRAGILE_MODEL = f"""\
from pathlib import Path

from madstream.models import Moderator, backend
from madstream.models.backend import TritonPythonModel

repository = Path(__file__).resolve().parents[2]
score, read = Moderator.score, backend._texts


def score_or_raise(self, texts):
    texts = list(texts)
    if {POISON!r} in texts or (repository / "broken").exists():
        raise ArithmeticError(texts)
    return score(self, texts)


Moderator.score = score_or_raise
backend._texts = lambda request: read(request)[:: -1 if (repository / "confused").exists() else 1]
"""


def fragile_repository(folder: Path) -> Path:
    """Copy the bundled model so that it raises on POISON.

    While `folder` has a file `broken`, it raises on everything. With `confused`, it mixes posts up.
    """
    shutil.copytree(bundled_repository(), folder)
    version = Version.open(folder)
    (version.folder / BACKEND).write_text(_FRAGILE_MODEL, "utf-8")
    version.amended(checksums=checksums(version.folder, version.manifest.files))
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
        self._shared_memory: list[Path] = []

    def start(self) -> None:
        self._starts += 1
        self.log = self._logs.with_suffix(f".{self._starts}.log")
        self.service = self._running.enter_context(self._launch(self.log))

    def wait_until_ready(self) -> None:
        self.service.wait_until(lambda: self._is_ready(self.log))
        mapped = psutil.Process(self.service.process.pid).memory_maps()
        self._shared_memory += [Path(one.path) for one in mapped if "/shm/triton_" in one.path]

    @property
    def has_crashed(self) -> bool:
        return self.service.process.poll() is not None or bool(self.service.dead_children())

    def send(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.service.process.pid, number)

    def stop(self) -> None:
        self._running.close()
        while self._shared_memory:  # which a Triton that is killed leaves behind
            self._shared_memory.pop().unlink(missing_ok=True)

    def kill(self) -> None:
        self.send(signal.SIGKILL)
        self.stop()


def triton_part(logs: Path, repository: Path, port: int) -> Part:
    settings = TritonSettings(repo=repository, triton_port=port)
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


class Rig(ExitStack):
    """One broker and some Triton servers. Agents come from `new_agent`."""

    def __init__(self, folder: Path, tritons: int, **settings: Any) -> None:
        super().__init__()
        self._folder = folder
        self._agents_made = 0
        kafka_port, ports = free_port(), [free_port() for _ in range(tritons)]
        self.settings = AgentSettings(
            brokers=f"{LOOPBACK}:{kafka_port}",
            triton=",".join(f"{LOOPBACK}:{port}" for port in ports),
            **settings,
        )
        self.repository = fragile_repository(folder / "repository")
        self.broker = broker_part(folder, kafka_port)
        self.tritons = [
            triton_part(folder / f"triton-{port}", self.repository, port) for port in ports
        ]

    def start(self) -> None:
        for part in (self.broker, *self.tritons):
            self.callback(part.stop)
            part.start()
        for part in (self.broker, *self.tritons):
            part.wait_until_ready()
        ensure_pipeline_topics(self.settings)

    def new_agent(self) -> Part:
        self._agents_made += 1
        command = [sys.executable, "-P", "-m", "madstream.cli", "run"]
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
