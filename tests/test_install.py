"""The base install, made as users make it, works outside the checkout and without torch."""

import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.made_up import write_corpora
from tests.support.processes import ROOT, Stack, error_line, json_lines, madstream
from tests.support.sites import call
from tests.support.tables import write_rows

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = [
    Requirement(line)
    for lines in [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
    for line in lines
    if not line.startswith("madstream")
]


def test_every_range_has_two_ends():
    ends = {one.name: {end.operator for end in one.specifier} for one in REQUIRED}
    assert [name for name, found in ends.items() if found not in ({">=", "<"}, {"=="})] == []


def test_every_package_that_the_source_imports_is_declared():
    imported = {
        name
        for folder in ("cli", "messages", "models", "ops", "stream", "training", "web")
        for path in (ROOT / folder).rglob("*.py")
        for name in re.findall(r"^\s*(?:from|import) (\w+)", path.read_text("utf-8"), re.M)
    }
    declared = {canonicalize_name(one.name) for one in REQUIRED} | {"madstream"}
    providers = {
        name: found for name, found in packages_distributions().items() if name in imported
    }
    assert "tokenizers" in providers
    assert [
        name
        for name, found in providers.items()
        if declared.isdisjoint(map(canonicalize_name, found))
    ] == []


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
    run(*git, "config", "core.compression", "0")  # the weights do not shrink
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "--message", "All")
    return folder


@pytest.fixture(scope="module")
def environment(source, tmp_path_factory):
    """As the README says, with no constraints: the newest version of each dependency."""
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--no-compile", ".", cwd=source)
    yield folder / "bin"
    shutil.rmtree(folder)


@pytest.mark.timeout(800)
def test_an_install_scores_and_serves(environment, tmp_path):
    (packages,) = environment.parent.glob("lib/*/site-packages")
    assert not {"torch", "messages", "models", "stream", "cli", "tests"} & {
        path.name for path in packages.iterdir()
    }
    assert not (packages / "madstream" / "tests").exists()

    installed = {"command": [environment / "madstream"], "cwd": tmp_path}
    data = write_corpora(tmp_path / "data")
    assert madstream("evaluate", "--data", data, **installed).returncode == 0
    assert "'.[train]'" in error_line(madstream("train", "default", "--data", data, **installed))
    with Stack(tmp_path, "--demo", web=True, command=installed["command"]) as stack:
        stack.wait_for_output("«idiot»")
        for path in ("/", "/static/main.js", "/docs", "/review/posts"):
            assert call(stack.web_port, path).status == 200
        assert stack.stop() == 0


@pytest.mark.timeout(800)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_wheel_and_a_git_url_install_and_score(source, environment, origin, tmp_path):
    pip = environment / "pip"
    target = f"git+file://{source}"
    if origin == "wheel":
        run(pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, source)
        (target,) = tmp_path.glob("*.whl")
    run(pip, "uninstall", "--yes", "madstream")
    run(pip, "install", target)
    # Their readers are imported only when such a file is read.
    file = write_rows(tmp_path / ("posts.xlsx" if origin == "git" else "posts.parquet"))
    lines = json_lines(madstream("score", file, command=[environment / "madstream"], cwd=tmp_path))
    assert lines[0]["spans"][0]["text"] == "idiot"
