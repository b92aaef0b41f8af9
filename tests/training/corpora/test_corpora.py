"""The publishers' formats, a user's own file, and `madstream data`."""

import hashlib
import json
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from madstream.cli.main import main
from madstream.models import MadstreamError
from madstream.training.corpora.corpus import (
    ABUSIVE,
    HATE,
    NORMAL,
    NOT_HATE,
    OFFENSIVE,
    UNKNOWN,
    Corpus,
    Example,
    class_of,
)
from madstream.training.corpora.data_folder import READERS, corpora_in, read_corpus
from madstream.training.corpora.downloads import SOURCES


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text if isinstance(text, str) else json.dumps(text), "utf-8")
    return folder


def test_hatexplains_own_json_is_decided_by_majority(tmp_path):
    def post(labels, *rationales):
        annotators = [{"label": label} for label in labels.split()]
        words = ["<user>", "is", "snarg"]
        return {"annotators": annotators, "rationales": rationales, "post_tokens": words}

    posts = {
        "a": post("hatespeech offensive hatespeech", [0, 1, 1], [0, 0, 1], [0, 0, 1, 1]),
        "b": post("hatespeech hatespeech normal", [0, 1, 0], [0, 0, 1]),
        "c": post("normal normal offensive", [1, 1, 1]),
        "undecided": post("normal offensive hatespeech"),
    }
    splits = {"train": ["a", "undecided"], "val": ["b"], "test": ["c"]}
    write(tmp_path / "hatexplain", {"dataset.json": posts, "post_id_divisions.json": splits})
    example = partial(Example, "@user is snarg")
    assert read_corpus("hatexplain", tmp_path) == Corpus(
        [example(HATE, ((9, 14),))], [example(HATE, ((6, 8), (9, 14)))], [example(NORMAL, ())]
    )


def test_solid_is_filtered_by_its_score(tmp_path):
    rows = 'id\ttext\taverage\tstd\n1\t"mild\t0.5\t0.1\n2\trude\t0.6\t0.1\n3\tvi\tle\t0.9\t0.1\n'
    write(tmp_path, {"solid/task_a_distant.tsv": rows})
    assert [e.text for e in read_corpus("solid", tmp_path).train] == ["rude", "vi\tle"]
    assert [e.text for e in read_corpus("solid/0.8", tmp_path).train] == ["vi\tle"]


def test_founta_and_hateval_are_read_as_their_authors_give_them_out(tmp_path):
    files = {
        "founta/hatespeech_text_label_vote.csv": "buy, now\tspam\t4\nsnarg\thateful\t3\n",
        "hateval/train_en.tsv": "id\ttext\tHS\tTR\tAG\n1\tsnarg\t1\t0\t0\n",
        "hateval/dev_en.tsv": "id\ttext\tHS\tTR\tAG\n2\thello\t0\t0\t0\n",
        "hateval/test_text.txt": "bye\n",
        "hateval/test_labels.txt": "0\n",
    }
    founta = read_corpus("founta", write(tmp_path, files)).test
    assert [(class_of(e), e.labels) for e in founta] == [("spam", NORMAL), ("hateful", HATE)]
    test = [Example("bye", NORMAL)]
    assert read_corpus("hateval", tmp_path) == Corpus([], [], test)
    assert read_corpus("hateval-full", tmp_path) == Corpus(
        [Example("snarg", ABUSIVE)], [Example("hello", NORMAL)], test
    )
    assert corpora_in(tmp_path) == ["founta", "hateval"]


@pytest.mark.parametrize(
    "files",
    [
        {"a.csv": 'text,label,spans,split\nyou blorp,toxic,"[[4, 9]]",train\nhi,ok,[],test\n'},
        {"a.csv": "\ufeffExport\n\nText;LABEL;Spans;Split\nyou blorp;1;[4,5,6,7,8];Train\n;;;\n"
         "hi;0;[];TEST\n"},
        {"a.jsonl": '{"text": "you blorp", "spans": [{"start": 4, "end": 9}], "split": "train"}\n'
         '{"text": "hi", "spans": [], "split": "test"}\n'},
        {
            "a.toml": 'file = "in/b.tsv"\ntext-column = "body"\nlabel_column = "action"\n'
            'spans_column = "marks"\nnormal = ["keep"]\nabusive = [7]\n',
            "in/b.tsv": "body\taction\tmarks\tsplit\nyou blorp\t7\t[[4, 9]]\ttrain\n"
            "hi\tkeep\t[]\ttest\n",
        },
    ],
)  # fmt: skip
def test_a_users_file_is_read_however_it_was_saved(tmp_path, files):
    assert read_corpus(next(iter(files)), write(tmp_path, files)) == Corpus(
        [Example("you blorp", ABUSIVE, ((4, 9),))], [], [Example("hi", NORMAL, ())]
    )


def test_a_file_with_no_split_is_split_by_class_unless_it_has_no_labels(tmp_path):
    rows = "".join(f"post {n},{int(n < 50)}\n" for n in range(200))
    write(tmp_path, {"a.csv": "text,label\n" + rows, "a.txt": "one\ntwo\n"})
    corpus = read_corpus(str(tmp_path / "a.csv"), tmp_path / "elsewhere")
    splits = corpus.train, corpus.dev, corpus.test
    assert [(len(s), sum(e.labels == ABUSIVE for e in s)) for s in splits] == [
        (144, 36),
        (16, 4),
        (40, 10),
    ]
    assert read_corpus("a.txt", tmp_path).train == [Example(t, UNKNOWN) for t in ("one", "two")]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.csv": "body,label\nhi,0\n"}, "no column 'text'.*TOML"),
        ({"a.csv": "text,action\nhi,0\n"}, "no column 'label'"),
        ({"a.csv": "text,label\nhi,0\nho,maybe\n"}, "post 2: the label 'maybe' is unknown"),
        ({"a.csv": "text,label\nhi,0\nh,o,0\n"}, "line 3"),
        ({"a.csv": "text,spans\nhi,[7]\n"}, "not places in its text"),
        ({"a.csv": "text,label,split\nhi,0,later\n"}, "train, dev or test"),
        ({"a.csv": ""}, "no posts"),
        ({"a.toml": 'file = "a.csv"\nspans_column = "x"', "a.csv": "text\nhi\n"}, "no column 'x'"),
        ({"a.toml": 'file = "a.csv"\ncolumn = 1'}, "column: Extra"),
        ({"a.toml": "file = "}, "not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(tmp_path, files, cause):
    with pytest.raises(MadstreamError, match=cause):
        read_corpus(next(iter(files)), write(tmp_path, files))


def test_every_corpus_is_listed_with_its_terms(tmp_path, capsys):
    assert main(["data", "--data", str(write(tmp_path, {"davidson/labeled_data.csv": ""}))]) == 0
    lines = {line.split()[0]: line.split() for line in capsys.readouterr().out.splitlines()}
    assert READERS.keys() <= lines.keys()
    assert lines["davidson"][-3:] == ["MIT", "yes", "yes"]
    assert lines["founta"][-3:] == ["request", "no", "no"]


@pytest.fixture
def mirror(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_is_kept_only_with_its_checksum(tmp_path, mirror, monkeypatch, capsys):
    def fetch(name="davidson"):
        status = main(["data", "fetch", name, "--data", str(data), "--mirror", mirror])
        return status, capsys.readouterr().err.splitlines()[-1]

    data, place, content = tmp_path / "data", "davidson/labeled_data.csv", "class,tweet\n2,hi\n"
    sums = {"labeled_data.csv": hashlib.sha256(content.encode()).hexdigest()}
    monkeypatch.setitem(SOURCES, "davidson", replace(SOURCES["davidson"], sha256=sums))
    assert "cannot be downloaded" in fetch("founta")[1]
    assert "cannot download" in fetch()[1]
    write(tmp_path / "mirror", {place: content[:-3]})
    assert "fails its checksum" in fetch()[1]
    assert corpora_in(data) == []

    write(tmp_path / "mirror", {place: content})
    assert fetch()[0] == 0
    assert read_corpus("davidson", data).whole() == [Example("hi", NORMAL)]
    write(data, {place: "edited"})
    assert "move it away" in fetch()[1]
    assert (data / place).read_text() == "edited"


@pytest.mark.parametrize(
    ("name", "row", "labels", "categories"),
    [
        ("languages/es-any", {"abusive": False, "hate": None}, NORMAL, {}),
        ("languages/es-any", {"abusive": True, "hate": None}, ABUSIVE, {}),
        ("languages/es-any", {"abusive": True, "hate": False}, OFFENSIVE, {}),
        ("languages/de-gahd", {"abusive": False, "hate": False}, NOT_HATE, {}),
        ("languages/de-plain", {}, UNKNOWN, {}),
        ("categories/en-janitr", {"labels": ["scam"]}, UNKNOWN, {"spam": True}),
        ("categories/en-sdcnl", {"labels": []}, UNKNOWN, {"self_harm": False}),
        ("categories/en-edos", {"abusive": False, "hate": False, "labels": []}, NOT_HATE, {}),
    ],
)
def test_a_collected_row_says_only_what_its_corpus_judged(tmp_path, name, row, labels, categories):
    (tmp_path / name).parent.mkdir()
    (tmp_path / f"{name}.jsonl").write_text(
        json.dumps(row | {"text": "a", "split": "dev"}) + "\n\n"
    )
    assert corpora_in(tmp_path) == [name]
    assert read_corpus(name, tmp_path).dev == [
        Example("a", labels, categories=(*categories.items(),))
    ]
