"""Soft labels from Detoxify's model, or from another classifier with its outputs."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from madstream.messages.errors import MadstreamError
from madstream.models.engines.interface import batch_by_length
from madstream.training.corpora.corpus import JIGSAW_NAMES
from madstream.training.fitting.hardware import best_device, has_bf16

OUTPUTS = ("toxic", *JIGSAW_NAMES.values())
_RECORD = np.dtype([("key", "<u8"), ("scores", "<f4", len(OUTPUTS))])
_TOKENS_A_BATCH = 768


def teacher_scores(
    name: str, texts: Sequence[str], cache: Path, most_tokens: int = 128
) -> NDArray[np.float32]:
    """Return the probability of each of OUTPUTS for each text.

    Scores are appended to `cache` as they come, so a stopped run goes on where it was.
    """
    keys = [_key(f"{name} {most_tokens} {text}") for text in texts]
    cache.touch()
    with cache.open("r+b") as file:
        file.truncate(cache.stat().st_size // _RECORD.itemsize * _RECORD.itemsize)
        known = set(np.fromfile(file, _RECORD)["key"].tolist())
    if missing := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
        _score(name, missing, cache, most_tokens)
    records = np.fromfile(cache, _RECORD)
    rows = {key: row for row, key in enumerate(records["key"].tolist())}
    return np.asarray(records["scores"], np.float32)[[rows[key] for key in keys]]


def _key(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest()[:8])


def _score(name: str, texts: dict[int, str], cache: Path, most_tokens: int) -> None:
    device = best_device()
    dtype = torch.bfloat16 if has_bf16(device) else torch.float32
    try:
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModelForSequenceClassification.from_pretrained(name, dtype=dtype).to(device)
        columns = [model.config.label2id[output] for output in OUTPUTS]
    except (OSError, ValueError, KeyError) as error:
        raise MadstreamError(
            f"cannot load the teacher {name!r} ({str(error).splitlines()[0]}): "
            f"give a Hugging Face classifier with the labels {', '.join(OUTPUTS)}"
        ) from None

    @torch.inference_mode()
    def run(batch: tuple[list[int], NDArray[np.int64]]) -> NDArray[np.void]:
        keys, ids = batch
        logits = model(input_ids=torch.from_numpy(ids).to(device)).logits[:, columns]
        return np.array(list(zip(keys, logits.float().sigmoid().tolist(), strict=True)), _RECORD)

    ids = tokenizer(list(texts.values()), truncation=True, max_length=most_tokens)["input_ids"]
    batches = list(batch_by_length(zip(texts, ids, strict=True), _TOKENS_A_BATCH))
    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # batches side by side beat one spread over cores
    pool = ThreadPoolExecutor(threads)
    try:
        with cache.open("ab", buffering=0) as file:
            for records in tqdm(pool.map(run, batches), "teacher", len(batches), mininterval=5):
                file.write(records.tobytes())
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(threads)
