"""TLS, SASL and access lists, against a real broker and real Triton."""

import os
import secrets
from types import SimpleNamespace

import pytest
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
    UserScramCredentialUpsertion,
)

from benchmarks.rig import broker_part
from madstream.messages.settings import flag
from madstream.models import MadstreamError
from madstream.ops.local.processes import free_port
from madstream.ops.settings import StackSettings
from madstream.stream.kafka.security import kafka_options
from madstream.stream.kafka.settings import BrokerSettings
from madstream.stream.kafka.topics import connect, ensure_lasting_topics, ensure_topics
from madstream.stream.settings import AgentSettings
from tests.support.processes import Background, error_line, json_lines, settings_of, wait_for
from tests.support.sites import Site
from tests.support.texts import harmless_words
from tests.support.topics import Pipeline, post

PASSWORD = secrets.token_hex(8) + " =,$"
MECHANISMS = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"]
LISTENERS = {
    "SSL": "SSL",
    "MUTUAL": "SSL",
    "SASL_SSL": "SASL_SSL",
    "SASL_PLAINTEXT": "SASL_PLAINTEXT",
}
MODULES = "org.apache.kafka.common.security"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, certificates, stack):
    """A broker with a listener of each kind. `guest` has no rights, and other users have all."""
    folder = tmp_path_factory.mktemp("secured")
    keystore = folder / "keystore.pem"
    keystore.write_text(certificates.server_key.read_text() + certificates.server_cert.read_text())
    plain_port, ports = free_port(), {name: free_port() for name in LISTENERS}
    protocols = LISTENERS | {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}
    properties = {
        "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": keystore,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates.ca,
        "ssl.principal.mapping.rules": "RULE:.*CN=([^,]*).*/$1/",
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": ",".join(MECHANISMS),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:client;User:owner",
        "auto.create.topics.enable": "false",
    }
    users = f'user_owner="{PASSWORD}" user_guest="{PASSWORD}"'
    for listener in ("sasl_ssl", "sasl_plaintext"):
        for mechanism in MECHANISMS:
            properties[f"listener.name.{listener}.{mechanism.lower()}.sasl.jaas.config"] = (
                f"{MODULES}.plain.PlainLoginModule required {users};"
                if mechanism == "PLAIN"
                else f"{MODULES}.scram.ScramLoginModule required;"
            )
    broker = broker_part(folder, plain_port, listeners=ports, properties=properties)
    broker.start()
    try:
        broker.wait_until_ready()
        brokers = f"127.0.0.1:{plain_port}"
        with connect(KafkaAdminClient, BrokerSettings(brokers=brokers)) as admin:
            for mechanism in MECHANISMS[1:]:
                admin.alter_user_scram_credentials(
                    [UserScramCredentialUpsertion("owner", mechanism, PASSWORD)]
                )
        addresses = {name: f"127.0.0.1:{port}" for name, port in ports.items()}
        yield SimpleNamespace(brokers=brokers, triton=stack.triton, **addresses)
    finally:
        broker.kill()


@pytest.fixture
def secured(cluster, tmp_path):
    with Pipeline(cluster, tmp_path) as pipeline:
        yield pipeline


def flags(**settings):
    return [f"{flag(name)}={value}" for name, value in settings.items()]


def login(cluster, certificates, user="owner", **changes):
    usual = {"brokers": cluster.SASL_SSL, "kafka_ca_file": certificates.ca}
    return flags(**usual | {"kafka_username": user, "kafka_password": PASSWORD} | changes)


@pytest.mark.parametrize("way", ["TLS", "mutual TLS", *MECHANISMS])
def test_every_command_works_over(way, cluster, certificates, secured, tmp_path):
    trust = {"kafka_ca_file": certificates.ca}
    if way == "TLS":
        options = flags(brokers=cluster.SSL, **trust)
    elif way == "mutual TLS":
        cert, key = certificates.issue("client", "client.example.org", PASSWORD)
        identity = {"kafka_cert_file": cert, "kafka_key_file": key, "kafka_key_password": PASSWORD}
        options = flags(brokers=cluster.MUTUAL, **trust, **identity)
    elif way == "SCRAM-SHA-256":
        (tmp_path / "password").write_bytes(PASSWORD.encode() + b"\r\n")
        options = flags(
            brokers=cluster.SASL_PLAINTEXT,
            kafka_protocol="SASL_PLAINTEXT",
            kafka_sasl_mechanism=way,
            kafka_username="owner",
            kafka_password_file=tmp_path / "password",
        )
    else:
        options = login(cluster, certificates, kafka_sasl_mechanism=way)

    assert secured.command("send", "-", *options, input=b"hello\n").returncode == 0
    secured.send([b"not JSON"])
    agent = secured.agent(*options)
    secured.drain()
    assert agent.stop() == 0
    assert PASSWORD not in agent.output
    (line,) = json_lines(secured.command("tail", "--count", 1, *options))
    assert line["text"] == "hello"
    assert b"replayed 1 letter" in secured.command("dead", "replay", *options).stderr


def test_a_bad_login_or_certificate_gets_one_line_with_the_cure(cluster, certificates, secured):
    wrong = secrets.token_hex(8)
    localhost = cluster.SSL.replace("127.0.0.1", "localhost")
    for options, cause in [
        (login(cluster, certificates, kafka_password=wrong), "refused the login of 'owner'"),
        (login(cluster, certificates, "guest", kafka_sasl_mechanism="SCRAM-SHA-512"), "refused"),
        (login(cluster, certificates, kafka_ca_file=certificates.other_ca), "is not trusted"),
        (flags(brokers=localhost, kafka_ca_file=certificates.ca), "mismatch"),
        (flags(brokers=cluster.MUTUAL, kafka_ca_file=certificates.ca), "--kafka-cert-file"),
        # This listener would take the login, if the client fell back to plain text.
        (login(cluster, certificates, brokers=cluster.SASL_PLAINTEXT), "over SASL_SSL"),
    ]:
        line = error_line(secured.command("tail", "--kafka-timeout-seconds", 0.5, *options))
        assert cause in line
        assert wrong not in line
    agent = secured.agent(*login(cluster, certificates, kafka_password=wrong))
    assert agent.process.wait(60) == 1
    assert ("refused the login" in agent.output, wrong in agent.output) == (True, False)


@pytest.fixture
def grant(secured):
    def to_the_guest(operation, kind, *names):
        pattern = [ResourcePattern(kind, name) for name in names]
        secured.admin.create_acls(
            [ACL("User:guest", "*", operation, ACLPermissionType.ALLOW, one) for one in pattern]
        )

    return to_the_guest


def test_the_listed_rights_are_enough_for_the_review_page(cluster, certificates, secured, grant):
    def lag():
        return site.call("/review/overview").json["lag"]

    def refusal():
        result = secured.command("web", "--web-port", free_port(), *store, *guest)
        assert result.returncode == 1
        cause = result.stderr.decode().splitlines()[-1]
        assert "max.message.bytes=8388608, retention.ms=-1, retention.bytes=-1" in cause
        return cause

    reviews, guest = secured.reviews_topic, login(cluster, certificates, "guest")
    store = ["--web-store", secured.folder / "store"]
    assert "nor lets this user create" in refusal()
    secured.admin.create_topics({reviews: {"num_partitions": 1}}, wait_for_metadata=True)
    ensure_topics(secured.settings, *secured.settings.topics)
    outputs = map(secured.topic, ("labeled", "flagged", "dead", "deleted"))
    grant(ACLOperation.READ, ResourceType.TOPIC, reviews, *outputs)
    grant(ACLOperation.WRITE, ResourceType.TOPIC, reviews)
    assert "Kafka hides its settings" in refusal()
    grant(ACLOperation.DESCRIBE_CONFIGS, ResourceType.TOPIC, reviews)
    assert "may not change that" in refusal()
    ensure_lasting_topics(secured.settings, secured.reviews.lasting_topics)
    for right in (ACLOperation.READ, ACLOperation.DESCRIBE_CONFIGS):
        grant(right, ResourceType.TOPIC, secured.reviews.erasures_topic)
    with Site(secured, *guest) as site:
        assert site.decide(site.flag("secured"), "hate").status == 200
        assert lag() is None
        grant(ACLOperation.DESCRIBE, ResourceType.TOPIC, secured.topic("input"))
        grant(ACLOperation.DESCRIBE, ResourceType.GROUP, secured.settings.group)
        wait_for(lambda: lag() == 0)
    assert PASSWORD not in site.output


def test_the_listed_rights_are_enough_where_topics_may_not_be_made_or_inspected(
    cluster, certificates, secured, grant
):
    def refusal():
        agent = secured.agent(*guest)
        assert agent.process.wait(60) == 1
        return agent.events[-1]["cause"]

    guest = login(cluster, certificates, "guest")
    assert f"create {secured.topic('input')}: have each created" in refusal()

    secured.create("labeled", max_message_bytes=3000)  # which the guest has to find out
    for kind in ("input", "flagged", "spans", "dead", "deleted"):
        secured.create(kind)
    grant(ACLOperation.READ, ResourceType.TOPIC, secured.topic("input"))
    grant(ACLOperation.WRITE, ResourceType.TOPIC, *secured.settings.output_topics)
    texts = [harmless_words(800) if number == 20 else "hello" for number in range(50)]
    secured.send([*(post(n, text) for n, text in enumerate(texts)), b"{"], partition=0)
    assert "denies access to the group" in refusal()

    grant(ACLOperation.READ, ResourceType.GROUP, secured.settings.group)
    secured.agent(*guest)
    secured.drain()
    labeled = [record.json for record in secured.read("labeled")]
    assert [int(one["id"]) for one in labeled] == [*range(50)]
    assert [one["id"] for one in labeled if "shortened" in one] == ["20"]

    grant(ACLOperation.READ, ResourceType.TOPIC, secured.topic("dead"))
    grant(ACLOperation.READ, ResourceType.GROUP, f"{secured.settings.group}.replay")
    assert "denies access" in error_line(secured.command("dead", "replay", *guest))
    grant(ACLOperation.WRITE, ResourceType.TOPIC, secured.topic("input"))
    assert len(json_lines(secured.command("dead", "list", *guest))) == 1
    assert b"replayed 1 letter" in secured.command("dead", "replay", *guest).stderr
    assert secured.command("send", "-", *guest, input=b"hello\n").returncode == 0


@pytest.mark.slow
def test_triton_over_mutual_tls_serves_only_a_client_that_it_knows(
    pipeline, certificates, tmp_path
):
    port = free_port()
    serving = flags(
        triton_port=port,
        instances=1,
        triton_server_cert_file=certificates.server_cert,
        triton_server_key_file=certificates.server_key,
        triton_client_ca_file=certificates.ca,
    )
    plain = {"triton": f"127.0.0.1:{port}"}
    trust = {"triton_ca_file": certificates.ca}
    cert, key = certificates.issue("agent", "agent.example.org")
    identity = {"triton_cert_file": cert, "triton_key_file": key}
    pipeline.send([post(1, "hello")])
    with Background(tmp_path / "triton.log", "triton", *serving) as triton:
        triton.wait_for_output("ready  triton=")
        for settings in (plain, plain | trust, plain | identity):
            agent = pipeline.agent(*flags(**settings)).wait_for_output("waiting for Triton")
            assert "Triton can score" not in agent.output
            agent.process.terminate()
        pipeline.agent(*flags(**plain, **trust, **identity))
        wait_for(lambda: pipeline.count("labeled") == 1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"kafka_password": "hunter2"}, "needs --kafka-username"),
        ({"kafka_username": "me"}, "--kafka-password"),
        ({"kafka_sasl_mechanism": "PLAIN"}, "needs --kafka-username"),
        ({"kafka_protocol": "SASL_SSL"}, "needs --kafka-username"),
        (
            {"kafka_username": "me", "kafka_password": "hunter2", "kafka_protocol": "PLAINTEXT"},
            "has no login",
        ),
        ({"kafka_ca_file": "ca.pem", "kafka_protocol": "PLAINTEXT"}, "uses no certificate"),
        ({"kafka_key_file": "key.pem"}, "--kafka-cert-file"),
        ({"kafka_ca_file": "absent.pem"}, "cannot load .*absent.pem"),
        ({"kafka_cert_file": __file__}, "matching PEM pair"),
        ({"kafka_username": "me", "kafka_password_file": "absent"}, "--kafka-password-file"),
        ({"kafka_username": "me", "kafka_password_file": os.devnull}, "first line"),
        ({"triton_key_file": "key.pem"}, "go together"),
        ({"registry_url": "http://registry", "registry_login": "me:hunter2"}, "https"),
        ({"registry_url": "https://me:hunter2@registry"}, "no user name or password"),
    ],
)
def test_half_of_a_credential_is_refused_and_never_shown(settings, cause):
    with pytest.raises(MadstreamError, match=cause) as caught:
        kafka_options(settings_of("run", *flags(**settings)))
    assert "hunter2" not in str(caught.value)


def test_a_secret_reaches_a_child_process_and_no_repr():
    settings = AgentSettings(kafka_username="me", kafka_password="hunter2")
    assert settings.environment(AgentSettings)["MADSTREAM_KAFKA_PASSWORD"] == "hunter2"
    assert "hunter2" not in repr(settings)


def test_up_hides_the_credentials_of_another_cluster_from_its_agent(monkeypatch):
    monkeypatch.setenv("MADSTREAM_KAFKA_USERNAME", "me")
    for name, value in StackSettings().agent.environment(AgentSettings).items():
        monkeypatch.setenv(name, value)
    assert settings_of("run").security_protocol == "PLAINTEXT"
