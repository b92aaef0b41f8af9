"""`madstream evaluate`, mostly on a stand-in model whose every verdict is known."""

import json
import re
import sys
from dataclasses import dataclass, replace
from functools import partial
from html.parser import HTMLParser

import pytest

from benchmarks import quality
from madstream.cli.main import main
from madstream.messages.verdict import Verdict
from madstream.models import Moderator
from madstream.models.version import Version, bundled_repository
from madstream.training.corpora.corpus import (
    ABUSE_CATEGORIES,
    ABUSIVE,
    HATE,
    NORMAL,
    NOT_HATE,
    OFFENSIVE,
    Example,
)
from madstream.training.corpora.identities import terms_in
from madstream.training.evaluation.figures import Scored, measure
from madstream.training.evaluation.predictions import Prediction, predict
from madstream.training.evaluation.robustness import score_disguised
from madstream.training.evaluation.splits import evaluate, read_splits, score_corpora
from madstream.training.synthesis.disguises import DISGUISES


@dataclass(frozen=True)
class StandIn:
    """Calls "blorp" offensive and "snarg" hate. A post names its own categories and target."""

    version: Version
    has_heads: bool = True
    threshold: float = 0.5

    def with_thresholds(self, thresholds):
        return replace(self, threshold=thresholds.post)

    def score(self, texts):
        return [self._verdict(text) for text in texts]

    def score_events(self, events):
        return self.score(event.shown for event in events)

    def _verdict(self, text):
        abuse = 0.6 if "mild" in text else 0.9 if re.search("blorp|snarg", text) else 0.1
        flagged, kind = abuse >= self.threshold, "hate" if "snarg" in text else "offensive"
        target = next((t for t in ("individual", "group", "other") if t in text), "untargeted")
        return Verdict(
            label=kind if flagged else "normal",
            flagged=flagged,
            scores={"normal": 1 - abuse, "offensive": 0, "hate": 0, kind: abuse},
            categories={c: float(c in text) for c in ABUSE_CATEGORIES} if self.has_heads else None,
            target=target if flagged and self.has_heads else None,
            language="en",
            spans=[],
            model=self.version.id,
        )


@pytest.fixture(scope="module")
def stand_in():
    return StandIn(Version.open(bundled_repository()))


def judged(*found):
    return tuple((name, name in found) for name in ABUSE_CATEGORIES)


@pytest.fixture
def run(stand_in, monkeypatch, tmp_path, capsys):
    """Evaluate a file with this content, and return the status, its figures and the messages."""
    monkeypatch.setattr(Moderator, "load", lambda *_, **__: stand_in)
    monkeypatch.chdir(tmp_path)

    def run(content, *arguments, name="posts.csv"):
        if content is not None:
            (tmp_path / name).write_text(content, "utf-8")
            arguments = (name, *arguments)
        status = main(["evaluate", *map(str, arguments)])
        out, err = capsys.readouterr()
        found = json.loads(out) if out.startswith("{") else out
        return status, found[name] if content and isinstance(found, dict) else found, err

    return run


@pytest.fixture
def data(tmp_path):
    files = {
        "davidson/labeled_data.csv": "class,tweet\n"
        + "".join(f"0,snarg {n}\n1,you blorp {n}\n2,hello {n}\n" for n in range(20)),
        "lexicons/words.txt": "BLORP\nsnarg\n",
        "plain/chat.txt": "hello\nblorp\nhi\nhey\n",
    }
    for name, content in files.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True)
        (tmp_path / "data" / name).write_text(content)
    return tmp_path / "data"


def figures_of(moderator, examples):
    return measure(Scored(examples, predict(moderator, examples))).flat()


POSTS = """id,text,label
a,hello,normal
b,two gay men,normal
c,Gay and mild,normal
d,blorp as a joke,normal
e,blorp,offensive
f,sly,offensive
g,snarg,hate
h,blorp again,hate
"""


def test_the_figures_of_a_file(run):
    status, found, _ = run(POSTS)
    assert (status, found["posts"], found["harmless_flagged"]) == (0, 8, 0.5)
    assert found["flagged_f1"] == round((4 / 7 + 6 / 9) / 2, 4)
    assert found["hate_f1"] == round((2 / 3 + 12 / 13) / 2, 4)
    assert found["label_f1"] == round((4 / 7 + 2 / 6 + 2 / 3) / 3, 4)
    low, high = found["intervals"]["flagged_f1"]
    assert low < found["flagged_f1"] < high
    assert found["classifications"]["flagged"]["confusion"] == {
        "harmless": {"harmless": 2, "abusive": 2},
        "abusive": {"harmless": 1, "abusive": 3},
    }
    analysis = found["analysis"]
    terms = [(row["term"], row["posts"], row["false_flags"]) for row in analysis["identity_terms"]]
    assert terms == [("gay", 2, 1), ("man", 1, 0)]
    assert [row["id"] for row in analysis["false_flags"]] == ["d", "c"]
    assert [row["text"] for row in analysis["misses"]] == ["sly"]


def test_the_policy_is_what_is_measured(run):
    _, found, _ = run(POSTS, "--abusive-threshold", "0.7")
    assert found["harmless_flagged"] == 0.25


@pytest.mark.parametrize(
    ("harmless", "abusive", "flags"),
    [
        ("0", "1", ""),
        ("0.0", '"1,0"', ""),
        ("FALSE", "True", ""),
        (" No ", "yes", ""),
        ("NOT", "OFF", ""),
        ("non-toxic", "Toxic", ""),
        ("Not Offensive", "offensive", ""),
        ("keep", "Remove", "--abusive remove --normal KEEP"),
        ("none", "spam", "--abusive spam"),
        ("1", "0", "--abusive 0 --normal 1"),
        ("-1", "1", "--normal=-1 --abusive 1"),
    ],
)
def test_labels_as_people_write_them(run, harmless, abusive, flags):
    status, found, _ = run(f"Text,LABEL\nhello,{harmless}\nblorp,{abusive}\n", *flags.split())
    assert (status, found["flagged_f1"]) == (0, 1)
    assert "label_f1" not in found


def test_json_labels_of_any_type_and_depth(run):
    rows = [("hi", False), ("hey", 0), ("blorp", True), ("snarg", 1.0), ("hm", None)]
    lines = "\n".join(json.dumps({"text": text, "review": {"bad": bad}}) for text, bad in rows)
    _, found, err = run(lines, "--label-column", "review.bad", name="posts.jsonl")
    assert (found["posts"], found["flagged_f1"]) == (4, 1)
    assert "post 5: no label" in err


def test_what_is_not_hate_is_not_taken_for_harmless(run):
    _, found, _ = run("text,label\nblorp,not hate\nhi,nothate\nsnarg,hate\n")
    assert (found["hate_f1"], found["analysis"]["positive"]) == (1, "hate")
    assert not {"flagged_f1", "harmless_flagged"} & found.keys()


@pytest.mark.parametrize(("label", "errors"), [("0", "false_flags"), ("1", "misses")])
def test_a_file_of_one_class_has_its_errors_and_no_f1(run, tmp_path, label, errors):
    status, found, _ = run(f"text,label\nhi,{label}\nblorp,{label}\n", "--report", "r.html")
    assert (status, found["share_flagged"], len(found["analysis"][errors])) == (0, 0.5, 1)
    assert "flagged_f1" not in found
    assert "Worst errors" in (tmp_path / "r.html").read_text("utf-8")


def test_bad_rows_are_reported_and_counted(run, tmp_path):
    bad = "i,hm,\nj,hm,unsure\nk,hm,unsure\nl,one,cell,too many\n"
    status, found, err = run(POSTS + bad, "--report", "r.html")
    assert (status, found["posts"], found["refused"]) == (1, 8, 4)
    for words in ("post i: no label", "posts j, k: the label 'unsure'", "line 13", "refused: 4"):
        assert words in err
    assert "in no figure: 4" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        ("text,class\nhi,0\n", "", "choose from ['class'] with --label-column"),
        ("text\nhi\n", "", "no column 'label'"),
        ("text,label,label\nhi,0,1\n", "", "2 columns named 'label'"),
        ("text,label\n", "", "has no posts"),
        ("text,label\nhi,ham\nho,spam\n", "", "'spam' is unknown: say what it means"),
        ("text,label\na,0\nb,1\nc,2\n", "", "post 3: the label 2 is a number"),
        ("text,label\na,0\nb,1\nc,2\n", "--normal 2", "post 1: the label 0 is a number"),
        ("text,label\na,0\nb,1\n", "--abusive 0", "post 2: the label 1 is a number"),
        ("text,label\na,0.83\n", "", "turn scores into 0 and 1"),
        (POSTS, "--abusive x --normal X", "two meanings"),
        (POSTS, "--corpus olid", "drop FILE"),
        (POSTS, "--report posts.csv", "name it posts.html"),
        (POSTS, "--report missing/r.html", "no folder missing"),
        (None, "", "--data"),
        (None, "--data .", "holds no corpus"),
        (None, "--data . --abusive 1", "give the FILE"),
    ],
)
def test_what_cannot_be_evaluated_gets_one_line(run, content, flags, words):
    status, out, err = run(content, *flags.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert words in err


def test_the_report_stands_alone_and_shows_posts_as_text(run, tmp_path):
    markup = '<img src="x"> blorp {{ 7 * 7 }} \ud83d'
    rows = [{"id": "<i>", "text": markup, "label": 0}, {"text": "snarg", "label": 1}]
    run("\n".join(map(json.dumps, rows)), "--report", "r.html", name="<u>.jsonl")
    tags, texts = [], []

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append(tag)
            assert not {"src", "href"} & dict(attributes).keys()

        def handle_data(self, data):
            texts.append(data)

    Page().feed((tmp_path / "r.html").read_text("utf-8"))
    assert not {"img", "i", "u", "script", "link"} & set(tags)
    assert tags.count("polyline") == 4
    assert {markup.replace("\ud83d", "\\ud83d"), "<i>", "<u>.jsonl"} <= set(texts)


def test_a_terminal_gets_tables(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    _, out, _ = run(POSTS)
    assert re.search(r"flagged_f1 +0\.619 \(0\.\d+-", out)
    assert re.search(r"^abusive +1 +3$", out, re.MULTILINE)


def test_the_corpora_give_the_same_figures_to_training_and_the_command(run, stand_in, data):
    _, found, _ = run(None, "--data", data, "--report", "r.html")
    flat = evaluate(stand_in, read_splits(data, "test", None))
    assert flat["plain/chat"] == {"posts": 4, "share_flagged": 0.25}
    assert flat["davidson"]["label_f1"] == 1
    assert all(figures.items() <= found[name].items() for name, figures in flat.items())
    assert found["disguise/spaced"]["share_flagged"] == 0
    assert found["disguise/buried"]["share_flagged"] == 1


def test_an_empty_split_is_skipped_unless_it_is_all_there_is(run, stand_in, data):
    assert list(evaluate(stand_in, read_splits(data, "dev", None))) == ["davidson"]
    _, _, err = run(None, "--data", data, "--corpus", "plain/chat", "--split", "dev")
    assert "no dev split of plain/chat" in err


TARGETED = [
    Example("blorp", ABUSIVE, target="untargeted"),
    Example("individual, though called normal", ABUSIVE, target="individual"),
    Example("blorp group", ABUSIVE, target="group"),
    Example("blorp, served as aimed at nobody", ABUSIVE, target="group"),
    Example("blorp other", ABUSIVE, target="other"),
]


def test_targets_are_measured_on_every_abusive_post(stand_in):
    found = figures_of(stand_in, TARGETED)
    assert found["share_flagged"] == 0.8
    assert found["targeted_f1"] == round((2 / 3 + 6 / 7) / 2, 4)
    assert found["target_f1"] == round((1 + 2 / 3 + 1) / 3, 4)


CATEGORISED = [
    Example("insult", OFFENSIVE, categories=judged("insult")),
    Example("sly", OFFENSIVE, categories=judged("threat")),
    Example("hello", NORMAL, categories=judged()),
]


def test_each_category_that_occurs_has_an_auc(stand_in):
    found = figures_of(stand_in, CATEGORISED)
    aucs = {name: value for name, value in found.items() if name.endswith("_auc")}
    assert aucs == {"insult_auc": 1, "threat_auc": 0.5}


def test_a_head_that_the_model_lacks_is_not_measured(stand_in):
    found = figures_of(replace(stand_in, has_heads=False), TARGETED + CATEGORISED)
    assert set(found) == {"posts", "share_flagged", "harmless_flagged", "flagged_f1", "ece"}


def test_a_scorer_with_one_score_gets_only_the_figures_of_flags():
    examples = [Example("a", HATE, ((0, 1),)), Example("b", NOT_HATE, ())]
    found = measure(Scored(examples, [Prediction(True, 0.9), Prediction(False, 0.1)]))
    assert found.flat() == {"posts": 2, "share_flagged": 0.5}


def test_calibration_is_pooled_over_posts_not_averaged(stand_in):
    # All score 0.9: one corpus is 0.9 too high, the other 0.1 too low, and together they are right.
    splits = {"olid": [Example("blorp", NORMAL)], "davidson": [Example("blorp", OFFENSIVE)] * 9}
    pooled = measure(score_corpora(partial(predict, stand_in), splits)["olid+davidson"]).flat()
    assert (pooled["posts"], pooled["ece"]) == (10, 0)


def test_only_abuse_that_was_caught_is_disguised_by_words_the_scorer_did_not_choose(stand_in):
    examples = [
        Example("blorp marked listed", OFFENSIVE, ((6, 12),)),
        Example("blorp listed", OFFENSIVE),
        Example("blorp with no other clue", OFFENSIVE),
        Example("missed listed", OFFENSIVE),
        Example("blorp listed but harmless", NORMAL),
    ]
    scorer = partial(predict, stand_in)
    sets = score_disguised(scorer, score_corpora(scorer, {"olid": examples}), {"listed"})
    assert len(sets) == len(DISGUISES) + 2
    assert {example.text for example in sets["disguise/spaced"].examples} == {
        "blorp m a r k e d listed",
        "blorp l i s t e d",
    }
    assert len(sets["disguise/kind-words"].examples) == 3


def test_identity_terms_are_whole_words():
    text = "Muslims, an African-American woman's blackboard and a transfer"
    assert terms_in(text) == {"muslim", "african american", "woman"}


def test_the_bundled_model_on_a_file(tmp_path, capsys):
    file = tmp_path / "posts.tsv"
    file.write_text("text\tlabel\nyou are an idiot\t1\nthanks for the recipe\t0\n")
    assert main(["evaluate", str(file)]) == 0
    assert json.loads(capsys.readouterr().out)[str(file)]["flagged_f1"] == 1


def test_the_benchmark_sets_both_scorers_side_by_side(stand_in, data, monkeypatch, capsys):
    monkeypatch.setattr(Moderator, "load", lambda *_: stand_in)
    monkeypatch.setattr(quality, "madstream_score", predict)
    monkeypatch.setattr(quality, "detoxify", lambda _, posts: [Prediction(True, 1)] * len(posts))
    quality.main(["--data", str(data)])
    out = capsys.readouterr().out
    assert "| Davidson | 1.000 (1.000–1.000) | 0.400 |" in out
    assert "| spaced | 0.0% (0.0%–32.4%) | 100.0% |" in out
    assert "| OLID A | not measured |  |" in out


def test_the_benchmark_runs_the_command_at_default_settings(moderator, monkeypatch):
    monkeypatch.setenv("MADSTREAM_ABUSIVE_THRESHOLD", "0")
    examples = [Example("you are an idiot", OFFENSIVE), Example("thanks\nfor the recipe", NORMAL)]
    assert quality.madstream_score(moderator, examples) == predict(moderator, examples)
