"""The settings of the local servers. Each description is its flag's help."""

from pathlib import Path
from typing import Annotated, Self

import platformdirs
from pydantic import Field, ValidationError, model_validator

from madstream.messages.errors import MadstreamError, describe
from madstream.models.settings import EngineSettings, Settings, UserPath
from madstream.stream.settings import (
    KAFKA_PORT,
    LOOPBACK,
    TRITON_PORT,
    AgentSettings,
    BrokerSettings,
    LabeledTopicSettings,
    PipelineSettings,
    PolicySettings,
    ReviewTopicSettings,
    Threshold,
)
from madstream.web.settings import PageSettings, WebSettings, default_store

Port = Annotated[int, Field(ge=1, le=65535)]


class _ServerSettings(EngineSettings):
    triton_port: Port = Field(default=TRITON_PORT, description="port of Triton's gRPC service")
    instances: int | None = Field(
        default=None, ge=1, description="processes of each version (default: the repository's)"
    )
    cache: UserPath = Field(
        default=platformdirs.user_cache_path("madstream"), description="folder for downloads"
    )


class TritonSettings(_ServerSettings):
    repo: UserPath | None = Field(
        default=None, description="model repository to serve (default: the bundled one)"
    )
    triton_host: str = Field(default=LOOPBACK, description="address to listen on")
    triton_server_cert_file: UserPath | None = Field(
        default=None, description="PEM certificate with which to serve TLS"
    )
    triton_server_key_file: UserPath | None = Field(default=None, description="its PEM key")
    triton_client_ca_file: UserPath | None = Field(
        default=None, description="PEM authorities, one of which must have signed each client"
    )

    @model_validator(mode="after")
    def _serve_tls_in_full(self) -> Self:
        pair = [self.triton_server_cert_file, self.triton_server_key_file]
        if (any(pair) or self.triton_client_ca_file) and not all(pair):
            raise ValueError("TLS needs --triton-server-cert-file and --triton-server-key-file")
        return self


class _HomeSettings(Settings):
    home: UserPath = Field(
        default=platformdirs.user_data_path("madstream"),
        description="folder for Kafka's data, the model repository and logs",
    )

    @property
    def repository(self) -> Path:
        return self.home / "triton_repo"


class RepositorySettings(_HomeSettings):
    repo: UserPath | None = Field(
        default=None, description="model repository (default: that of `up` in --home)"
    )

    @property
    def repository(self) -> Path:
        return self.repo or super().repository


class GateSettings(PolicySettings, EngineSettings):
    max_f1_drop: Threshold = Field(default=0.02, description="fall in F1 that the gate allows")
    max_false_flag_rise: Threshold = Field(
        default=0.01, description="rise in the share of harmless posts flagged that it allows"
    )


class RefreshSettings(
    GateSettings, ReviewTopicSettings, LabeledTopicSettings, BrokerSettings, RepositorySettings
):
    min_reviews: int = Field(default=200, ge=1, description="fewest reviews to learn from")
    max_reviews: int = Field(default=10_000, ge=1, description="learn from the latest so many")
    max_held_out_false_flag_rise: Threshold = Field(
        default=0.05, description="the same on the held-out reviews, which are few"
    )

    @model_validator(mode="after")
    def _leave_room_for_reviews(self) -> Self:
        if self.max_reviews < self.min_reviews:
            raise ValueError("--max-reviews is below --min-reviews: raise it")
        return self


class StackSettings(
    _HomeSettings, _ServerSettings, PageSettings, ReviewTopicSettings, PipelineSettings
):
    kafka_port: Port = Field(default=KAFKA_PORT, description="port of the Kafka broker")
    maven_url: str | None = Field(
        default=None, description="mirror to fetch Kafka from (default: Maven Central)"
    )
    no_agent: bool = Field(default=False, description="start no agent")
    no_web: bool = Field(default=False, description="start no review page and HTTP API")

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
