import json
import shutil

import pytest
from safetensors.numpy import load_file

from madstream.models import MadstreamError, Moderator
from madstream.models.heads import Heads
from madstream.models.version import (
    FILES,
    MANIFEST,
    SECOND_MANIFEST,
    WEIGHTS,
    Version,
    bundled_repository,
)
from madstream.models.weights import LARGEST_WEIGHT
from madstream.stream.policy import Policy
from madstream.stream.settings import PolicySettings

BUNDLED = Version.open(bundled_repository())


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(BUNDLED.folder, tmp_path / "candidate")


def test_the_bundled_version_is_small_and_measured():
    sizes = [(BUNDLED.folder / name).stat().st_size for name in BUNDLED.files]
    assert sum(sizes) <= 60_000_000
    assert max(sizes) <= 50_000_000
    most_flagged = {"plain/tweets-casual": 0.027, "plain/tweets-news": 0.067, "plain/reddit": 0.103}
    for name, most in (most_flagged | {"identity-templates": 0.03}).items():
        figures = BUNDLED.manifest.metrics[name]
        assert figures.get("harmless_flagged", figures["share_flagged"]) <= most


def test_no_int8_product_can_overflow_without_vnni():
    stored = load_file(BUNDLED.folder / WEIGHTS)
    layers = [name.removesuffix("zero_point") for name in stored if name.endswith("zero_point")]
    assert len(layers) == 36
    assert (
        max(abs(stored[layer + "weight"].astype(int)).max() for layer in layers) == LARGEST_WEIGHT
    )
    assert 2 * 255 * LARGEST_WEIGHT < 2**15


def test_a_repository_opens_at_its_pinned_version(tmp_path):
    model = shutil.copytree(bundled_repository() / "mad", tmp_path / "mad")
    for number in ("7", "9"):
        shutil.copytree(model / "1", model / number)
    config = model / "config.pbtxt"
    config.write_text(config.read_text().replace("versions: [1]", "versions: [ 7 ]"))
    assert Moderator.load(tmp_path).score(["hi"])[0].model.version == 7
    config.write_text(config.read_text().replace("[ 7 ]", "[7, 9]"))
    with pytest.raises(MadstreamError, match="must pin one version"):
        Version.open(tmp_path)


def test_a_folder_outside_a_repository_is_version_0(copy):
    assert Version.open(copy).id.version == 0


@pytest.mark.parametrize("name", [*FILES, MANIFEST])
def test_a_damaged_or_missing_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(MadstreamError, match=name):
        Version.open(copy)
    (copy / name).unlink()
    with pytest.raises(MadstreamError, match=f"{name} is missing"):
        Version.open(copy)


def test_a_later_format_asks_for_an_upgrade(copy):
    (copy / MANIFEST).write_text(json.dumps({"format": 99}))
    with pytest.raises(MadstreamError, match="upgrade madstream"):
        Version.open(copy)


def test_every_name_of_a_verdict_is_the_manifests(copy):
    heads = {
        "labels": ["normal", "rude", "vile"],
        "categories": [*"abcdefghi"],
        "targets": [*"wxyz"],
    }
    version = Version.open(copy)
    version.second.amended(heads=Heads(**heads))
    version.amended(heads=Heads(**heads)).including(SECOND_MANIFEST)
    (usual,), (renamed,) = (Moderator.load(at).score(["you idiot"]) for at in (None, copy))
    assert (renamed.label, renamed.target, renamed.abuse) == ("rude", "x", usual.abuse)
    assert renamed.categories.a == usual.categories.insult
    assert not Policy(PolicySettings(thresholds={"rude": 1})).apply("", renamed).flagged
