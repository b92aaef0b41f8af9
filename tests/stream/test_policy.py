import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from madstream.cli.terminal import verdict_line
from madstream.messages.text import MAX_CHARACTERS
from madstream.messages.verdict import Findings
from madstream.stream.policy import Policy, PolicySettings
from madstream.training.corpora.corpus import ABUSE_CATEGORIES, LABELS, TARGETS
from tests.support.processes import ROOT, error_line, json_lines, madstream
from tests.support.texts import any_text
from tests.support.verdicts import NORMAL, SWEARING, changed, verdict, with_spans

THRESHOLDS = [name for name in PolicySettings.model_fields if name.endswith("_threshold")]


def flags(said, marked="text", **settings):
    return Policy(PolicySettings(**settings)).apply(*with_spans(marked, said)).flagged


@pytest.mark.parametrize(
    ("settings", "said", "expected"),
    [
        ({"abusive": 0.1}, NORMAL, True),
        ({"abusive": 0.11}, NORMAL, False),
        ({"abusive": 0}, verdict("normal", 0, 0), True),
        ({"abusive": 0.9}, verdict(), False),
        ({"abusive": 0.9}, verdict(offensive=0.5, hate=0.45), True),
        ({"offensive": 0.3}, verdict("normal", offensive=0.3), True),
        ({"offensive": 0.9}, verdict(), False),
        ({"offensive": 0.9}, verdict("hate"), True),
        ({"hate": 0.2}, verdict("normal", hate=0.2), True),
        ({"hate": 0.2}, verdict(), True),
        ({"hate": 0.9}, verdict("hate"), False),
        ({"hate": 0.9}, verdict(), True),
        ({"abusive": 0.99, "hate": 0.5}, verdict("hate"), True),
        ({"abusive": 0.2, "offensive": 0.9}, verdict("normal", offensive=0.3), False),
        ({"abusive": 0.2, "offensive": 0.9}, verdict("normal", hate=0.3), True),
        ({"offensive": 0.99, "threat": 0.3}, verdict(threat=0.4), True),
        ({"profanity": 0.99}, verdict(profanity=0.9, threat=0.6), True),
        ({"profanity": 0.99, "insult": 0.9}, verdict(profanity=0.9, insult=0.6), False),
        ({"profanity": 0.99}, verdict("hate", profanity=0.9), True),
    ],
)
def test_a_threshold_replaces_the_models_decision_for_its_own_kind(settings, said, expected):
    assert flags(said, **{f"{k}_threshold": v for k, v in settings.items()}) is expected


SPAM = changed(verdict("normal", spam=0.8), harms=["spam"])
RUDE_SPAM = changed(verdict(target="untargeted", profanity=0.9, spam=0.8), harms=["spam"])


@pytest.mark.parametrize(
    ("said", "settings", "expected"),
    [
        (SPAM, {}, True),
        (SPAM, {"abusive_threshold": 0.99, "never_flag": ["text"]}, True),
        (SPAM, {"ignore_harms": ["spam"]}, False),
        (SPAM, {"ignore_harms": "sexual,violence"}, True),
        (SPAM, {"thresholds": {"spam": 0.9}}, False),
        (SPAM, {"thresholds": {"spam": 0.8}}, True),
        (verdict("normal", spam=0.3), {"thresholds": {"spam": 0.3}}, True),
        (RUDE_SPAM, {"ignore_harms": ["spam"]}, True),
        (RUDE_SPAM, {"allow_swearing": True}, True),
        (RUDE_SPAM, {"allow_swearing": True, "ignore_harms": ["spam"]}, False),
        (changed(verdict(spam=0.8), harms=["spam"]), {"thresholds": {"spam": 0.9}}, True),
    ],
)
def test_a_harm_flags_whatever_the_label_unless_the_platform_says_not(said, settings, expected):
    assert flags(said, **settings) is expected


@pytest.mark.parametrize("category", ["insult", "threat", "profanity", "identity_attack"])
def test_a_category_can_be_stricter_or_laxer(category):
    strict, lax = ({f"{category}_threshold": value} for value in (0.3, 0.9))
    assert flags(verdict("normal", **{category: 0.3}), **strict)
    assert not flags(verdict("normal", **{category: 0.29}), **strict)
    assert not flags(verdict(**{category: 0.89}), **lax)
    assert flags(verdict(**{category: 0.9}), **lax)
    assert flags(verdict(), **lax)


@pytest.mark.parametrize(
    ("said", "settings", "expected"),
    [
        (SWEARING, {}, False),
        (SWEARING, {"profanity_threshold": 0.1, "offensive_threshold": 0.1}, False),
        (SWEARING, {"hate_threshold": 0.05}, True),
        (SWEARING, {"threat_threshold": 0.01}, True),
        (SWEARING, {"always_flag": ["text"]}, True),
        (changed(SWEARING, label="hate"), {}, True),
        *((changed(SWEARING, target=aim), {}, True) for aim in ("individual", "group", "other")),
        *(
            (verdict(target="untargeted", profanity=0.9, **{category: 0.5}), {}, True)
            for category in ("insult", "threat", "identity_attack")
        ),
    ],
)
def test_only_untargeted_swearing_is_allowed(said, settings, expected):
    assert flags(said, allow_swearing=True, **settings) is expected


@pytest.mark.parametrize(
    ("term", "matching", "other"),
    [
        (
            "spam",
            [
                "SPAM!",
                "#spam",
                "@spam",
                "spam's",
                "_spam_",
                "🙂spam",
                "www.spam.org",
                "\ud83d spam",
            ],
            ["spammer", "antispam", "#nospam", "spam2", "éspam", "spam\u200bmer", "sp am", ""],
        ),
        ("ＳＰＡＭ", ["sp\u200bam", "ｓｐａｍ", "sp&#97;m", "𝐬𝐩𝐚𝐦", "s\xadpam"], []),
        (
            "buy followers",
            ["Buy\n  followers", "buy-followers", "buy_followers", "buy buy&nbsp;followers"],
            ["buy more followers", "buy. Followers", "buy", "rebuy followers"],
        ),
        ("a.*b", ["so a.*b"], ["ab", "a to b"]),
        ("(c++", ["a (c++ b)"], ["c", "(ccc"]),
        ("a$$", ["an a$$."], ["a$$et", "pa$$", "a"]),
        ("don't", ["DON’T"], ["don"]),
        ("Straße café", ["STRASSE CAFE\u0301"], []),
        ("spam.example.com", ["https://spam.example.com/page"], ["nospam.example.com"]),
        ("https://a.example", ["see https://a.example/x"], ["https://b.example"]),
        ("@spammer", ["@friend @Spammer"], ["@friend", "spammer"]),
        ("user", ["a user"], ["@friend"]),
        ("🖕", ["you🖕🏽", "&#128405;"], ["👍"]),
        ("🇺🇸", ["go 🇺🇸"], ["go 🇺🇦"]),
    ],
)
def test_a_term_matches_whole_words_literally_and_through_disguises(term, matching, other):
    assert [
        text for text in matching + other if flags(NORMAL, text, always_flag=[term])
    ] == matching


@pytest.mark.parametrize(
    ("marked", "expected"),
    [
        ("you «NOOB»", False),
        ("🙂 &amp; @a you «no\u200bob», «damn»", False),
        ("you «damn noob»", False),
        ("you «damn-noob»", False),
        ("I read Moby «Dick»", False),
        ("you «stupid noob»", True),
        ("you «noob idiot»", True),
        ("you «noob🖕»", True),
        ("«noob», you are an «idiot»", True),
        ("noob, you are an «idiot»", True),
        ("Moby «Dick», you «dick»", True),
        ("you «noobhead», damn", True),
        ("nobody wants you here, noob", True),
    ],
)
def test_never_terms_clear_a_post_only_if_they_cover_every_span(marked, expected):
    assert flags(verdict(insult=0.9), marked, never_flag=["noob", "damn", "moby dick"]) is expected


@pytest.mark.parametrize(
    "said", [verdict("hate"), verdict(threat=0.6), verdict(identity_attack=0.6)]
)
def test_an_allowed_word_does_not_carry_a_threat_or_hate_through(said):
    assert flags(said, "they will not see tomorrow, «damn»", never_flag=["damn"])
    assert not flags(said, "«damn»", never_flag=["damn"])


def test_an_always_term_yields_only_to_a_never_term_that_holds_it():
    lists = {"always_flag": ["dick", "damn you"], "never_flag": ["moby dick", "damn", "you"]}
    assert not flags(NORMAL, "I read Moby Dick", **lists)
    assert flags(NORMAL, "I read Moby Dick, dick", **lists)
    assert flags(verdict(), "«damn» you", **lists)


def test_a_long_list_costs_no_more_than_a_short_one():
    text = ("term 5x and other words, " * MAX_CHARACTERS)[:MAX_CHARACTERS]

    def seconds(count):
        policy = Policy(PolicySettings(always_flag=[f"term {n}" for n in range(count)]))
        start = time.process_time()
        assert not policy.apply(text, NORMAL).flagged
        return time.process_time() - start

    assert seconds(10_000) < 10 * seconds(1)


@pytest.mark.parametrize(
    ("missing", "idle"),
    [("categories", "threat_threshold, allow_swearing"), ("target", "without allow_swearing")],
)
def test_a_missing_head_is_named_once_a_version_and_the_other_rules_decide(missing, idle):
    warnings = []
    settings = PolicySettings(threat_threshold=0.3, allow_swearing=True, always_flag=["secret"])
    policy = Policy(settings, warnings.append)
    assert [policy.apply("a", said).flagged for said in (NORMAL, SWEARING)] == [False, False]
    assert warnings == []
    said = changed(SWEARING, **{missing: None})
    assert all(policy.apply(text, said).flagged for text in ("a", "secret"))
    assert policy.apply("secret", changed(NORMAL, **{missing: None})).flagged
    policy.apply("a", changed(said, model=changed(said.model, version=2)))
    first, second = warnings
    assert (idle in first, "version 2" in second, "secret" in first) == (True, True, False)


def test_a_missing_head_is_logged_by_default(caplog):
    flags(changed(NORMAL, categories=None), insult_threshold=0)
    assert "insult_threshold" in caplog.text


share = st.integers(0, 10).map(lambda tenths: tenths / 10)
half = share.map(lambda value: value / 2)
verdicts = st.builds(
    verdict,
    st.sampled_from(LABELS),
    half,
    half,
    st.sampled_from([*TARGETS, None]),
    **dict.fromkeys(ABUSE_CATEGORIES, share),
).flatmap(lambda said: st.sampled_from([said, changed(said, categories=None)]))
rules = st.fixed_dictionaries(
    {}, optional=dict.fromkeys(THRESHOLDS, share) | {"allow_swearing": st.booleans()}
)


@given(any_text, verdicts)
def test_the_default_policy_goes_by_the_label(text, said):
    decided = Policy().apply(text, said)
    assert decided.flagged == said.flagged == bool(decided.reasons)
    assert decided.action != "hide"


@given(any_text, verdicts, rules)
def test_a_policy_changes_nothing_of_the_verdict(text, said, settings):
    before = said.model_dump()
    policy = Policy(PolicySettings(**settings, always_flag=["a", "🙂"], never_flag=["b"]))
    decided = policy.apply(text, said)
    assert all(getattr(decided, name) == getattr(said, name) for name in Findings.model_fields)
    assert before == said.model_dump()
    assert decided.reasons or not decided.flagged
    assert policy.apply(text, decided) == decided


@given(verdicts, rules, st.sampled_from(THRESHOLDS), share, share, st.sampled_from(["", "a «b»"]))
def test_lowering_a_threshold_never_clears_a_post(said, settings, name, one, other, marked):
    low, high = (
        flags(said, marked, never_flag=["b"], **settings | {name: value})
        for value in sorted([one, other])
    )
    assert low >= high


@given(any_text, any_text, verdicts, rules)
def test_an_always_term_flags_whatever_else_is_written_or_set(before, after, said, settings):
    policy = Policy(PolicySettings(**settings, always_flag=["spam"], never_flag=["noob"]))
    assert policy.apply(f"{before} , spam , {after}", said).flagged


@given(
    st.lists(st.sampled_from(["«noob»", "noob", "you", "🙂", "&amp;", "\u200b"]), max_size=6),
    st.sampled_from(["«idiot»", "«noob idiot»", "«idiot-noob»", "«🖕»"]),
    st.integers(0, 6),
    verdicts,
    rules,
)
def test_adding_allowed_words_never_clears_other_abuse(words, abuse, place, said, settings):
    marked = " ".join([*words[:place], abuse, *words[place:]])
    assert flags(said, marked, never_flag=["noob"], **settings) == flags(said, marked, **settings)


def test_a_file_adds_its_lines_to_the_list(tmp_path):
    (tmp_path / "terms.txt").write_bytes(b"\xef\xbb\xbf#spam\r\n\r\n well, actually \r\n")
    lists = {"always_flag": ["eggs"], "always_flag_file": tmp_path / "terms.txt"}
    texts = ["#spam", "Well, actually", "eggs", "well"]
    assert [flags(NORMAL, text, **lists) for text in texts] == [True, True, True, False]


def test_score_applies_the_policy_and_refuses_a_bad_one():
    texts = ["--text=you are an idiot", "--text=Good morning, all"]
    lines = json_lines(madstream("score", *texts, "--never-flag=idiot", "--always-flag=morning"))
    assert [line["flagged"] for line in lines] == [False, True]
    assert [span["text"] for span in lines[0]["spans"]] == ["idiot"]
    assert "both" in error_line(madstream("score", *texts, "--never-flag=a", "--always-flag=A"))


def test_a_terminal_shows_where_the_policy_overrules_the_label():
    def line(said, **settings):
        return verdict_line("1", "text", Policy(PolicySettings(**settings)).apply("text", said))

    assert b"(review by policy: always_flag)" in line(NORMAL, always_flag=["text"])
    assert b"(allow by policy: allow_swearing)" in line(SWEARING, allow_swearing=True)
    assert b"(mark by policy: label, swearing)" in line(SWEARING)
    assert b"policy" not in line(NORMAL) + line(verdict())


def test_the_manuals_example_runs(capsys):
    page = (ROOT / "docs/guides/policy.md").read_text("utf-8")
    exec(*re.findall(r"```python\n(.*?)```", page, re.S))
    assert capsys.readouterr().out == "[False, True]\n"


def test_a_threshold_for_a_name_that_the_version_lacks_is_reported_once():
    warnings = []
    policy = Policy(PolicySettings(thresholds={"spam": 0.1, "threat": 0.3}), warnings.append)
    assert [policy.apply("", verdict("normal", threat=at)).flagged for at in (0.2, 0.3)] == [
        False,
        True,
    ]
    (warning,) = warnings
    assert "no score for spam (it has normal, offensive, hate, insult," in warning
