"""Tiny untrained encoders, whose vocabulary is that of the made-up corpora."""

from string import ascii_lowercase

import torch
from tokenizers import Tokenizer, decoders, models, normalizers, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModel,
    AutoModelForSequenceClassification,
    PreTrainedTokenizerFast,
)

from madstream.training.fitting.teachers.detoxify import OUTPUTS
from tests.support.made_up import GERMAN, WORDS


def _word_piece():
    vocabulary = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "blorp", "snarg", "[MASK]", *WORDS]
    tokenizer = Tokenizer(models.WordPiece({word: n for n, word in enumerate(vocabulary)}))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    return tokenizer


def unigram():
    """Cased, and with words that no corpus uses, as XLM-R's is."""
    special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]"]
    words = [*(f"unused{n}" for n in range(200)), "blorp", "snarg", "Knurz", *GERMAN, *WORDS]
    pieces = [(name, 0.0) for name in special] + [(f"▁{word}", -5.0) for word in words]
    tokenizer = Tokenizer(models.Unigram(pieces + [(c, -9.0) for c in "▁" + ascii_lowercase], 3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(special)
    return tokenizer


def write_encoder(folder, family, tokenizer=None, layers=2):
    tokenizer = tokenizer or _word_piece()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": layers,
        "num_attention_heads": 2,
        "intermediate_size": 64,
    }
    if family == "distilbert":
        sizes["hidden_dim"] = sizes.pop("intermediate_size")
    if family == "modernbert":
        sizes |= {"local_attention": 16, "cls_token_id": 0, "sep_token_id": 2}
    tokens = {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    torch.manual_seed(0)
    config = AutoConfig.for_model(family, vocab_size=tokenizer.get_vocab_size(), **sizes, **tokens)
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
