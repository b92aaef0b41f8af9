"""Detoxify's model, as its README uses it and tuned. Loading is not timed.

Each function runs in a process of its own, and imports only what it uses, so that the memory it
reports is its own.
"""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tqdm import trange

from benchmarks.result import Result, peak_megabytes

MODEL = "unitary/toxic-bert"


def as_documented(texts: list[str]) -> Result:
    """What `Detoxify("original").predict` does, given 32 posts at a time: torch in fp32."""
    import torch
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL).eval()
    started = time.perf_counter()
    with torch.no_grad():
        for start in trange(0, len(texts), 32, desc="Detoxify", unit="batch", mininterval=5):
            batch = texts[start : start + 32]
            inputs = tokenizer(batch, return_tensors="pt", truncation=True, padding=True)
            torch.sigmoid(model(**inputs).logits).numpy()
    return Result(len(texts), time.perf_counter() - started, {"process": peak_megabytes()})


def export_int8(folder: Path) -> None:
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.save_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(MODEL, attn_implementation="eager")
    sample = tokenizer(["one", "one two three"], return_tensors="pt", padding=True)
    program = torch.onnx.export(
        model.eval(),
        (sample["input_ids"], sample["attention_mask"]),
        input_names=["ids", "mask"],
        dynamic_shapes=[{0: "posts", 1: "tokens"}] * 2,
        opset_version=20,
        verbose=False,
    )
    assert program is not None
    graph = program.model_proto
    del graph.graph.value_info[:]  # the quantiser transposes weights and trips on their old shapes
    quantize_dynamic(graph, folder / "int8.onnx")


def tuned(texts: list[str], folder: Path) -> Result:
    """ONNX Runtime in int8, sorted by length, batches of 8, a one-thread worker on each core."""
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(512)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        folder / "int8.onnx",
        options,
        disabled_optimizers={"SkipLayerNormFusion"},  # as in our engine: it is faster without
    )

    def run(batch: list[list[int]]) -> object:
        ids = np.array([row + [0] * (len(batch[-1]) - len(row)) for row in batch])
        (logits,) = session.run(None, {"ids": ids, "mask": (ids != 0).astype(np.int64)})
        return 1 / (1 + np.exp(-logits))

    started = time.perf_counter()
    rows = sorted((encoding.ids for encoding in tokenizer.encode_batch(texts)), key=len)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(run, (rows[start : start + 8] for start in range(0, len(rows), 8))))
    return Result(len(texts), time.perf_counter() - started, {"process": peak_megabytes()})
