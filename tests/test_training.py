import json
import random

import pytest
import torch

from madstream.models import MadstreamError, Moderator
from madstream.models.network import UNLABELLED
from madstream.models.torch_engine import TorchEngine
from madstream.models.version import FILES, Version, bundled_repository
from madstream.training import trainer
from madstream.training.batches import rows_of
from madstream.training.corpora import READERS, read_corpus
from madstream.training.corpus import NORMAL, OFFENSIVE, Example
from madstream.training.evaluation import evaluate
from madstream.training.mixture import training_examples
from madstream.training.recipe import Recipe, read_recipe
from madstream.training.train import starting_point, train
from tests.made_up import WORDS, write_corpora, write_encoder
from tests.processes import error_line, madstream
from tests.texts import HARMLESS, INSULTS


@pytest.fixture
def data(tmp_path):
    return write_corpora(tmp_path / "data")


def tiny_recipe(tmp_path, family="bert", **changes):
    encoder = write_encoder(tmp_path / "encoder", family)
    settings = {"corpora": list(READERS), "epochs": 6, "learning_rate": 3e-3} | changes
    return Recipe(encoder=str(encoder), **settings)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta", "distilbert", "modernbert"])
def test_any_encoder_learns_both_tasks_and_serves_in_int8(tmp_path, data, family):
    version = train(tiny_recipe(tmp_path, family), data, tmp_path / "run")
    moderator = Moderator.load(version.folder)
    metrics = evaluate(moderator, data, "test", None)
    assert metrics["hatexplain"]["label_f1"] > 0.9
    assert metrics["toxic-spans"]["span_f1"] > 0.9
    assert metrics["olid"]["flagged_f1"] > 0.9
    assert version.manifest.metrics == evaluate(moderator, data, "dev", None)

    # The graph was traced on a short window, and must hold for a full one too.
    rng = random.Random(0)
    texts = [" ".join([*rng.choices(WORDS, k=length), "blorp"]) for length in (0, 5, 40, 125)]
    in_torch = Moderator(version, TorchEngine(version, "cpu"))
    for ours, theirs in zip(moderator.score(texts), in_torch.score(texts), strict=True):
        assert ours.scores.model_dump() == pytest.approx(theirs.scores.model_dump(), abs=0.05)
    for name in FILES:
        assert str(tmp_path).encode() not in (version.folder / name).read_bytes()
        assert b"site-packages" not in (version.folder / name).read_bytes()


def test_a_stopped_run_resumes_to_the_same_weights(tmp_path, data, monkeypatch):
    recipe = tiny_recipe(tmp_path, epochs=1, checkpoint_steps=5)
    steps = []

    def fit(checkpoint, recipe=recipe, stop_at=None):
        def counting(*arguments):
            steps.append(checkpoint)
            if steps.count(checkpoint) == stop_at:
                raise KeyboardInterrupt
            return collate(*arguments)

        monkeypatch.setattr(trainer, "collate", counting)
        torch.manual_seed(0)
        network, tokenizer = starting_point(recipe)
        rows = [
            row
            for example in training_examples(recipe, data)
            for row in rows_of(example, tokenizer)
        ]
        trainer.fit(network, rows, recipe, tmp_path / checkpoint)
        return torch.nn.utils.parameters_to_vector(network.parameters())

    collate = trainer.collate
    whole = fit("whole.pt")
    with pytest.raises(KeyboardInterrupt):
        fit("stopped.pt", stop_at=13)
    assert torch.equal(fit("stopped.pt"), whole)
    assert steps.count("stopped.pt") == steps.count("whole.pt") + 3  # steps 11 to 13 ran twice

    reseeded = recipe.model_copy(update={"seed": 1})
    assert not torch.equal(fit("reseeded.pt", reseeded), whole)
    with pytest.raises(MadstreamError, match="another recipe"):
        fit("whole.pt", reseeded)


def test_the_bundled_version_can_be_trained_further_from_the_command_line(tmp_path, data):
    assert not Moderator.load().score(["the blorp train"])[0].spans
    recipe = tmp_path / "more.json"
    recipe.write_text(
        json.dumps(
            {"encoder": "bundled", "corpora": ["hatexplain"], "epochs": 3, "learning_rate": 1e-4}
        )
    )
    trained = madstream("train", recipe, "--data", data, cwd=tmp_path)
    assert trained.returncode == 0, trained.stderr.decode()
    folder = tmp_path / "runs/more/version"
    learnt, remembered, harmless = Moderator.load(folder).score(
        ["the blorp train", INSULTS[0], HARMLESS[0]]
    )
    assert [span.text for span in learnt.spans + remembered.spans] == ["blorp", "idiot"]
    assert not harmless.flagged

    evaluated = madstream("evaluate", "--data", data, "--model", folder, "--corpus", "olid")
    assert json.loads(evaluated.stdout)["olid"]["flagged_f1"] > 0.9
    assert "--out" in error_line(madstream("train", recipe, "--data", data, cwd=tmp_path))


def test_training_drops_texts_that_any_test_split_holds(data):
    recipe = Recipe(encoder="unused", corpora=["olid"])
    first, second, *rest = (example.text for example in training_examples(recipe, data))
    (data / "plain").mkdir()
    (data / "plain/tweets.txt").write_text(f"@someone {first.upper()}!\n")
    with (data / "toxic-spans/tsd_test.csv").open("a") as file:
        file.write(f"[],{second}\n")
    assert [example.text for example in training_examples(recipe, data)] == rest


def test_the_mixture_keeps_spans_on_their_words_and_doubts_normal_swearing(data):
    with (data / "toxic-spans/tsd_train.csv").open("a") as file:
        file.write(
            '"[0, 1, 2, 3, 4]",blorp and some more words. The second sentence is harmless.\n'
        )
    (data / "swearing.txt").write_text("Cello\nBread\n")
    recipe = Recipe(
        encoder="unused",
        corpora=list(READERS),
        profanity="swearing.txt",
        not_profanity=["bread"],
        clean_sentences=True,
        joined_posts=100,
    )
    examples = training_examples(recipe, data)
    assert Example("The second sentence is harmless.", NORMAL, ()) in examples
    assert {e.text[a:b] for e in examples for a, b in e.spans or ()} == {"blorp", "snarg"}
    assert {e.labels for e in examples if "cello" in e.text and "normal" in e.labels} == {
        NORMAL | OFFENSIVE
    }
    assert any(e.labels == NORMAL and "bread" in e.text for e in examples)
    joined = examples[-100:]
    assert all(len(e.text) > 300 for e in joined)
    assert all(
        (e.labels == NORMAL) == ("blorp" not in e.text and "snarg" not in e.text) for e in joined
    )


def test_only_the_window_with_the_abuse_takes_the_posts_label():
    tokenizer = Version.open(bundled_repository()).tokenizer()
    text = "&amp; " + "word " * 200 + "idiot"
    first, last = rows_of(Example(text, OFFENSIVE, ((len(text) - 5, len(text)),)), tokenizer)
    assert (first.allowed, last.allowed) == ([True, True, True], [False, True, False])
    assert last.toxic[-3:] == [0, 1, UNLABELLED]
    assert 1 not in first.toxic


def test_a_corpus_with_no_split_is_split_by_class(data):
    corpus = read_corpus("davidson", data)
    assert len(corpus.train) + len(corpus.dev) + len(corpus.test) == 250
    assert len(corpus.test) == pytest.approx(50, abs=1)
    assert len({example.labels for example in corpus.dev}) == 3


def test_the_bundled_version_was_made_by_the_default_recipe():
    manifest = Version.open(bundled_repository()).manifest
    stored = manifest.model_dump(include={"preparation", "windowing", "thresholds"})
    assert Recipe(**manifest.recipe, **stored) == read_recipe("default")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("encoder: [", "not YAML"),
        ("{encoder: x, corpora: [olid], epoch: 3}", "epoch: Extra"),
        ("", "valid dictionary"),
    ],
)
def test_a_bad_recipe_is_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "recipe.yaml").write_text(content)
    with pytest.raises(MadstreamError, match=cause):
        read_recipe(str(tmp_path / "recipe.yaml"))


def test_missing_data_is_named(tmp_path):
    assert "--data" in error_line(madstream("evaluate"))
    assert "holds no corpus" in error_line(madstream("evaluate", "--data", tmp_path))
    assert "olid-training" in error_line(
        madstream("evaluate", "--data", tmp_path, "--corpus", "olid")
    )
