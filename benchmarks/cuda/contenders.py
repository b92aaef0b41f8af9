"""The models that are timed. Random weights take as long as trained ones, and need no download."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch.nn.attention import sdpa_kernel
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    BertModel,
    PreTrainedTokenizerFast,
)

from madstream.models import Moderator
from madstream.models.engines.cuda import ATTENTION, TorchEngine
from madstream.models.network import MadNetwork
from madstream.models.version import TOKENIZER, Thresholds, Version

Load = Callable[[Version, str], tuple[Moderator, TorchEngine]]


def bundled(version: Version, device: str) -> tuple[Moderator, TorchEngine]:
    """Return the English encoder's engine too."""
    engine = TorchEngine(version, device)
    return Moderator(version, lambda v: engine if v is version else TorchEngine(v, device)), engine


def bert_base(version: Version, device: str) -> tuple[Moderator, TorchEngine]:
    """MAD on BERT-base. It flags nothing, since random weights would mark every word as toxic."""
    with torch.device(device):
        encoder = BertModel(_base_config(version))  # type: ignore[no-untyped-call]
        network = MadNetwork(encoder, version.manifest.heads)
    engine = TorchEngine(version, device, network)
    alone = replace(version, second=None)
    moderator = Moderator(alone, lambda _: engine, screen=False)
    return moderator.with_thresholds(Thresholds(post=0.999)), engine


def detoxify(version: Version, device: str) -> Callable[[list[str]], object]:
    """Return what Detoxify's `predict` does with a batch, in fp16 on a GPU."""
    tokenizer = PreTrainedTokenizerFast(  # type: ignore[no-untyped-call]
        tokenizer_file=str(version.folder / TOKENIZER), pad_token="[PAD]", model_max_length=512
    )
    config = _base_config(version)
    config.num_labels = 6
    with torch.device(device):
        model = BertForSequenceClassification(config).eval()  # type: ignore[no-untyped-call]
    if device != "cpu":
        model.half()

    @torch.inference_mode()
    def predict(texts: list[str]) -> object:
        inputs = tokenizer(texts, return_tensors="pt", truncation=True, padding=True).to(device)
        with sdpa_kernel(ATTENTION):
            return model(**inputs).logits.sigmoid().cpu().numpy()

    return predict


def _base_config(version: Version) -> BertConfig:
    return BertConfig(vocab_size=version.tokenizer().tokenizer.get_vocab_size())
