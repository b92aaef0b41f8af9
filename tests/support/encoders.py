"""Tiny untrained encoders, whose vocabulary is that of the made-up corpora."""

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

from madstream.training.fitting.teachers.detoxify import OUTPUTS
from tests.support.made_up import WORDS


def write_encoder(folder, family):
    vocabulary = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "blorp", "snarg", "[MASK]", *WORDS]
    tokenizer = Tokenizer(models.WordPiece({word: n for n, word in enumerate(vocabulary)}))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 64,
    }
    if family == "distilbert":
        sizes["hidden_dim"] = sizes.pop("intermediate_size")
    if family == "modernbert":
        sizes |= {"local_attention": 16, "cls_token_id": 0, "sep_token_id": 2}
    tokens = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, vocab_size=len(vocabulary), **sizes, **tokens)
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


def write_teacher(folder):
    """An untrained classifier with Detoxify's outputs."""
    config = AutoConfig.from_pretrained(write_encoder(folder, "bert"))
    config.id2label = dict(enumerate(reversed(OUTPUTS)))
    config.label2id = {name: number for number, name in config.id2label.items()}
    config.initializer_range = 0.5
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder)
    return folder
