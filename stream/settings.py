"""The settings of everything that talks to Kafka. Each description is its flag's help."""

import json
import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self, cast

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from madstream.models.settings import Settings, UserPath

LOOPBACK = "127.0.0.1"
KAFKA_PORT = 9092
TRITON_PORT = 8001

_TOPIC_NAME = r"^[A-Za-z0-9._-]{1,249}$"


def _check_address(address: str) -> str:
    host, _, port = address.strip().rpartition(":")
    if not host or "/" in host or "," in host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("write it as HOST:PORT")
    return address.strip()


def _check_addresses(addresses: str) -> str:
    return ",".join(dict.fromkeys(map(_check_address, addresses.split(","))))


def _check_topics(topics: str) -> str:
    names = dict.fromkeys(name.strip() for name in topics.split(","))
    if not all(re.fullmatch(_TOPIC_NAME, name) for name in names):
        raise ValueError("a topic's name has 1 to 249 letters, digits, dots, dashes or underscores")
    return ",".join(names)


def _join(values: object) -> object:
    is_list = isinstance(values, list) and all(isinstance(value, str) for value in values)
    return ",".join(cast(list[str], values)) if is_list else values


def _check_registry(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s@,]+", url):
        raise ValueError("write it as https://HOST:PORT, with no user name or password in it")
    return url


def _refuse_boolean(threshold: object) -> object:
    if isinstance(threshold, bool):
        raise ValueError("give a number from 0 to 1")
    return threshold


def split_terms(text: str) -> list[str]:
    return [term for term in text.split(",") if term.strip()]


def _list_terms(terms: object) -> object:
    """A variable holds a JSON array, or terms with commas between them."""
    if isinstance(terms, list | tuple | set | frozenset):
        return tuple(terms)
    if not isinstance(terms, str):
        raise ValueError("give a list of words and phrases")
    if not terms.lstrip().startswith("["):
        return split_terms(terms)
    try:
        return json.loads(terms)
    except ValueError:
        raise ValueError('write the terms as one,two or as ["one", "two"]') from None


def _check_term(term: str) -> str:
    if not term.strip():
        raise ValueError("a term is empty: remove it")
    if term.encode("utf-8", "ignore").decode() != term:
        raise ValueError("a term is not UTF-8: check the encoding")
    return " ".join(term.split())


# Marks a comma-separated setting that a repeated flag or a TOML array can give too.
SEVERAL = BeforeValidator(_join)

Addresses = Annotated[str, AfterValidator(_check_addresses), SEVERAL]
Topic = Annotated[str, Field(pattern=_TOPIC_NAME)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Threshold = Annotated[
    float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_refuse_boolean)
]
TermList = Annotated[
    Sequence[Annotated[str, AfterValidator(_check_term)]],
    AfterValidator(tuple),
    BeforeValidator(_list_terms),
]


class BrokerSettings(Settings):
    brokers: Addresses = Field(
        default=f"{LOOPBACK}:{KAFKA_PORT}", description="Kafka brokers: HOST:PORT, comma-separated"
    )
    kafka_timeout_seconds: Seconds = Field(
        default=10, description="longest wait for a first broker; an agent then tries again"
    )
    kafka_protocol: Literal["PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT"] | None = Field(
        default=None,
        description="Kafka's security.protocol (default: SASL_SSL with a user name, "
        "SSL with a certificate, else PLAINTEXT)",
    )
    kafka_ca_file: UserPath | None = Field(
        default=None, description="PEM authorities to check the brokers by (default: the system's)"
    )
    kafka_cert_file: UserPath | None = Field(
        default=None, description="PEM certificate to show the brokers, for mutual TLS"
    )
    kafka_key_file: UserPath | None = Field(
        default=None, description="its PEM key (default: in --kafka-cert-file)"
    )
    kafka_key_password: SecretStr | None = Field(default=None, description="the key's password")
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = Field(
        default=None, description="how to log in to Kafka (default: PLAIN)"
    )
    kafka_username: str | None = Field(default=None, min_length=1, description="SASL user name")
    kafka_password: SecretStr | None = Field(default=None, description="SASL password")
    kafka_password_file: UserPath | None = Field(
        default=None, description="file whose first line is the SASL password"
    )

    @property
    def security_protocol(self) -> str:
        if self.kafka_protocol:
            return self.kafka_protocol
        if self.kafka_username:
            return "SASL_SSL"
        return "SSL" if self.kafka_ca_file or self.kafka_cert_file else "PLAINTEXT"

    @model_validator(mode="after")
    def _use_every_credential(self) -> Self:
        """Half of a login, or a certificate that goes unused, must not end in plain text."""
        protocol = self.security_protocol
        passwords = [given for given in (self.kafka_password, self.kafka_password_file) if given]
        logs_in = protocol.startswith("SASL")
        if logs_in or self.kafka_username or self.kafka_sasl_mechanism or passwords:
            if not self.kafka_username or len(passwords) != 1:
                raise ValueError(
                    "SASL needs --kafka-username, and either --kafka-password or "
                    "--kafka-password-file"
                )
            if not logs_in:
                raise ValueError(f"--kafka-protocol {protocol} has no login: choose SASL_SSL")
        if (self.kafka_key_file or self.kafka_key_password) and not self.kafka_cert_file:
            raise ValueError("a key for Kafka needs its certificate: set --kafka-cert-file")
        if (self.kafka_ca_file or self.kafka_cert_file) and not protocol.endswith("SSL"):
            raise ValueError(
                f"--kafka-protocol {protocol} uses no certificate: choose SSL or SASL_SSL"
            )
        return self


class TritonClientSettings(Settings):
    triton: Addresses = Field(
        default=f"{LOOPBACK}:{TRITON_PORT}",
        description="gRPC address of each Triton: HOST:PORT, comma-separated",
    )
    triton_tls: bool = Field(
        default=False, description="use TLS to Triton, as any of its files below does too"
    )
    triton_ca_file: UserPath | None = Field(
        default=None, description="PEM authorities to check Triton by (default: the public ones)"
    )
    triton_cert_file: UserPath | None = Field(
        default=None, description="PEM certificate to show Triton, for mutual TLS"
    )
    triton_key_file: UserPath | None = Field(default=None, description="its PEM key")
    triton_timeout_seconds: Seconds = Field(
        default=120, description="longest wait for a request to be scored"
    )
    canary_timeout_seconds: Seconds = Field(
        default=5, description="longest wait for a canary, before the live version takes its posts"
    )

    @model_validator(mode="after")
    def _pair_the_key(self) -> Self:
        if bool(self.triton_cert_file) != bool(self.triton_key_file):
            raise ValueError("--triton-cert-file and --triton-key-file go together: set both")
        return self


class PathSettings(Settings):
    text_path: str = Field(default="text", description="dotted path to the text in a message")
    id_path: str = Field(default="id", description="dotted path to the id in a message")

    @property
    def names_the_id(self) -> bool:
        return self.id_path != PathSettings().id_path


class InputSettings(PathSettings):
    input_topic: Annotated[str, AfterValidator(_check_topics), SEVERAL] = Field(
        default="posts", description="topics of the posts to score, comma-separated"
    )
    input_format: Literal["json", "text", "avro", "protobuf"] = Field(
        default="json", description="how a message holds its post"
    )
    partitions: int = Field(default=4, ge=1, description="partitions of a new input topic")

    @property
    def input_topics(self) -> list[str]:
        return self.input_topic.split(",")

    @property
    def needs_registry(self) -> bool:
        return self.input_format in ("avro", "protobuf")


class RegistrySettings(InputSettings):
    registry_url: Annotated[str, AfterValidator(_check_registry)] | None = Field(
        default=None, description="the Schema Registry of Avro or Protobuf input"
    )
    registry_ca_file: UserPath | None = Field(
        default=None, description="PEM authorities to check it by (default: the public ones)"
    )
    registry_login: SecretStr | None = Field(default=None, description="its USER:PASSWORD")

    @model_validator(mode="after")
    def _check_registry_use(self) -> Self:
        if self.needs_registry and not self.registry_url:
            raise ValueError(f"--input-format {self.input_format} needs --registry-url")
        is_secure = (self.registry_url or "").startswith("https:")
        if (self.registry_login or self.registry_ca_file) and not is_secure:
            raise ValueError("--registry-login and --registry-ca-file need an https --registry-url")
        if self.registry_login and ":" not in self.registry_login.get_secret_value():
            raise ValueError("write --registry-login as USER:PASSWORD")
        return self


class PolicySettings(Settings):
    abusive_threshold: Threshold | None = Field(
        default=None, description="flag from this probability of abuse on (default: by the label)"
    )
    offensive_threshold: Threshold | None = Field(
        default=None, description="flag offensive posts from this score on"
    )
    hate_threshold: Threshold | None = Field(
        default=None, description="flag hate from this score on"
    )
    insult_threshold: Threshold | None = Field(
        default=None, description="flag insults from this score on"
    )
    threat_threshold: Threshold | None = Field(
        default=None, description="flag threats from this score on"
    )
    profanity_threshold: Threshold | None = Field(
        default=None, description="flag profanity from this score on"
    )
    identity_attack_threshold: Threshold | None = Field(
        default=None, description="flag identity attacks from this score on"
    )
    allow_swearing: bool = Field(
        default=False, description="do not flag swearing that is aimed at nobody"
    )
    always_flag: TermList = Field(default=(), description="words and phrases that flag a post")
    never_flag: TermList = Field(
        default=(), description="words and phrases that are no reason to flag a post"
    )
    always_flag_file: UserPath | None = Field(
        default=None, description="file of more terms for --always-flag, one a line"
    )
    never_flag_file: UserPath | None = Field(
        default=None, description="file of more terms for --never-flag, one a line"
    )


class DeadLetterSettings(Settings):
    dead_topic: Topic = Field(default="posts.dead", description="topic of what cannot be scored")
    group: str = Field(default="madstream", min_length=1, description="the agents' consumer group")


class DeadSettings(DeadLetterSettings, BrokerSettings):
    pass


class LabeledTopicSettings(Settings):
    labeled_topic: Topic = Field(default="posts.labeled", description="topic of every verdict")


class ShadowTopicSettings(Settings):
    shadow_topic: Topic = Field(default="posts.shadow", description="topic of a shadow's figures")


class ReviewTopicSettings(Settings):
    reviews_topic: Topic = Field(
        default="posts.reviews", description="topic of moderators' decisions"
    )


class PipelineSettings(
    PolicySettings, ShadowTopicSettings, DeadLetterSettings, LabeledTopicSettings, RegistrySettings
):
    flagged_topic: Topic = Field(default="posts.flagged", description="topic of flagged posts")
    spans_topic: Topic = Field(default="posts.spans", description="topic of toxic spans")
    batch_size: int = Field(default=256, ge=1, description="most posts in a batch")
    batch_wait_ms: float = Field(
        default=5, gt=0, description="time that a busy agent lets a batch gather"
    )
    batches_in_flight: int = Field(default=8, ge=1, description="batches being scored at once")
    session_seconds: Seconds = Field(
        default=15, ge=1, le=60, description="silence after which the group gives up an agent"
    )
    stuck_seconds: Seconds = Field(
        default=300, description="time without progress after which liveness fails"
    )
    metrics_host: str = Field(
        default=LOOPBACK, min_length=1, description="address of the metrics and health checks"
    )
    metrics_port: int = Field(
        default=0, ge=0, le=65535, description="their port; 0 takes a free one, named in the log"
    )

    @property
    def output_topics(self) -> list[str]:
        return [self.labeled_topic, self.flagged_topic, self.spans_topic, self.dead_topic]

    @model_validator(mode="after")
    def _keep_topics_apart(self) -> Self:
        topics = [*self.input_topics, *self.output_topics, self.shadow_topic]
        if len(set(topics)) < len(topics):
            raise ValueError("the input topics and each output topic need names of their own")
        return self


class AgentSettings(PipelineSettings, TritonClientSettings, BrokerSettings):
    pass
