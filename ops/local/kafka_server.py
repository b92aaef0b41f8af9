"""Run Apache Kafka on loopback, as one KRaft process."""

import base64
import json
import os
import re
import shutil
import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from madstream.messages.errors import MadstreamError
from madstream.messages.settings import LOOPBACK
from madstream.ops.local.processes import Service, free_port, running

_OLDEST_JAVA = 17
_JAVA_OPTIONS = [
    "-Xmx1g",
    # The broker shares a few cores with the model: no parallel collector, no optimising compiler.
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ssXXX",
]


def find_java() -> str:
    """Return a Java that can run Kafka: JAVA_HOME's, or else the one on the path."""
    home = os.environ.get("JAVA_HOME")
    for java in filter(None, [home and shutil.which(Path(home, "bin/java")), shutil.which("java")]):
        banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False)
        version = re.search(r'version "(\d+)', banner.stderr)
        if version and int(version[1]) >= _OLDEST_JAVA:
            return str(java)
    raise MadstreamError(
        f"Kafka needs Java {_OLDEST_JAVA} or later: install it, as with "
        "`sudo apt install openjdk-17-jre-headless`, or set JAVA_HOME"
    )


@contextmanager
def kafka_server(
    java: str,
    jars: Sequence[Path],
    folder: Path,
    port: int,
    log: Path,
    listeners: Mapping[str, int] | None = None,
    properties: Mapping[str, object] | None = None,
    cluster: uuid.UUID | None = None,
) -> Iterator[Service]:
    """Start a broker whose data is in `folder`. It is ready some time after it listens.

    `listeners` gives the ports of more listeners, each named after its security protocol. The
    brokers of one cluster share `cluster`, and name each other in `properties`.
    """
    folder.mkdir(parents=True, exist_ok=True)
    config = folder / "server.properties"
    chosen = _properties(folder / "data", {"PLAINTEXT": port, **(listeners or {})})
    chosen.update(properties or {})
    config.write_text("".join(f"{name}={value}\n" for name, value in chosen.items()), "ascii")
    jvm = [java, *_JAVA_OPTIONS, "-cp", os.pathsep.join(map(str, jars))]
    if not (folder / "data" / "meta.properties").exists():
        name = base64.urlsafe_b64encode((cluster or uuid.uuid4()).bytes).decode().rstrip("=")
        arguments = ["format", f"--cluster-id={name}", f"--config={config}"]
        with running(
            "Kafka's formatter", [*jvm, "kafka.tools.StorageTool", *arguments], log
        ) as tool:
            tool.wait_until(lambda: tool.process.wait() == 0)
    with running("Kafka", [*jvm, "kafka.Kafka", config], log) as service:
        yield service


def _properties(data: Path, ports: Mapping[str, int]) -> dict[str, object]:
    controller = f"{LOOPBACK}:{free_port()}"
    listeners = ",".join(f"{protocol}://{LOOPBACK}:{port}" for protocol, port in ports.items())
    protocols = ",".join(f"{protocol}:{protocol}" for protocol in ports)
    return {
        "process.roles": "broker,controller",
        "node.id": 1,
        "controller.quorum.voters": f"1@{controller}",
        "controller.listener.names": "CONTROLLER",
        "listeners": f"{listeners},CONTROLLER://{controller}",
        "advertised.listeners": listeners,
        "listener.security.protocol.map": f"{protocols},CONTROLLER:PLAINTEXT",
        "log.dirs": _escaped(str(data)),
        "group.initial.rebalance.delay.ms": 0,
        "group.min.session.timeout.ms": 1000,
        "log.cleaner.backoff.ms": 1000,
        "offsets.topic.num.partitions": 1,
        "offsets.topic.replication.factor": 1,
        "transaction.state.log.num.partitions": 1,
        "transaction.state.log.replication.factor": 1,
        "transaction.state.log.min.isr": 1,
    }


def _escaped(text: str) -> str:
    """Java reads properties as Latin-1, with JSON's escapes."""
    return json.dumps(text)[1:-1]
