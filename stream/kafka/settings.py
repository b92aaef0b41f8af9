"""How to reach Kafka and its Schema Registry."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, SecretStr, model_validator

from madstream.messages.inputs.settings import InputSettings
from madstream.messages.settings import (
    LOOPBACK,
    Addresses,
    Seconds,
    Settings,
    Topic,
    UserPath,
    option,
)

KAFKA_PORT = 9092


def _check_registry(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s@,]+", url):
        raise ValueError("write it as https://HOST:PORT, with no user name or password in it")
    return url


class BrokerSettings(Settings):
    brokers: Addresses = option(
        f"{LOOPBACK}:{KAFKA_PORT}", "Kafka brokers: HOST:PORT, comma-separated"
    )
    kafka_timeout_seconds: Seconds = option(
        10, "longest wait for a first broker; an agent then tries again"
    )
    kafka_protocol: Literal["PLAINTEXT", "SSL", "SASL_SSL", "SASL_PLAINTEXT"] | None = option(
        None,
        "Kafka's security.protocol (default: SASL_SSL with a user name, "
        "SSL with a certificate, else PLAINTEXT)",
    )
    kafka_ca_file: UserPath | None = option(
        None, "PEM authorities to check the brokers by (default: the system's)"
    )
    kafka_cert_file: UserPath | None = option(
        None, "PEM certificate to show the brokers, for mutual TLS"
    )
    kafka_key_file: UserPath | None = option(None, "its PEM key (default: in --kafka-cert-file)")
    kafka_key_password: SecretStr | None = option(None, "the key's password")
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] | None = option(
        None, "how to log in to Kafka (default: PLAIN)"
    )
    kafka_username: str | None = option(None, "SASL user name", min_length=1)
    kafka_password: SecretStr | None = option(None, "SASL password")
    kafka_password_file: UserPath | None = option(
        None, "file whose first line is the SASL password"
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


class RegistrySettings(InputSettings):
    registry_url: Annotated[str, AfterValidator(_check_registry)] | None = option(
        None, "the Schema Registry of Avro or Protobuf input"
    )
    registry_ca_file: UserPath | None = option(
        None, "PEM authorities to check it by (default: the public ones)"
    )
    registry_login: SecretStr | None = option(None, "its USER:PASSWORD")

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


class GroupSettings(Settings):
    group: str = option("madstream", "the agents' consumer group", min_length=1)


class DeadLetterSettings(GroupSettings):
    dead_topic: Topic = option("posts.dead", "topic of what cannot be scored")


class DeadSettings(DeadLetterSettings, BrokerSettings):
    pass
