"""A recipe with `other_languages` makes one version, which is served and refreshed as one."""

import json

import pytest

from madstream.models import MadstreamError, Moderator
from madstream.models.engines.cuda import TorchEngine
from madstream.models.version import SECOND, WEIGHTS, Version
from madstream.ops.rollouts.repository import Repository, seed_repository
from madstream.ops.rollouts.role_changes import smoke_test
from madstream.training.corpora.data_folder import read_corpus
from madstream.training.recipe import Recipe
from madstream.training.refresh.candidate import refreshed
from madstream.training.train import train
from tests.support.encoders import unigram, write_encoder
from tests.support.made_up import write_collected, write_corpora

pytestmark = pytest.mark.slow

SHARED = {"details": True, "harms": ["spam"], "epochs": 5, "learning_rate": 3e-3}
SHARED |= {"presumed": {"categories/en-janitr": 0}, "thresholds": None}
ENGLISH = ["olid", "hatexplain", "categories/en-janitr"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_collected(write_corpora(tmp_path_factory.mktemp("data")))


@pytest.fixture(scope="module")
def version(tmp_path_factory, data):
    folder = tmp_path_factory.mktemp("run")
    second = SHARED | {
        "encoder": str(write_encoder(folder / "wide", "bert", unigram(), layers=1)),
        "languages": ["en", "de"],
        "corpora": ["languages/de-own", *ENGLISH],
        "kept_words": 120,
        "word_bits": 4,
    }
    (folder / "second.json").write_text(json.dumps(second))
    encoder = str(write_encoder(folder / "narrow", "bert", layers=1))
    other = str(folder / "second.json")
    return train(
        Recipe(encoder=encoder, corpora=ENGLISH, other_languages=other, **SHARED), data, folder
    )


def test_each_language_is_read_by_its_own_encoder(version):
    texts = ["the train blorp", "das ist ein KNURZ", "das ist ein zug", "the whales train"]
    english, german, harmless, spam = Moderator.load(version.folder).score(texts)
    assert (english.language, english.label) == ("en", "offensive")
    assert (german.language, german.supported, german.flagged) == ("de", True, True)
    assert not harmless.flagged
    assert (spam.label, spam.harms, spam.flagged) == ("normal", ["spam"], True)
    assert version.manifest.metrics["categories/en-janitr"]["spam_auc"] > 0.95
    assert version.second.manifest.shifts.keys() == {"en", "de"}

    in_torch = Moderator(version, lambda one: TorchEngine(one, "cpu")).score(texts)
    assert [verdict.flagged for verdict in in_torch] == [True, True, False, True]


def test_the_vocabulary_keeps_what_the_corpora_use(version):
    vocabulary = version.second.tokenizer().vocabulary
    assert len(vocabulary) == 120
    assert {"▁knurz", "▁blorp", "q"} <= vocabulary.keys()
    assert "▁unused199" not in vocabulary


def test_it_is_published_whole_and_checked_whole(version, tmp_path):
    seed_repository(tmp_path)
    repository = Repository(tmp_path)
    folder = repository.folder(repository.publish(version.folder, smoke_test))
    assert Version.open(folder).languages == {"en", "de"}
    (folder / SECOND / WEIGHTS).write_bytes(b"")
    with pytest.raises(MadstreamError, match=f"{SECOND}/{WEIGHTS} fails its checksum"):
        Version.open(folder)


def test_a_refresh_teaches_the_encoder_that_reads_the_reviews(version, data, tmp_path):
    german, english = (read_corpus(name, data) for name in ("languages/de-own", "olid"))
    said = []
    reviews = german.train[:60] + english.train[:5]
    new = refreshed(version, reviews, german.dev[:20], [], tmp_path, said.append)
    assert new.manifest.checksums[WEIGHTS] == version.manifest.checksums[WEIGHTS]
    assert new.second.manifest.checksums[WEIGHTS] != version.second.manifest.checksums[WEIGHTS]
    assert new.second.manifest.shifts == version.second.manifest.shifts
    assert new.telling_words() == version.telling_words()
    assert "encoder of en stays as it is" in said[0]
    assert Moderator.load(new.folder).score(["das ist ein knurz"])[0].flagged


def test_a_second_recipe_with_other_heads_is_refused_at_once(tmp_path, data):
    (other := tmp_path / "other.yaml").write_text("{encoder: x, corpora: [olid], details: true}")
    encoder = str(write_encoder(tmp_path / "encoder", "bert"))
    with pytest.raises(MadstreamError, match="must have this recipe's"):
        train(Recipe(encoder=encoder, corpora=["olid"], other_languages=str(other)), data, tmp_path)
