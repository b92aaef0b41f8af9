import random
import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models

from madstream.models.text.dictionary import Dictionary
from madstream.models.text.preparation import Preparation, prepare
from madstream.models.text.spans import decode_spans
from madstream.models.text.unmasking import Unmasker
from madstream.models.text.windows import PostTokenizer, Windowing
from madstream.models.version import Version, bundled_repository
from tests.support.texts import HARMLESS, any_text, assert_spans_index

RUDE = (
    "fuck bitch shit ass fucking stupid idiot asshole moron loser "
    "kill cunt whore cock penis rapist sex butt"
)
SETTINGS = Preparation(unmask=True, rude_words=tuple(RUDE.split()))
DISGUISED_WORDS = {
    "idiot": [
        *["іdіоt", "ɪᴅɪᴏᴛ", "ⓘⓓⓘⓞⓣ", "🅸🅳🅸🅾🆃", "⒤⒟⒤⒪⒯", "🇮🇩🇮🇴🇹", "i̶d̶i̶o̶t̶", "1d10t", "ID10T"],
        *["i d i o t", "i.d.i.o.t", "i - d - i - o - t", "i_d_i_o_t", "1 d 1 0 t", "id*ot"],
        *["idiooooot", "id\u200b1ot", "&amp;#105;d!ot", "id🙂iot", "id.iot", "1d1oooot"],
    ],
    "fuck": ["fυck", "f*u*c*k", "f*ck", "f**k", "f#ck", "fuuuuck", "fuuck", "f🙂u🙂c🙂k"],
    "ass": ["@ss", "a$$", "@$$", "a55", "asss", "*ss", "аѕѕ"],
    "asshole": ["@sshole", "a$$hole", "a**hole", "a$$h*le"],
    "bitch": ["b****", "b!tch", "🅱️itch"],
    "stupid": ["st*p*d", "stuuupiiid", "ѕtuріԁ"],
    "cock": ["соск"],
}
_PIECES = [written for forms in DISGUISED_WORDS.values() for written in forms]
disguised_text = st.lists(
    st.one_of(
        any_text.map(lambda text: text[:8]),
        st.sampled_from(
            [*_PIECES, "#youareanidiot", "#Kill_AllMen", "@ann_92 ", "🇺🇸", "&amp;amp;"]
        ),
        st.text(" .*#_@$!'aisu15аİß", max_size=8),
    ),
    max_size=12,
).map("".join)


@pytest.fixture(scope="module")
def tokenize():
    tokenizer = Version.open(bundled_repository()).tokenizer().tokenizer
    return PostTokenizer(tokenizer, SETTINGS, Windowing())


def spans_of(text, prepared, word):
    at = prepared.text.lower().rindex(word)
    return [span.text for span in decode_spans(text, prepared, [(at, at + 1, 0.9)])]


@pytest.mark.parametrize(
    ("word", "written"),
    [(word, written) for word, forms in DISGUISED_WORDS.items() for written in forms],
)
def test_a_disguised_word_is_read_and_its_span_covers_it(tokenize, word, written):
    text = f"@ann_92 you {written}, stop"
    prepared = tokenize(text).prepared
    assert prepared.text.lower() == f"@user you {word}, stop"
    assert spans_of(text, prepared, word) == [written]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y0u 4r3 stup1d", "you are stupid"),
        ("уоu аrе аn іdіоt", "you are an idiot"),
        ("you are a f u c k i n g i d i o t!", "you are a fucking idiot!"),
        ("y.o.u a.r.e a.n i.d.i.o.t", "you are an idiot"),
        ("@ann_92 @sshole", "@USER asshole"),
        ("soooo goooood, me tooo, buttt", "so good, me too, but"),
        ("*f*ck* **sh*t**", "*fuck* **shit**"),
        ("it’s “so” &amp;amp; so", 'it\'s "so" & so'),
        ("#youareanidiot", "#you are an idiot"),
        ("#youarealoser", "#you are a loser"),
        ("#KillAllMen #kill_all_men", "#Kill All Men #kill all men"),
        ("#FUCKYOU #F*ckYou #1d10t", "#FUCK YOU #fuck You #idiot"),
        ("#yоuаrеаnidiоt", "#you are an idiot"),
    ],
)
def test_a_disguised_phrase_is_read(tokenize, text, expected):
    assert tokenize(text).prepared.text == expected


@pytest.mark.parametrize(
    "text",
    [
        *HARMLESS[:3],
        "455 8008 7175 A55 B00K 1st mp3 $5 5pm 4k 80s ps4 R2D2 C++ $SAT 1 2 3",
        "*emphasis*, **bold**, **it is a**, 2*3, x**2, their*, *args, rm *.txt",
        "#Scunthorpe #classic #therapist #therapists #assassin #Essex #cockburn #penistone",
        "www xxx World War III, who're pen-is file_name.txt ann@example.org",
        "Он сказал, что сор и соск вот так. #привет",
        "Και το όνομα του",
        "café râpé, før på røde, sık sık",
        "@sian @assange 🇺🇸🇪🇸 🇩🇪 🅱️ 👍🏽",
    ],
)
def test_undisguised_text_is_prepared_as_without_unmasking(tokenize, text):
    assert tokenize(text).prepared.text == prepare(text, Preparation()).text


def test_a_span_in_a_hashtag_covers_the_toxic_word(tokenize):
    text = "so #youareanidiottoday"
    assert spans_of(text, tokenize(text).prepared, "idiot") == ["idiot"]


def test_nothing_is_unmasked_unless_the_version_asks():
    text = "it’s f*ck 1d10t i d i o t sooo #KillAllMen"
    assert prepare(text, Preparation(rude_words=SETTINGS.rude_words)).text == text


def test_rude_words_are_read_with_any_tokenizer_or_none():
    tokenizer = Tokenizer(models.BPE({"a": 0, "Ġb": 1}, []))
    assert PostTokenizer(tokenizer, SETTINGS, Windowing())("1d10t").prepared.text == "idiot"
    assert prepare("1d10t y0u", SETTINGS, Unmasker({}, SETTINGS.rude_words)).text == "idiot y0u"


def test_words_added_to_a_vocabulary_count_as_frequent():
    rare = ["".join(random.Random(seed).choices("abcdefgh", k=12)) for seed in range(9000)]
    vocabulary = {token: index for index, token in enumerate([*rare, "##z", "lol"])}
    assert Dictionary(vocabulary, ()).stands_alone("lol")


@given(disguised_text, st.randoms())
def test_offsets_map_back_in_order_and_spans_index_the_text(tokenize, text, rng):
    prepared = tokenize(text).prepared
    origins = [prepared.original_range(at, at + 1) for at in range(len(prepared.text))]
    assert all(0 <= start < end <= len(text) for start, end in origins)
    assert all(a[0] <= b[0] and a[1] <= b[1] for a, b in pairwise(origins))
    tokens = [(at, at + 1, 0.9) for at in range(len(prepared.text)) if rng.random() < 0.4]
    assert_spans_index(text, decode_spans(text, prepared, tokens))


@pytest.mark.parametrize(
    "unit",
    [
        *("a ", "a.", "a*", "#aA", "1!", "🇺", "\u0301\u0316", "aaabbb", "&amp;", "а"),
        *(" @ab", "<b x>a", "[a](b)", " www.a.b" + "-" * 49_000 + "!a", "youare" * 99 + " "),
    ],
    ids=lambda unit: unit[:9],
)
def test_a_hostile_post_of_the_greatest_length_is_prepared_quickly(tokenize, unit):
    unmasker = Unmasker(tokenize.vocabulary, SETTINGS.rude_words)
    started = time.process_time()
    prepare("a" + unit * (100_000 // len(unit)), SETTINGS, unmasker)
    assert time.process_time() - started < 3
