"""What every client of Triton sends and reads, the agent's and the commands' alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from tritonclient.grpc import InferInput

from madstream.messages.text import encode_text
from madstream.models import wire
from madstream.models.roles import ROLES_PARAMETER, Roles
from madstream.stream.tls import tls_context
from madstream.stream.triton.settings import TritonClientSettings

# The Python backend reports a dead or stalled process of the model as an INTERNAL error with this.
DEAD_PROCESS = "is not healthy"

_CHANNEL_OPTIONS = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # gRPC would wait up to two minutes between attempts to reconnect.
    ("grpc.max_reconnect_backoff_ms", 2000),
    # With any keepalive, gRPC drops a connection to a lost machine in 20 seconds, not 15 minutes.
    # Triton hangs up on more than one in five minutes.
    ("grpc.keepalive_time_ms", 360_000),
    # gRPC would hand the posts to any proxy that the environment names, even for loopback.
    ("grpc.enable_http_proxy", 0),
]


def triton_options(settings: TritonClientSettings) -> dict[str, Any]:
    """Return the arguments with which tritonclient reaches Triton."""
    authorities, chain, key = (
        settings.triton_ca_file,
        settings.triton_cert_file,
        settings.triton_key_file,
    )
    if not (settings.triton_tls or authorities or chain):
        return {"channel_args": _CHANNEL_OPTIONS}
    tls_context(authorities, chain, key)  # gRPC would take a bad file, and fail each connection
    return {
        "channel_args": _CHANNEL_OPTIONS,
        "ssl": True,
        "root_certificates": authorities,
        "certificate_chain": chain,
        "private_key": key,
    }


def announced_roles(config: Any) -> Roles | None:
    """Read the configuration of `mad`. Only a Triton that madstream runs announces roles."""
    parameter = config.parameters.get(ROLES_PARAMETER)
    return Roles.model_validate_json(parameter.string_value) if parameter else None


def text_tensor(texts: Sequence[str]) -> InferInput:
    tensor = InferInput(wire.INPUT, [len(texts), 1], "BYTES")
    tensor.set_data_from_numpy(np.array([[encode_text(t)] for t in texts], dtype=object))
    return tensor
