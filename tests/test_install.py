"""The base install, made as users make it, works outside the checkout and without torch."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.made_up import write_corpora
from tests.processes import Stack, error_line, json_lines, madstream
from tests.sites import call

ROOT = Path(__file__).parents[1]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The working tree as a git repository of its own, so that building leaves nothing here."""
    folder = tmp_path_factory.mktemp("source") / "madstream"
    shutil.copytree(
        ROOT,
        folder,
        ignore=shutil.ignore_patterns(".*", "build", "runs", "*.egg-info", "__pycache__"),
    )
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "All")
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder)
    return folder / "bin"


@pytest.mark.timeout(800)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_scores_and_serves(source, environment, origin, tmp_path):
    pip = environment / "pip"
    target = f"git+file://{source}"
    if origin == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        (target,) = tmp_path.glob("*.whl")
    run(pip, "uninstall", "--yes", "madstream")
    run(pip, "install", "--constraint", ROOT / "constraints.txt", target)

    (packages,) = environment.parent.glob("lib/*/site-packages")
    assert not {"torch", "models", "stream", "cli", "tests"} & {
        path.name for path in packages.iterdir()
    }
    assert not (packages / "madstream" / "tests").exists()

    installed = {"command": [environment / "madstream"], "cwd": tmp_path}
    (line,) = json_lines(madstream("score", "--text", "you are an idiot", **installed))
    assert line["spans"][0]["text"] == "idiot"
    data = write_corpora(tmp_path / "data")
    assert madstream("evaluate", "--data", data, **installed).returncode == 0
    assert "'.[train]'" in error_line(madstream("train", "default", "--data", data, **installed))
    with Stack(tmp_path, "--demo", web=True, command=installed["command"]) as stack:
        stack.wait_for_output("«idiot»")
        for path in ("/", "/static/main.js", "/docs", "/review/posts"):
            assert call(stack.web_port, path).status == 200
        assert stack.stop() == 0
