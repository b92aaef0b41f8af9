"""The settings of everything that talks to Kafka. Each description is its flag's help."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from madstream.models.settings import Settings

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


Topic = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")]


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


class PipelineSettings(InputSettings):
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
