"""Topics and contrasts, on posts with planted themes."""

import json
import random
import sys

import pytest

from madstream.cli.main import main
from madstream.training.papers import plots
from madstream.training.papers.exploration.cleaning import documents_of

pytestmark = pytest.mark.slow

THEMES = {
    "normal": "apple bread cheese butter onion garlic pepper lemon honey tomato",
    "$hate_{$\x1b[2J": "train station ticket engine bridge tunnel driver signal wagon track",
}


def themed_posts(count):
    rng = random.Random(0)
    return [
        {"label": label, "text": " ".join(rng.sample(words.split(), 5))}
        for label, words in THEMES.items()
        for _ in range(count)
    ]


@pytest.fixture
def explore(tmp_path, capsys):
    def run(posts, *arguments):
        (tmp_path / "dump.jsonl").write_text("\n".join(map(json.dumps, posts)))
        paths = [str(tmp_path / "dump.jsonl"), "--out", str(tmp_path / "out")]
        return main(["explore", *paths, *arguments]), *capsys.readouterr()

    return run


def test_cleaning_leaves_the_lemmas_of_content_words():
    texts = ["@USER The MICE were running to https://t.co/x1 🙂 #Cats &amp; an ox!!! URL", "the 42"]
    assert documents_of(texts) == [["mouse", "run", "cat"]]


def test_both_models_find_the_planted_topics_and_their_number(explore):
    status, out, _ = explore(themed_posts(60), "--topics", "2")
    (group,) = json.loads(out)["groups"].values()
    assert status == 0
    for model in ("lda", "doc2topic"):
        assert group[model]["best"] == 2
        found = {frozenset(words) for words in group[model]["topics"]["2"]["words"]}
        assert found == {frozenset(words.split()) for words in THEMES.values()}


def test_groups_are_told_apart_and_their_names_stay_text(explore, tmp_path, monkeypatch):
    posts = [*themed_posts(30), {"label": "rare", "text": "apple"}]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    status, out, err = explore(posts, "--by", "label", "--topics", "1")
    assert status == 0
    assert "rare: 1 posts" in err
    assert "\x1b" not in out
    assert "naive Bayes" in out
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert set(report["contrast"]["f1"].values()) == {1}
    features = [set(words) for words in report["contrast"]["features"].values()]
    assert features == [set(words.split()) for words in THEMES.values()]
    assert len(report["plots"]) == len([*tmp_path.glob("out/*.png")]) == 3


@pytest.mark.parametrize(
    ("posts", "arguments", "cause"),
    [
        ([], [], "too little"),
        ([{"text": "apple bread"}] * 30, [], "too few for topics"),
        (themed_posts(1), ["--by", "author"], "no column 'author'"),
        ([{"text": "a", "n": n} for n in range(30)], ["--by", "n"], "30 groups"),
    ],
)
def test_what_cannot_be_explored_is_refused(explore, posts, arguments, cause):
    status, _, err = explore(posts, *arguments)
    assert status == 1
    assert cause in err


def test_a_heat_map_takes_gaps_and_any_name(tmp_path):
    plots.heat_map(tmp_path / "a.png", {"$\\x{$": {"a": 0.5}, "漢\0": {"b": 1}}, "x", "y")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_a_corpus_is_explored_by_a_recipe_or_by_its_labels(tmp_path, capsys):
    rows = "".join(f"{p['text']},{int(p['label'] != 'normal')}\n" for p in themed_posts(30))
    (tmp_path / "mine.csv").write_text("text,label\n" + rows)
    group = {"corpora": ["mine.csv"], "topics": 1, "paper": {"lda": ["apple bread plum pear"]}}
    groups = {posts: group | {"posts": posts} for posts in ("normal", "abusive")}
    for show in ("coherence", "words", "contrast"):
        recipe = {"title": show, "show": show, "most_topics": 1, "groups": groups}
        (tmp_path / f"{show}.json").write_text(json.dumps(recipe))
    recipes = sorted(map(str, tmp_path.glob("*.json")))
    folders = ["--data", str(tmp_path), "--out", str(tmp_path / "out")]
    assert main(["reproduce", *recipes, *folders, "--json"]) == 0
    coherence, contrast, words = map(json.loads, capsys.readouterr().out.splitlines())
    assert 0 < coherence["rows"]["normal"]["doc2topic c_v"]["ours"] <= 1
    assert words["rows"]["normal"]["lda words shared"]["ours"] == 0.5
    assert "garlic" in words["words"]["normal, lda"][0]
    assert contrast["rows"]["SVM"]["macro-F1"]["ours"] == 1
    assert len(coherence["plots"] + contrast["plots"]) == 3

    assert (
        main(["explore", "--corpus", "mine.csv", "--by", "label", "--topics", "1", *folders]) == 0
    )
    explored = json.loads(capsys.readouterr().out)
    assert "garlic" in explored["contrast"]["features"]["mine.csv normal"]
