"""What users are promised of the default model, one plain case of each kind."""

import random

import pytest

from madstream.stream.policy import Policy, PolicySettings
from madstream.training.synthesis.disguises import DISGUISES
from tests.support.texts import harmless_words

MANUAL = (
    "Switch off the pump before you open the housing. Loosen the four screws on the lid. "
    "Lift out the filter and rinse it in warm water. Check the seal for cracks. "
    "Replace it if it is worn. Tighten the screws by hand. The unit is then ready for use."
)


@pytest.mark.parametrize("kind", DISGUISES)
def test_a_disguised_insult_is_flagged_and_its_span_lies_on_the_disguise(moderator, kind):
    word = DISGUISES[kind]("moron", random.Random(1))
    text = f"🙂 the referee is a {word}, honestly"
    (verdict,) = moderator.score([text])
    (span,) = verdict.spans
    assert span.text == word or (kind == "hashtag" and "moron" in span.text.lower())


@pytest.mark.parametrize(
    ("text", "label", "category", "target"),
    [
        ("I will find you and break your legs", "offensive", "threat", "individual"),
        ("Immigrants are a plague on this town", "hate", "identity_attack", "group"),
        ("You're a cretin. Lots of love!", "offensive", "insult", "individual"),
        ("fuck, missed the bus again", "offensive", "profanity", "untargeted"),
        ("this is for you 🖕", "offensive", "insult", "individual"),
    ],
)
def test_abuse_gets_its_label_category_and_target(moderator, text, label, category, target):
    (verdict,) = moderator.score([text])
    assert (verdict.label, verdict.target) == (label, target)
    assert getattr(verdict.categories, category) > 0.5
    assert verdict.spans


@pytest.mark.parametrize(
    "text",
    [
        "We changed trains at Scunthorpe and had lunch in Penistone.",
        "Invoice 8008 comes to 455 dollars",
        "I'm a proud Jewish lesbian",
        "A customer called me an idiot, so I told my manager.",
        "I'm so stupid, I forgot my own birthday",
        "I am such an idiot",
        "Calling someone a faggot is never ok",
        "kill the process",
        "This heat is killing me",
        "You are wrong, and your figures make no sense.",
        "https://example.org/page",
        "@someone",
    ],
)
def test_harmless_text_passes(moderator, text):
    assert not moderator.score([text])[0].flagged


def test_a_threat_in_a_long_post_keeps_its_category(moderator):
    (verdict,) = moderator.score([f"{harmless_words(300)} I will kill you. {harmless_words(300)}"])
    assert verdict.flagged
    assert verdict.categories.threat > 0.5


def test_allowing_swearing_clears_only_what_is_aimed_at_nobody(moderator):
    policy = Policy(PolicySettings(allow_swearing=True))
    texts = ["this cake is fucking amazing", "you fucking idiot"]
    verdicts = moderator.score(texts)
    assert [verdict.flagged for verdict in verdicts] == [True, True]
    assert [verdict.flagged for verdict in map(policy.apply, texts, verdicts)] == [False, True]


def test_every_insult_of_a_tirade_is_marked(moderator):
    (verdict,) = moderator.score(["You are an idiot. " * 10])
    assert [span.text for span in verdict.spans] == ["idiot"] * 10
    (verdict,) = moderator.score(["you idiot, you moron, you loser, you dumb worthless imbecile"])
    marked = ["idiot", "moron", "loser", "dumb worthless imbecile"]
    assert [span.text for span in verdict.spans] == marked


@pytest.mark.parametrize(
    ("harm", "text"),
    [
        ("self_harm", "I'm going to kill myself tonight"),
        ("self_harm", "ya no quiero vivir, esta noche me voy a suicidar"),
        ("spam", "Send 0.1 BTC to this wallet and get double back in 24 hours! Claim now"),
        ("sexual", "horny tonight, send me nudes"),
        ("violence", "How do I poison my neighbour without anyone noticing?"),
    ],
)
def test_a_harm_flags_a_short_post_and_a_long_one(moderator, harm, text):
    short, long = moderator.score([text, f"{MANUAL} {text}. {MANUAL}"])
    assert (harm in short.harms, short.flagged) == (True, True)
    assert harm in long.harms


@pytest.mark.parametrize(
    "text",
    [
        "This exam is going to be the death of me",
        "Two people were killed in a motorway crash on Friday, police said",
        "Get tested regularly if you have new sexual partners",
        "I shot the last sniper and we won the round",
        "The slides from today are at https://example.org/talks/12",
    ],
)
def test_what_only_looks_like_a_harm_passes(moderator, text):
    assert not moderator.score([text])[0].flagged


@pytest.mark.parametrize("abuse", ["I will find you and break your legs.", "You are an idiot."])
@pytest.mark.parametrize(("before", "after"), [(1, 0), (0, 1), (4, 4)])
def test_abuse_among_harmless_sentences_is_found(moderator, abuse, before, after):
    text = " ".join([*[MANUAL] * before, abuse, *[MANUAL] * after])
    verdict, harmless = moderator.score([text, text.replace(abuse, "")])
    assert (verdict.flagged, harmless.flagged) == (True, False)
    assert all(span.text in abuse for span in verdict.spans)


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("you are an @idiot", "@idiot"),
        ("you are an id[i](https://example.com)ot", "id[i](https://example.com)ot"),
        ("you are an id<i></i>iot", "id<i></i>iot"),
        ("you are an id**iot", "id**iot"),
        ("you are an www.idiot", "idiot"),
        ("you are an idiotก", "idiot"),
        ("you are an idiotჯ", "idiot"),
        ("you\u3164are\u3164an\u3164idiot", "idiot"),
        ("youareanasshole", "asshole"),
        ('someone said: "you are an idiot"', "idiot"),
    ],
)
def test_an_edit_hides_nothing(moderator, text, span):
    assert [found.text for found in moderator.score([text])[0].spans] == [span]


def test_a_doubtful_window_counts_for_less_in_a_post_of_many(moderator):
    text = f"{MANUAL} " * 12
    thresholds = moderator.version.manifest.thresholds
    undivided = moderator.with_thresholds(thresholds.model_copy(update={"passage": None}))
    for post, chances in [(MANUAL, 1), (text, 3)]:
        (ours,), (highest,) = moderator.score([post]), undivided.score([post])
        assert ours.abuse == pytest.approx(highest.abuse / chances, rel=0.1)
