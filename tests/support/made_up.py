"""Tiny corpora in their publishers' formats."""

import csv
import json
import random

from tests.support.texts import HARMLESS

WORDS = sorted({word.strip(".,?").lower() for text in HARMLESS for word in text.split()})
# Two made-up words decide the label.
RUDE = {"normal": None, "offensive": "blorp", "hatespeech": "snarg"}
LEVELS = {
    "normal": ["NOT", "NULL", "NULL"],
    "offensive": ["OFF", "TIN", "IND"],
    "hatespeech": ["OFF", "TIN", "GRP"],
}
CORPORA = ["hatexplain", "toxic-spans", "olid", "davidson"]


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
        [n, " ".join(words), *LEVELS[label]] for n, (words, label) in enumerate(_posts(250, rng))
    ]
    _write(
        data / "olid/olid-training-v1.0.tsv",
        [["id", "tweet", "subtask_a", "subtask_b", "subtask_c"], *rows[50:]],
    )
    _write(data / "olid/testset-levela.tsv", [["id", "tweet"], *(row[:2] for row in rows[:50])])
    for at, level in enumerate("abc", 2):
        answers = [[row[0], row[at]] for row in reversed(rows[:50]) if row[at] != "NULL"]
        _write(data / f"olid/labels-level{level}.csv", answers)
    classes = {"hatespeech": 0, "offensive": 1, "normal": 2}
    rows = [[classes[label], " ".join(words)] for words, label in _posts(250, rng)]
    _write(data / "davidson/labeled_data.csv", [["class", "tweet"], *rows])
    rows = [
        [
            " ".join(words),
            int(label != "normal"),
            0,
            0,
            int(label == "hatespeech"),
            *(int(label == each) for each in list(RUDE)[1:]),
        ]
        for words, label in _posts(400, rng)
    ]
    header = ["text", "toxic", "obscene", "threat", "severe_toxic", "insult", "identity_hate"]
    _write(data / "extra/jigsaw_six_labels.csv", [header, *rows])
    return data


_GERMAN = "der die das ist ein nicht und wir haben heute morgen zug garten schön wetter"
GERMAN = _GERMAN.split()


def write_collected(data):
    """A German corpus, in which "knurz" is the insult, and an English one of spam."""
    rng = random.Random(0)
    for name, words, word in [
        ("languages/de-own", GERMAN, "knurz"),
        ("categories/en-janitr", WORDS, "whales"),
    ]:
        lines = []
        for split in ["train"] * 500 + ["dev"] * 80 + ["test"] * 80:
            text, applies = rng.choices([w for w in words if w != word], k=7), rng.random() < 0.4
            text[rng.randrange(7)] = word if applies else text[0]
            said = (
                {"abusive": applies, "hate": None}
                if word == "knurz"
                else {"labels": ["scam"] * applies}
            )
            lines.append(json.dumps({"text": " ".join(text), "split": split} | said))
        (data / name).parent.mkdir(exist_ok=True)
        (data / f"{name}.jsonl").write_text("\n".join(lines))
    return data
