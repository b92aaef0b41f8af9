"""The agent's client of Triton."""

import asyncio
from collections.abc import Sequence

import numpy as np
import structlog
from tritonclient.grpc import InferInput
from tritonclient.grpc.aio import InferenceServerClient
from tritonclient.utils import InferenceServerException

from madstream.models import wire
from madstream.models.post import MAX_CHARACTERS, chunks
from madstream.models.verdict import MODEL_NAME, Verdict

log = structlog.get_logger()

# Within the model's max_batch_size, and small enough to be scored long before the timeout.
_REQUEST_POSTS = 512
_REQUEST_CHARACTERS = MAX_CHARACTERS
_TIMEOUT_SECONDS = 120
_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 5.0

CHANNEL_OPTIONS = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # gRPC would wait up to two minutes between attempts to reconnect.
    ("grpc.max_reconnect_backoff_ms", 2000),
    # gRPC would hand the posts to any proxy that the environment names, even for loopback.
    ("grpc.enable_http_proxy", 0),
]


def text_tensor(texts: Sequence[str]) -> InferInput:
    tensor = InferInput(wire.INPUT, [len(texts), 1], "BYTES")
    tensor.set_data_from_numpy(np.array([[wire.encode_text(t)] for t in texts], dtype=object))
    return tensor


class TritonClient:
    """Create it inside the event loop that will use it."""

    def __init__(self, address: str) -> None:
        self._address = address
        self._client = InferenceServerClient(address, channel_args=CHANNEL_OPTIONS)

    async def score(self, texts: Sequence[str]) -> list[Verdict]:
        """Return a verdict for each text. While Triton fails, wait and retry without end."""
        verdicts = []
        for chunk in chunks(texts, len, most_items=_REQUEST_POSTS, most_size=_REQUEST_CHARACTERS):
            verdicts += await self._request(chunk)
        return verdicts

    async def _request(self, texts: list[str]) -> list[Verdict]:
        tensor = text_tensor(texts)
        delay = _FIRST_RETRY_SECONDS
        while True:
            try:
                reply = await self._client.infer(
                    MODEL_NAME, [tensor], client_timeout=_TIMEOUT_SECONDS
                )
            except InferenceServerException as error:
                log.warning("waiting for Triton", triton=self._address, cause=str(error))
                await asyncio.sleep(delay)
                delay = min(2 * delay, _LONGEST_RETRY_SECONDS)
            else:
                return [wire.decode_verdict(data) for data in reply.as_numpy(wire.OUTPUT).ravel()]
