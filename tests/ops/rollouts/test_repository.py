"""The repository and its roles, with no server."""

import csv
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from madstream.cli.main import main
from madstream.models import MadstreamError, Moderator
from madstream.models.roles import Candidate
from madstream.models.version import GRAPH, WEIGHTS, Version
from madstream.ops.local.processes import free_port
from madstream.ops.local.served_models import read_config
from madstream.ops.rollouts.repository import Repository, seed_repository
from madstream.ops.rollouts.role_changes import RoleChanger
from madstream.ops.rollouts.state import Rollout
from tests.support.processes import madstream
from tests.support.texts import HARMLESS
from tests.support.versions import BUNDLED, TINY, reseal, variant

ABUSIVE = [f"you {word}" for word in ("idiot", "moron", "stupid loser", "pathetic imbecile")]


@pytest.fixture
def repository(tmp_path):
    seed_repository(tmp_path / "repo")
    return Repository(tmp_path / "repo")


@pytest.fixture
def model(repository, capsys):
    """Run an action, with no Triton at the address, and return its status and output."""

    def run(*arguments):
        nowhere = f"127.0.0.1:{free_port()}"
        status = main(
            ["model", *map(str, arguments), f"--repo={repository.path}", f"--triton={nowhere}"]
        )
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture
def labelled(tmp_path):
    with (path := tmp_path / "labelled.csv").open("w", newline="") as file:
        rows = [(text, "normal") for text in HARMLESS] + [(text, "toxic") for text in ABUSIVE]
        csv.writer(file).writerows([("text", "label"), *rows])
    return path


def add(repository, copies=1):
    return [repository.publish(TINY, Version.open) for _ in range(copies)]


def test_a_published_version_gets_the_next_number_and_no_traffic(repository, model):
    assert model("publish", BUNDLED) == (0, "published version 2\n")
    listed = json.loads(model("list", "--json")[1])
    assert [(v["version"], v["role"], v["loaded"]) for v in listed["versions"]] == [
        (1, "live", True),
        (2, None, False),
    ]
    assert listed["versions"][1]["metrics"] == Version.open(BUNDLED).manifest.metrics
    assert [(e["action"], e["version"]) for e in listed["history"]] == [("publish", 2)]
    assert Version.open(repository.path).id.version == 1
    assert "F1 0.8" in model("list")[1]


def cut_short(folder):
    (folder / WEIGHTS).write_bytes((folder / WEIGHTS).read_bytes()[:1000])


def no_graph(folder):
    (folder / GRAPH).write_bytes(b"not a graph")
    reseal(folder)


def overwrite(folder, name, change):
    data = bytearray((folder / WEIGHTS).read_bytes())
    start = 8 + int.from_bytes(data[:8], "little")
    first, last = json.loads(data[8:start])[name]["data_offsets"]
    values = np.frombuffer(data[start + first : start + last], np.float32)
    data[start + first : start + last] = change(values).astype(np.float32).tobytes()
    (folder / WEIGHTS).write_bytes(data)
    return reseal(folder)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (cut_short, f"{WEIGHTS} fails its checksum"),
        (lambda folder: (folder / GRAPH).unlink(), f"{GRAPH} is missing"),
        (no_graph, "cannot score a post"),
        (lambda f: overwrite(f, "post_head.weight", lambda w: w * np.nan), "not probabilities"),
    ],
)
def test_a_damaged_version_is_refused_with_the_cause(repository, model, tmp_path, damage, cause):
    damage(folder := variant(tmp_path / "damaged"))
    status, output = model("publish", folder)
    assert (status, output.count("\n")) == (1, 1)
    assert cause in output
    assert (repository.versions(), repository.read().history) == ([1], [])


@pytest.mark.parametrize(
    ("spoil", "figure"),
    [
        (lambda folder: overwrite(folder, "post_head.weight", np.negative), "flagged_f1"),
        (lambda folder: reseal(folder, post=0.0), "harmless_flagged"),
    ],
)
def test_the_gate_stops_a_bad_model_and_force_is_recorded(
    repository, model, labelled, tmp_path, spoil, figure
):
    model("publish", spoil(variant(tmp_path / "bad")))
    status, output = model("promote", 2, "--data", labelled, "--offline")
    assert status == 1
    assert any(figure in line and line.endswith("FAILS") for line in output.splitlines())
    assert repository.read().rollout.live == 1

    assert model("promote", 2, "--data", labelled, "--offline", "--force")[0] == 0
    _, rollout, (_, event) = repository.read()
    assert (rollout.live, event.forced) == (2, True)
    assert "failed the gate: labelled.csv flagged_f1 1.000 to" in event.note


def test_the_gate_needs_data_that_can_fail_a_model(repository, model, labelled):
    repository.publish(BUNDLED, Version.open)
    assert "--force" in model("promote", 2, "--offline")[1]
    harmless = labelled.with_name("harmless.csv")
    harmless.write_text("text,label\nhello,normal\n")
    assert "both harmless and abusive" in model("promote", 2, "--offline", "--data", harmless)[1]
    assert "no Triton answers" in model("promote", 2, "--data", labelled)[1]
    assert repository.read().rollout == Rollout(live=1)

    assert model("promote", 2, "--offline", "--data", labelled, "--force")[0] == 0
    assert not repository.read().history[-1].forced  # it passed, so nothing was overridden


def test_rollback_ends_a_canary_and_then_walks_back_with_no_triton(repository, model):
    add(repository, 3)
    for step in [("promote", 2, "--force"), ("promote", 3, "--force"), ("canary", 4)]:
        assert model(*step, "--offline")[0] == 0
    for live in (3, 2, 1):
        status, output = model("rollback")
        assert (status, "no Triton answers" in output) == (0, True)
        assert repository.read().rollout.candidate is None
        assert Moderator.load(repository.path).version.id.version == live
    assert "no version was live before 1" in model("rollback")[1]
    config = read_config(repository.config.read_text(), repository.config)
    assert list(config.version_policy.specific.versions) == [1]


def test_prune_spares_every_role_and_frees_no_number(repository, model):
    add(repository, 5)
    model("promote", 2, "--force", "--offline")
    model("shadow", 3, "--offline")
    assert model("prune", "--keep", 1)[1] == "pruned version 4\npruned version 5\n"
    for version in (1, 2, 3):
        assert "in use" in model("prune", version)[1]
    assert model("unload", 1)[0] == model("prune", 1, 6)[0] == 0
    assert (repository.versions(), repository.read().rollout.previous) == ([2, 3], None)
    assert add(repository) == [7]


def test_a_pin_that_is_moved_by_hand_counts(repository):
    add(repository)
    RoleChanger(repository, []).trial(Candidate(version=2, mode="canary", percent=5))
    repository.config.write_text(repository.config.read_text().replace("s: [1]", "s: [2]"))
    rollout = repository.read().rollout
    assert (rollout.live, rollout.candidate, rollout.previous) == (2, None, 1)


def test_commands_at_once_lose_nothing_of_each_other(repository):
    with ThreadPoolExecutor(4) as pool:
        numbers = [n for (n,) in pool.map(lambda _: add(repository), range(4))]
        assert sorted(numbers) == repository.versions()[1:] == [2, 3, 4, 5]

        def promote(version):
            with suppress(MadstreamError):
                return RoleChanger(repository, []).promote(version, 1, "", True).live

        (winner,) = filter(None, pool.map(promote, numbers))
    _, rollout, history = repository.read()
    assert rollout == Rollout(live=winner, earlier=(1,), standby=True)
    assert [event.action for event in history] == ["publish"] * 4 + ["promote"]


# Runs each action again and again, killed before its first, second... change to the disk.
KILLER = """
import os, signal, sys
from itertools import count
from pathlib import Path
from madstream.cli.main import main
from madstream.models.version import Version
from madstream.ops.rollouts import role_changes
from madstream.ops.rollouts.repository import Repository

role_changes.smoke_test = Version.open
import madstream.cli.gate, madstream.cli.commands.model, madstream.ops.rollouts.gating
repository, source = Repository(Path(sys.argv[1])), sys.argv[2]

def die_at(step):
    steps = count(1)
    def hook(event, arguments):
        writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if (writes or event in ("os.rename", "os.remove", "os.mkdir")) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)
    sys.addaudithook(hook)

for action in [["publish", source], ["promote", "2", "--force", "--offline"], ["prune", "3"]]:
    before = repository.read().rollout.live, repository.versions()
    for step in count(1):
        if not (child := os.fork()):
            die_at(step)
            os._exit(main(["model", *action, "--repo", sys.argv[1]]))
        os.waitpid(child, 0)
        for version in repository.versions():
            Version.open(repository.folder(version))
        if (Version.open(repository.path).id.version, repository.versions()) != before:
            print(step, flush=True)
            break
"""


@pytest.mark.slow
def test_a_command_that_is_killed_at_any_step_leaves_a_valid_repository(repository, model):
    add(repository)
    result = madstream(repository.path, TINY, command=[sys.executable, "-c", KILLER])
    assert result.returncode == 0, result.stderr.decode()
    steps = [int(word) for word in result.stdout.split() if word.isdigit()]
    assert len(steps) == 3
    assert min(steps) > 4
    assert (repository.read().rollout.live, repository.versions()) == (2, [1, 2])
    assert model("publish", BUNDLED)[1] == "published version 4\n"
    assert not list(repository.path.glob("mad/.partial"))


STEPS = st.tuples(
    st.sampled_from(["shadow", "canary", "promoted", "rolled_back", "unloaded"]), st.integers(1, 4)
)


@given(st.lists(STEPS, max_size=12))
def test_no_steps_give_a_version_two_roles_or_leave_one_loaded_without_any(steps):
    rollout = Rollout(live=1)
    for action, version in steps:
        with suppress(MadstreamError):
            if action in ("shadow", "canary"):
                rollout = rollout.trying(Candidate(version=version, mode=action, percent=1))
            elif action == "promoted":
                assert rollout.promoted(version).previous == rollout.live
                rollout = rollout.promoted(version)
            else:
                rollout = (
                    rollout.unloaded(version) if action == "unloaded" else rollout.rolled_back()
                )
        assert rollout.live not in (
            *rollout.earlier,
            rollout.candidate and rollout.candidate.version,
        )
        assert len(set(rollout.earlier)) == len(rollout.earlier)
        assert all(map(rollout.role_of, rollout.loaded))
        assert Rollout.model_validate_json(rollout.model_dump_json()) == rollout


def test_a_canary_takes_its_share_and_keeps_its_posts_as_the_share_grows():
    ids = [str(number) for number in range(20_000)] + ["\ud83d"]
    shares = [
        set(filter(Candidate(version=2, mode="canary", percent=percent).takes, ids))
        for percent in (0.5, 10, 50, 100)
    ]
    assert [len(share) / len(ids) for share in shares] == pytest.approx([0.005, 0.1, 0.5, 1], 0.2)
    assert shares[0] < shares[1] < shares[2] < shares[3] == set(ids)
    assert shares[1] & set(ids[:30]) == {"9"}  # by `sha256sum`
