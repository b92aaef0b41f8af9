"""Each setting is a flag, a variable and a key of the TOML file."""

import json
import os
from pathlib import Path

import pytest

from madstream.messages.errors import MadstreamError
from madstream.messages.settings import Settings, flag, variable
from madstream.stream.policy import Policy
from madstream.stream.settings import AgentSettings, PolicySettings
from tests.support.processes import settings_of

THRESHOLDS = [name for name in PolicySettings.model_fields if name.endswith("_threshold")]


def test_a_flag_beats_a_variable_beats_the_file(tmp_path, monkeypatch):
    config = tmp_path / "madstream.toml"
    config.write_text('group = "file"\ntext-path = "file"\nid_path = "file"\nkafka_port = 1\n')
    monkeypatch.setenv("MADSTREAM_CONFIG", str(config))
    monkeypatch.setenv("MADSTREAM_GROUP", "variable")
    monkeypatch.setenv("MADSTREAM_TEXT_PATH", "variable")
    settings = settings_of("run", "--group", "flag")
    assert (settings.group, *settings.text_path, *settings.id_path) == ("flag", "variable", "file")


def test_several_values_come_with_commas_as_a_repeated_flag_or_as_an_array(tmp_path):
    (tmp_path / "madstream.toml").write_text('input_topic = ["a", "b"]')
    for arguments in (
        ["--input-topic", "a, b,a"],
        ["--input-topic", "a", "--input-topic", "b"],
        ["--config", tmp_path / "madstream.toml"],
    ):
        assert settings_of("run", *arguments).input_topics == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('brokerz = "a:1"', "unknown settings .brokerz"),
        ("brokers = ", "not valid TOML"),
        ('brokers = "localhost"', "--brokers.*HOST:PORT"),
        ("batch_size = 0", "--batch-size"),
        ('input_topic = "posts,"', "--input-topic.*name"),
        ('input_format = "avro"', "needs --registry-url"),
        ('labeled_topic = "posts"', "names of their own"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, content, cause):
    (tmp_path / "madstream.toml").write_text(content)
    with pytest.raises(MadstreamError, match=cause):
        settings_of("run", "--config", tmp_path / "madstream.toml")


def policy_of(settings):
    return {name: getattr(settings, name) for name in PolicySettings.model_fields}


@pytest.mark.parametrize("command", ["up", "run", "score"])
def test_every_setting_is_a_flag_a_variable_and_a_key(command, tmp_path, monkeypatch):
    plain = dict.fromkeys(THRESHOLDS, 0.25) | {"always_flag_file": "a", "never_flag_file": "b"}
    plain["policy"] = "c"
    lists = {"always_flag": ["spam", "buy followers", "é"], "never_flag": ["noob"]}
    lists["ignore_harms"] = ["spam"]
    values = plain | lists | {"allow_swearing": True, "thresholds": {}}
    assert values.keys() == PolicySettings.model_fields.keys()
    expected = policy_of(PolicySettings(**values))

    options = [f"{flag(name)}={value}" for name, value in plain.items()]
    options += ["--always-flag", "spam, buy followers", "--always-flag", "é"]
    options += ["--never-flag", "noob", "--allow-swearing", "--ignore-harms", "spam"]
    assert policy_of(settings_of(command, *options)) == expected

    config = tmp_path / "madstream.toml"
    config.write_text("".join(f"{name} = {json.dumps(value)}\n" for name, value in values.items()))
    assert policy_of(settings_of(command, "--config", config)) == expected

    written = {"always_flag": "spam, buy followers,é", "never_flag": '["noob"]', "thresholds": ""}
    written["ignore_harms"] = "spam"
    for name, value in (values | written).items():
        monkeypatch.setenv(variable(name), str(value))
    assert policy_of(settings_of(command)) == expected


@pytest.mark.parametrize("terms", [[], ["well, actually", '["', "🖕"]])
def test_terms_survive_the_way_to_a_child_process(terms, monkeypatch):
    settings = AgentSettings(always_flag=terms)
    monkeypatch.setattr(os, "environ", os.environ | settings.environment(AgentSettings))
    assert settings_of("run") == settings


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("hate_threshold = 80", "--hate-threshold.*less than or equal to 1"),
        ("hate_threshold = -0.1", "--hate-threshold.*greater than or equal to 0"),
        ("thresholds = {spam = 2}", "--thresholds.*less than or equal to 1"),
        ("thresholds = {Spam = 1}", "--thresholds.*pattern"),
        ("hate_threshold = 1\nthresholds = {hate = 1}", "hate has two thresholds"),
        ("hate_threshold = nan", "--hate-threshold.*finite"),
        ("hate_threshold = true", "--hate-threshold.*from 0 to 1"),
        ('threat_threshold = "high"', "--threat-threshold.*number"),
        ('allow_swearing = "some"', "--allow-swearing.*boolean"),
        ("always_flag = [88]", "--always-flag.*string"),
        ("always_flag = 88", "--always-flag.*give a list"),
        ('always_flag = ["a", " "]', "--always-flag.*empty"),
        ('never_flag = "[a"', "--never-flag.*one,two"),
        ('never_flag = ["--"]', "'--' has no word"),
        ('never_flag = ["Spam"]\nalways_flag = ["spam"]', "'spam' is both"),
        ('never_flag_file = "absent.txt"', "cannot read.*absent.txt"),
        ('never_flag_file = "latin.txt"', "latin.txt is not UTF-8"),
    ],
)
def test_a_bad_value_gets_one_line(content, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("latin.txt").write_bytes(b"caf\xe9")
    Path("madstream.toml").write_text(content)
    with pytest.raises(MadstreamError, match=cause) as caught:
        Policy(settings_of("run", "--config", "madstream.toml"))
    assert "\n" not in str(caught.value)


def test_a_table_is_merged_key_by_key_and_reaches_a_child_process(tmp_path, monkeypatch):
    config = tmp_path / "madstream.toml"
    config.write_text("[thresholds]\nspam = 0.1\nself_harm = 0.1\nsexual = 0.1\n")
    monkeypatch.setenv("MADSTREAM_THRESHOLDS__SPAM", "0.2")
    monkeypatch.setenv("MADSTREAM_THRESHOLDS__SELF_HARM", "0.2")
    settings = settings_of(
        "run", "--config", config, "--thresholds", "spam=0.3, a=1", "--thresholds", "b=0"
    )
    assert settings.thresholds == {"spam": 0.3, "self_harm": 0.2, "sexual": 0.1, "a": 1, "b": 0}
    monkeypatch.setattr(os, "environ", os.environ | settings.environment(AgentSettings))
    assert settings_of("run") == settings


def test_settings_nest_in_settings(monkeypatch):
    class Communities(Settings):
        communities: dict[str, PolicySettings] = {}  # noqa: RUF012

    monkeypatch.setenv("MADSTREAM_COMMUNITIES__GAMES__HATE_THRESHOLD", "0.2")
    read = Communities.read(file={"communities": {"games": {"never_flag": ["noob"]}}})
    assert read.communities == {"games": PolicySettings(hate_threshold=0.2, never_flag=["noob"])}
    monkeypatch.setattr(os, "environ", read.environment(Communities))
    assert Communities.read() == read


def test_settings_made_in_python_read_no_variable(monkeypatch):
    monkeypatch.setenv("MADSTREAM_HATE_THRESHOLD", "0.2")
    assert PolicySettings().hate_threshold is None
    assert PolicySettings.read().hate_threshold == 0.2


def test_one_variable_for_a_whole_table_is_refused(monkeypatch):
    monkeypatch.setenv("MADSTREAM_THRESHOLDS", "spam=0.5")
    with pytest.raises(MadstreamError, match=r"MADSTREAM_THRESHOLDS.*dictionary"):
        settings_of("run")
