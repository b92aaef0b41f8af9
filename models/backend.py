"""The model as Triton's Python backend runs it. Each version's model.py imports this class."""

import faulthandler
import gc
import json
import math
import os
import traceback
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as triton

from madstream.messages.errors import InvalidPost
from madstream.messages.text import MAX_CHARACTERS
from madstream.models import wire
from madstream.models.cores import usable_cores
from madstream.models.moderator import Moderator
from madstream.models.settings import EngineSettings

_HANG_SECONDS = 10


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        settings = EngineSettings.read()
        instances = sum(g["count"] for g in json.loads(args["model_config"])["instance_group"])
        threads = settings.threads or math.ceil(usable_cores() / instances)
        folder = Path(args["model_repository"], args["model_version"])
        self._moderator = Moderator.load(folder, **{**settings.engine, "threads": threads})
        # On Linux a thread has a priority of its own, and hands it on to those that it starts.
        self._background = ThreadPoolExecutor(1, initializer=os.nice, initargs=(19,))
        gc.freeze()  # or each full collection walks every module, and holds up a request

    def execute(self, requests: list[Any]) -> list[Any]:
        inputs = list(map(_texts, requests))
        if all(json.loads(request.parameters()).get(wire.BACKGROUND) for request in requests):
            return self._background.submit(self._answer, inputs).result()
        with _ending_if_it_hangs(inputs):
            return self._answer(inputs)

    def finalize(self) -> None:
        self._background.shutdown()

    def _answer(self, requests: list[list[bytes]]) -> list[Any]:
        """Score the requests that Triton has batched together. A bad text fails only its own."""
        try:
            return self._score(requests)
        except Exception as error:
            if len(requests) > 1:
                return [response for request in requests for response in self._answer([request])]
            return [triton.InferenceResponse(error=self._refusal(error))]

    def _score(self, requests: list[list[bytes]]) -> list[Any]:
        parsed = [list(map(wire.decode_text, request)) for request in requests]
        verdicts = iter(self._moderator.score(text for texts in parsed for text in texts))
        responses = []
        for texts in parsed:
            rows = [[wire.bind(wire.encode_verdict(next(verdicts)), text)] for text in texts]
            tensor = triton.Tensor(wire.OUTPUT, np.array(rows, dtype=object))
            responses.append(triton.InferenceResponse([tensor]))
        return responses

    def _refusal(self, error: Exception) -> Any:
        if isinstance(error, InvalidPost):
            return triton.TritonError(f"{error.reason}: {error}", triton.TritonError.INVALID_ARG)
        kind = type(error).__name__  # its message may quote the post
        triton.Logger.log_error("".join([f"{kind}\n", *traceback.format_tb(error.__traceback__)]))
        try:
            wire.encode_verdict(self._moderator.score([wire.PROBE])[0])
        except Exception as again:
            return triton.TritonError(
                f"the model fails on any post: {again!r}", triton.TritonError.UNAVAILABLE
            )
        return triton.TritonError(f"model_failed: {kind}", triton.TritonError.INTERNAL)


@contextmanager
def _ending_if_it_hangs(requests: list[list[bytes]]) -> Iterator[None]:
    """Log the stack and end the process, even from inside C code. Triton would wait for ever."""
    characters = sum(min(len(data), MAX_CHARACTERS) for request in requests for data in request)
    seconds = _HANG_SECONDS + characters * wire.MOST_SECONDS_A_CHARACTER
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _texts(request: Any) -> list[bytes]:
    return list(triton.get_input_tensor_by_name(request, wire.INPUT).as_numpy().ravel())
