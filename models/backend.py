"""The model as Triton's Python backend runs it. Each version's model.py imports this class."""

from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as triton

from madstream.models import wire
from madstream.models.errors import InvalidPost
from madstream.models.moderator import Moderator
from madstream.models.settings import EngineSettings, from_environment


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        engine = EngineSettings.model_validate(from_environment(EngineSettings))
        folder = Path(args["model_repository"], args["model_version"])
        self._moderator = Moderator.load(folder, device=engine.device, threads=engine.threads)

    def execute(self, requests: list[Any]) -> list[Any]:
        """Score the requests that Triton has batched together. A bad text fails only its own."""
        parsed = [_texts(request) for request in requests]
        verdicts = iter(
            self._moderator.score(
                text for texts in parsed if not isinstance(texts, InvalidPost) for text in texts
            )
        )
        responses = []
        for texts in parsed:
            if isinstance(texts, InvalidPost):
                error = triton.TritonError(
                    f"{texts.reason}: {texts}", triton.TritonError.INVALID_ARG
                )
                responses.append(triton.InferenceResponse(error=error))
            else:
                rows = [[wire.encode_verdict(verdict)] for verdict in islice(verdicts, len(texts))]
                tensor = triton.Tensor(wire.OUTPUT, np.array(rows, dtype=object))
                responses.append(triton.InferenceResponse([tensor]))
        return responses


def _texts(request: Any) -> list[str] | InvalidPost:
    tensor = triton.get_input_tensor_by_name(request, wire.INPUT)
    try:
        return [wire.decode_text(data) for data in tensor.as_numpy().ravel()]
    except InvalidPost as error:
        return error
