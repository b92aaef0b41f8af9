"""Check and load the files of TLS. No error shows a secret."""

import ssl
from pathlib import Path

from pydantic import SecretStr

from madstream.messages.errors import MadstreamError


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
