import csv
import io
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from madstream.models import MadstreamError
from madstream.models.post import Post
from madstream.models.post_file import MAX_LINE, BadRow, Columns, read_posts

CLEAN = 'id,text,author\na1,"hello, there",u1\na2,"two\nlines",u2\n'
POSTS = [Post("a1", "hello, there", {"author": "u1"}), Post("a2", "two\nlines", {"author": "u2"})]


def read(content, name="posts.csv", form="auto", **columns):
    data = content if isinstance(content, bytes) else content.encode()
    file = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "surrogateescape", newline="")
    return list(
        read_posts(file, name, form, Columns(**columns, required=frozenset(columns.values())))
    )


def outline(rows):
    return [(row.line, row.problem.reason) if isinstance(row, BadRow) else row.text for row in rows]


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
        'id, text, author\na1, "hello, there", u1\na2, "two\nlines", u2\n',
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
    assert outline(read(buffer.getvalue())) == texts


def test_columns_are_chosen_by_name_and_rows_are_numbered():
    assert read("tweet,by\nhi,u1\n\nho,u2\n", text="Tweet") == [
        Post("1", "hi", {"by": "u1"}),
        Post("2", "ho", {"by": "u2"}),
    ]
    assert read('{"r":{"body":"hi"},"key":5}\n', "-", text="r.body", id="key") == [
        Post("5", "hi", {"r": {}})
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
        (CLEAN, "posts.csv", {"id": "key"}, "no column 'key'"),
        ("text,text\na,b\n", "posts.csv", {}, "2 columns"),
        ('[\n{"text": "a"}]', "posts.json", {}, "JSON array"),
        (CLEAN.encode("utf-16"), "posts.csv", {}, "--encoding"),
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
        outline(itertools.islice(read_posts(file, "-", "auto", Columns()), 1000)) == ["hi"] * 1000
    )
    assert file.taken < 1010
