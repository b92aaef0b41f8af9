"""The whole pipeline on one machine: Kafka, Triton, an agent and the review page."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from madstream.messages.errors import MadstreamError
from madstream.messages.inputs.preset import preset_of
from madstream.messages.settings import LOOPBACK, Settings, variable
from madstream.messages.verdict import MODEL_NAME
from madstream.models.wire import PROBE
from madstream.ops.local.kafka_jars import fetch_kafka
from madstream.ops.local.kafka_server import find_java, kafka_server
from madstream.ops.local.processes import (
    MADSTREAM,
    Service,
    Watched,
    free_port,
    is_listening,
    require_free_port,
    running,
)
from madstream.ops.local.triton_server import RestartingTriton, check_servable
from madstream.ops.rollouts.fleet import fleet
from madstream.ops.rollouts.listing import notices
from madstream.ops.rollouts.repository import Repository, seed_repository
from madstream.ops.settings import StackSettings, TritonSettings
from madstream.stream.kafka.topics import ensure_lasting_topics, ensure_topics
from madstream.stream.policy import Policy
from madstream.stream.policy.terms import read_terms
from madstream.stream.runtime.locks import locked
from madstream.stream.runtime.logs import AGENT_READY
from madstream.web.settings import WEB_READY


def with_free_web_port(settings: StackSettings, say: Callable[[str], object]) -> StackSettings:
    """Many programs take port 8080, so the page gives way unless its port was asked for."""
    if settings.no_web or "web_port" in settings.model_fields_set:
        return settings
    if not is_listening(settings.web_port):
        return settings
    say(f"port {settings.web_port} is taken, so the review page gets another; --web-port sets it")
    return settings.model_copy(update={"web_port": free_port()})


@contextmanager
def local_stack(settings: StackSettings, say: Callable[[str], object]) -> Iterator[list[Watched]]:
    """Start every service, yield once all are ready, and stop them in reverse on leaving."""
    if settings.kafka_port == settings.triton_port:
        raise MadstreamError("Kafka and Triton cannot share a port: change --kafka-port")
    require_free_port(LOOPBACK, settings.kafka_port, "--kafka-port")
    require_free_port(LOOPBACK, settings.triton_port, "--triton-port")
    if settings.metrics_port and not settings.no_agent:
        require_free_port(settings.metrics_host, settings.metrics_port, "--metrics-port")
    if not settings.no_web:
        if settings.web_port in (settings.kafka_port, settings.triton_port):
            raise MadstreamError("the review page needs a port of its own: change --web-port")
        if ":" not in settings.web_host:  # the check knows only IPv4
            require_free_port(settings.web_host, settings.web_port, "--web-port")
    policy = Policy(settings, say)
    preset_of(settings)  # which raises for a bad one, before any server starts
    java = find_java()
    serving = TritonSettings(
        repo=settings.repository,
        **settings.model_dump(include=set(TritonSettings.model_fields)),
    )
    with ExitStack() as stack:
        home = settings.home
        home.mkdir(mode=0o700, parents=True, exist_ok=True)  # Kafka's data holds the posts
        in_use = f"another `madstream up` is using {home}: stop it, or choose another --home"
        stack.enter_context(locked(home / "lock", in_use))
        logs = settings.home / "logs"
        logs.mkdir(exist_ok=True)
        if not (settings.repository / MODEL_NAME).exists():
            seed_repository(settings.repository)
        check_servable(serving)
        repository = Repository(settings.repository)
        for notice in notices(repository, repository.read(), repository.digests()):
            say(f"madstream: {notice}")
        jars = fetch_kafka(settings.cache, settings.maven_url)

        say(f"starting Kafka and Triton; logs are in {logs}")
        triton = stack.enter_context(RestartingTriton(serving, logs / "triton.log", say))
        kafka = stack.enter_context(
            kafka_server(
                java, jars, settings.home / "kafka", settings.kafka_port, logs / "kafka.log"
            )
        )
        kafka.wait_until(lambda: is_listening(settings.kafka_port))
        ensure_topics(settings.agent, *settings.agent.topics)
        ensure_lasting_topics(settings.agent, settings.lasting_topics)
        triton.wait_until_serving()
        clients, settings = [], _with_terms_in_files(settings)
        if not settings.no_agent:
            if policy.needs_heads:  # the agent warns of a missing one too, but only in its log
                with fleet(settings.agent) as (servers, _):
                    for server in servers:
                        policy.apply(PROBE, server.score(PROBE))
            clients.append(
                _Client("the agent", "run", settings.agent, logs / "agent.log", AGENT_READY)
            )
        if not settings.no_web:
            clients.append(
                _Client("the review page", "web", settings.web, logs / "web.log", WEB_READY)
            )
        services = [stack.enter_context(client.start()) for client in clients]
        for client, service in zip(clients, services, strict=True):
            service.wait_until(client.is_ready)
        yield [kafka, triton, *services]


class _Client(NamedTuple):
    """A madstream command that uses the stack's servers."""

    name: str
    command: str
    settings: Settings
    log: Path
    ready_line: str

    def start(self) -> AbstractContextManager[Service]:
        command = [*MADSTREAM, self.command]
        environment = self.settings.environment(type(self.settings))
        environment[variable("config")] = ""  # the file may hold the credentials of another cluster
        return running(self.name, command, self.log, environment)

    def is_ready(self) -> bool:
        return self.ready_line.encode() in self.log.read_bytes()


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
