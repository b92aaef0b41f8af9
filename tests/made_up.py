"""Tiny corpora in their publishers' formats, and tiny untrained encoders."""

import csv
import random

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import AutoConfig, AutoModel, PreTrainedTokenizerFast

from tests.texts import HARMLESS

WORDS = sorted({word.strip(".,?").lower() for text in HARMLESS for word in text.split()})
# Two made-up words decide the label.
RUDE = {"normal": None, "offensive": "blorp", "hatespeech": "snarg"}


def _posts(count, rng):
    for _ in range(count):
        words, label = rng.choices(WORDS, k=rng.randint(4, 9)), rng.choice(list(RUDE))
        if RUDE[label]:
            words.insert(rng.randint(0, len(words)), RUDE[label])
        yield words, label


def _write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter="\t" if path.suffix == ".tsv" else ",").writerows(rows)


def write_corpora(data):
    rng = random.Random(0)
    for split, count in [("train", 300), ("dev", 60), ("test", 90)]:
        rows = [
            [words, [int(w == RUDE[label]) for w in words], label]
            for words, label in _posts(count, rng)
        ]
        _write(
            data / f"hatexplain/hatexplain_{split}.csv",
            [["post_tokens", "toxic_tokens", "post_label"], *rows],
        )
        texts = [
            (" ".join(words), RUDE[label]) for words, label in _posts(count, rng) if RUDE[label]
        ]
        rows = [[list(range(text.index(rude), text.index(rude) + 5)), text] for text, rude in texts]
        _write(
            data / f"toxic-spans/tsd_{split.replace('dev', 'trial')}.csv",
            [["spans", "text"], *rows],
        )

    rows = [
        [n, " ".join(words), "OFF" if RUDE[label] else "NOT"]
        for n, (words, label) in enumerate(_posts(250, rng))
    ]
    _write(data / "olid/olid-training-v1.0.tsv", [["id", "tweet", "subtask_a"], *rows[50:]])
    _write(data / "olid/testset-levela.tsv", [["id", "tweet"], *(row[:2] for row in rows[:50])])
    _write(data / "olid/labels-levela.csv", [row[::2] for row in reversed(rows[:50])])
    classes = {"hatespeech": 0, "offensive": 1, "normal": 2}
    rows = [[classes[label], " ".join(words)] for words, label in _posts(250, rng)]
    _write(data / "davidson/labeled_data.csv", [["class", "tweet"], *rows])
    return data


def write_encoder(folder, family):
    vocabulary = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "blorp", "snarg", *WORDS]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(vocabulary)}, "[UNK]"))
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
