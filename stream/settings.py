"""The settings of everything that talks to Kafka. Each description is its flag's help."""

import json
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from madstream.models.settings import Settings, UserPath, variable

LOOPBACK = "127.0.0.1"
KAFKA_PORT = 9092
TRITON_PORT = 8001


def _check_address(address: str) -> str:
    host, _, port = address.strip().rpartition(":")
    if not host or "/" in host or "," in host or not port.isdecimal() or int(port) > 65535:
        raise ValueError("write it as HOST:PORT")
    return address.strip()


def _check_addresses(addresses: str) -> str:
    return ",".join(map(_check_address, addresses.split(",")))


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


Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
Threshold = Annotated[
    float, Field(ge=0, le=1, allow_inf_nan=False), BeforeValidator(_refuse_boolean)
]
TermList = Annotated[
    Sequence[Annotated[str, AfterValidator(_check_term)]],
    AfterValidator(tuple),
    BeforeValidator(_list_terms),
]


class BrokerSettings(Settings):
    brokers: Annotated[str, AfterValidator(_check_addresses)] = Field(
        default=f"{LOOPBACK}:{KAFKA_PORT}", description="Kafka brokers: HOST:PORT, comma-separated"
    )


class PathSettings(Settings):
    text_path: str = Field(default="text", description="dotted path to the text in a message")
    id_path: str = Field(default="id", description="dotted path to the id in a message")


class InputSettings(PathSettings):
    input_topic: Topic = Field(default="posts", description="topic of the posts to score")
    input_format: Literal["json", "text"] = Field(
        default="json", description="whether a message is a JSON object or the bare text"
    )
    partitions: int = Field(default=4, ge=1, description="partitions of a new input topic")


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

    def environment(self, kind: type[Settings]) -> dict[str, str]:
        lists = {"always_flag", "never_flag"} & kind.model_fields.keys()
        return super().environment(kind) | {
            variable(name): json.dumps(getattr(self, name)) for name in lists
        }


class PipelineSettings(PolicySettings, InputSettings):
    labeled_topic: Topic = Field(default="posts.labeled", description="topic of every verdict")
    flagged_topic: Topic = Field(default="posts.flagged", description="topic of flagged posts")
    spans_topic: Topic = Field(default="posts.spans", description="topic of toxic spans")
    dead_topic: Topic = Field(default="posts.dead", description="topic of what cannot be scored")
    group: str = Field(default="madstream", min_length=1, description="the agents' consumer group")
    batch_size: int = Field(default=256, ge=1, description="most posts in a batch")
    batch_wait_ms: float = Field(default=10, gt=0, description="longest wait for a batch to fill")
    batches_in_flight: int = Field(default=8, ge=1, description="batches being scored at once")

    @property
    def output_topics(self) -> list[str]:
        return [self.labeled_topic, self.flagged_topic, self.spans_topic, self.dead_topic]

    @model_validator(mode="after")
    def _keep_topics_apart(self) -> Self:
        topics = [self.input_topic, *self.output_topics]
        if len(set(topics)) < len(topics):
            raise ValueError("the input topic and each output topic need names of their own")
        return self


class AgentSettings(PipelineSettings, BrokerSettings):
    triton: Annotated[str, AfterValidator(_check_address)] = Field(
        default=f"{LOOPBACK}:{TRITON_PORT}", description="Triton's gRPC address: HOST:PORT"
    )
