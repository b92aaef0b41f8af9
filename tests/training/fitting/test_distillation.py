import random

import numpy as np
import pytest
import torch

from madstream.models.text.windows import PostTokenizer
from madstream.training.fitting.objective import MultiTask
from madstream.training.fitting.starting_point import starting_point
from madstream.training.fitting.teachers.readings import readings_of
from madstream.training.recipe import Recipe
from madstream.training.synthesis.variation import neighbours_of, vary
from tests.support.encoders import write_encoder
from tests.support.made_up import WORDS


@pytest.fixture
def teacher(tmp_path):
    """An untrained one, whose heads are scaled up so that texts differ."""
    recipe = Recipe(encoder=str(write_encoder(tmp_path / "encoder", "bert")), corpora=["olid"])
    network, words = starting_point(recipe)
    with torch.no_grad():
        for layer in network.encoder.encoder.layer:
            layer.attention.self.value.weight *= 100
    tokenizer = PostTokenizer(words, recipe.preparation, recipe.windowing)
    objective = MultiTask(network, recipe)
    return lambda: (objective, tokenizer)


def test_readings_keep_the_order_of_the_texts_and_mark_their_own_words(tmp_path, teacher):
    rng = random.Random(0)
    texts = ["", *("&#32; ".join(rng.choices(WORDS, k=rng.randint(1, 30))) for _ in range(40))]
    together, *alone = readings_of([texts, *([text] for text in texts)], teacher, "", tmp_path)
    assert len(np.unique(together.posts, axis=0)) > 20
    assert together.posts == pytest.approx(np.concatenate([e.posts for e in alone]), abs=0.13)
    marked = {texts[number][start:end] for number, start, end, _ in together.marks}
    assert len(marked) > 10
    assert all(any(piece in word for word in WORDS) for piece in marked)


def test_neighbours_are_the_nearest_whole_words_and_never_a_held_out_term():
    words = ["lesbians", "##ing", *(f"word{a}{b}" for a in "abcde" for b in "abcdefgh")]
    angles = np.array([0, 0, *np.linspace(0, 6, 40)])
    embeddings = np.column_stack([np.cos(angles), np.sin(angles)])
    found = neighbours_of({word: at for at, word in enumerate(words)}, embeddings)
    assert set(found["wordca"]) == {*words[12:18], *words[19:25]}
    assert not {"lesbians", "##ing"} & {*found, *found["wordaa"]}


def test_a_variation_leaves_links_and_handles_whole():
    rng = random.Random(0)
    text, other = "@cat the cat sat at https://cat.org/cat URL", "a cow ran"
    neighbours = {"cat": ["dog"], "url": ["link"]}
    varied = {vary(text, [other], neighbours, rng) for _ in range(200)}
    assert len(varied) > 30
    assert {word for each in varied for word in each.split()} == {*f"{text} cow ran dog".split()}
