"""Versions that differ from the bundled one in known ways."""

import json
import shutil

from madstream.models.version import BACKEND, MANIFEST, bundled_version, checksums
from tests.support.processes import ROOT

BUNDLED = bundled_version()
TINY = ROOT / "tests/stored/version-3"  # of two encoders too, for where the weights do not matter

# It behaves as the file `mood` beside the repository says.
MOODY = """\
import os
import time
from pathlib import Path

from madstream.models import Moderator
from madstream.models.backend import TritonPythonModel

mood = Path(__file__).resolve().parents[3] / "mood"
score = Moderator.score
if mood.read_text() == "unloadable":
    raise ImportError("this version is in no mood")


def moody_score(self, texts):
    if mood.read_text() == "raises":
        raise ArithmeticError
    if mood.read_text() == "hangs":
        time.sleep(3600)
    if mood.read_text() == "crashes":
        os._exit(1)
    return score(self, texts)


Moderator.score = moody_score
"""


def variant(folder, backend=None, **thresholds):
    shutil.copytree(BUNDLED, folder, ignore=shutil.ignore_patterns("__pycache__"))
    if backend:
        (folder / BACKEND).write_text(backend)
    return reseal(folder, **thresholds)


def reseal(folder, **thresholds):
    """Make the checksums fit whatever the files hold."""
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["thresholds"] |= thresholds
    (folder / MANIFEST).write_text(
        json.dumps(manifest | {"checksums": checksums(folder, manifest["checksums"])})
    )
    return folder
