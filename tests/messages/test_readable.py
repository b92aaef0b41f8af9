import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from madstream.messages.event import bare_post
from tests.support.texts import any_text

MARKS = ["<p>", "</p>", "<br>", "<b>", "&amp;", "&#105;", "**", "`", "\n", "\r\n", "> ", "- ", "\\"]
MARKS += ['<a href="https://a.example">', "[", "](https://a.example)", "<", "\t", "    ", "~~", "é"]
MARKED = st.lists(st.sampled_from([*MARKS, "word", "🙂", " "]) | any_text, max_size=12).map("".join)


def readable(text, markup):
    return bare_post("1", text, markup).readable


@pytest.mark.parametrize(
    ("markup", "sent", "shown"),
    [
        (
            "html",
            "<p>https://ex.org/a<br>fuck you</p><p>bye</p>",
            "https://ex.org/a\nfuck you\nbye",
        ),
        ("html", "id<b>i</b><!-- x --><script>x</script>&#111;t &lt;b&gt;", "idiot <b>"),
        ("html", 'id<a href="https://a.example">i</a>ot', "idiot\nhttps://a.example"),
        (
            "html",
            '<a href="https://a.example"><span>https://</span>a.example</a>',
            "https://a.example",
        ),
        ("html", '<a class="mention" href="https://a.example/@b">@<span>b</span></a>', "@b"),
        ("html", 'a<img src=x alt="you idiot">1 < 2', "a you idiot 1 < 2"),
        ("markdown", "# You\n> id**i**~~o~~t\n\n- `a*b`\n- c\\*", "You\nidiot\na*b\nc*"),
        ("markdown", "id[i](https://a.example)ot ![a cat](x)", "idiot a cat\nhttps://a.example"),
        ("markdown", "<you idiot> snake_case_name", "<you idiot> snake_case_name"),
    ],
)
def test_markup_is_read_as_it_shows(markup, sent, shown):
    assert readable(sent, markup).text == shown


@pytest.mark.parametrize(
    ("markup", "sent", "source"),
    [
        ("html", "<p>🙂\r\n\ud83d &amp; id<b>i</b>ot</p>", "id<b>i</b>ot"),
        ("markdown", "🙂\r\n\ud83d &amp; **id**iot é", "id**iot"),
        ("html", '<a href="https://x.example/idiot">a</a> <img alt="b">', "idiot"),
        ("html", 'a <img src="x" alt="an idiot">', "idiot"),
        ("markdown", "é `` an idiot ``", "idiot"),
    ],
)
def test_a_word_is_found_in_the_text_as_it_was_sent_and_back(markup, sent, source):
    post = readable(sent, markup)
    word = post.text.index("idiot"), post.text.index("idiot") + 5
    (place,) = post.as_sent([word])
    assert (sent[slice(*place)], post.as_shown([place])) == (source, [[word]])


@given(MARKED, st.sampled_from(["html", "markdown"]))
def test_each_character_that_shows_comes_from_a_range_that_shows_it(sent, markup):
    post = readable(sent, markup)
    places = post.as_sent((at, at + 1) for at in range(len(post.text)))
    for at, (character, place) in enumerate(zip(post.text, places, strict=True)):
        if place is None:
            assert character.isspace()
        else:
            assert 0 <= place[0] < place[1] <= len(sent)
            assert any(start <= at < end for start, end in post.as_shown([place])[0])


@given(st.text("ab1.)#>+-=!|:( ]é\xa0", max_size=6))
@settings(max_examples=500)
def test_a_text_that_skips_the_parser_reads_as_the_parser_reads_it(text):
    assert readable(text, "markdown").text == readable(text + "\n", "markdown").text
