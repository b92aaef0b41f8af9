"""How to reach Triton."""

from typing import Self

from pydantic import model_validator

from madstream.messages.settings import LOOPBACK, Addresses, Seconds, Settings, UserPath, option

TRITON_PORT = 8001


class TritonClientSettings(Settings):
    triton: Addresses = option(
        f"{LOOPBACK}:{TRITON_PORT}", "gRPC address of each Triton: HOST:PORT, comma-separated"
    )
    triton_tls: bool = option(False, "use TLS to Triton, as any of its files below does too")
    triton_ca_file: UserPath | None = option(
        None, "PEM authorities to check Triton by (default: the public ones)"
    )
    triton_cert_file: UserPath | None = option(
        None, "PEM certificate to show Triton, for mutual TLS"
    )
    triton_key_file: UserPath | None = option(None, "its PEM key")
    triton_timeout_seconds: Seconds = option(120, "longest wait for a request to be scored")
    canary_timeout_seconds: Seconds = option(
        5, "longest wait for a canary, before the live version takes its posts"
    )

    @model_validator(mode="after")
    def _pair_the_key(self) -> Self:
        if bool(self.triton_cert_file) != bool(self.triton_key_file):
            raise ValueError("--triton-cert-file and --triton-key-file go together: set both")
        return self
