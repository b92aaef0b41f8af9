"""The whole pipeline on one machine: Kafka, Triton and an agent."""

import fcntl
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from madstream.models.errors import MadstreamError
from madstream.models.settings import variable
from madstream.models.verdict import MODEL_NAME
from madstream.models.wire import PROBE
from madstream.ops.fleet import fleet
from madstream.ops.kafka_jars import fetch_kafka
from madstream.ops.kafka_server import find_java, kafka_server
from madstream.ops.processes import Service, is_listening, require_free_port, running
from madstream.ops.repository import seed_repository
from madstream.ops.settings import StackSettings, TritonSettings
from madstream.ops.triton_server import check_servable, find_triton, triton_server
from madstream.stream.logs import AGENT_READY
from madstream.stream.policy import Policy
from madstream.stream.settings import LOOPBACK, AgentSettings
from madstream.stream.terms import read_terms
from madstream.stream.topics import ensure_pipeline_topics, ensure_reviews_topic


@contextmanager
def local_stack(settings: StackSettings, say: Callable[[str], object]) -> Iterator[list[Service]]:
    """Start every service, yield once all are ready, and stop them in reverse on leaving."""
    if settings.kafka_port == settings.triton_port:
        raise MadstreamError("Kafka and Triton cannot share a port: change --kafka-port")
    require_free_port(LOOPBACK, settings.kafka_port, "--kafka-port")
    require_free_port(LOOPBACK, settings.triton_port, "--triton-port")
    if settings.metrics_port and not settings.no_agent:
        require_free_port(settings.metrics_host, settings.metrics_port, "--metrics-port")
    policy = Policy(settings, say)
    java, triton_install = find_java(), find_triton()
    serving = TritonSettings(
        repo=settings.repository,
        **settings.model_dump(include=set(TritonSettings.model_fields)),
    )
    with ExitStack() as stack:
        stack.enter_context(_claimed(settings.home))
        logs = settings.home / "logs"
        logs.mkdir(exist_ok=True)
        if not (settings.repository / MODEL_NAME).exists():
            seed_repository(settings.repository)
        check_servable(serving)
        jars = fetch_kafka(settings.cache, settings.maven_url)

        say(f"starting Kafka and Triton; logs are in {logs}")
        triton = stack.enter_context(triton_server(triton_install, serving, logs / "triton.log"))
        kafka = stack.enter_context(
            kafka_server(
                java, jars, settings.home / "kafka", settings.kafka_port, logs / "kafka.log"
            )
        )
        kafka.wait_until(lambda: is_listening(settings.kafka_port))
        ensure_pipeline_topics(settings.agent)
        ensure_reviews_topic(settings.agent, settings.reviews_topic)
        triton.wait_until(triton.is_serving)
        services = [kafka, triton]
        if not settings.no_agent:
            if policy.needs_heads:  # the agent warns of a missing one too, but only in its log
                with fleet(settings.agent) as (servers, _):
                    for server in servers:
                        policy.apply(PROBE, server.score(PROBE))
            services.append(stack.enter_context(_agent(settings, logs / "agent.log")))
        yield services


@contextmanager
def _agent(settings: StackSettings, log: Path) -> Iterator[Service]:
    command = [sys.executable, "-P", "-m", "madstream.cli", "run"]
    environment = _with_terms_in_files(settings).agent.environment(AgentSettings)
    environment[variable("config")] = ""  # the file may hold the credentials of another cluster
    with running("the agent", command, log, environment) as agent:
        agent.wait_until(lambda: AGENT_READY.encode() in log.read_bytes())
        yield agent


def _with_terms_in_files(settings: StackSettings) -> StackSettings:
    """Linux starts no process with a variable past 128 KiB, which a list of terms can be."""
    moved: dict[str, object] = {}
    folder = settings.home / "agent"
    for name in ("always_flag", "never_flag"):
        if listed := getattr(settings, name):
            terms = read_terms(listed, getattr(settings, f"{name}_file"))
            folder.mkdir(exist_ok=True)
            (folder / name).write_text("\n".join(terms), "utf-8")
            moved |= {name: (), f"{name}_file": folder / name}
    return settings.model_copy(update=moved)


@contextmanager
def _claimed(home: Path) -> Iterator[None]:
    home.mkdir(mode=0o700, parents=True, exist_ok=True)  # Kafka's data holds the posts
    with (home / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise MadstreamError(
                f"another `madstream up` is using {home}: stop it, or choose another --home"
            ) from None
        yield
