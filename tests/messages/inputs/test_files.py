import csv
import gzip
import io
import itertools
import json
import tempfile
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from madstream.messages.event import Event
from madstream.messages.inputs import text_file
from madstream.messages.inputs.files import open_posts
from madstream.messages.inputs.rows import MAX_LINE, BadRow, Layout
from madstream.messages.inputs.settings import FileSettings
from madstream.messages.jsontext import encode_json
from madstream.models import MadstreamError
from tests.support.processes import error_line, json_lines, madstream
from tests.support.tables import write_rows

CLEAN = 'id,text,author\na1,"hello, there",u1\na2,"two\nlines",u2\n'
POSTS = [
    Event("a1", "hello, there", {"author": "u1"}, "u1"),
    Event("a2", "two\nlines", {"author": "u2"}, "u2"),
]


def read(content, name="posts.csv", **layout):
    columns = {f"{name}_column": layout.pop(name) for name in ("text", "id") if name in layout}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        if isinstance(content, list):
            write_rows(path, content, **layout.pop("sheets", {}))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_posts(str(path), Layout.of(FileSettings(**columns | layout))) as (rows, _):
            return list(rows)


def outline(rows):
    return [
        (row.number, row.problem.reason) if isinstance(row, BadRow) else row.text for row in rows
    ]


@pytest.mark.parametrize("name", ["posts.csv", "POSTS.TSV", "export.txt", "standard input"])
@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.rstrip(),
        'id;text;author\r\na1;hello, there;u1\r\na2;"two\nlines";u2\r\n',
        'id\ttext\tauthor\na1\thello, there\tu1\na2\t"two\nlines"\tu2\n',
        'sep=|\nid|text|author\na1|hello, there|u1\na2|"two\nlines"|u2\n',
        CLEAN.replace("id,text", "ID,Text "),
        "Reported posts,,\nExported on Monday\n\n" + CLEAN,
        "\n" + CLEAN.replace("u1\n", "u1\n\n,,\n") + "\n\n",
        CLEAN.replace("u1\n", "u1\nid,text,author\n"),
        'id,text,author,\na1,"hello, there",u1,\na2,"two\nlines",u2,\n',
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(content, name):
    assert read(content, name) == POSTS


@given(
    st.lists(st.text('ab ,;"\t\n|é', min_size=1).filter(str.strip), min_size=1, max_size=6),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_wrote_is_read_back(texts, separator, quoting):
    buffer = io.StringIO()
    rows = [["n", "text"], *enumerate(texts)]
    csv.writer(buffer, delimiter=separator, quoting=quoting).writerows(rows)
    assert outline(read(buffer.getvalue(), quoting="quoted")) == texts
    for found, text in zip(outline(read(buffer.getvalue())), texts, strict=True):
        assert found == text or (found[1] == "invalid_row" and separator in "\t|")


def test_columns_are_chosen_by_name_and_rows_are_numbered():
    assert read("tweet,by\nhi,u1\n\nho,u2\n", text="Tweet") == [
        Event("1", "hi", {"by": "u1"}),
        Event("2", "ho", {"by": "u2"}),
    ]
    assert read('{"r":{"body":"hi"},"key":5}\n', "-", text="r.body", id="key") == [
        Event("5", "hi", {"r": {}})
    ]


def test_plain_lines_stay_whole():
    lines = ["call, text, or write", '"a quote', "text", " a\tb\u2028c ", "{curly}"]
    assert outline(read("\r\n".join(lines), "posts.txt")) == lines
    assert outline(read(lines[0], "-")) == lines[:1]
    assert outline(read("text", "-")) == ["text"]


def test_quotes_are_text_in_files_written_with_no_quoting():
    assert outline(read('id\ttext\n1\t"hi" he said\n2\t"open\n3\tlast\n')) == [
        '"hi" he said',
        '"open',
        "last",
    ]
    assert outline(read('text\none, two\n"three, four"\n')) == ["one, two", "three, four"]


@pytest.mark.parametrize("name", ["posts.tsv", "posts.txt"])
@pytest.mark.parametrize(
    ("header", "row"), [("id\ttext", "7\t{}"), ("text\tby", "{}\tu"), ("text", "{}")]
)
def test_rows_that_two_quotes_could_merge_are_never_merged_unasked(name, header, row):
    texts = ["first", '"he said', "between", 'and left"', "last"]
    table = "\n".join([header, *map(row.format, texts)])
    first, doubt, last = read(table, name)
    assert (first.text, doubt.place, last.text) == ("first", "line 3", "last")
    assert "--quoting none" in str(doubt.problem)
    assert outline(read(table, name, quoting="none")) == texts


@given(st.lists(st.text('ab "', min_size=1).filter(lambda text: text.strip('" ')), max_size=6))
def test_no_row_of_an_unquoted_tsv_goes_missing_in_silence(texts):
    rows = read("id\ttext\n" + "".join(f"r{n}\t{t}\n" for n, t in enumerate(texts)), "a.tsv")
    is_whole = [getattr(row, "id", None) for row in rows] == [f"r{n}" for n in range(len(texts))]
    assert is_whole or any(isinstance(row, BadRow) for row in rows)


def test_a_header_with_spaces_is_read_where_the_name_says_csv():
    assert read('id, text, author\na1, "hello, there", u1\na2, "two\nlines", u2\n') == POSTS


ROWS = [["ID", "Text", "author"], *([post.id, post.text, post.extra["author"]] for post in POSTS)]
OBJECTS = [{"id": post.id, "text": post.text, **post.extra} for post in POSTS]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (json.dumps(OBJECTS), "posts.json"),
        ("\n" + json.dumps(OBJECTS, indent=2), "posts.txt"),
        (json.dumps(OBJECTS)[:-1] + " " * MAX_LINE + "]", "posts.json"),
        (gzip.compress(json.dumps(OBJECTS).encode(), mtime=0), "posts.json.gz"),
        (gzip.compress(CLEAN.encode(), mtime=0), "POSTS.CSV.GZ"),
        (gzip.compress(CLEAN.encode(), mtime=0), "posts.gz"),
        (ROWS, "posts.parquet"),
        (ROWS, "posts.xlsx"),
        ([[], [None, "Reported posts"], [], *([None, *row] for row in ROWS)], "posts.xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_every_format_gives_the_same_posts(content, name):
    assert read(content, name) == POSTS


def test_typed_cells_come_out_as_people_see_them():
    rows = [["id", "text", "at", "share"], [12, "hi", datetime(2027, 1, 2, 9, 30), 0.5]]
    notes = {"sheets": {"Notes": [["read me"]], "Empty": []}}
    for name, share, options in [("a.xlsx", '"0.5"', notes), ("a.parquet", "0.5", {})]:
        (post,) = read(rows, name, **options)
        extra = f'{{"at":"2027-01-02T09:30:00","share":{share}}}'
        assert (post.id, encode_json(post.extra).decode()) == ("12", extra)


def test_an_array_may_hold_texts_names_a_bad_item_and_has_a_limit(monkeypatch):
    first, bad = read('["hi", {"text": 5}]', "posts.json")
    assert (first, bad.place) == (Event("1", "hi"), "item 2")
    monkeypatch.setattr(text_file, "MAX_ARRAY", 10)
    with pytest.raises(MadstreamError, match="over 10 characters"):
        read('[\n"a long enough text"]', "posts.json")


def test_an_id_path_that_matches_nothing_is_refused_unless_rows_are_to_be_numbered():
    options = {"input": b'{"id": 5, "text": "hi"}\n'}
    assert "--id-column" in error_line(madstream("score", "--id-path", "post.id", **options))
    (line,) = json_lines(madstream("score", "--id-path", "post.id", "--id-column", "", **options))
    assert line["id"] == "1"


def test_a_bad_row_is_named_and_costs_no_other():
    table = b'id,text\n1,"unclosed\n2,fine\n3,too,many\n4\n5,caf\xe9\n6,last\n'
    assert outline(read(table)) == [
        (2, "invalid_row"),
        "fine",
        (4, "invalid_row"),
        (5, "invalid_row"),
        (6, "invalid_utf8"),
        "last",
    ]
    lines = '{"text":"a"}\n{oops\n{"text":1}\n' + "x" * (2 * MAX_LINE + 5) + '\n{"text":""}\n'
    assert outline(read(lines, "posts.jsonl")) == [
        "a",
        (2, "invalid_json"),
        (3, "text_not_string"),
        (4, "text_too_long"),
        "",
    ]


@pytest.mark.parametrize(
    ("content", "name", "columns", "cause"),
    [
        ("id,tweet\n1,hi\n", "posts.csv", {}, "--text-column"),
        ("id,type,body\n1,text,hi\n2,text,ho\n", "posts.csv", {}, "--text-column"),
        ("just a line\n", "posts.txt", {"text": "body"}, "no column 'body'"),
        (CLEAN, "posts.csv", {"id": "key"}, "no id in a column 'key'"),
        ("text,text\na,b\n", "posts.csv", {}, "2 columns"),
        ('{"id": 1, "text": "a"}', "posts.jsonl", {"id": "post.id"}, "no id in a column 'post.id'"),
        ('[{"key": {}, "text": "a"}]', "posts.json", {"id": "key"}, "no id in a column 'key'"),
        ("hello\ncall, text, or write\none, two, three\n", "a.txt", {}, "line 2 could be a header"),
        ("call, text, or write\none, two, three\n", "a.txt", {}, "line 1 could be a header"),
        ("id\tbody\n1\thi\n2\tho\n", "posts.txt", {}, "looks like a table.*body.*--text-column"),
        ("Export\n\nid;body\n1;hi\n2;ho\n", "posts.txt", {}, "looks like a table"),
        ("17\thi\n18\tho\n", "posts.txt", {}, "looks like a table"),
        ('[\n{"text": "a"},', "posts.json", {}, "starts as JSON"),
        (CLEAN.encode("utf-16"), "posts.csv", {}, "is in UTF-16"),
        (CLEAN.encode("utf-16-le"), "posts.csv", {}, "zero bytes"),
        (gzip.compress(CLEAN.encode(), mtime=0), "posts.csv", {}, "packed with gzip"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "posts.csv.gz", {}, "cut short"),
        (CLEAN, "posts.csv.gz", {}, "not gzip"),
        (CLEAN, "posts.xlsx", {}, "no workbook"),
        (CLEAN, "posts.parquet", {}, "as Parquet"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "posts.xls", {}, "old or encrypted workbook"),
        ([["body"], ["hi"]], "posts.xlsx", {}, "no column 'text'.*body"),
        ([["body"], ["hi"]], "posts.parquet", {}, "no column 'text'.*body"),
        ([["text"], ["hi"]], "posts.parquet", {"id": "key"}, "no id in a column 'key'"),
        ([["text"], ["hi"]], "posts.xlsx", {"sheets": {"More": [["text"], ["ho"]]}}, "More"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(content, name, columns, cause):
    with pytest.raises(MadstreamError, match=cause):
        read(content, name, **columns)


@pytest.mark.parametrize(
    ("first", "row"), [("id,text\n", "1,hi\n"), ("\n", '{"text":"hi"}\n'), ("\n", "hi\n")]
)
def test_an_endless_file_is_read_only_as_far_as_needed(first, row):
    class Endless:
        lines = itertools.chain([first], itertools.repeat(row))
        taken = 0

        def readline(self, _limit):
            self.taken += 1
            return next(self.lines)

    file = Endless()
    assert (
        outline(itertools.islice(text_file.read_text(file, "-", Layout.of(FileSettings())), 1000))
        == ["hi"] * 1000
    )
    assert file.taken < 1010
