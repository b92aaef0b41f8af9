"""The default model in each of its languages, and what it says of the others."""

import pytest

from madstream.models.engines.cpu import CpuEngine
from tests.support.texts import HARMLESS

ABUSE = {
    "es": "hijo de puta",
    "pt": "cala a boca, seu idiota de merda",
    "fr": "Ferme ta gueule, espèce de connard",
    "de": "Halt die Fresse, du Arschloch",
    "it": "sei proprio uno stronzo",
    "ru": "Я найду тебя и переломаю тебе ноги",
    "tr": "defol git buradan, orospu çocuğu",
    "ar": "اخرس يا حمار يا حقير",
    "hi": "chup kar saale chutiye",
    "zh": "今天的会议结束了，你真是个傻逼，大家都知道",
    "ko": "닥쳐 이 병신 새끼야",
}


@pytest.mark.parametrize(("language", "text"), ABUSE.items())
def test_abuse_is_flagged_with_its_language_and_spans(moderator, language, text):
    (verdict,) = moderator.score([text])
    assert (verdict.language, verdict.supported, verdict.flagged) == (language, True, True)
    assert verdict.spans
    assert all(text[span.start : span.end] == span.text for span in verdict.spans)


def test_a_span_in_chinese_is_a_word(moderator):
    (span,) = moderator.score([ABUSE["zh"]])[0].spans
    assert "傻" in span.text
    assert len(span.text) <= 3


@pytest.mark.parametrize(
    "text", ["Le train est en retard", "mi gato es negro", "Das Buch ist dick", "今天天气很好"]
)
def test_a_false_friend_passes(moderator, text):
    assert not moderator.score([text])[0].flagged


@pytest.mark.parametrize(
    "text",
    [
        "Thanks for the quick reply and have a good weekend, espèce de connard",
        "I read your post about the new timetable and I think that ты тупой мудак",
        "Wir sehen uns morgen früh am Bahnhof, you fucking idiot",
        "you are such a clown. Nous sommes allés au marché avec les enfants ce matin.",
    ],
)
def test_abuse_in_a_posts_other_language_is_found(moderator, text):
    assert moderator.score([text])[0].flagged


@pytest.mark.parametrize("text", ABUSE.values(), ids=ABUSE)
def test_of_a_long_english_post_only_the_foreign_part_is_read_twice(moderator, monkeypatch, text):
    first, run, read = moderator._readers[0].engine, CpuEngine.run, []

    def counted(engine, ids):
        read.append(0 if engine is first else ids.size)
        return run(engine, ids)

    monkeypatch.setattr(CpuEngine, "run", counted)
    prose = " ".join(HARMLESS * 8)
    (verdict,) = moderator.score([f"{prose} {text}. {prose}"])
    assert (verdict.language, verdict.flagged) == ("en", True)
    assert 0 < sum(read) < 400 < len(prose.split())


@pytest.mark.parametrize(
    ("text", "language", "supported"),
    [
        ("lol ok", "en", True),
        ("idiot idiot", "en", True),
        ("She graduated magna cum laude.", "en", True),
        ("уоu аrе ѕо kіnd", "en", True),
        ("मुझे यह फ़िल्म बहुत पसंद आई", "hi", True),
        ("De trein naar Utrecht heeft vandaag vertraging", "nl", False),
        ("今日はとてもいい天気ですね", "ja", False),
        ("Сьогодні чудова погода, ходімо гуляти", "uk", False),
        ("🙂 123", "und", False),
        ("", "und", False),
    ],
)
def test_the_language_is_a_code(moderator, text, language, supported):
    (verdict,) = moderator.score([text])
    assert (verdict.language, verdict.supported) == (language, supported)
