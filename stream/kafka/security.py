"""Turn the settings of TLS and SASL into what Kafka's clients take. No error shows a secret."""

import ssl
from contextlib import suppress
from typing import Any

from aiokafka.conn import create_conn
from aiokafka.errors import KafkaError, SaslAuthenticationFailed, UnsupportedSaslMechanismError

from madstream.messages.errors import MadstreamError
from madstream.stream.kafka.settings import BrokerSettings
from madstream.stream.tls import tls_context

_HANDSHAKE_MS = 5000


def kafka_options(settings: BrokerSettings) -> dict[str, Any]:
    """Return the arguments with which a client of kafka-python or aiokafka reaches the brokers."""
    protocol = settings.security_protocol
    options: dict[str, Any] = {
        "bootstrap_servers": settings.brokers.split(","),
        "client_id": "madstream",
        "security_protocol": protocol,
    }
    if protocol.endswith("SSL"):
        options["ssl_context"] = tls_context(
            settings.kafka_ca_file,
            settings.kafka_cert_file,
            settings.kafka_key_file,
            settings.kafka_key_password,
        )
    if protocol.startswith("SASL"):
        options |= {
            "sasl_mechanism": settings.kafka_sasl_mechanism or "PLAIN",
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": _password(settings),
        }
    return options


def _password(settings: BrokerSettings) -> str:
    if settings.kafka_password:
        return settings.kafka_password.get_secret_value()
    file = settings.kafka_password_file
    assert file is not None
    with suppress(OSError, UnicodeError):
        if password := file.read_text("utf-8-sig").partition("\n")[0]:
            return password
    raise MadstreamError(
        f"cannot read a password on the first line of {file}: check --kafka-password-file"
    )


async def check_credentials(settings: BrokerSettings) -> None:
    """Raise if a broker's certificate or our login is refused.

    kafka-python would try again until its time is up, and report only that.
    """
    options = kafka_options(settings)
    for address in options.pop("bootstrap_servers"):
        host, _, port = address.rpartition(":")
        try:
            connection = await create_conn(
                host.strip("[]"), int(port), request_timeout_ms=_HANDSHAKE_MS, **options
            )
        except ssl.SSLCertVerificationError as error:
            raise MadstreamError(
                f"the certificate of {address} is not trusted ({error.verify_message}): "
                "check --kafka-ca-file and the host name in --brokers"
            ) from None
        except (SaslAuthenticationFailed, UnsupportedSaslMechanismError):
            raise MadstreamError(
                f"Kafka at {address} refused the login of {settings.kafka_username!r}: "
                "check the password and --kafka-sasl-mechanism"
            ) from None
        except (OSError, KafkaError):
            continue
        connection.close()
        return
