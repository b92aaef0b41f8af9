"""The settings of the local servers."""

from pathlib import Path
from typing import Annotated, Self

import platformdirs
from pydantic import Field, ValidationError, model_validator

from madstream.messages.errors import MadstreamError, describe
from madstream.messages.settings import LOOPBACK, Settings, Threshold, UserPath, option
from madstream.models.settings import EngineSettings
from madstream.stream.kafka.settings import KAFKA_PORT, BrokerSettings
from madstream.stream.settings import (
    AgentSettings,
    LabeledTopicSettings,
    PipelineSettings,
    PolicySettings,
    ReviewTopicSettings,
    TopicSettings,
)
from madstream.stream.triton.settings import TRITON_PORT
from madstream.web.settings import PageSettings, WebSettings, default_store

Port = Annotated[int, Field(ge=1, le=65535)]


class _ServerSettings(EngineSettings):
    triton_port: Port = option(TRITON_PORT, "port of Triton's gRPC service")
    instances: int | None = option(
        None, "processes of each version (default: the repository's)", ge=1
    )
    cache: UserPath = option(platformdirs.user_cache_path("madstream"), "folder for downloads")


class TritonSettings(_ServerSettings):
    repo: UserPath | None = option(None, "model repository to serve (default: the bundled one)")
    triton_host: str = option(LOOPBACK, "address to listen on")
    triton_server_cert_file: UserPath | None = option(
        None, "PEM certificate with which to serve TLS"
    )
    triton_server_key_file: UserPath | None = option(None, "its PEM key")
    triton_client_ca_file: UserPath | None = option(
        None, "PEM authorities, one of which must have signed each client"
    )

    @model_validator(mode="after")
    def _serve_tls_in_full(self) -> Self:
        pair = [self.triton_server_cert_file, self.triton_server_key_file]
        if (any(pair) or self.triton_client_ca_file) and not all(pair):
            raise ValueError("TLS needs --triton-server-cert-file and --triton-server-key-file")
        return self


class _HomeSettings(Settings):
    home: UserPath = option(
        platformdirs.user_data_path("madstream"),
        "folder for Kafka's data, the model repository and logs",
    )

    @property
    def repository(self) -> Path:
        return self.home / "triton_repo"


class RepositorySettings(_HomeSettings):
    repo: UserPath | None = option(None, "model repository (default: that of `up` in --home)")

    @property
    def repository(self) -> Path:
        return self.repo or super().repository


class GateSettings(PolicySettings, EngineSettings):
    max_f1_drop: Threshold = option(0.02, "fall in F1 that the gate allows")
    max_false_flag_rise: Threshold = option(
        0.01, "rise in the share of harmless posts flagged that it allows"
    )


class ReviewSettings(ReviewTopicSettings, BrokerSettings):
    pass


class EraseSettings(ReviewSettings, TopicSettings):
    pass


class RefreshSettings(GateSettings, ReviewSettings, LabeledTopicSettings, RepositorySettings):
    min_reviews: int = option(200, "fewest reviews to learn from", ge=1)
    max_reviews: int = option(10_000, "learn from the latest so many", ge=1)
    max_held_out_false_flag_rise: Threshold = option(
        0.05, "the same on the held-out reviews, which are few"
    )

    @model_validator(mode="after")
    def _leave_room_for_reviews(self) -> Self:
        if self.max_reviews < self.min_reviews:
            raise ValueError("--max-reviews is below --min-reviews: raise it")
        return self


class StackSettings(
    _HomeSettings, _ServerSettings, PageSettings, ReviewTopicSettings, PipelineSettings
):
    kafka_port: Port = option(KAFKA_PORT, "port of the Kafka broker")
    maven_url: str | None = option(None, "mirror to fetch Kafka from (default: Maven Central)")
    no_agent: bool = option(False, "start no agent")
    no_web: bool = option(False, "start no review page and HTTP API")

    @property
    def brokers(self) -> str:
        return f"{LOOPBACK}:{self.kafka_port}"

    @property
    def triton(self) -> str:
        return f"{LOOPBACK}:{self.triton_port}"

    @property
    def agent(self) -> AgentSettings:
        """The settings of a client of this stack's servers, which speak plain text."""
        pipeline = {name: getattr(self, name) for name in PipelineSettings.model_fields}
        return AgentSettings(brokers=self.brokers, triton=self.triton, **pipeline)

    @property
    def web(self) -> WebSettings:
        names = WebSettings.model_fields.keys() & type(self).model_fields.keys()
        shared = {name: getattr(self, name) for name in names}
        # Among Kafka's data, so that whoever deletes the topics deletes their copy too.
        shared["web_store"] = self.web_store or default_store(
            self.home / "kafka", self.flagged_topic
        )
        try:
            return WebSettings(brokers=self.brokers, triton=self.triton, **shared)
        except ValidationError as error:
            raise MadstreamError(describe(error)) from None
