"""Made-up posts, and strategies for hostile text."""

import random

from hypothesis import strategies as st

HARMLESS = [
    "The train to the coast leaves at half past nine.",
    "We planted tomatoes and beans along the south wall.",
    "Thanks for sharing the slides from the meeting.",
    "My sister is learning to play the cello this year.",
    "The library stays open late on Thursday evenings.",
    "It rained all afternoon, so we stayed in and baked bread.",
    "Has anyone tried the new bakery near the station?",
    "The committee will publish its report in the spring.",
    "Our team won the quiz by a single point last night.",
    "I finally finished reading that book about whales.",
]
INSULTS = [
    "🙂 you are an idiot",
    "What a stupid moron.",
    "shut up, you pathetic loser",
    "This is fucking garbage and you know it",
]


def mixed_posts(count, seed=0):
    rng = random.Random(seed)
    return [
        " ".join(rng.choices(HARMLESS * 2 + INSULTS, k=rng.randint(1, 3))) + f" {number}"
        for number in range(count)
    ]


def harmless_words(count):
    rng = random.Random(0)
    words = []
    while len(words) < count:
        words += rng.choice(HARMLESS).split()
    return " ".join(words)


# What text preparation rewrites, and what breaks naive offsets.
_AWKWARD = [
    *"🙂👍🏽\u200b\u200d\ufe0f\u0301\u202e\ud83d\ude00\x00\r\n\t İßﬁ½ﷺ漢",
    *["👨‍👩‍👧", "🇫🇷", "&amp;", "&#x1F600;", "&#0;", "&lt", "@name", "https://example.org/a?b"],
    *["𝐢𝐝𝐢𝐨𝐭", "ｉｄｉｏｔ", "id\u200biot", "f*ck", "[SEP]", "-", "'"],
]
any_text = st.lists(
    st.one_of(
        st.text(st.characters(exclude_categories=()), max_size=6),
        st.sampled_from(_AWKWARD),
        st.sampled_from([" ", " idiot ", " you stupid moron ", " hello "]),
    ),
    max_size=24,
).map("".join)


def assert_spans_index(text, spans):
    units = text.encode("utf-16-le", "surrogatepass")
    end = 0
    for span in spans:
        assert end <= span.start < span.end <= len(text)
        assert text[span.start : span.end] == span.text
        assert units[2 * span.start_utf16 : 2 * span.end_utf16] == span.text.encode(
            "utf-16-le", "surrogatepass"
        )
        end = span.end
