"""Fetch Apache Kafka's jars once, and check them against their pinned checksums."""

import hashlib
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from jgo.maven import MavenContext, PythonResolver
from tqdm import tqdm

from madstream.messages.errors import MadstreamError

_TIMEOUT_SECONDS = 120


class Jar(NamedTuple):
    group: str
    artifact: str
    version: str
    sha256: str

    @property
    def filename(self) -> str:
        return f"{self.artifact}-{self.version}.jar"

    def is_at(self, path: Path) -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def pinned_jars() -> list[Jar]:
    lines = Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines()
    return [Jar(*line.replace(":", " ").split()) for line in lines if not line.startswith("#")]


def fetch_kafka(cache: Path, maven_url: str | None) -> list[Path]:
    """Return the broker's class path, downloading whatever is missing or damaged."""
    folder = cache / "kafka"
    jars = pinned_jars()
    if missing := [jar for jar in jars if not jar.is_at(folder / jar.filename)]:
        folder.mkdir(parents=True, exist_ok=True)
        _download(missing, folder, maven_url)
    return [folder / jar.filename for jar in jars]


def _download(jars: list[Jar], folder: Path, maven_url: str | None) -> None:
    @contextmanager
    def count_bytes(_name: str, _size: int) -> Iterator[Callable[[int], Any]]:
        yield progress.update

    with (
        # Without a size, tqdm shows nothing on a terminal that reports none, as in many containers.
        tqdm(desc="fetching Kafka", unit="B", unit_scale=True, ncols=80, nrows=24) as progress,
        tempfile.TemporaryDirectory(dir=folder) as scratch,
    ):
        maven = MavenContext(
            resolver=PythonResolver(progress_callback=count_bytes),
            repo_cache=Path(scratch),
            remote_repos={"mirror": maven_url.rstrip("/")} if maven_url else None,
            timeout=_TIMEOUT_SECONDS,
        )
        for count, jar in enumerate(jars, 1):
            progress.set_description_str(
                f"fetching Kafka, file {count} of {len(jars)}", refresh=False
            )
            try:
                path = (
                    maven.project(jar.group, jar.artifact)
                    .at_version(jar.version)
                    .artifact()
                    .resolve()
                )
            except (OSError, RuntimeError) as error:
                # The error's text would show any password in the mirror's address.
                raise MadstreamError(
                    f"cannot download {jar.filename} ({type(error).__name__}): "
                    "check the network, or name a Maven mirror with --maven-url"
                ) from None
            if not jar.is_at(path):
                raise MadstreamError(
                    f"{jar.filename} fails its checksum: try again, or use another --maven-url"
                )
            path.replace(folder / jar.filename)
