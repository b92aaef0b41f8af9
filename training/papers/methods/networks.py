"""The untrained network of each neural method."""

from pathlib import Path
from typing import cast

import torch
from transformers import PreTrainedModel

from madstream.models.heads import Heads
from madstream.models.network import MadNetwork
from madstream.models.text.windows import PostTokenizer, Windowing
from madstream.training.corpora.corpus import LABELS
from madstream.training.fitting.starting_point import starting_point
from madstream.training.papers.experiment import Experiment
from madstream.training.papers.methods import word_vectors
from madstream.training.papers.methods.guesses import PREPARATION
from madstream.training.papers.methods.neural import NeuralModel
from madstream.training.papers.methods.recurrent import (
    ContextualEmbeddings,
    RecurrentEncoder,
    WordEmbeddings,
)
from madstream.training.papers.task import Task
from madstream.training.recipe import Recipe


def untrained(experiment: Experiment, task: Task, encoder: str | None, folder: Path) -> NeuralModel:
    """`encoder` is the experiment's, after any retraining. `folder` keeps trained word vectors."""
    windowing = Windowing(size=experiment.tokens, overlap=experiment.tokens // 4)
    texts = [example.text for example in task.train]
    embeddings: WordEmbeddings | ContextualEmbeddings
    torch.manual_seed(experiment.seed)
    if encoder:
        network, words = starting_point(
            Recipe(
                encoder=encoder,
                corpora=[experiment.corpus],
                seed=experiment.seed,
                windowing=windowing,
            )
        )
    elif experiment.method == "bilstm":
        words = word_vectors.word_tokenizer(word_vectors.common_words(texts))
        vectors = torch.randn(words.get_vocab_size(), word_vectors.WIDTH) / 10
        embeddings = WordEmbeddings(vectors, fixed=False)
    else:
        path = (experiment.vectors or folder / "vectors.txt").expanduser()
        if not experiment.vectors and not path.exists():
            word_vectors.train_vectors(texts, experiment.seed, path)
        words, vectors = word_vectors.read_vectors(path)
        embeddings = WordEmbeddings(vectors, fixed=True)

    if experiment.method == "contextual-lstm":
        embeddings = ContextualEmbeddings(network.encoder)
    if experiment.method != "transformer":
        both_ways = experiment.method == "bilstm"
        lstm = RecurrentEncoder(embeddings, experiment.units, both_ways, experiment.dropout)
        network = MadNetwork(cast(PreTrainedModel, lstm), Heads(labels=LABELS))
    return NeuralModel(network, PostTokenizer(words, PREPARATION, windowing), experiment, task)
