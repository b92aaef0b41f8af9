"""Actions, their reasons, and a policy's file."""

import json

import pytest

from madstream.messages.event import bare_post
from madstream.models import MadstreamError
from madstream.stream.policy import Policy, PolicySettings
from tests.support.processes import error_line, json_lines, madstream, wait_for
from tests.support.topics import post
from tests.support.verdicts import NORMAL, SWEARING, changed, verdict, with_spans

RULES = """
never_flag = ["noob"]
always_flag_file = "terms.txt"

[[rules]]
name = "sure hate"
action = "hide"
label = "hate"
scores = { abuse = 0.9 }

[[rules]]
name = "adverts"
action = "mark"
category = ["spam"]
language = ["en"]

[[rules]]
name = "unread"
action = "review"
supported = false

[communities.Games]
never_flag = ["camper"]
insult_threshold = 0.95

[[communities.Games.rules]]
name = "cheats"
action = "hide"
terms = ["aim bot"]
"""
SPAM = changed(verdict("normal", spam=0.8), harms=["spam"])
IN_DANGER = changed(verdict("normal", self_harm=0.8), harms=["self_harm"])


@pytest.fixture
def file(tmp_path):
    (tmp_path / "terms.txt").write_text("camper\n")
    (tmp_path / "policy.toml").write_text(RULES)
    return tmp_path / "policy.toml"


def outcome(decision):
    return decision.action, [reason["rule"] for reason in decision.reasons]


@pytest.mark.parametrize(
    ("said", "settings", "expected"),
    [
        (NORMAL, {}, ("allow", [])),
        (verdict(), {}, ("review", ["label"])),
        (verdict("hate", threat=1), {}, ("review", ["label"])),
        (SWEARING, {}, ("mark", ["label", "swearing"])),
        (verdict(target="untargeted", threat=0.6), {}, ("review", ["label"])),
        (changed(SWEARING, categories=None), {}, ("review", ["label"])),
        (SWEARING, {"always_flag": ["text"]}, ("review", ["always_flag", "label"])),
        (SPAM, {}, ("review", ["spam"])),
        (SPAM, {"ignore_harms": ["spam"]}, ("allow", ["ignore_harms"])),
        (SPAM, {"thresholds": {"spam": 0.7}}, ("review", ["spam_threshold"])),
        (verdict(), {"abusive_threshold": 0.99}, ("allow", ["abusive_threshold"])),
        (verdict(), {"offensive_threshold": 0.99}, ("allow", ["offensive_threshold"])),
        (verdict(), {"never_flag": ["text"]}, ("allow", ["never_flag"])),
    ],
)
def test_each_post_gets_an_action_and_its_reasons(said, settings, expected):
    assert (
        outcome(Policy(PolicySettings(**settings)).apply(*with_spans("«text»", said))) == expected
    )


def test_a_reason_has_its_score_and_threshold_or_its_term_and_place():
    policy = Policy(PolicySettings(always_flag=["Buy followers"], threat_threshold=0.3))
    event = bare_post("1", "<p>🙂 <b>buy</b> followers</p>", "html")
    term, threat = policy.decide(event, verdict("normal", threat=0.4)).reasons
    assert threat == {"rule": "threat_threshold", "name": "threat", "score": 0.4, "threshold": 0.3}
    assert event.text[term["start"] : term["end"]] == "buy</b> followers"
    assert (term["term"], term["start_utf16"]) == ("Buy followers", term["start"] + 1)


@pytest.mark.parametrize(
    ("marked", "said", "community", "expected"),
    [
        ("", verdict("hate", hate=0.9), None, ("hide", ["sure hate"])),
        ("", verdict("hate"), None, ("review", ["label"])),
        ("", SPAM, "games", ("mark", ["adverts"])),
        ("", changed(SPAM, language="de"), None, ("review", ["spam"])),
        ("", changed(NORMAL, supported=False), None, ("review", ["unread"])),
        ("camper", NORMAL, "trains", ("review", ["always_flag"])),
        ("camper", NORMAL, "games", ("allow", [])),
        ("«noob»", verdict(), "GAMES", ("allow", ["never_flag"])),
        ("«fool»", verdict(insult=0.9), "games", ("allow", ["insult_threshold"])),
        ("«fool»", verdict(insult=0.9), None, ("review", ["label"])),
        ("AIM-BOT", SPAM, "games", ("hide", ["cheats"])),
        ("aim bot", NORMAL, None, ("allow", [])),
        ("aim bot", IN_DANGER, "games", ("review", ["cheats", "self_harm"])),
    ],
)
def test_a_communitys_rules_come_first_and_self_harm_is_never_hidden(
    file, marked, said, community, expected
):
    policy = Policy(PolicySettings(policy=file), lambda _: None)
    assert outcome(policy.apply(*with_spans(marked, said), community)) == expected


def test_the_digest_follows_what_is_set_and_not_how_it_is_written(file):
    def digest(**settings):
        return Policy(PolicySettings(**settings)).apply("", NORMAL).policy

    first = digest(policy=file)
    file.write_text(f"# a comment\n{RULES}")
    assert first == digest(policy=file) != digest(policy=file, allow_swearing=True)
    file.with_name("terms.txt").write_text("another\n")
    assert len({first, digest(policy=file), digest(), digest(hate_threshold=0)}) == 4
    assert digest(always_flag=["another"]) == digest(always_flag_file=file.with_name("terms.txt"))


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("[[rules]", "not valid TOML"),
        ('[[rules]]\nname = "a"\naction = "ban"', "rules.0.action"),
        ('[[rules]]\nname = "a"\naction = "hide"\nlabl = "hate"', "rules.0.labl"),
        ('[[rules]]\nname = "a"\naction = "hide"\n' * 2, "two rules"),
        ("[communities.a]\nhate_threshold = 2", "community a: hate_threshold"),
        ("communities = 1", "as a table"),
        ('always_flag_file = "absent"', "cannot read the terms"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(file, written, cause):
    file.write_text(written)
    with pytest.raises(MadstreamError, match=cause):
        Policy(PolicySettings(policy=file))


def test_a_rule_on_a_name_that_the_model_lacks_is_reported(file):
    Policy(PolicySettings(policy=file), (warnings := []).append).apply("", NORMAL)
    assert "without the rule 'adverts'" in warnings[0]


def test_an_agent_takes_a_changed_file_and_keeps_the_old_one_if_it_is_invalid(pipeline, file):
    def decided():
        pipeline.send([post(1, "a camper van")], partition=0)
        pipeline.drain()
        return pipeline.read("labeled")[-1].json

    agent = pipeline.agent("--policy", file)
    first = decided()
    file.write_text('[[rules]]\nname = "vans"\naction = "hide"\nterms = ["van"]')
    agent.wait_for_output("policy changed")
    file.write_text("[[rules]")
    wait_for(lambda: agent.metric("policy_invalid"))
    second = decided()
    assert (first["action"], second["action"]) == ("review", "hide")
    assert first["policy"] != second["policy"]
    assert agent.metric("actions_total", action="hide") == 1


def test_evaluate_counts_each_rules_posts_and_finds_a_threshold_that_holds(file, tmp_path):
    texts = ["you are an idiot", "this is stupid", "a camper van", "what a nice day"]
    rows = [{"text": text, "label": int(not n), "community": "x"} for n, text in enumerate(texts)]
    (posts := tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    goals = ["--precision=0.5", "--reviews-a-day=250", "--posts-a-day=1000"]
    (found,) = json.loads(madstream("evaluate", posts, "--policy", file, *goals).stdout).values()
    tried = found["policy"]
    assert tried["rules"]["always_flag"] == {"allow": 0, "mark": 0, "review": 1, "hide": 0}
    assert sum(tried["actions"].values()) == 4
    assert tried["thresholds"]["reviews_a_day"]["reviews_a_day"] == 250
    best = tried["thresholds"]["precision"]
    chosen = ["--policy", file, "--abusive-threshold", best["threshold"]]
    actions = [line["action"] for line in json_lines(madstream("score", posts, *chosen))]
    assert (actions[0], actions.count("review"), best["precision"]) == ("review", 2, 0.5)

    (lines := tmp_path / "unlabelled.txt").write_text("\n".join(texts))
    assert b'"always_flag"' in madstream("evaluate", lines, "--policy", file).stdout
    assert "--posts-a-day" in error_line(madstream("evaluate", lines, "--reviews-a-day=1"))
