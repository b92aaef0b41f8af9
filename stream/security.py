"""Turn the settings of TLS and SASL into what the clients take. No error shows a secret."""

import socket
import ssl
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from madstream.models.errors import MadstreamError
from madstream.stream.settings import BrokerSettings, TritonClientSettings

_HANDSHAKE_SECONDS = 3


def tls_context(
    authorities: Path | None,
    certificate: Path | None = None,
    key: Path | None = None,
    password: SecretStr | None = None,
) -> ssl.SSLContext:
    """Return a context that checks the server's certificate and name, or name the bad file."""
    try:
        context = ssl.create_default_context(cafile=authorities)
    except OSError as error:
        raise MadstreamError(
            f"cannot load {authorities} ({error.strerror}): give a file of PEM certificates"
        ) from None
    if certificate:
        try:
            # With no password at all, OpenSSL would ask for one on the terminal.
            context.load_cert_chain(
                certificate, key, password.get_secret_value() if password else ""
            )
        except OSError as error:
            raise MadstreamError(
                f"cannot load {certificate} with the key in {key or certificate} "
                f"({error.strerror}): give a matching PEM pair, and any password that the key has"
            ) from None
    return context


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


def triton_options(settings: TritonClientSettings) -> dict[str, Any]:
    """Return the arguments with which tritonclient reaches Triton."""
    authorities, chain, key = (
        settings.triton_ca_file,
        settings.triton_cert_file,
        settings.triton_key_file,
    )
    if not (settings.triton_tls or authorities or chain):
        return {}
    tls_context(authorities, chain, key)  # gRPC would take a bad file, and fail each connection
    return {
        "ssl": True,
        "root_certificates": authorities,
        "certificate_chain": chain,
        "private_key": key,
    }


def _password(settings: BrokerSettings) -> str:
    if settings.kafka_password:
        return settings.kafka_password.get_secret_value()
    file = settings.kafka_password_file
    assert file is not None
    try:
        return file.read_text("utf-8-sig").rstrip("\n")
    except (OSError, UnicodeError):
        raise MadstreamError(
            f"cannot read {file} as UTF-8 text: check --kafka-password-file"
        ) from None


def check_certificate(address: str, context: ssl.SSLContext) -> None:
    """Raise if a broker's certificate is refused, which kafka-python reports as a timeout."""
    host, _, port = address.rpartition(":")
    host = host.strip("[]")
    try:
        with socket.create_connection((host, int(port)), _HANDSHAKE_SECONDS) as plain:
            context.wrap_socket(plain, server_hostname=host).close()
    except ssl.SSLCertVerificationError as error:
        raise MadstreamError(
            f"the certificate of {address} is not trusted ({error.verify_message}): "
            "check --kafka-ca-file and the host name in --brokers"
        ) from None
    except OSError:
        return
