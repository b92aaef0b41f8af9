"""A home from an earlier release learns of the bundled model, and can take it."""

import shutil

from madstream.models import Moderator
from madstream.models.version import digest_of
from madstream.ops.rollouts.repository import seed_repository
from tests.ops.local.test_up import up
from tests.support.processes import Stack, error_line, json_lines, madstream
from tests.support.versions import BUNDLED, reseal

NEWER = b"madstream model publish bundled"


def model(home, *arguments):
    result = madstream("model", *arguments, "--home", home)
    assert result.returncode == 0, result.stderr.decode()
    return result


def test_an_older_version_1_has_another_digest_and_is_told_of_the_bundled_one(tmp_path, moderator):
    seed_repository(repository := tmp_path / "home/triton_repo")
    assert model(repository.parent, "list").stderr == b""
    reseal(repository / "mad/1", post=0.4)
    old, new = (one.score(["hi"])[0].model for one in (Moderator.load(repository), moderator))
    assert (old.version, new.version, new.digest) == (1, 1, digest_of(BUNDLED))
    assert old.digest != new.digest
    assert NEWER in model(repository.parent, "list").stderr
    stack = Stack(tmp_path)
    stack.wait_for_output(NEWER.decode(), 280).stop()

    assert model(stack.home, "publish", "bundled").stdout == b"published version 2\n"
    assert b"is version 2 already" in model(stack.home, "publish", "bundled").stdout
    (listing,) = json_lines(model(stack.home, "list", "--json"))
    assert [entry["digest"] for entry in listing["versions"]] == [old.digest, new.digest]
    assert listing["notices"] == []
    model(stack.home, "prune", 2)  # which is a choice, and no news
    assert model(stack.home, "list").stderr == b""


def test_a_live_folder_that_is_gone_is_named_with_a_cure_that_works(tmp_path):
    seed_repository(tmp_path / "triton_repo")
    shutil.rmtree(tmp_path / "triton_repo/mad/1")
    assert b"the live version, is gone" in model(tmp_path, "list").stderr
    assert "the live version, is gone" in error_line(up(tmp_path))
    assert model(tmp_path, "publish", "bundled").stdout == b"published version 2\n"
    model(tmp_path, "promote", 2, "--force", "--offline")
    assert Moderator.load(tmp_path / "triton_repo").score(["hi"])[0].model.version == 2
