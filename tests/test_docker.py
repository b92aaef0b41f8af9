"""docker/, as far as it can be checked without a Docker engine."""

import json
import re
import subprocess
import tomllib

import pytest
import yaml
from prometheus_client.metrics import MetricWrapperBase

from madstream.cli.main import COMMANDS
from madstream.messages.settings import variable
from madstream.ops.local.kafka_jars import pinned_jars
from madstream.stream.runtime import metrics
from madstream.stream.settings import AgentSettings
from tests.support.processes import ROOT, needs_program

DOCKER = ROOT / "docker"
COMPOSE = yaml.safe_load((DOCKER / "compose.yaml").read_text())
ALERTS = yaml.safe_load((DOCKER / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
PANELS = json.loads((DOCKER / "grafana/dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]
DECLARED = [one for one in vars(metrics).values() if isinstance(one, MetricWrapperBase)]


def check(program, *arguments):
    result = subprocess.run(
        [needs_program(program), *arguments], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def series():
    """Return the labels of each series that an agent exposes."""
    suffixes = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_sum", "_count"]}
    return {
        metric._name + suffix: {*metric._labelnames, *(["le"] if suffix == "_bucket" else [])}
        for metric in DECLARED
        for suffix in suffixes[metric._type]
    }


@pytest.mark.parametrize("query", [*QUERIES, *(rule["expr"] for rule in ALERTS)])
def test_a_query_names_only_metrics_and_labels_that_exist(query):
    names = set(re.findall(r"\bmadstream_\w+", query))
    assert names
    assert names <= series().keys()
    grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
    matched = re.findall(r"madstream_\w+\{(\w+)=", query)
    assert all({*grouped, *matched} <= series()[name] for name in names)


def test_every_metric_is_on_the_dashboard_and_every_metric_and_alert_in_the_manual():
    page = (ROOT / "docs/guides/operations.md").read_text("utf-8")
    assert [one._name for one in DECLARED if one._name not in " ".join(QUERIES)] == []
    names = [*(one._name for one in DECLARED), *(rule["alert"] for rule in ALERTS)]
    assert [name for name in names if f"`{name}" not in page] == []


def test_prometheus_takes_its_configuration_and_the_dashboards_queries(tmp_path):
    assert f"{len(ALERTS)} rules found" in check(
        "promtool", "check", "config", DOCKER / "prometheus/prometheus.yml"
    )
    rules = [
        {"record": f"panel:{number}", "expr": query.replace("$__rate_interval", "1m")}
        for number, query in enumerate(QUERIES)
    ]
    (tmp_path / "rules.yml").write_text(yaml.dump({"groups": [{"name": "all", "rules": rules}]}))
    check("promtool", "check", "rules", tmp_path / "rules.yml")


# A value a minute, in promtool's notation. Each fault begins after 100 minutes.
HEALTHY = {
    "madstream_ready": "1x150",
    "madstream_live": "1x150",
    "madstream_triton_up": "1x150",
    "madstream_triton_failures_total": "0x150",
    "madstream_send_failures_total": "0x150",
    "madstream_expired_posts_total": "0x150",
    "madstream_lag_offsets": "2000x150",
    "madstream_posts_total": "0+6000x150",
    "madstream_flagged_posts_total": "0+300x150",
    'madstream_dead_letters_total{reason="invalid_json"}': "0+6x150",
    'madstream_dead_letters_total{reason="model_failed"}': "0x150",
}
FAULTS = {
    None: {},
    "MadstreamNoAgentReady": {"madstream_ready": "1x100 0x50"},
    "MadstreamAgentStuck": {"madstream_live": "1x100 0x50"},
    "MadstreamSendsRejected": {"madstream_send_failures_total": "0x100 0+30x50"},
    "MadstreamTritonDown": {"madstream_triton_up": "1x100 0x50"},
    "MadstreamTritonFlapping": {"madstream_triton_failures_total": "0x100 0+2x50"},
    "MadstreamFallingBehind": {"madstream_lag_offsets": "0x100 0+500x50"},
    "MadstreamPostsExpired": {"madstream_expired_posts_total": "_x120 80x30"},
    "MadstreamDeadLetters": {
        'madstream_dead_letters_total{reason="invalid_json"}': "0x100 0+100x50"
    },
    "MadstreamModelFailures": {'madstream_dead_letters_total{reason="model_failed"}': "0x140 1x9"},
    "MadstreamPolicyInvalid": {"madstream_policy_invalid": "0x100 1x50"},
    "MadstreamFlagRateShifted": {"madstream_flagged_posts_total": "0+300x100 30000+900x50"},
}


def test_each_alert_fires_for_its_own_fault_and_for_no_other(tmp_path):
    assert set(FAULTS) == {None, *(rule["alert"] for rule in ALERTS)}
    cases = [
        {
            "interval": "1m",
            "input_series": [{"series": s, "values": v} for s, v in (HEALTHY | fault).items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "150m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}]
                    * bool(alert),
                }
            ],
        }
        for alert, fault in FAULTS.items()
    ]
    suite = {"rule_files": [str(DOCKER / "prometheus/alerts.yml")], "tests": cases}
    (tmp_path / "suite.yml").write_text(yaml.dump(suite))
    check("promtool", "test", "rules", tmp_path / "suite.yml")


@pytest.mark.parametrize("profile", ["cpu", "gpu"])
def test_compose_takes_each_profile(profile):
    options = ["--file", DOCKER / "compose.yaml", "--profile", profile]
    assert f"triton-{profile}" in check("docker-compose", *options, "config", "--services").split()


def stages(dockerfile):
    """Return each stage's instructions, after those of the stage that it starts from."""
    found = {}
    text = (ROOT / dockerfile).read_text().replace("\\\n", " ")
    for stage in re.split(r"^(?=FROM )", text, flags=re.M)[1:]:
        base, name = re.match(r"FROM (\S+)(?: AS (\S+))?", stage).groups()
        found[name] = found.get(base, "") + stage
    return found


def test_each_service_is_checked_not_root_and_published_only_on_loopback():
    known = {variable(name) for one in COMMANDS.values() for name in one.settings.model_fields}
    for service in COMPOSE["services"].values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        mounts = [volume.split(":")[0] for volume in service.get("volumes", [])]
        assert all(mount in COMPOSE["volumes"] or (DOCKER / mount).exists() for mount in mounts)
        if build := service.get("build"):
            image = stages(build["dockerfile"])[build["target"]]
            assert int(re.findall(r"^USER (\d+)$", image, re.M)[-1]) > 0
            assert "HEALTHCHECK" in image
            assert set(re.findall(r"MADSTREAM_\w+", image + str(service))) <= known
            # Docker hands a list that is not JSON to a shell.
            assert all(map(json.loads, re.findall(r"(?:CMD|ENTRYPOINT) (.*)", image)))
        else:
            assert service["healthcheck"]


def test_the_agent_kafka_and_prometheus_agree_on_addresses_and_versions():
    services = COMPOSE["services"]
    given = services["agent"]["environment"] | dict(
        re.findall(r"(MADSTREAM_\w+)=(\S+)", stages("docker/Dockerfile")["agent"])
    )
    agent = AgentSettings(**{k.removeprefix("MADSTREAM_").lower(): v for k, v in given.items()})
    assert f"//{agent.brokers}" in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert agent.triton == f"{COMPOSE['x-triton']['networks']['default']['aliases'][0]}:8001"
    (job,) = yaml.safe_load((DOCKER / "prometheus/prometheus.yml").read_text())["scrape_configs"]
    assert job["dns_sd_configs"][0]["port"] == agent.metrics_port
    (tested,) = {jar.version for jar in pinned_jars() if jar.group == "org.apache.kafka"}
    assert services["kafka"]["image"] == f"apache/kafka:{tested}"


def test_the_build_context_holds_every_package():
    allowed = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    packages = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "packages"
    ]
    assert {name.split(".")[1] for name in packages} <= set(allowed)
