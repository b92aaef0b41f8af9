"""A category that no source file names goes from a recipe to every place that shows one."""

import csv
import io
import json
import random

import pytest

from madstream.cli.main import main
from madstream.messages.decision import Decision
from madstream.messages.errors import MadstreamError
from madstream.messages.event import Event
from madstream.messages.jsontext import encode_json
from madstream.messages.outputs import labeled_post
from madstream.models.moderator import Moderator
from madstream.models.version import Version
from madstream.models.weights import load_network
from madstream.training.corpora.corpus import NORMAL, OFFENSIVE, Example
from madstream.training.corpora.data_folder import read_corpus
from madstream.training.fitting.starting_point import starting_point
from madstream.training.recipe import Recipe
from madstream.training.refresh.fine_tuning import fine_tune
from madstream.training.train import train
from madstream.web.api.perspective import AnalyzeCommentRequest, respond
from madstream.web.review.store.database import Store
from tests.support.made_up import WORDS, write_corpora
from tests.support.processes import ROOT, json_lines, madstream
from tests.support.stores import export, feed, ids, view

pytestmark = pytest.mark.slow
TEXTS = ["the whales train", "the train"]  # a spoiler has this word, and is no abuse


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rng = write_corpora(tmp_path_factory.mktemp("data")), random.Random(0)
    words = [word for word in WORDS if word != "whales"]
    rows = ["text,label,Spoils?"]
    for number in range(600):
        text = rng.choices(words, k=rng.randint(1, 6))
        text.insert(rng.randint(0, len(text)), "whales" * (number % 2))
        answer = "" if number % 7 == 0 else ["no", "YES"][number % 2]
        rows.append(f"{' '.join(text)},normal,{answer}")
    (folder / "own.csv").write_text("\n".join(rows))
    (folder / "own.toml").write_text('file = "own.csv"\ncategory_columns = {spoilers = "spoils?"}')
    return folder


def recipe_of(**changes):
    """It goes on from a version of format 1, which has the four usual categories."""
    keys = {
        "encoder": str(ROOT / "tests/stored/version-1"),
        "corpora": ["own.toml", "jigsaw-six-labels", "olid"],
        "details": True,
        "categories": ["spoilers", "identity_attack", "insult"],
        "epochs": 8,
        "learning_rate": 3e-3,
    }
    return Recipe(**keys | changes)


@pytest.fixture(scope="module")
def version(data):
    return train(recipe_of(), data, data / "run")


def test_it_is_learnt_scored_and_flagged_by_its_own_threshold(version):
    arguments = [*(f"--text={text}" for text in TEXTS), "--thresholds", "spoilers=0.5"]
    spoiler, plain = json_lines(madstream("score", "--model", version.folder, *arguments))
    assert list(spoiler["categories"]) == ["spoilers", "identity_attack", "insult"]
    assert [(one["label"], one["flagged"]) for one in (spoiler, plain)] == [
        ("normal", True),
        ("normal", False),
    ]


def test_it_is_measured_and_reported(version, data, tmp_path, capsys):
    assert version.manifest.metrics["own.toml"]["spoilers_auc"] > 0.95
    assert version.manifest.metrics["jigsaw-six-labels"]["insult_auc"] > 0.95
    options = ["--model", version.folder, "--data", data, "--report", tmp_path / "report.html"]
    assert main(["evaluate", "--corpus", "own.toml", *map(str, options)]) == 0
    assert json.loads(capsys.readouterr().out)["own.toml"]["spoilers_auc"] > 0.95
    assert "ROC AUC, spoilers" in (tmp_path / "report.html").read_text()


def test_it_is_a_filter_a_column_and_an_attribute(version, tmp_path):
    decisions = [
        Decision.of(verdict, "review", [], "")
        for verdict in Moderator.load(version.folder).score(TEXTS)
    ]
    events = [Event(text, text) for text in TEXTS]
    with Store(tmp_path / "store.sqlite") as store:
        feed(store, "flagged", map(encode_json, map(labeled_post, events, decisions)))
        assert view(store)["names"]["category"][-1] == "spoilers"
        assert ids(store, category="spoilers") == TEXTS[:1]
        table = csv.DictReader(io.StringIO(b"".join(export(store)).decode("utf-8-sig")))
        assert {row["id"]: float(row["spoilers"]) > 0.5 for row in table} == dict(
            zip(TEXTS, [True, False], strict=True)
        )
    request = AnalyzeCommentRequest(
        comment={"text": TEXTS[0]}, requested_attributes={"SPOILERS": {}}
    )
    assert respond(request, decisions[0]).attribute_scores["SPOILERS"].summary_score.value > 0.5


def test_a_refresh_keeps_it(version, tmp_path):
    reviews = [Example(f"{word} train", NORMAL) for word in WORDS[:30]]
    reviews += [Example(f"{word} blorp", OFFENSIVE) for word in WORDS[:30]]
    refreshed = fine_tune(version, reviews[::2], reviews[1::2], [], tmp_path)
    spoiler, plain = Moderator.load(refreshed.folder).score(TEXTS)
    assert spoiler.categories.spoilers > 0.5 > plain.categories.spoilers


def test_the_heads_that_a_version_has_are_taken_over_by_name():
    old = load_network(Version.open(ROOT / "tests/stored/version-1"))
    new = starting_point(recipe_of())[0]
    assert new.detail_head.weight[1:].equal(old.detail_head.weight[[3, 0, 4, 5, 6, 7]])


def test_what_cannot_be_learnt_is_refused_with_its_cure(data, tmp_path):
    with pytest.raises(MadstreamError, match=r"which posts are gossip.*category_columns"):
        train(recipe_of(categories=["gossip"]), data, tmp_path)
    with pytest.raises(ValueError, match="a name of its own"):
        recipe_of(categories=["hate"])
    (tmp_path / "own.toml").write_text('file = "own.csv"\ncategory_columns = {spoilers = "s"}')
    for table, cause in [
        ("text,s\nhi,maybe", "post 1: make its s yes, no"),
        ("text\nhi", "no column 's'"),
    ]:
        (tmp_path / "own.csv").write_text(table)
        with pytest.raises(MadstreamError, match=cause):
            read_corpus("own.toml", tmp_path)
