"""Whole words as tokens, and their vectors from a GloVe file or from word2vec."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from gensim.models import KeyedVectors, Word2Vec
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from torch import Tensor

from madstream.messages.errors import MadstreamError
from madstream.models.text.preparation import Preparation, prepare
from madstream.training.fitting.parallel import publish

WIDTH = 200  # of the paper's GloVe vectors

_SPECIAL = ["[UNK]", "[CLS]"]
_FEWEST_USES = 2  # the rarer words teach what to make of an unknown one
_MOST_WORDS = 400_000  # GloVe's files list the commonest first


def word_tokenizer(words: Iterable[str]) -> Tokenizer:
    vocabulary = {word: at for at, word in enumerate([*_SPECIAL, *words])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A", special_tokens=[("[CLS]", vocabulary["[CLS]"])]
    )
    return tokenizer


def common_words(texts: Sequence[str]) -> list[str]:
    counts = Counter(word for words in _split(texts) for word in words)
    return [word for word, count in counts.most_common() if count >= _FEWEST_USES]


def read_vectors(path: Path) -> tuple[Tokenizer, Tensor]:
    """Read GloVe's text format, or word2vec's, which has a header. Special tokens get zeros."""
    try:
        with path.open("rb") as file:
            has_header = all(part.isdigit() for part in file.readline().split())
        found = KeyedVectors.load_word2vec_format(
            str(path), no_header=not has_header, limit=_MOST_WORDS
        )
    except (OSError, ValueError, EOFError) as error:
        raise MadstreamError(
            f"cannot read the word vectors in {path} ({type(error).__name__}): "
            "give an unpacked GloVe file, with a word and its numbers on each line"
        ) from None
    words = [word for word in found.key_to_index if word not in _SPECIAL]
    zeros = torch.zeros(len(_SPECIAL), found.vector_size)
    return word_tokenizer(words), torch.cat([zeros, torch.from_numpy(found[words])])


def train_vectors(texts: Sequence[str], seed: int, path: Path) -> None:
    """Write skip-gram vectors of the texts' words."""
    posts = _split(texts)
    model = Word2Vec(
        vector_size=WIDTH, sg=1, min_count=_FEWEST_USES, epochs=10, seed=seed, workers=1
    )
    model.build_vocab(posts)
    if len(model.wv) < 2:
        raise MadstreamError("too few words recur to train vectors: give more posts, or `vectors`")
    model.train(posts, total_examples=len(posts), epochs=model.epochs)
    # From little text they all point much the same way, which hides their differences.
    centred = model.wv.vectors - model.wv.vectors.mean(0)
    model.wv.vectors = centred / (2 * centred.std())
    publish(path, lambda draft: model.wv.save_word2vec_format(str(draft)))


def _split(texts: Sequence[str]) -> list[list[str]]:
    cut, plain = pre_tokenizers.Whitespace().pre_tokenize_str, Preparation()
    return [[word for word, _ in cut(prepare(text, plain).text.lower())] for text in texts]
