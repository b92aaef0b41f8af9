"""Rollouts on real Kafka and two real Triton servers that share one repository."""

import re
from itertools import count, cycle
from types import SimpleNamespace

import psutil
import pytest

from benchmarks.rig import triton_part
from benchmarks.traffic import Traffic
from madstream.models.roles import Candidate
from madstream.models.version import Version
from madstream.ops.local.processes import free_port
from madstream.ops.rollouts.fleet import fleet
from madstream.ops.rollouts.repository import Repository, seed_repository
from madstream.stream.kafka.topics import ensure_topics
from tests.support.processes import ROOT, error_line, shell, wait_for
from tests.support.sites import Site
from tests.support.texts import HARMLESS
from tests.support.topics import Pipeline, post
from tests.support.versions import MOODY, variant

pytestmark = pytest.mark.slow

DOCS = ROOT / "docs"


class Rolling(Pipeline):
    def __init__(self, stack, folder, servers, instances=None):
        ports = [free_port() for _ in range(servers)]
        triton = ",".join(f"127.0.0.1:{port}" for port in ports)
        super().__init__(SimpleNamespace(brokers=stack.brokers, triton=triton), folder)
        seed_repository(folder / "repo")
        self.repository = Repository(folder / "repo")
        self.environment["MADSTREAM_REPO"] = str(self.repository.path)
        self.tritons = [
            triton_part(folder / f"triton-{n}", folder / "repo", n, instances) for n in ports
        ]
        self._ids = count()
        for part in self.tritons:
            self.callback(part.stop)
            part.start()
        ensure_topics(self.settings, *self.settings.topics)
        for part in self.tritons:
            part.wait_until_ready()

    def model(self, *arguments):
        result = self.command("model", *arguments)
        assert result.returncode == 0, result.stderr.decode()
        return result

    def verdicts(self, posts=40):
        """Send posts, and return the verdict of each by its id."""
        ids = [f"post-{next(self._ids)}" for _ in range(posts)]
        due = self.count("labeled") + posts
        self.send([post(each, text) for each, text in zip(ids, cycle(HARMLESS))])
        wait_for(lambda: self.count("labeled") >= due)
        return {one.json["id"]: one.json for one in self.read("labeled") if one.json["id"] in ids}

    def versions(self):
        return {verdict["model"]["version"] for verdict in self.verdicts().values()}

    def processes(self, version):
        servers = [psutil.Process(part.service.process.pid) for part in self.tritons]
        children = [child for server in servers for child in server.children()]
        return [child for child in children if f"/mad-{version}/" in command_line(child)]


def command_line(process):
    try:
        return " ".join(process.cmdline())
    except psutil.Error:
        return ""


def test_the_documented_walk_under_load_loses_no_post(stack, tmp_path):
    # The candidate flags every post, so each verdict shows which version made it.
    variant(tmp_path / "runs/mine/version", post=0.0)
    (tmp_path / "labelled.csv").write_text("text,label\nyou idiot,offensive\nhello,normal\n")
    script, *_ = re.findall(r"```sh\n(.*?)```", (DOCS / "guides/rollouts.md").read_text(), re.S)
    with Rolling(stack, tmp_path, servers=2, instances=1) as rolling:
        agents = [rolling.agent(), rolling.agent()]
        wait_for(lambda: all(len(agent.partitions) == 2 for agent in agents))
        environment = rolling.environment | {
            "MADSTREAM_MAX_F1_DROP": "1",
            "MADSTREAM_MAX_FALSE_FLAG_RISE": "1",
        }
        traffic, outputs, finished = Traffic(rolling.settings), {}, {}
        with traffic.watched(), traffic.flowing(cycle(HARMLESS), rate=100):
            for line in script.splitlines():
                action = line.split()[2]
                done = shell(line, environment, tmp_path)
                first = len(traffic.sent)
                wait_for(
                    lambda first=first: all(n in traffic.arrived for n in range(first, first + 50))
                )
                outputs[action], finished[action] = done.stdout.decode(), range(first, first + 50)

        assert rolling.count("labeled") == len(traffic.sent)
        assert rolling.count("dead") == 0
        verdicts = {int(one.json["id"]): one.json for one in rolling.read("labeled")}
        assert {(v["model"]["version"], v["flagged"]) for v in verdicts.values()} == {
            (1, False),
            (2, True),
        }
        canary = Candidate(version=2, mode="canary", percent=25)
        for action, numbers in finished.items():
            for number in numbers:
                is_new = action == "promote" or (action == "canary" and canary.takes(str(number)))
                assert verdicts[number]["model"]["version"] == 1 + is_new, action
        assert all(verdicts[n]["model"]["version"] == 1 for n in range(finished["report"].stop))

        for shown in ["agreement: 0.0% of labels", "+100.0 points", "p99", HARMLESS[0]]:
            assert shown in outputs["report"]
        history = re.findall(r"publish|shadow|canary|promote|rollback", outputs["list"])
        assert history == ["publish", "shadow", "canary", "promote", "rollback"]
        wait_for(lambda: not rolling.processes(2))
        assert all(HARMLESS[0] not in agent.output for agent in agents)
        assert sum(agent.metric("triton_failures_total") for agent in agents) == 0


def canary(site):
    found = site.call("/review/overview").json["candidate"]
    return found["answers"], found["scored"], found["of"]


def test_a_broken_candidate_costs_no_post_and_roles_outlive_restarts(stack, tmp_path):
    mood = tmp_path / "mood"
    with Rolling(stack, tmp_path, servers=1) as rolling:
        agent = rolling.agent("--canary-timeout-seconds", 1)
        rolling.repository.publish(variant(tmp_path / "moody", MOODY), Version.open)
        mood.write_text("unloadable")
        assert "in no mood" in error_line(rolling.command("model", "canary", 2))
        assert rolling.repository.read().rollout.loaded == {1}

        mood.write_text("")
        rolling.model("canary", 2, "--percent", 100)
        assert rolling.versions() == {2}
        with fleet(rolling.settings) as ((server,), _):
            assert server.score("any other client").model.version == 1
        with Site(rolling) as site:
            (verdict,) = (
                site.wait_for_triton().call("/v1/moderate", {"text": "hi"}).json["verdicts"]
            )
            assert verdict["model"]["version"] == 2
            wait_for(lambda: canary(site) == (True, 40, 40))
            mood.write_text("raises")
            assert rolling.versions() == {1}
            wait_for(lambda: canary(site) == (False, 40, 80))
        assert agent.metric("candidate_misses_total", mode="canary") == 40
        mood.write_text("")
        wait_for(lambda: rolling.versions() == {2})

        (triton,) = rolling.tritons
        agent.stop()
        triton.kill()
        with Site(rolling) as site:
            overview = wait_for(
                lambda: (now := site.call("/review/overview").json)["posts"] and now
            )
            assert (overview["live"], overview["can_score"]) == (None, False)
        triton.start()
        agent = rolling.agent("--canary-timeout-seconds", 1)
        assert rolling.versions() == {2}

        mood.write_text("crashes")
        assert rolling.versions() == {1}
        assert not triton.has_crashed
        mood.write_text("")
        rolling.model("shadow", 2, "--percent", 100, "--seconds", 0)  # which waits for its reload

        mood.write_text("hangs")
        assert rolling.versions() == rolling.versions() == {1}
        rolling.model("rollback")
        assert rolling.versions() == {1}
        wait_for(lambda: not rolling.processes(2))
        assert rolling.versions() == {1}
        assert rolling.count("dead") == agent.metric("triton_failures_total") == 0
